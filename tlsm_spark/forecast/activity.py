"""Who will post in the next interval, and how many of each community's members.

A logistic model gives each user's chance from how often and how lately the user has posted. It is
fitted to the run's own last intervals, each predicted from those before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from tlsm_spark.communities.members import community_sums
from tlsm_spark.numeric.arrays import slices
from tlsm_spark.numeric.logistic import fit_logistic
from tlsm_spark.posts.intervals import SLOTS, Timeline

_LOOK_BACK, _FITTED_INTERVALS = 28, 14
WINDOW = _LOOK_BACK + _FITTED_INTERVALS
RANGE_COVERAGE = 0.8
_FITTED_USERS, _BLOCK_USERS = 10_000, 50_000
_FEATURES, _RIDGE = 18, 5.0
# The standard deviation of a whole community's log odds, when the run is too short to show it, and
# at the least.
_USUAL_SHOCK, _LEAST_SHOCK = 0.5, 0.15
_SILENT_INTERVALS, _LONG_SILENCE, _DORMANT_SHARE, _LEAST_MISSED = 3, 7, 0.1, 5


@dataclass(frozen=True)
class Activity:
    """What each user did in the last few `intervals` that have any post, the oldest first.

    `posts` (users, intervals) counts up to 255. Bit s of `slots` (users, intervals) says that the
    user posted in the s-th of the interval's `SLOTS` equal parts. `is_older` (users,) marks those
    who posted before all of them. The rhythm repeats after `period` intervals, such as 7 days.
    The dump holds the share `coverage` of the last interval.
    """

    intervals: np.ndarray
    posts: np.ndarray
    slots: np.ndarray
    is_older: np.ndarray
    period: int = 1
    coverage: float = 1

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        user_count: int,
        users: np.ndarray,
        intervals: np.ndarray,
        posts: np.ndarray | int = 1,
        slots: np.ndarray | int = 1 << SLOTS - 1,
        first: int | None = None,
    ) -> Activity:
        """Take a row for each user in each active interval: see `window_of` for `first`."""
        window = window_of(timeline, first)
        columns = np.searchsorted(window, intervals, side="right")
        cells = np.zeros((2, user_count, 1 + len(window)), np.uint8)
        cells[0, users, columns], cells[1, users, columns] = np.minimum(posts, 255), slots
        is_older, (counts, bits) = cells[0, :, 0] > 0, cells[..., 1:]
        return cls(window, counts, bits, is_older, _period(timeline), timeline.last_coverage)

    @property
    def is_known(self) -> np.ndarray:
        return self.is_older | self.posts.any(axis=1)

    @property
    def presence(self) -> Presence:
        """Keep only who was active in which of at most 64 intervals."""
        bits = np.zeros((len(self.posts), 8), np.uint8)
        packed = np.packbits(self.posts > 0, axis=1, bitorder="little")
        bits[:, : packed.shape[1]] = packed
        return Presence(self.intervals, bits.view("<u8")[:, 0], self.period, self.coverage)

    def before(self, interval: int, users: np.ndarray | slice = slice(None)) -> Activity:
        """Return what was known of these users when that interval began."""
        stop = int(np.searchsorted(self.intervals, interval))
        kept = slice(max(0, stop - WINDOW), stop)
        posts, slots = self.posts[users], self.slots[users]
        is_older = self.is_older[users] | posts[:, : kept.start].any(axis=1)
        coverage = self.coverage if stop == len(self.intervals) else 1
        return Activity(
            self.intervals[kept], posts[:, kept], slots[:, kept], is_older, self.period, coverage
        )


class Presence(NamedTuple):
    """Bit i of a user's entry in `bits` says that the user posted in `intervals[i]`."""

    intervals: np.ndarray
    bits: np.ndarray
    period: int
    coverage: float

    @classmethod
    def of(cls, timeline: Timeline, bits: np.ndarray) -> Presence:
        return cls(window_of(timeline), bits, _period(timeline), timeline.last_coverage)

    def in_last(self, count: int) -> np.ndarray:
        """Tell who posted in any of the last few intervals."""
        return self.bits >= 1 << max(0, len(self.intervals) - count)

    def is_active(self, users: slice) -> np.ndarray:
        """Return the (users, intervals) bits as numbers."""
        octets = self.bits[users, None].view(np.uint8)
        return np.unpackbits(octets, 1, len(self.intervals), "little").astype(np.float32)


class Attendance(NamedTuple):
    """Who posted lately, each user's `chances` of posting next, and the `shock` to allow for."""

    presence: Presence
    chances: np.ndarray
    shock: float


class ActivityModel(NamedTuple):
    """The logistic `weights`, and the `totals` of active users in each interval of their sample.

    The `shock` is the standard deviation of what moves everyone's log odds at once, such as news.
    """

    weights: np.ndarray
    totals: np.ndarray
    shock: float

    @classmethod
    def fit(cls, activity: Activity, seed: int) -> ActivityModel:
        totals = np.count_nonzero(activity.posts, axis=0) * 1.0
        weights, shock = _fit(activity, totals, seed)
        return cls(weights, totals, shock)

    def chances(self, activity: Activity, interval: int) -> np.ndarray:
        """Return each user's chance of posting in `interval`."""
        blocks = (activity.before(interval, x) for x in slices(len(activity.posts), _BLOCK_USERS))
        features = (_features(one, self.totals, interval, self.weights) for one in blocks)
        return np.concatenate([expit(one @ self.weights) for one in features])


class Turnout(NamedTuple):
    """Each user's `p_active`, and each community's `expected` active members, `low` to `high`."""

    p_active: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_dormant: np.ndarray


def window_of(timeline: Timeline, first: int | None = None) -> np.ndarray:
    """Return the intervals that are needed to predict the next one, or all from `first` on."""
    past = len(timeline.intervals) if first is None else (timeline.intervals < first).sum()
    return timeline.intervals[max(0, past - WINDOW) :]


def _period(timeline: Timeline) -> int:
    """Intervals shorter than a day repeat daily, and days weekly."""
    if isinstance(timeline.describe(timeline.last)["start"], int):
        return 1
    length = timeline.start_of(timeline.last + 1) - timeline.start_of(timeline.last)
    cycles = (cycle for cycle in (timedelta(days=1), timedelta(weeks=1)) if cycle > length)
    return next((cycle // length for cycle in cycles if not cycle % length), 1)


def forecast_activity(activity: Activity, interval: int, seed: int) -> Attendance:
    """Fit the model to these users, and apply it to them."""
    model = ActivityModel.fit(activity, seed)
    return Attendance(activity.presence, model.chances(activity, interval), model.shock)


def forecast_turnout(attendance: Attendance, communities: np.ndarray) -> Turnout:
    """Sum the users' chances by community. The range should hold `RANGE_COVERAGE` of outcomes."""
    presence, chances, shock = attendance
    count, blocks = communities.max() + 1, list(slices(len(communities), _BLOCK_USERS))

    def sums(values_of: Callable[[slice], np.ndarray]) -> np.ndarray:
        """The first row is of the users in no community."""
        parts = (community_sums(communities[x] + 1, values_of(x), count + 1) for x in blocks)
        return reduce(np.add, (one.astype(np.float64) for one in parts))

    silent = max(_SILENT_INTERVALS, presence.period * (presence.period != 7))
    active = sums(presence.is_active)
    is_dormant = _dormant(active[1:], active.sum(axis=0), silent + (presence.coverage < 1))
    # One user's silence may be a pause. A whole group's is not, which the model cannot see.
    ceiling = (active[1:, -silent:].sum(axis=1) + 0.5) / silent
    scale = np.where(is_dormant, ceiling / sums(chances.__getitem__)[1:].clip(1e-9), 1)
    chances = chances * np.append(scale.clip(max=1), 1).astype(chances.dtype)[communities]
    reach = ndtri(0.5 + RANGE_COVERAGE / 2)

    def moments(users: slice) -> np.ndarray:
        own = chances[users].astype(np.float64)
        shocked = (expit(logit(own) + side * reach * shock) for side in (-1, 1))
        return np.column_stack([own, own * (1 - own), np.ones(len(own)), *shocked])

    expected, variance, size, below, above = sums(moments)[1:].T
    low, high = (
        (expected + side * np.sqrt((end - expected) ** 2 + reach**2 * variance)).clip(0, size)
        for side, end in ((-1, below), (1, above))
    )
    return Turnout(chances, expected, low.round().astype(int), high.round().astype(int), is_dormant)


def _dormant(active: np.ndarray, everyone: np.ndarray, silent: int) -> np.ndarray:
    """From the (communities, intervals) `active` members, find the groups that have gone silent."""
    had_begun = np.maximum.accumulate(active[:, :-silent] > 0, axis=1)
    usual_share = active[:, :-silent].sum(axis=1) / (had_begun @ everyone[:-silent]).clip(1)
    missed, lately = usual_share * everyone[-silent:].sum(), active[:, -silent:].sum(axis=1)
    has_stopped = (missed >= _LEAST_MISSED) & (lately <= _DORMANT_SHARE * missed)
    return has_stopped | ~active[:, -max(silent, _LONG_SILENCE) :].any(axis=1)


def _fit(activity: Activity, totals: np.ndarray, seed: int) -> tuple[np.ndarray, float]:
    """Return the model's weights and the shock. An interval that is cut short is no example."""
    known = np.flatnonzero(activity.is_known)
    sample = np.sort(np.random.default_rng(seed).permutation(known)[:_FITTED_USERS])
    whole = len(activity.intervals) - (activity.coverage < 1)
    # With a rhythm, two turns of it have to be seen.
    count, decay = (_FITTED_INTERVALS, 0.95) if activity.period > 1 else (6, 0.7)
    examples = []
    for column in range(max(1, whole - count), whole):
        interval = activity.intervals[column]
        past = activity.before(interval, sample)
        was_known = past.is_known
        features = _features(past, totals[:column], interval)[was_known]
        posted = activity.posts[sample[was_known], column] > 0
        examples.append((features, posted, decay ** (whole - 1 - column)))

    # With nothing to learn from, a user's chance is the user's rate so far.
    weights = fit_logistic(examples, np.eye(_FEATURES)[0], _RIDGE)

    squares = [_USUAL_SHOCK**2]
    for features, posted, _ in examples:
        chances = expit(features @ weights)
        variance = chances @ (1 - chances) + 1
        squares.append(((posted - chances).sum() / variance) ** 2 - 1 / variance)
    # The usual shock stands in for the one degree of freedom that the fitted level takes.
    return weights, max(float(np.mean(squares)), _LEAST_SHOCK**2) ** 0.5


def _features(
    past: Activity, totals: np.ndarray, interval: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the (users, features) that predict `interval`. `totals` counts the active users."""
    posts, slots = past.posts[:, -_LOOK_BACK:], past.slots[:, -_LOOK_BACK:]
    intervals = past.intervals[-_LOOK_BACK:]
    ages, users = np.arange(len(intervals), dtype=np.float32)[::-1], np.arange(len(posts))
    is_active, volume = (posts > 0).astype(np.float32), np.log1p(posts, dtype=np.float32)
    spread = np.bitwise_count(slots) / np.float32(SLOTS)
    was_known = np.maximum.accumulate(posts > 0, axis=1)
    was_known |= (past.is_older | past.posts[:, :-_LOOK_BACK].any(axis=1))[:, None]

    gap = np.where(posts.any(axis=1), (posts[:, ::-1] > 0).argmax(axis=1), len(ages))
    last_slots = slots[users, -1 - gap.clip(max=len(ages) - 1)]
    silence = gap + 1 - np.frexp(last_slots)[1] / SLOTS
    if past.coverage < 1 and weights is not None and len(ages) > 1:
        # The part of the last interval that the dump lacks is filled in with its forecast.
        earlier = _features(past.before(intervals[-1]), totals[:-1], intervals[-1])
        unseen = 1 - (1 - expit(earlier @ weights)) ** (1 - past.coverage)
        usual = [one.sum(axis=1) / is_active.sum(axis=1).clip(1) for one in (volume, spread)]
        seen_so_far: list[np.ndarray] = [volume, spread, is_active]
        for seen, typical in zip(seen_so_far, (*usual, 1), strict=True):
            seen[:, -1] = np.maximum(seen[:, -1], np.where(gap == 0, 1, unseen) * typical)
        silence = np.where(
            gap == 0, np.minimum(silence, 0.2), silence ** (1 - unseen) * 0.2**unseen
        )

    def mean(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return values @ (weight / weight.sum()).astype(np.float32)

    level, likeness = _rhythm(intervals, totals[-len(ages) :], interval, past)
    rate = (is_active @ 0.97**ages + 0.2) / (was_known @ 0.97**ages + 1)
    columns = [
        *(logit(rate), np.ones(len(posts)), np.full(len(posts), level)),
        *(np.log1p(was_known.sum(axis=1)), np.log(silence + 0.05)),
        *(is_active[:, -1], volume[:, -1], np.sqrt(spread[:, -1])),
        logit(0.03 + 0.94 * mean(is_active, likeness * 0.95**ages)),
        mean(volume, likeness * 0.95**ages),
        # Where most users post once and never again, these two tell the regulars.
        np.count_nonzero(past.posts, axis=1) + past.is_older <= 1,
        np.log((past.posts.sum(axis=1, dtype=np.float32) + 1) / past.posts.shape[1]),
    ]
    for fading in (0.6**ages, 0.9**ages):
        columns += [np.log(mean(is_active, fading) + 0.02), mean(volume, fading)]
        columns += [np.sqrt(mean(spread, fading))]
    return np.column_stack(columns)


def _rhythm(
    intervals: np.ndarray, totals: np.ndarray, interval: int, past: Activity
) -> tuple[float, np.ndarray]:
    """Return how busy `interval` usually is, as a log ratio, and how like it each other one is.

    By this measure Saturday is like Sunday, and Monday like the other weekdays.
    """
    whole = len(intervals) - (past.coverage < 1)
    phases = (intervals - interval) % past.period
    if 0 not in phases[:whole]:
        return 0, np.ones(len(intervals))
    usual = np.log1p(totals[:whole])
    levels = np.full(past.period, usual.mean())
    for phase in np.unique(phases[:whole]):
        levels[phase] = np.median(usual[phases[:whole] == phase])
    return levels[0] - levels.mean(), np.exp(-5 * np.abs(levels[phases] - levels[0]))
