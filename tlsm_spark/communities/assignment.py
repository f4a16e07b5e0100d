"""Keeping users in the community with the nearest centre, as their positions change.

In each interval, the active users go to the nearest centre if it is clearly nearer than their own.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tlsm_spark.communities.members import NO_COMMUNITY
from tlsm_spark.numeric.arrays import slices, unit_rows

_DECAY, _TILE_ROWS = 0.9, 8192
# How much nearer another centre must be, as a share of the users' spread.
_MARGIN = 0.05


@dataclass
class Users:
    """What is known of each user.

    `levels` is the position, `weights` the decayed count of active steps as of `last_step`, and
    `stride` how far the position has lately moved in a step.
    """

    levels: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    last_step: np.ndarray
    active_steps: np.ndarray
    last_move: np.ndarray
    stride: np.ndarray

    @classmethod
    def unseen(cls, count: int, dimensions: int) -> Users:
        codes, last_step, last_move = np.full((3, count), NO_COMMUNITY, np.int32)
        weights, stride = np.zeros((2, count), np.float32)
        levels, active_steps = np.zeros((count, dimensions), np.int8), np.zeros(count, np.int32)
        return cls(levels, codes, weights, last_step, active_steps, last_move, stride)


@dataclass
class Review:
    """What the last review found: each code's unit centre, and how well those fitted.

    `sizes` are the communities' present ones, and `peaks` their greatest of late. One that has
    drained may not form again before its step in `barred_until`.
    """

    centres: np.ndarray
    resolution: float
    step: int = -1
    spread: float = 1
    misfit: float = 0
    active: float = 0
    sizes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    peaks: np.ndarray = field(default_factory=lambda: np.zeros(0))
    barred_until: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))


class Changes(NamedTuple):
    """The `users` whose community changed in a step, and their codes `before` it."""

    users: np.ndarray
    before: np.ndarray


class Step(NamedTuple):
    """The communities after one of the tracker's steps. A review `regroups` silent users too.

    If the tracker had every user, `moves` has those whom it moved and their new codes.
    """

    review: Review
    regroups: bool
    moves: tuple[np.ndarray, np.ndarray] | None


class Assignment:
    """`users.codes` has each user's lasting code. A step is an interval that has posts."""

    def __init__(self, users: int, dimensions: int, resolution: float = 1) -> None:
        self.users = Users.unseen(users, dimensions)
        self.review = Review(np.zeros((0, dimensions), np.float32), resolution)
        self.step = -1

    def follow(self, active: np.ndarray, levels: np.ndarray, step: Step) -> Changes:
        """Take in the `active` users' new positions, and place them by a tracker's centres."""
        self.step, self.review = self.step + 1, step.review
        self._note(active, levels)
        if step.moves:
            return self._move(*step.moves)
        users = np.flatnonzero(self.users.active_steps) if step.regroups else active
        return self._move(users, self.nearest(users, self.users.codes[users])[0])

    def positions(self, users: np.ndarray) -> np.ndarray:
        return unit_rows(self.users.levels[users].astype(np.float32))

    def weights(self, users: np.ndarray) -> np.ndarray:
        """Each user's decayed count of active steps, as of now."""
        silences = np.minimum(self.step - self.users.last_step[users], 200)
        return self.users.weights[users] * _DECAY ** silences.astype(np.float64)

    @property
    def living(self) -> np.ndarray:
        return np.flatnonzero(self.review.sizes)

    @property
    def margin(self) -> float:
        return _MARGIN * self.review.spread

    def nearest(
        self, users: np.ndarray, own: np.ndarray, among: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the code that each user takes `among` some, and the cosine with its centre."""
        among = self.living if among is None else among
        codes, closeness = np.full(len(users), NO_COMMUNITY, np.int32), np.zeros(len(users))
        for tile in slices(len(users) if len(among) else 0, _TILE_ROWS):
            cosines = self.positions(users[tile]) @ self.review.centres[among].T
            best = (cosines + self.margin * (own[tile, None] == among)).argmax(axis=1)
            closeness[tile] = cosines[np.arange(len(best)), best]
            codes[tile] = np.where(closeness[tile] > 0, among[best], NO_COMMUNITY)
        return codes, closeness

    def closeness(self, codes: np.ndarray) -> np.ndarray:
        """Return each user's cosine with the centre of the user's entry in `codes`, or NaN."""
        cosines, users = np.full(len(codes), np.nan), np.flatnonzero(codes >= 0)
        centres = self.review.centres[codes[users]]
        cosines[users] = np.einsum("ij,ij->i", self.positions(users), centres).clip(max=1)
        return cosines

    def _note(self, active: np.ndarray, levels: np.ndarray) -> None:
        users, before = self.users, self.positions(active)
        users.weights[active] = self.weights(active) + 1
        users.levels[active], users.last_step[active] = levels, self.step
        users.active_steps[active] += 1
        moved = np.linalg.norm(self.positions(active) - before, axis=1)
        users.stride[active] += (moved - users.stride[active]) / users.active_steps[active].clip(
            max=2
        )

    def _move(self, users: np.ndarray, codes: np.ndarray) -> Changes:
        before = self.users.codes[users]
        changed = np.flatnonzero(codes != before)
        self.users.codes[users] = codes
        self.users.last_move[users[changed[before[changed] >= 0]]] = self.step
        return Changes(users[changed], before[changed])
