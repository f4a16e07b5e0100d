"""Moving users through the snapshots: a sample by BCGD, and any others by the sample's sums."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tlsm_spark.config import LatentSettings
from tlsm_spark.graphs.duplicates import DuplicateVectors
from tlsm_spark.graphs.snapshots import ExactGraph, Graph, JoinedGraph, Moments
from tlsm_spark.latent.bcgd import Solution, follow
from tlsm_spark.numeric.arrays import unit_rows
from tlsm_spark.profiles.snapshots import Snapshot

Solver = Callable[[Graph, np.ndarray, np.ndarray, LatentSettings], Solution]

_RIDGE = 0.1
_JITTER = 0.05
_STEADY_TOPICS = 0.4
# Past this many snapshots, ever fewer leave a guide, which keeps their broadcast small.
_EVERY_STEP_UNTIL = 128


def steadied(
    positions: np.ndarray, rows: np.ndarray, placement: np.ndarray, topics: int
) -> np.ndarray:
    """Shrink the part of the positions, about `rows @ placement`, that the topics account for.

    Communities are found in these. LDA's topics change with the seed, and the terms' axes do not.
    """
    if rows.shape[1] == topics:
        return positions
    of_topics = rows[:, :topics] @ placement[:topics].astype(np.float32)
    return unit_rows(positions - np.float32(1 - _STEADY_TOPICS) * of_topics)


class Guide(NamedTuple):
    """What a snapshot's solution tells a user who took no part in it.

    `placement` (width, dimensions) gives a row's start, and `refitted` is the same afterwards.
    `factor` is A = X'Y and `gram` is B = Y'Y. A start that fitted took no `rounds`.
    """

    interval: int
    placement: np.ndarray
    refitted: np.ndarray
    factor: np.ndarray
    gram: np.ndarray
    smoothness: float
    rounds: int


class Positions(ABC):
    """Holds each user's latest row (`preferences`) and position y: zero until the user is seen."""

    def __init__(self, users: int, placement: np.ndarray) -> None:
        self.preferences = np.zeros((users, placement.shape[0]), np.float32)
        self.positions = np.zeros((users, placement.shape[1]), np.float32)
        self._placement = placement

    @abstractmethod
    def advance(self, snapshot: Snapshot, joined: sparse.csr_array | None = None) -> Any:
        """Move the snapshot's users, on its joined graph if given, else on the complete one."""

    def restore(self, snapshot: Snapshot, positions: np.ndarray) -> None:
        """Start from where an earlier run left these users."""
        self._record(snapshot, positions)

    def steady_positions(self, users: np.ndarray, topics: int) -> np.ndarray:
        return steadied(self.positions[users], self.preferences[users], self._placement, topics)

    def _record(self, snapshot: Snapshot, positions: np.ndarray) -> None:
        users = snapshot.users
        self.preferences[users], self.positions[users] = snapshot.preferences, positions


def _placed(rows: np.ndarray, placement: np.ndarray) -> np.ndarray:
    return unit_rows((rows @ placement.astype(np.float32)).clip(1e-12))


class Follower(Positions):
    """Moves each user to fit the edges to a `Tracker`'s users, who stand for everyone."""

    def __init__(self, users: int, guides: list[Guide]) -> None:
        super().__init__(users, guides[0].placement)
        self._guides, self._intervals = guides, [one.interval for one in guides]

    def advance(self, snapshot: Snapshot, joined: sparse.csr_array | None = None) -> None:
        guide = self._guides[max(0, bisect_right(self._intervals, snapshot.interval) - 1)]
        rows, previous = snapshot.preferences, self.positions[snapshot.users]
        positions = _placed(rows, guide.placement)
        pull = rows @ guide.factor + np.float32(guide.smoothness / 4) * previous
        self._record(snapshot, follow(positions, pull, guide.gram, guide.rounds))
        self._placement = guide.refitted


class Tracker(Positions):
    """Solves each snapshot among its own users, in so many `rounds` all told."""

    def __init__(
        self, users: int, width: int, solver: Solver, settings: LatentSettings, seed: int
    ) -> None:
        # A dimension for each column, where there are enough, fits the exact graph from the start.
        super().__init__(users, np.eye(settings.dimensions)[np.arange(width) % settings.dimensions])
        self._solver, self._settings = solver, settings
        self._random = np.random.default_rng(seed)
        self._nobody = self._everyone = Moments.of(self.preferences[:0], self.positions[:0])
        self._guides: list[Guide] = []
        self.rounds = self._steps = 0

    def restore(self, snapshot: Snapshot, positions: np.ndarray) -> None:
        super().restore(snapshot, positions)
        self._everyone += Moments.of(snapshot.preferences, positions)
        self._refit_placement(self._everyone)

    def advance(self, snapshot: Snapshot, joined: sparse.csr_array | None = None) -> Solution:
        users, preferences, placement = snapshot.users, snapshot.preferences, self._placement
        previous = self.positions[users]
        silent = self._everyone - Moments.of(self.preferences[users], previous)
        anchors = silent if self._settings.silent_users == "anchor" else self._nobody
        start = _placed(preferences, placement)
        if joined is None:
            solution = self._solver(
                ExactGraph(preferences, anchors), start, previous, self._settings
            )
        else:
            solution = self._solve_joined(joined, DuplicateVectors.of(preferences), start, previous)
        moved = solution.fit.moments or Moments.of(preferences, solution.positions)
        self._record(snapshot, solution.positions)
        self._everyone = silent + moved
        self._refit_placement(anchors + moved)
        rounds = len(solution.losses) - 1
        if self._steps % (1 + self._steps // _EVERY_STEP_UNTIL) == 0:
            self._guides.append(self._guide(snapshot.interval, placement, anchors + moved, rounds))
        self.rounds, self._steps = self.rounds + rounds, self._steps + 1
        return solution

    def guides(self) -> list[Guide]:
        """A snapshot that left none goes by the one before. An update may have solved none."""
        rounds = int(self._everyone.yy.any())
        return self._guides or [self._guide(0, self._placement, self._everyone, rounds)]

    def _guide(self, interval: int, placement: np.ndarray, sums: Moments, rounds: int) -> Guide:
        arrays = (one.astype(np.float32) for one in (placement, self._placement, sums.xy, sums.yy))
        return Guide._make([interval, *arrays, self._settings.smoothness, rounds])

    def _solve_joined(
        self,
        joined: sparse.csr_array,
        duplicates: DuplicateVectors,
        placed: np.ndarray,
        previous: np.ndarray,
    ) -> Solution:
        """A crowd moves as its first user does; the absent edges within it would scatter it."""
        # A dimension that nobody uses has no gradient, so newcomers start with a little of each.
        jitter = _JITTER * self._random.random(placed.shape, np.float32)
        start = np.where(previous.any(axis=1, keepdims=True), previous, unit_rows(placed + jitter))
        firsts = duplicates.first_users
        graph = JoinedGraph.from_neighbours(joined[firsts][:, firsts])
        solution = self._solver(graph, start[firsts], previous[firsts], self._settings)
        return replace(solution, positions=solution.positions[duplicates.of_user])

    def _refit_placement(self, moments: Moments) -> None:
        """Least squares from preferences to positions; topics that nobody has keep their place."""
        ridge = _RIDGE * np.eye(len(moments.xx))
        self._placement = np.linalg.solve(moments.xx + ridge, moments.xy + ridge @ self._placement)
