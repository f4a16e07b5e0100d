"""Label propagation beside Louvain on the driver, on a finished run's predicted graph.

It needs the GraphFrames jar: spark-submit --packages PACKAGE benchmarks/propagation.py RUN
"""

import sys
import tempfile

from measure import timed
from scipy import sparse
from sknetwork.clustering import get_modularity

from tlsm_spark.communities.partition import as_groups, find_communities, join_groups
from tlsm_spark.communities.spread_graph import group_users, write_edges
from tlsm_spark.config import Settings
from tlsm_spark.graphs.duplicates import DuplicateVectors
from tlsm_spark.graphs.edges import from_edge_table
from tlsm_spark.latent.recording import read_positions
from tlsm_spark.runtime.session import spark_session
from tlsm_spark.storage.location import Location


def compare(spark, run, scratch):
    user_ids, positions = read_positions(Location.parse(spark, run))
    settings, duplicates, edges = (
        Settings(),
        DuplicateVectors.of(positions),
        scratch / "edges.parquet",
    )
    count, seconds = timed(write_edges, positions, user_ids, settings, edges)
    print(f"The join wrote {count:,} edges among {len(user_ids):,} users in {seconds:.1f} s")
    (groups, small), seconds = timed(
        group_users, edges, duplicates, user_ids, settings, scratch / "links"
    )
    print(f"{small.shape[0]:,} groups with {small.nnz // 2:,} edges in {seconds:.1f} s")

    neighbours = from_edge_table(edges.read_table(), user_ids)
    graph = sparse.csr_matrix(duplicates.contract(neighbours.maximum(neighbours.T)))
    results = {
        "Louvain": timed(find_communities, positions, neighbours, settings.communities, 0),
        "On the groups": timed(join_groups, positions, groups, small, settings.communities, 0),
    }
    for name, ((communities, _), seconds) in results.items():
        labels = as_groups(communities)[duplicates.first_users]
        found, modularity = communities.max() + 1, get_modularity(graph, labels - labels.min())
        print(f"{name}: {found} communities, modularity {modularity:.4f}, {seconds:.1f} s")


if __name__ == "__main__":
    with spark_session() as spark, tempfile.TemporaryDirectory() as scratch:
        compare(spark, sys.argv[1], Location.parse(spark, scratch))
