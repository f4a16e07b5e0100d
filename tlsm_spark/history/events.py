"""Reading births, deaths, splits, merges, silences, growth and shrinkage off the record.

Events are worked out from the same sizes and moves that the tables show, so they cannot disagree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tlsm_spark.numeric.arrays import groups

LEAST_USERS = 5
_LONGEST_WARM_UP, _TURN_STEPS, _TREND_STEPS = 13, 3, 7
# The share of a flow that one community, or else two, must have to be named as its other end.
_MOST_OF_A_FLOW = (0.6, 0.8)
_LEAST_CHANGE, _SIGMAS = 0.2, 2.5
_SILENT_STEPS, _SILENT_SHARE, _LEAST_MISSING_USERS = 3, 0.1, 10


class Event(NamedTuple):
    """`others` are what the community split from or merged into; `users` how many took part.

    A change of subject has the step `since` which the words changed.
    """

    step: int
    kind: str
    community: int
    others: tuple[int, ...]
    users: int
    since: int | None = None

    def dated(self, intervals: list[int]) -> dict[str, Any]:
        """Return the event as it is stored, given each step's interval."""
        dated = {"interval": intervals[self.step], "kind": self.kind, "identity": self.community}
        since = {} if self.since is None else {"since": intervals[self.since]}
        return dated | {"others": self.others, "users": self.users} | since


@dataclass(frozen=True)
class Ledger:
    """`sizes` and `active` members, of shape (steps, communities), and every change of community.

    `established` counts, for each step, the active users who have been seen several times. A row
    of `moves` is (step, source, target, users), in order of time. A newcomer's source is -1.
    """

    sizes: np.ndarray
    active: np.ndarray
    established: np.ndarray
    moves: np.ndarray

    @cached_property
    def is_mature(self) -> np.ndarray:
        """In the first steps everyone is arriving, and changes only correct first impressions."""
        are_known = 2 * self.established > self.active.sum(axis=1)
        steps = np.arange(len(are_known))
        return (np.cumsum(are_known) > 1) | (steps >= _LONGEST_WARM_UP)

    def moves_in(self, first: int, last: int) -> np.ndarray:
        return self.moves[slice(*np.searchsorted(self._steps, [first, last + 1]))]

    @cached_property
    def _steps(self) -> np.ndarray:
        return np.ascontiguousarray(self.moves[:, 0])


def find_events(ledger: Ledger) -> list[Event]:
    """Return the events in order of time."""
    turns = [event for event in _starts_and_ends(ledger) if event.users >= LEAST_USERS]
    told: dict[int, list[int]] = {}
    for event in turns:
        for community in (event.community, *event.others):
            told.setdefault(community, []).append(event.step)
    others = [
        event
        for one in np.flatnonzero(ledger.sizes.max(axis=0, initial=0) >= LEAST_USERS).tolist()
        for event in (*_trends(ledger, one, told.get(one, [])), *_silences(ledger, one))
    ]
    return sorted([one for one in turns if not _undoes_first_impression(ledger, one)] + others)


def largest_change(ledger: Ledger, steps: int) -> tuple[int, int, int] | None:
    """Return the community whose size changed most in the last `steps`, and its two sizes."""
    mature = ledger.sizes[-steps:][ledger.is_mature[-steps:]]
    if not mature.size or not (changes := np.abs(mature[-1] - mature[0])).any():
        return None
    one = int(changes.argmax())
    return one, int(mature[0, one]), int(mature[-1, one])


def _starts_and_ends(ledger: Ledger) -> Iterator[Event]:
    turns = np.diff((ledger.sizes > 0).astype(np.int8), axis=0, prepend=0)
    for step, one in np.argwhere((turns != 0) & ledger.is_mature[:, None]).tolist():
        if turns[step, one] > 0:
            moves = ledger.moves_in(step, step)
            others = _partners(*moves[moves[:, 2] == one][:, [1, 3]].T)
            kind, users = "split" if others else "birth", ledger.sizes[step, one]
        else:
            # A community often drains for a step or two before a review ends it.
            first = max(1, step - _TURN_STEPS + 1)
            moves = ledger.moves_in(first, step)
            others = _partners(*moves[moves[:, 1] == one][:, [2, 3]].T)
            kind, users = "merge" if others else "death", ledger.sizes[first - 1 : step, one].max()
        yield Event(step, kind, one, others, int(users))


def _undoes_first_impression(ledger: Ledger, event: Event) -> bool:
    """Tell whether a community ends that formed only just now, before any news was told."""
    formed = max(0, event.step - _TURN_STEPS - 1)
    is_end = event.kind in ("merge", "death")
    return is_end and not (ledger.is_mature[formed] or ledger.sizes[formed, event.community])


def _partners(ends: np.ndarray, users: np.ndarray) -> tuple[int, ...]:
    """Return the one or two communities at the other end of most of a flow, if there are such."""
    shares = np.bincount(ends[ends >= 0], users[ends >= 0]) / max(1, users.sum())
    largest = np.argsort(-shares, kind="stable").tolist()
    for count, least in enumerate(_MOST_OF_A_FLOW, 1):
        if shares[largest[:count]].sum() >= least:
            return tuple(largest[:count])
    return ()


def _trends(ledger: Ledger, one: int, told: list[int]) -> Iterator[Event]:
    """A size changes by a fifth within a few steps, beyond its share of everyone's growth."""
    sizes, totals = ledger.sizes[:, one], ledger.sizes.sum(axis=1)
    is_free = ledger.is_mature & (sizes > 0)
    for step in told:
        is_free[max(0, step - _TURN_STEPS) : step + _TURN_STEPS] = False
    for _, steps in groups(np.cumsum(~is_free)[is_free]):
        steps = np.flatnonzero(is_free)[steps]
        first = max(0, steps[0] - 1)
        for step in steps.tolist():
            starts = np.arange(max(first, step - _TREND_STEPS), step)
            change = sizes[step] - sizes[starts]
            excess = sizes[step] - sizes[starts] * totals[step] / totals[starts].clip(1)
            least = np.maximum(_LEAST_CHANGE * sizes[starts], _SIGMAS * np.sqrt(sizes[starts]))
            passes = (np.minimum(abs(change), abs(excess)) >= least.clip(LEAST_USERS)) & (
                change * excess > 0
            )
            if passes.any():
                users = int(change[passes][np.abs(change[passes]).argmax()])
                yield Event(step, "growth" if users > 0 else "shrinkage", one, (), abs(users))
                first = step


def _silences(ledger: Ledger, one: int) -> Iterator[Event]:
    """For a few steps, the members post at under a tenth of their rate in the steps before."""

    def windows(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums, steps = np.append(0, np.cumsum(counts)), np.arange(len(counts) - _SILENT_STEPS + 1)
        past = sums[steps] - sums[(steps - _TREND_STEPS).clip(0)]
        return past, sums[steps + _SILENT_STEPS] - sums[steps]

    sizes, active = ledger.sizes[:, one], ledger.active[:, one]
    # What the members would do if they posted as everyone does.
    rates = ledger.active.sum(axis=1) / ledger.sizes.sum(axis=1).clip(1)
    (wrote, write), (could, can) = windows(active), windows(sizes * rates)
    expected = wrote / could.clip(1e-9) * can
    is_silent = (expected >= _LEAST_MISSING_USERS) & (write < _SILENT_SHARE * expected)
    for step in np.flatnonzero(np.diff(is_silent.astype(np.int8), prepend=0) > 0).tolist():
        yield Event(step, "silence", one, (), int(sizes[step]))
