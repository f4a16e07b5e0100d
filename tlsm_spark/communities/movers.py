"""Who will change community within the next few intervals, learnt from who did in the last ones."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from tlsm_spark.communities.assignment import Assignment
from tlsm_spark.communities.members import NO_COMMUNITY, community_sizes
from tlsm_spark.communities.tracking import CommunityTracker
from tlsm_spark.config import MOVE_HORIZON
from tlsm_spark.numeric.arrays import largest, slices
from tlsm_spark.numeric.logistic import auc, calibration_error, fit_logistic

WATCHED_STEPS = 21
UNKNOWN = -2
_COHORT_USERS, _TILE_ROWS, _TESTED_STEPS, _FIRST_STEP = 1500, 8192, 6, 3
_RIDGE, _FADING = 200.0, 0.9
# Moves come in bunches, so the fit is held near weights that suited two unlike real corpora.
_PRIOR = np.array([-1.2, -0.7, -0.25, 0.15, 0.4, 0.2, 0.45, 1.3, 1.0, -0.9])
_LEAST_TREND = 0.02
# A run starts as if six of ten flows had gone on in the same direction.
_PRIOR_CALLS = np.arange(10) < 6


class Prospects(NamedTuple):
    """Some members at one `step`: their `codes`, the nearest `other` and (users, features).

    `later` is their code MOVE_HORIZON steps on, or UNKNOWN until then.
    """

    step: int
    users: np.ndarray
    codes: np.ndarray
    other: np.ndarray
    features: np.ndarray
    later: np.ndarray


class MoveForecaster:
    """Watches a fixed cohort of users, whose moves are the examples."""

    def __init__(self, tracker: CommunityTracker) -> None:
        self.tracker, self.watched = tracker, list[Prospects]()

    def watch(self) -> None:
        """Call after each of the last WATCHED_STEPS steps."""
        tracker, codes = self.tracker, self.tracker.users.codes
        for one in self.watched:
            if one.step + MOVE_HORIZON == tracker.step:
                one.later[:] = codes[one.users]
        self.watched = [one for one in self.watched if one.step > tracker.step - WATCHED_STEPS]
        if tracker.step >= _FIRST_STEP and len(tracker.living) > 1:
            members = np.flatnonzero(codes >= 0)
            cohort = members[largest(-tracker.luck[members], _COHORT_USERS)]
            self.watched.append(prospects(tracker, np.sort(cohort)))

    def weights(self) -> np.ndarray:
        """Return the model that `forecast_moves` takes."""
        return self._fit(self.tracker.step)

    def expected_gains(self) -> np.ndarray:
        """Return each code's expected gain by moves, as a share of all the members.

        Summing the users' chances would not do: it favours the communities in the middle.
        """
        cohort = max(1, len(self.watched[-1].users) if self.watched else 0)
        return self._changes_from(self.tracker.step) / cohort

    def _changes_from(self, step: int) -> np.ndarray:
        """The last net flows go on, in so far as earlier ones did."""
        calls = [
            _came_true(self._flows_until(one.step), one)
            for one in self.watched
            if one.step + MOVE_HORIZON <= step
        ]
        persistence = max(0, 2 * np.concatenate([_PRIOR_CALLS, *calls]).mean() - 1)
        return persistence * self._flows_until(step)

    def _flows_until(self, step: int) -> np.ndarray:
        count = len(self.tracker.review.sizes)
        found = (_net_flows(one, count) for one in self.watched if one.step + MOVE_HORIZON == step)
        return next(found, np.zeros(count))

    def backtest(self) -> dict[str, Any] | None:
        """Score the last few steps, each with a model of the moves that were known by then."""
        known = [one for one in self.watched if one.step + MOVE_HORIZON <= self.tracker.step]
        tested = [one for one in known[-_TESTED_STEPS:] if one.step - MOVE_HORIZON >= known[0].step]
        if not tested:
            return None
        chances = [expit(one.features @ self._fit(one.step)) for one in tested]
        calls = np.concatenate([_came_true(self._changes_from(one.step), one) for one in tested])
        codes, other, features, later = (
            np.concatenate(x) for x in list(zip(*tested, strict=True))[2:]
        )
        moved, chance = later != codes, np.concatenate(chances)
        if moved.all() or not moved.any():
            return None
        scores = {
            "moved": moved.mean(),
            "auc": auc(chance[moved], chance[~moved]),
            "distance_auc": auc(-features[moved, 1], -features[~moved, 1]),
            "calibration_error": calibration_error(chance, moved),
            "destination_hits": (later == other)[moved].mean(),
        }
        rounded = {name: round(float(value), 3) for name, value in scores.items()}
        return {
            "intervals": len(tested),
            **rounded,
            "trends": len(calls),
            "trend_hits": int(calls.sum()),
        }

    def _fit(self, step: int) -> np.ndarray:
        examples = [
            (one.features, one.later != one.codes, _FADING ** (step - MOVE_HORIZON - one.step))
            for one in self.watched
            if one.step + MOVE_HORIZON <= step
        ]
        return fit_logistic(examples, _PRIOR, _RIDGE)


def forecast_moves(placed: Assignment, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each user's chance of moving, NaN for one in no community, and the destination."""
    codes = placed.users.codes
    chances, other = np.where(codes >= 0, 0.0, np.nan), np.full_like(codes, NO_COMMUNITY)
    members = np.flatnonzero(codes >= 0)
    for tile in slices(len(members) if len(placed.living) > 1 else 0, _TILE_ROWS):
        one = prospects(placed, members[tile])
        chances[one.users], other[one.users] = expit(one.features @ weights), one.other
    return chances, other


def prospects(tracker: Assignment, members: np.ndarray) -> Prospects:
    users, living, rows = tracker.users, tracker.living, np.arange(len(members))
    codes = users.codes[members]
    cosines = tracker.positions(members) @ tracker.review.centres[living].T
    own = cosines[rows, np.searchsorted(living, codes)]
    cosines[rows, np.searchsorted(living, codes)] = -np.inf
    # In margins: a member leaves when this falls to 0.
    lead = ((own - cosines.max(axis=1)) / tracker.margin + 1).clip(0)
    weights, stride = tracker.weights(members), users.stride[members]
    since_move = np.where(
        users.last_move[members] < 0, np.inf, tracker.step - users.last_move[members]
    )
    features = [
        np.ones(len(members)),
        np.log(lead + 0.5),
        np.log(lead + 0.5) * np.log1p(weights),
        np.log1p(weights),
        np.log(users.active_steps[members]),
        0.7 ** (tracker.step - users.last_step[members]),
        np.log(stride / np.sqrt(tracker.review.spread) + 0.05),
        (1 - own) / tracker.review.spread,
        0.8**since_move,
        np.log(tracker.review.sizes[codes] * len(living) / tracker.review.sizes.sum()),
    ]
    other, later = living[cosines.argmax(axis=1)].astype(np.int32), np.full_like(codes, UNKNOWN)
    return Prospects(
        tracker.step, members, codes, other, np.column_stack(features).astype(np.float32), later
    )


def trends(changes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return 1 where a community will grow, -1 where it will shrink and 0 where it is too close."""
    return np.sign(changes).astype(int) * (np.abs(changes) >= np.maximum(1, _LEAST_TREND * sizes))


def _net_flows(one: Prospects, count: int) -> np.ndarray:
    """Return what each code gained by the cohort's moves in the MOVE_HORIZON steps from then."""
    return community_sizes(one.later, count) - community_sizes(one.codes, count)


def _came_true(changes: np.ndarray, one: Prospects) -> np.ndarray:
    """For each community that the `changes` say will grow or shrink, tell whether it did."""
    sizes = community_sizes(one.codes, len(changes))
    called = trends(changes, sizes) * (sizes > 0)
    return (np.sign(_net_flows(one, len(changes))) == called)[called != 0]
