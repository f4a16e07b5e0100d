"""Label propagation, with the real GraphFrames jar."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reference import modularity, nmi
from rich.console import Console
from toys import SMALL, communities_of, planted_vectors

from tlsm_spark import pipeline
from tlsm_spark.communities.partition import find_communities, join_groups
from tlsm_spark.communities.propagation import ROUNDS, propagate
from tlsm_spark.communities.spread_graph import group_users, write_edges
from tlsm_spark.config import load_settings
from tlsm_spark.graphs.duplicates import DuplicateVectors
from tlsm_spark.graphs.edges import from_edge_table
from tlsm_spark.graphs.join import neighbour_graph
from tlsm_spark.numeric.arrays import summing_matrix
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.storage.location import Location

PAIR = [(100, 101, 7)]
TRIANGLES = [
    (110, 111, 5),
    (111, 112, 5),
    (110, 112, 5),
    (120, 121, 9),
    (121, 122, 2),
    (120, 122, 3),
]
# Node 130 has two links into the first of these triangles, and a heavier one to 140.
TORN = [(130, 110, 1), (130, 111, 1), (130, 140, 4)]


def slow_propagation(links, labels):
    edges = [*links, *((other, one, weight) for one, other, weight in links)]
    for _ in range(ROUNDS):
        votes = {
            node: Counter({label: max(weight for one, _, weight in edges if one == node)})
            for node, label in labels.items()
        }
        for one, other, weight in edges:
            votes[other][labels[one]] += weight
        labels = {node: max(sorted(tally), key=tally.get) for node, tally in votes.items()}
    return labels


def test_votes_are_weighed_and_pairs_and_triangles_agree(spark):
    drawn = np.random.default_rng(0).integers(1, [60, 60, 5], (150, 3)).tolist()
    links = drawn + PAIR + TRIANGLES + TORN
    session = spark.newSession()
    session.conf.set("spark.sql.shuffle.partitions", 2)
    session.conf.set("spark.sql.adaptive.enabled", False)
    result = propagate(session.createDataFrame(links, "src long, dst long, weight long"), 3)
    labels = dict(result.select("id", "label").collect())
    assert labels == slow_propagation(
        links, dict(result.selectExpr("id", "xxhash64(id, 3)").collect())
    )
    planted = {100: 0, 101: 0, 110: 1, 111: 1, 112: 1, 120: 2, 121: 2, 122: 2, 130: 3, 140: 3}
    assert nmi([labels[node] for node in planted], list(planted.values())) == pytest.approx(1)


def test_the_graph_that_tasks_write_is_the_drivers_and_is_cut_as_well(spark, tmp_path):
    vague, _ = planted_vectors(1500, 3, 9, noise=2)
    # Beside those, a crowd with one of their vectors, a lone user, a lone crowd and a lone pair.
    apart = np.zeros((6, 13), np.float32)
    apart[:, 9:] = [[1, 0, 0, 0], *[[0, 1, 0, 0]] * 3, [0, 0, 0.6, 0.8], [0, 0, 0.8, 0.6]]
    positions = np.vstack([np.pad(vague[[*range(1500), *[7] * 20]], [(0, 0), (0, 4)]), apart])
    user_ids = pa.array([f"u{number}" for number in range(len(positions))])
    settings, duplicates = (
        load_settings(changes={"graph.shard_rows": 800}),
        DuplicateVectors.of(positions),
    )
    folder = Location.parse(spark, str(tmp_path))

    count = write_edges(positions, user_ids, settings, folder / "edges")
    # Each task writes a file, and the few edges within crowds make files of their own.
    assert sum(pq.read_metadata(one).num_rows > 100 for one in tmp_path.glob("edges/part-*")) > 1
    expected = neighbour_graph(spark.sparkContext, positions, 15, settings.graph, 0)
    written = from_edge_table((folder / "edges").read_table(), user_ids)
    assert (count, (written != expected).nnz) == (expected.nnz, 0)

    groups, small = group_users(folder / "edges", duplicates, user_ids, settings, folder / "links")
    graph = duplicates.contract(expected.maximum(expected.T))
    summing = summing_matrix(groups[duplicates.first_users], small.shape[0])
    np.testing.assert_allclose(small.toarray(), (summing @ graph @ summing.T).toarray(), 1e-4)
    assert small.nnz < graph.nnz / 5

    ours = join_groups(positions, groups, small, settings.communities, 0)[0]
    drivers = find_communities(positions, expected, settings.communities, 0)[0]
    scores = [modularity(graph, labels[duplicates.first_users]) for labels in (ours, drivers)]
    assert scores[0] > 0.97 * scores[1]
    last = ours.max()
    assert ours[-6:].tolist() == [-1, last - 1, last - 1, last - 1, last, last]


def test_a_driver_too_small_for_the_graph_propagates_and_says_so(
    spark, source, local_run, tmp_path
):
    changes = {"communities.consensus": False, "spark.driver_gb": 48 * 1000 / 2**30}
    settings = load_settings(changes=SMALL | changes)
    console = Console(record=True, soft_wrap=True)
    record = pipeline.predict(spark, str(source), str(tmp_path), settings, Progress(console))
    assert "so communities are found by label propagation" in console.export_text()
    assert record["settings"]["communities"]["method"] == "label-propagation"
    assert list((tmp_path / record["stages"]["prediction"]).glob("edges.parquet/part-*"))
    found, expected = (list(communities_of(one).values()) for one in (tmp_path, local_run))
    assert len(set(zip(found, expected, strict=True))) == len(set(found)) == len(set(expected))
