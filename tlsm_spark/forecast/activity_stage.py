"""The activity stage: fit the chance of posting to the sample, and give every user theirs."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tlsm_spark.forecast.activity import Activity, ActivityModel, Attendance, Presence
from tlsm_spark.forecast.ranker import choose_peers, posting_habits
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.profiles.stored_terms import DOCUMENTS, Unpacker
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import Stage, StageStore


def activity_stage(store: StageStore, terms: Terms, seed: int) -> Stage:
    return store.stage("activity", [terms.key, seed], partial(_write_activity, terms, seed))


def activity_of(
    unpacker: Unpacker,
    timeline: Timeline,
    user_ids: pa.Array,
    rows: pa.Table,
    first: int | None = None,
) -> Activity:
    """From these users' stored rows, return what predicts each interval from `first` on."""
    users, documents = unpacker.documents(user_ids, rows)
    columns = documents["interval"], documents["posts"], documents["slots"]
    return Activity.of(timeline, len(user_ids), users, *columns, first=first)


def sampled_activity(terms: Terms, first: int | None = None) -> Activity:
    sample = terms.population.sample_ids, terms.sample_rows
    return activity_of(terms.unpacker, terms.posts.timeline, *sample, first)


def load_attendance(stage: Stage, timeline: Timeline) -> Attendance:
    table = (stage.folder / "chances.parquet").read_table()
    presence = Presence.of(timeline, table["presence"].to_numpy())
    return Attendance(presence, table["chance"].to_numpy(), stage.summary["shock"])


def load_peers(activity: Location) -> pa.Array:
    return (activity / "peers.parquet").read_table()["user_id"].combine_chunks()


def _write_activity(terms: Terms, seed: int, folder: Location) -> dict[str, Any]:
    """Write each user's `chances` of posting, and the ranker's `peers`, who are the most active."""
    population, timeline = terms.population, terms.posts.timeline
    model = ActivityModel.fit(sampled_activity(terms), seed)
    work = partial(_forecast_block, terms.unpacker, timeline, model)
    table = pa.concat_tables(population.map(work, [terms.columns(DOCUMENTS)]))
    (folder / "chances.parquet").write_table(table.drop_columns("rate"))
    peers = population.user_ids.take(choose_peers(table["rate"].to_numpy()[:, None]))
    (folder / "peers.parquet").write_table(pa.table({"user_id": peers}))
    return {"shock": model.shock}


def _forecast_block(
    unpacker: Unpacker, timeline: Timeline, model: ActivityModel, user_ids: pa.Array, rows: pa.Table
) -> tuple[None, pa.Table]:
    activity = activity_of(unpacker, timeline, user_ids, rows)
    columns = {
        "chance": model.chances(activity, timeline.last + 1).astype(np.float32),
        "presence": activity.presence.bits,
        "rate": posting_habits(activity.posts, activity.coverage)[:, 0].astype(np.float32),
    }
    return None, pa.table(columns)
