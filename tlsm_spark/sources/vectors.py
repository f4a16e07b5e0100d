"""A prediction from topic vectors, which take the place of the posts and of LDA."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession

from tlsm_spark import pipeline
from tlsm_spark.config import Settings, changed
from tlsm_spark.errors import UserError
from tlsm_spark.forecast.activity import Activity, forecast_activity
from tlsm_spark.forecast.stage import Sources
from tlsm_spark.numeric.arrays import starts_of, summing_matrix, to_lists, to_ragged
from tlsm_spark.posts.calendar import clock_time, hour_of_day
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.posts.replacing import protect_stored_posts
from tlsm_spark.profiles.stage import Snapshots, transition_stage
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

_KEYS = ["user_id", "interval"]


def predict_from_vectors(
    spark: SparkSession, frame: pd.DataFrame, output: str, settings: Settings, progress: Progress
) -> dict[str, Any]:
    require_columns(frame, _KEYS, "the vectors")
    timeline, is_used, intervals = _timeline(frame["interval"], settings)
    frame = frame[is_used]
    names, weights = _topics(frame)
    widths = {"topics.count": len(names), "topics.engagement": 0, "topics.max_words": len(names)}
    settings = changed(settings, widths)
    user_ids, users = number_users(frame["user_id"])
    timeline.require_few_enough()
    settings = fitted_to_driver(len(user_ids), len(users), settings, progress)
    inputs = [digest(user_ids, users, intervals, weights), names, settings]

    pairs, rows = np.unique(np.column_stack([users, intervals]), axis=0, return_inverse=True)

    def write_preferences(folder: Location) -> dict[str, Any]:
        counts = summing_matrix(rows.ravel(), len(pairs)) @ weights
        starts = starts_of(pairs[:, 0], len(user_ids))
        columns = {"intervals": to_ragged(pairs[:, 1], starts), "counts": to_ragged(counts, starts)}
        write_user_table(folder / "users", user_table(user_ids, columns))
        return {}

    with open_store(Location.parse(spark, output), PREDICTION, progress) as store:
        set_aside = protect_stored_posts(store, [], None)
        topics = store.stage("topics", inputs, partial(_write_topics, names, weights.sum(axis=0)))
        stored = store.stage("preferences", inputs, write_preferences).folder
        sizes = len(pairs), len(timeline.intervals), settings
        population = Population.of(user_ids, stored / "users", *sizes)
        snapshots = Snapshots.of_vectors(stored, population, timeline, settings)
        snapshots = transition_stage(store, snapshots, timeline.last + 1)
        latent = pipeline.snapshots_to_positions(store, snapshots, settings)
        record = {"input": "vectors", "users": len(user_ids), **set_aside}
        activity = Activity.of(timeline, len(user_ids), users, intervals)
        attendance = forecast_activity(activity, timeline.last + 1, settings.seed)
        sources = Sources(population, timeline, attendance, topics)
        found = pipeline.positions_to_communities(
            store, sources.population, latent, timeline.last, settings
        )
        return pipeline.communities_to_forecast(store, sources, latent, found, record, settings)


def _topics(frame: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    is_wide = "vector" not in frame.columns
    wide = frame.drop(columns=_KEYS)
    weights = as_weights(wide if is_wide else frame["vector"].tolist(), "topic weights")
    if weights.ndim != 2 or weights.shape[1] < 2:
        raise UserError(
            "Give two or more topics: a `vector` column of lists, or a column for each."
        )
    names = list(wide.columns) if is_wide else range(weights.shape[1])
    return [name if isinstance(name, str) else f"topic {name}" for name in names], weights


def _timeline(column: pd.Series, settings: Settings) -> tuple[Timeline, np.ndarray, np.ndarray]:
    """Return the timeline, which rows lie from the start to the end, and those rows' intervals."""
    start, end = settings.input.start, settings.input.end
    if pd.api.types.is_integer_dtype(column):
        require_no_dates(settings)
        numbers = column.to_numpy(np.int64)
        return Numbered.among(numbers), np.ones(len(numbers), bool), numbers
    places, times = pd.factorize(column.astype(str))
    hours = np.array([_hour_of(time, settings.input.timezone) for time in times], np.int64)[places]
    is_used = hours >= (hour_of_day(start) if start else -np.inf)
    is_used &= hours < (hour_of_day(end) + 24 if end else np.inf)
    if not is_used.any():
        first, last = clock_time(hours.min()).date(), clock_time(hours.max()).date()
        raise UserError(f"The vectors run from {first} to {last}. Check start and end.")
    activity = pa.table(np.unique(hours[is_used], return_counts=True), ["hour", "posts"])
    # A row stands for its whole interval, whatever hour it names.
    timeline = replace(Timeline.of(activity, settings), last_coverage=1)
    return timeline, is_used, timeline.calendar.interval_of(hours[is_used])


def _hour_of(text: str, zone: str) -> int:
    time = pd.to_datetime(text, errors="coerce", format="ISO8601")
    if pd.isna(time):
        raise UserError(f"An interval is a whole number or a time, and '{text}' is neither.")
    local = time.tz_convert(zone) if time.tzinfo else time
    return hour_of_day(local.date()) + local.hour


def _write_topics(names: list[str], totals: np.ndarray, folder: Location) -> dict[str, Any]:
    """Each topic has one word, its name."""
    model = {"word": names, "counts": to_lists(np.eye(len(names)))}
    (folder / "model.parquet").write_table(pa.table(model))
    topics = {
        "topic": np.arange(len(names), dtype=np.int32),
        "share": totals / totals.sum(),
        "words": [[name] for name in names],
        "weights": to_lists(np.ones((len(names), 1))),
    }
    (folder / "topics.parquet").write_table(pa.table(topics))
    return {}
