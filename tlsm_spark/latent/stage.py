"""The latent stage: solve the sample's snapshots on the driver, and let the blocks follow."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tlsm_spark.config import Settings
from tlsm_spark.graphs.stage import load_graph
from tlsm_spark.latent.blocks import solve_in_blocks
from tlsm_spark.latent.model import CARRIED_ON, COLUMNS, Following, LatentModel, Sums
from tlsm_spark.latent.recording import latent_columns, write_topic_shares
from tlsm_spark.latent.tracker import Tracker
from tlsm_spark.numeric.arrays import from_ragged, to_lists
from tlsm_spark.profiles.stage import AGENDA, Snapshots
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.storage.user_frames import ddl_of, frame_of, small_batches
from tlsm_spark.storage.user_tables import write_user_table


def latent_stage(
    store: StageStore, snapshots: Snapshots, graphs: Stage | None, settings: Settings
) -> Stage:
    build = partial(write_positions, snapshots, graphs.folder if graphs else None)
    return store.stage("latent", [snapshots.key, settings.graph, settings.latent], build)


def model_of_sample(snapshots: Snapshots, graphs: Location | None) -> tuple[LatentModel, Tracker]:
    """A sample's edges pull less than everyone's, so its last positions must pull less too."""
    settings, user_ids = snapshots.settings, snapshots.user_ids
    smoothness = settings.latent.smoothness * snapshots.population.share
    latent = settings.latent.model_copy(update={"smoothness": smoothness})
    solver = partial(solve_in_blocks, snapshots.population.roster.spark.sparkContext)
    tracker = Tracker(len(user_ids), settings.topics.width, solver, latent, settings.seed)
    graph_of = partial(load_graph, graphs, snapshots) if graphs else None
    model = LatentModel(user_ids, snapshots.replay(), tracker, settings, graph_of)
    if snapshots.earlier:
        model.restore(latent_columns(snapshots.earlier, *CARRIED_ON).read(user_ids))
    return model, tracker


def write_positions(
    snapshots: Snapshots, graphs: Location | None, folder: Location
) -> dict[str, Any]:
    """Write the table of `users`, the `agenda` that an update starts from, and the embeddings."""
    population, timeline = snapshots.population, snapshots.timeline
    model, tracker = model_of_sample(snapshots, graphs)
    table, sums = model.finish(timeline.last)
    agenda, rounds = model.replay.affinity.agenda, {"rounds": tracker.rounds}
    (folder / AGENDA).write_table(agenda.checkpoint)
    if population.share == 1:
        write_user_table(folder / "users", table)
        return finish_positions([sums], folder) | rounds
    models = model.replay.transition, agenda.settled(), tracker.guides()
    work = Following(snapshots.infer, snapshots.since, *models, timeline, snapshots.settings)
    # The driver's other stages go on while the blocks follow, and need the room.
    del model, tracker, table
    snapshots.forget_preferences()
    sources = [snapshots.stored]
    sources += [latent_columns(snapshots.earlier, *CARRIED_ON)] if snapshots.earlier else []
    of_blocks = population.map(work, sources, ddl_of(COLUMNS), folder / "users")
    return finish_positions(of_blocks, folder) | rounds


def finish_positions(of_blocks: list[Sums], folder: Location) -> dict[str, Any]:
    """Write the topic shares, and `embeddings.parquet`: a file, or a folder if there are blocks."""
    stored, target = latent_columns(folder, "embeddings"), folder / "embeddings.parquet"
    if len(of_blocks) == 1:
        target.write_table(_as_lists(stored.read()))
    else:
        rows = frame_of(stored).mapInArrow(_batches_as_lists, "user_id string, vector array<float>")
        rows.write.option("parquet.enable.dictionary", "false").parquet(target.uri)
    snapshots = write_topic_shares([shares for _, shares in of_blocks], folder)
    return {"placed_users": sum(placed for placed, _ in of_blocks), "snapshots": snapshots}


def _as_lists(rows: pa.Table) -> pa.Table:
    positions = from_ragged(rows["embeddings"], np.float32)[0].reshape(len(rows), -1)
    placed = np.flatnonzero(positions.any(axis=1))
    return pa.table(
        {"user_id": rows["user_id"].take(placed), "vector": to_lists(positions[placed])}
    )


def _batches_as_lists(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from small_batches(_as_lists(pa.table(batch)))
