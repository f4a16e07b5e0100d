"""Merging an update's records with the posts that a run has stored."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tlsm_spark.config import Settings
from tlsm_spark.errors import NothingNew, UserError
from tlsm_spark.numeric.arrays import places_in
from tlsm_spark.posts.census import (
    ACTIVITY,
    STRAY,
    Census,
    Past,
    explain_emptiness,
    list_reasons,
    take_census,
)
from tlsm_spark.posts.clock import hour_of_post
from tlsm_spark.posts.formats.declarations import WITHDRAWAL
from tlsm_spark.posts.formats.recognition import Dump, recognise_posts
from tlsm_spark.posts.marks import marks_of
from tlsm_spark.posts.reading import read_dump
from tlsm_spark.posts.stage import gives_handles, sized_for, summarise, write_rows
from tlsm_spark.posts.stored_posts import HAS_HANDLES, Part, Posts, write_index
from tlsm_spark.posts.table import DUPLICATE, StoredRows, posts_table
from tlsm_spark.posts.withdrawals import DELETED, is_notice
from tlsm_spark.storage.location import Entry, Location

# The hours within which an edit may be dated after its post, and the bytes that a post takes.
_EDIT_WINDOW, _POST_BYTES = 24, 200


@dataclass(frozen=True)
class Merge:
    """New `files` for an `earlier` run, which `refits` or has other `changes` of its settings."""

    files: list[Entry]
    earlier: Posts
    date_order: str | None
    refits: bool
    changes: bool


def write_merged(merge: Merge, settings: Settings, folder: Location) -> dict[str, Any]:
    """Write a part that takes over from the earliest interval that the new records touch."""
    earlier, dump, date_order = merge.earlier, Dump({}, 0, {}, {}), merge.date_order
    if merge.files:
        dump = recognise_posts(merge.files, settings.input, folder / "copies")
    spark = sized_for(folder.spark, dump.size + _POST_BYTES * int(earlier.timeline.posts.sum()))
    notices = earlier.notices(spark)
    with ExitStack() as stack:
        if merge.files:
            reading = read_dump(spark, dump, settings.input, date_order)
            rows, date_order = reading.rows.persist(), reading.date_order
            stack.callback(rows.unpersist)
        else:
            rows = notices.limit(0)
        since = None if merge.refits else _first_hour_touched(rows, earlier)
        stored = StoredRows(
            earlier.between(spark, since, None).union(notices), earlier.users(spark)
        )
        rows = write_rows(posts_table(rows, settings, True, stored), True, settings, folder)
    (folder / "copies").delete(recursive=True)

    past = Past(_hours_before(since, earlier), None if merge.refits else earlier.span)
    census = take_census(rows, dump, settings, past)
    is_changed = merge.refits or not census.activity.equals(earlier.activity)
    if not (is_changed or merge.changes or WITHDRAWAL in census.skipped):
        raise _why_nothing_changed(rows, census, settings)

    parts = [Part(folder.name, since, None)]
    users = census.users
    if since is not None:
        parts[:0] = [
            _ended(one, since) for one in earlier.parts if one.start is None or one.start < since
        ]
        newcomers = users.filter(places_in(earlier.user_ids, users) < 0)
        users = pa.concat_arrays([earlier.user_ids, newcomers]).sort()
    marks = earlier.marks + marks_of(merge.files, dump, census.skipped, settings.input)
    write_index(census, users, parts, marks, folder)
    had_handles = (earlier.folder / HAS_HANDLES).read_json()
    (folder / HAS_HANDLES).write_json(had_handles or gives_handles(dump))
    before_last = pc.field("hour") < earlier.last_start
    return summarise(dump, census) | {
        "users": len(users),
        "date_order": date_order,
        "displaced": census.displaced,
        "only_adds": is_changed
        and not merge.refits
        and DELETED not in census.displaced
        and census.activity.filter(before_last).equals(earlier.activity.filter(before_last)),
    }


def _first_hour_touched(rows: DataFrame, earlier: Posts) -> int | None:
    """Return the start of the first interval that the `rows` may change, or None for all."""
    calendar = earlier.timeline.calendar
    hour = hour_of_post(calendar.zone)
    origin = hour - F.when(F.col("edited_at").isNull(), 0).otherwise(_EDIT_WINDOW)
    first, has_notices = rows.select(
        F.min(F.when(F.col("skipped").isNull(), origin)), F.max(is_notice())
    ).collect()[0]
    since = earlier.last_start
    if first is not None:
        since = min(since, calendar.first_hour(int(calendar.interval_of(np.array(first)))))
    return None if has_notices or since <= earlier.span[0] else since


def _hours_before(hour: int | None, earlier: Posts) -> pa.Table:
    if hour is None:
        return ACTIVITY.empty_table()
    every = pa.concat_tables([earlier.activity, earlier.strays])
    return every.filter(pc.field("hour") < hour).sort_by("hour")


def _ended(part: Part, hour: int) -> Part:
    return part._replace(end=hour if part.end is None else min(part.end, hour))


def _why_nothing_changed(rows: DataFrame, census: Census, settings: Settings) -> UserError:
    if STRAY not in census.skipped and census.skipped.keys() & {DUPLICATE, DELETED}:
        return NothingNew(f"The input has no new post (skipped: {list_reasons(census.skipped)}).")
    return UserError(explain_emptiness(rows, census.skipped, settings.input.timezone))
