"""The intervals in which a corpus has posts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from tlsm_spark.config import Settings
from tlsm_spark.errors import UserError
from tlsm_spark.posts.calendar import Calendar

MOST_INTERVALS = 20_000
# When a user posted is kept as a bit for each of so many equal parts of an interval.
SLOTS = 7
_COMPARED_INTERVALS, _SLACK, _THIN = 28, 0.05, 0.25


@dataclass(frozen=True)
class Timeline:
    """The `intervals` that have posts, in ascending order, and how many `posts` each has."""

    calendar: Calendar
    intervals: np.ndarray
    posts: np.ndarray
    last_coverage: float = 1

    @classmethod
    def of(cls, activity: pa.Table, settings: Settings) -> Timeline:
        """`activity` has the number of `posts` in each `hour`, in ascending order."""
        calendar = Calendar.of(settings)
        hours, counts = activity["hour"].to_numpy(), activity["posts"].to_numpy()
        intervals, places = np.unique(calendar.interval_of(hours), return_inverse=True)
        starts, ends = calendar.first_hours(intervals), calendar.first_hours(intervals + 1)
        elapsed = (hours - starts[places]) / (ends - starts)[places]
        posts = np.bincount(places, counts).astype(np.int64)
        return cls(calendar, intervals, posts, _last_coverage(places, elapsed, counts))

    @property
    def last(self) -> int:
        return int(self.intervals[-1])

    def most_documents(self, users: int) -> int:
        """The most pairs of a user and an interval with a post that there can be."""
        return int(np.minimum(self.posts, users).sum())

    def coverage(self, interval: int) -> float:
        """The share of an interval's posts that the dump holds: under 1 if it stops within it."""
        return self.last_coverage if interval == self.last else 1

    def summary(self) -> dict[str, Any]:
        """What `run.json` says of the intervals."""
        return {
            "intervals": len(self.intervals),
            "last_interval": self.describe(self.last) | {"coverage": round(self.last_coverage, 3)},
            "predicted_interval": self.describe(self.last + 1),
        }

    def require_few_enough(self) -> None:
        if len(self.intervals) > MOST_INTERVALS:
            raise UserError(
                f"The posts fall in {len(self.intervals):,} intervals, and the limit is "
                f"{MOST_INTERVALS:,}. Give a longer --interval, or --start and --end."
            )

    def start_of(self, interval: int) -> datetime:
        return self.calendar.start_of(interval)

    def bounds(self) -> np.ndarray:
        """Return the Unix times (2, intervals) at which the intervals start and end."""
        ends = self.intervals.tolist(), (self.intervals + 1).tolist()
        return np.array([[self.start_of(one).timestamp() for one in end] for end in ends], np.int64)

    def label(self, interval: int) -> str:
        return self.calendar.label(interval)

    def describe(self, interval: int) -> dict[str, Any]:
        """The start is in the interval, and the end is not."""
        start, end = self.start_of(interval), self.start_of(interval + 1)
        return {"start": start.isoformat(), "end": end.isoformat()}


def _last_coverage(places: np.ndarray, elapsed: np.ndarray, posts: np.ndarray) -> float:
    """Judge the last interval by the others, from each hour's interval and the share `elapsed`.

    It is cut short if it falls silent sooner than they do. The share of their posts that they had
    by that hour is then its coverage. One with hardly any posts is cut short, whatever their time.
    """
    is_earlier = (places < places[-1]) & (places >= places[-1] - _COMPARED_INTERVALS)
    if not is_earlier.any():
        return 1
    last_posts_at = elapsed[np.flatnonzero(np.diff(places))][-_COMPARED_INTERVALS:]
    sizes = np.bincount(places, posts)[-_COMPARED_INTERVALS - 1 :]
    share_of_usual = sizes[-1] / np.median(sizes[:-1])
    if sizes[-1] < _THIN * sizes[:-1].min():
        return float(share_of_usual)
    if elapsed[-1] >= np.quantile(last_posts_at, 0.1) - _SLACK:
        return 1
    by_then = posts[is_earlier & (elapsed <= elapsed[-1])].sum() / posts[is_earlier].sum()
    return float(by_then or min(1, share_of_usual))


def checksums(activity: pa.Table, settings: Settings) -> dict[str, int]:
    """Return a checksum of each interval's posts, by its label, if the `activity` has them."""
    if "checksum" not in activity.column_names:
        return {}
    calendar = Calendar.of(settings)
    intervals = calendar.interval_of(activity["hour"].to_numpy())
    intervals, starts = np.unique(intervals, return_index=True)
    sums = np.add.reduceat(activity["checksum"].to_numpy(), starts)
    return dict(zip(map(calendar.label, intervals), sums.tolist(), strict=True))
