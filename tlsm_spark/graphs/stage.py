"""The graphs stage, which in join mode keeps each snapshot's graph as a file."""

from functools import partial
from typing import Any

from scipy import sparse

from tlsm_spark.config import Settings
from tlsm_spark.graphs.edges import from_edge_table, to_edge_table
from tlsm_spark.graphs.join import neighbour_graph
from tlsm_spark.profiles.snapshots import Snapshot
from tlsm_spark.profiles.stage import Snapshots
from tlsm_spark.runtime.threads import two_at_a_time
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.storage.user_tables import Columns


def graphs_stage(store: StageStore, snapshots: Snapshots, settings: Settings) -> Stage | None:
    """The exact graphs are never built, so they have no stage."""
    if settings.graph.mode != "join":
        return None
    build = partial(write_graphs, snapshots, settings)
    return store.growing_stage("graphs", [snapshots.key, settings.graph], build)


def write_graphs(snapshots: Snapshots, settings: Settings, folder: Location) -> dict[str, Any]:
    """Write a file of edges for each interval, from each active user to its nearest."""
    context, wanted = folder.spark.sparkContext, settings.graph

    def write(snapshot: Snapshot) -> int:
        rows = snapshot.preferences
        graph = neighbour_graph(context, rows, wanted.neighbours, wanted, settings.seed)
        table = to_edge_table(graph, snapshots.user_ids.take(snapshot.users))
        snapshots.graph_file(folder, snapshot).write_table(table)
        return len(table)

    replay = snapshots.replay()
    if snapshots.earlier:
        rows = Columns([snapshots.earlier / "users"], ["checkpoint"]).read()
        replay.restore(snapshots.user_ids, rows)
    return {"edges": sum(two_at_a_time(write, replay.before(snapshots.timeline.last + 1)))}


def load_graph(folder: Location, snapshots: Snapshots, snapshot: Snapshot) -> sparse.csr_array:
    edges = snapshots.graph_file(folder, snapshot).read_table()
    return from_edge_table(edges, snapshots.user_ids.take(snapshot.users))
