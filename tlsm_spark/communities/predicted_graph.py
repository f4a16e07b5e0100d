"""The predicted graph of all the users, and its cut in one piece. Consensus needs neither."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import SparkContext
from scipy import sparse

from tlsm_spark.communities.members import NO_COMMUNITY
from tlsm_spark.communities.partition import duplicates_joined, join_groups
from tlsm_spark.communities.spread_graph import group_users, write_edges
from tlsm_spark.config import Settings
from tlsm_spark.graphs.duplicates import DuplicateVectors
from tlsm_spark.graphs.edges import from_edge_table, to_edge_table
from tlsm_spark.graphs.join import neighbour_graph
from tlsm_spark.latent.recording import read_positions
from tlsm_spark.numeric.arrays import places_in
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import Stage, StageStore


def predicted_graph_stage(store: StageStore, latent: Stage, settings: Settings) -> Stage | None:
    wanted = settings.communities
    if not wanted.needs_graph:
        return None
    build = partial(write_predicted_graph, latent.folder, settings)
    return store.stage("prediction", [latent.key, wanted.neighbours], build)


def predicted_graph(
    context: SparkContext, positions: np.ndarray, settings: Settings
) -> sparse.csr_array:
    """G_(T+1) = Y Y', kept to each user's nearest neighbours."""
    count = settings.communities.neighbours
    return neighbour_graph(context, positions, count, settings.graph, settings.seed)


def write_predicted_graph(latent: Location, settings: Settings, folder: Location) -> dict[str, Any]:
    """Write `edges.parquet`, from each user to those whose predicted positions are nearest."""
    user_ids, positions = read_positions(latent)
    if settings.communities.propagates:
        return {"edges": write_edges(positions, user_ids, settings, folder / "edges.parquet")}
    edges = to_edge_table(predicted_graph(folder.spark.sparkContext, positions, settings), user_ids)
    (folder / "edges.parquet").write_table(edges)
    return {"edges": len(edges)}


def cut_whole_graph(
    all_user_ids: pa.Array,
    latent: Location,
    prediction: Location,
    settings: Settings,
    scratch: Location,
) -> tuple[np.ndarray, float]:
    """Return every user's community in one cut of the predicted graph, and the resolution."""
    user_ids, positions = read_positions(latent)
    edges = prediction / "edges.parquet"
    if settings.communities.propagates:
        grouped = group_users(edges, DuplicateVectors.of(positions), user_ids, settings, scratch)
    else:
        grouped = duplicates_joined(positions, from_edge_table(edges.read_table(), user_ids))
    found, resolution = join_groups(positions, *grouped, settings.communities, settings.seed)
    communities = np.full(len(all_user_ids), NO_COMMUNITY, np.int32)
    communities[places_in(all_user_ids, user_ids)] = found
    return communities, float(resolution)
