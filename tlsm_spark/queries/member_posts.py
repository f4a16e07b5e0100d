"""A community's posts, read from the run's own copy without Spark."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tlsm_spark.errors import UserError
from tlsm_spark.forecast.descriptions import RECENT_INTERVALS, typical_posts
from tlsm_spark.history.labels import code_of
from tlsm_spark.posts.calendar import Calendar, clock_time
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.location import Location
from tlsm_spark.topics.tokens import count_words, recount

_SAMPLED_POSTS, _OPENING = 20_000, 500
_COLUMNS = ["post_id", "user_id", "created_at", "text"]


def community_posts(
    run: RunResults, community: str | int, kind: str, date: str | None, count: int
) -> pa.Table:
    """Return typical or recent posts: of the present members, or of those of a `date`, on it."""
    if kind not in ("typical", "recent"):
        raise UserError(f"There is no kind of post '{kind}'. Choose typical or recent.")
    if date is None:
        number = run.find_community(community)
        rows, words = np.flatnonzero(run.membership == number), run.communities[number]["words"]
        posts = latest_posts(run, rows, max(count, _SAMPLED_POSTS))
    else:
        identity, interval = run.find_identity(community), run.find_interval(date)
        rows, words = _as_it_was(run, identity, interval)
        posts = read_posts(run, rows, interval, interval, max(count, _SAMPLED_POSTS))
    if kind == "typical" and len(posts):
        telling, authors = 1 / np.arange(3, len(words) + 3), run.rows_of(posts["user_id"])
        counts, found = count_words(_openings(posts))
        weights = recount(sparse.csr_array(telling[None]), pa.array(words, pa.string()), found)
        chosen = typical_posts(counts, weights.toarray()[0], authors, count, repeat_weight=0.3)
        posts = posts.take(pa.array(chosen, pa.int64()))
    posts = posts[:count]
    return posts.add_column(2, "handle", run.people["handle"].take(run.rows_of(posts["user_id"])))


def latest_posts(run: RunResults, rows: np.ndarray, most: int) -> pa.Table:
    """Return what these users posted in the last few intervals in which any of them wrote."""
    last = int(run.steps_of(run.users["last_seen"].to_numpy()[rows].max()))
    first = run.intervals[max(0, last + 1 - RECENT_INTERVALS)]
    return read_posts(run, rows, first, run.intervals[-1], most)


def read_posts(run: RunResults, rows: np.ndarray, first: int, last: int, most: int) -> pa.Table:
    """Return these users' `most` latest posts in a span of intervals, the latest first."""
    if "posts" not in run.record:
        raise UserError("This run was not made from posts.")
    calendar, authors = Calendar.of(run.settings), run.users["user_id"].take(rows).combine_chunks()
    tables: list[pa.Table] = []
    for file, start, end in _files(run, calendar.first_hour(first), calendar.first_hour(last + 1)):
        since, until = (_instant(hour, calendar) for hour in (start, end))
        for batch in file.read_batches([*_COLUMNS, "skipped"]):
            times = batch["created_at"]
            is_due = pc.and_(pc.greater_equal(times, since), pc.less(times, until))
            batch = batch.filter(pc.and_(is_due, pc.is_null(batch["skipped"])))
            theirs = pa.table(batch.filter(pc.is_in(batch["user_id"], authors)).select(_COLUMNS))
            tables = [_latest(pa.concat_tables([*tables, theirs], promote_options="default"), most)]
    # Spark passes on text that is not UTF-8.
    texts = [raw.decode(errors="replace") for raw in tables[0]["text"].cast("binary").to_pylist()]
    return tables[0].set_column(3, "text", pa.array(texts, pa.string()))


def _openings(posts: pa.Table) -> pa.Array:
    return pc.utf8_slice_codeunits(posts["text"].combine_chunks(), 0, _OPENING)


def _latest(posts: pa.Table, most: int) -> pa.Table:
    order = [("created_at", "descending"), ("user_id", "ascending")]
    return posts.take(pc.sort_indices(posts, order)[:most])


def _files(run: RunResults, start: int, end: int) -> Iterator[tuple[Location, int, int]]:
    """Yield each stored file, with the hours between those two in which its rows count."""
    index = run.file("posts", "parts.parquet")
    hours = run.file("posts", "activity.parquet").read_table(["hour"])["hour"].to_numpy()
    start, end = max(start, hours[0]), min(end, hours[-1] + 1)
    for part in index.read_table().to_pylist():
        since = start if part["start"] is None else max(start, part["start"])
        until = end if part["end"] is None else min(end, part["end"])
        if since < until:
            for entry in (index.parent.parent / part["name"]).glob("posts/*.parquet"):
                yield entry.location, since, until


def _instant(hour: int, calendar: Calendar) -> datetime:
    return clock_time(hour).replace(tzinfo=ZoneInfo(calendar.zone)).astimezone(ZoneInfo("UTC"))


def _as_it_was(run: RunResults, identity: int, interval: int) -> tuple[np.ndarray, list[str]]:
    """Return the community's members in that interval, and its latest words by then."""
    rows = np.flatnonzero(run.identities_at(interval, np.arange(len(run.users))) == identity)
    if not len(rows):
        raise UserError(f"{code_of(identity)} had no members on {run.label_of(interval)}.")
    if not run.subjects:
        described = chain(*run.descriptions.values())
        return rows, next(one["words"] for one in described if one["identity"] == identity)
    is_known = (pc.field("identity") == identity) & (pc.field("interval") <= interval)
    return rows, [[], *run.subjects.filter(is_known)["words"].to_pylist()][-1]
