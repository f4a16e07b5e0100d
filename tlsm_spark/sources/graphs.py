"""A prediction from weighted graphs, which take the place of the snapshots."""

from collections.abc import Iterable, Mapping
from functools import partial, reduce
from typing import Any

import networkx
import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession
from scipy import sparse

from tlsm_spark import pipeline
from tlsm_spark.communities.louvain import louvain
from tlsm_spark.communities.partition import number_by_size
from tlsm_spark.config import Settings, changed
from tlsm_spark.errors import UserError
from tlsm_spark.forecast.activity import Activity, forecast_activity
from tlsm_spark.forecast.stage import Sources
from tlsm_spark.graphs.snapshots import JoinedGraph
from tlsm_spark.latent.blocks import solve_in_blocks
from tlsm_spark.latent.recording import Recorder, vector_columns
from tlsm_spark.latent.stage import finish_positions
from tlsm_spark.numeric.arrays import groups, summing_matrix, unit_rows
from tlsm_spark.posts.replacing import protect_stored_posts
from tlsm_spark.runtime.limits import fitted_to_driver
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.sources.checks import (
    Numbered,
    as_weights,
    digest,
    number_users,
    require_columns,
    require_no_dates,
)
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.stages import PREDICTION, open_store
from tlsm_spark.storage.user_tables import user_table, write_user_table

_ENDS = ["source", "target"]
_JITTER, _FADING = 0.05, 0.5


def predict_from_graphs(
    spark: SparkSession, given: Iterable[Any], output: str, settings: Settings, progress: Progress
) -> dict[str, Any]:
    user_ids, graphs = _read(given)
    # An absent edge counts as 0, so spare dimensions would only scatter a sparse group.
    ever, lately = (_groups(graphs, fading, settings) for fading in (1, _FADING))
    count = settings.communities.count or int(lately.max()) + 1
    seeds = max(lately, ever, key=np.max)
    width = min(max(int(seeds.max()) + 1, count, 2), settings.latent.dimensions)
    sizes = {"latent.dimensions": width, "topics.count": width, "topics.engagement": 0}
    settings = changed(settings, sizes | {"communities.count": max(count, 1)})
    settings = fitted_to_driver(len(user_ids), len(user_ids) * len(graphs), settings, progress)
    require_no_dates(settings)
    timeline = Numbered.among(np.array(list(graphs)))
    timeline.require_few_enough()
    arrays = (x for one in graphs.values() for x in (one.indptr, one.indices, one.data))
    inputs = [digest(user_ids, timeline.intervals, *arrays), settings]
    with open_store(Location.parse(spark, output), PREDICTION, progress) as store:
        set_aside = protect_stored_posts(store, [], None)
        build = partial(_write_positions, user_ids, graphs, seeds % width, settings)
        latent = store.stage("latent", inputs, build)
        record = {"input": "graphs", "users": len(user_ids), **set_aside}
        activity = _activity(graphs, timeline, len(user_ids))
        attendance = forecast_activity(activity, timeline.last + 1, settings.seed)
        sources = Sources(Population(user_ids, latent.folder / "users"), timeline, attendance)
        found = pipeline.positions_to_communities(
            store, sources.population, latent, timeline.last, settings
        )
        return pipeline.communities_to_forecast(store, sources, latent, found, record, settings)


def _activity(graphs: dict[int, sparse.csr_array], timeline: Numbered, users: int) -> Activity:
    """A user is active in a graph in which the user has an edge."""
    columns, rows = np.nonzero([graph.sum(axis=1) > 0 for graph in graphs.values()])
    return Activity.of(timeline, users, rows, timeline.intervals[columns])


def _groups(graphs: dict[int, sparse.csr_array], fading: float, settings: Settings) -> np.ndarray:
    """Cut the sum of the graphs, in which each counts `fading` times as much as the next."""
    together = reduce(lambda past, graph: fading * past + graph, graphs.values())
    wanted = settings.communities
    return number_by_size(louvain(together, wanted.resolution, wanted.engine, settings.seed))


def _read(given: Iterable[Any]) -> tuple[pa.Array, dict[int, sparse.csr_array]]:
    """Return the users, and each graph that has an edge: symmetric, with weights up to 1."""
    if isinstance(given, pd.DataFrame | networkx.Graph | Mapping):
        raise TypeError("Give a list of graphs, the oldest first.")
    tables = [_edge_table(graph).assign(interval=number) for number, graph in enumerate(given)]
    if not (tables := [table for table in tables if len(table)]):
        raise UserError("The graphs have no edges.")
    edges = pd.concat(tables, ignore_index=True)
    user_ids, ends = number_users(pd.concat([edges[end] for end in _ENDS]))
    sources, targets = ends.reshape(2, -1)
    weights, graphs = as_weights(edges["weight"], "edge weights") * (sources != targets), {}
    for interval, rows in groups(edges["interval"].to_numpy()):
        graph = sparse.csr_array(
            (weights[rows], (sources[rows], targets[rows])), (len(user_ids),) * 2
        )
        if graph.count_nonzero():
            graphs[interval] = graph.maximum(graph.T) / graph.max()
    if not graphs:
        raise UserError("The graphs have no edge between two users.")
    return user_ids, graphs


def _edge_table(graph: Any) -> pd.DataFrame:
    if isinstance(graph, networkx.Graph):
        graph = pd.DataFrame(graph.edges(data="weight", default=1), columns=[*_ENDS, "weight"])
    require_columns(graph, _ENDS, "a graph")
    return graph[_ENDS].assign(weight=graph.get("weight", 1))


def _write_positions(
    user_ids: pa.Array,
    graphs: dict[int, sparse.csr_array],
    seeds: np.ndarray,
    settings: Settings,
    folder: Location,
) -> dict[str, Any]:
    """Run BCGD on each graph, starting each user from the mean of the neighbours' positions."""
    random, width = np.random.default_rng(settings.seed), settings.latent.dimensions
    positions = np.zeros((len(user_ids), width), np.float32)
    guesses = summing_matrix(seeds, width).T.toarray()
    recorder = Recorder(*positions.shape)
    for interval, whole in graphs.items():
        users = np.flatnonzero(whole.sum(axis=1))
        graph, previous = whole[users][:, users], positions[users]
        near = unit_rows(graph @ guesses[users]) + _JITTER * random.random(
            previous.shape, np.float32
        )
        joined, context = JoinedGraph.from_neighbours(graph), folder.spark.sparkContext
        solved = solve_in_blocks(
            context, joined, unit_rows(near), previous, settings.latent
        ).positions
        recorder.note(interval, users, solved, np.zeros(0))
        positions[users] = guesses[users] = solved
    shares = positions / positions.sum(axis=1, keepdims=True).clip(1e-12)
    columns = vector_columns(positions, positions, shares) | recorder.columns()
    write_user_table(folder / "users", user_table(user_ids, columns))
    return finish_positions([(int(positions.any(axis=1).sum()), recorder.topic_shares)], folder)
