"""Niches: tight groups that are too small a share of the users for a review's sample to show.

They are looked for at the end of a run, among the regular posters who fit no community.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tlsm_spark.communities.assignment import Assignment
from tlsm_spark.communities.members import NO_COMMUNITY
from tlsm_spark.numeric.arrays import largest, unit_rows

MOST_MISFITS = 4000
_LEAST_STEPS, _LEAST_MEMBERS, _MOST_NICHES = 3, 20, 50
# Distances are 1 - cosine. A misfit is this share of the users' spread from any community's
# centre, and a niche's radius is this share of its own distance from them.
_LEAST_MISFIT, _RADIUS = 0.5, 0.2
# A niche stands apart: within twice its radius, there are at most so many users for each member.
_MOST_AROUND = 1.25
# A member leaves only this far out, so that one on the edge does not come and go.
_LEAVING = 1.5
_SAME_CENTRE = 0.95


class Misfits(NamedTuple):
    """The `levels` of the users who are farthest from every centre, and those `distances`."""

    levels: np.ndarray
    distances: np.ndarray

    @classmethod
    def among(cls, placed: Assignment, count: int) -> Misfits:
        regulars = np.flatnonzero(placed.users.active_steps >= _LEAST_STEPS)
        # The stragglers of a community that has ended are no niche, so its centre counts too.
        every = np.arange(len(placed.review.centres))
        distances = 1 - placed.nearest(regulars, placed.users.codes[regulars], every)[1]
        is_far = distances > _LEAST_MISFIT * placed.review.spread
        return cls(placed.users.levels[regulars[is_far]], distances[is_far]).worst(count)

    def worst(self, count: int) -> Misfits:
        rows = largest(self.distances, count)
        return Misfits(self.levels[rows], self.distances[rows])


@dataclass(frozen=True)
class Niche:
    code: int
    centre: list[float]
    radius: float


def find_niches(
    of_blocks: list[Misfits], past_centres: np.ndarray, known: list[Niche], free_code: int
) -> list[Niche]:
    """Return the niches. One that is `known` stays as it is, and others take the free codes.

    A niche is traced back through the run, so it may not lie where a community has been.
    """
    misfits = Misfits(*map(np.concatenate, zip(*of_blocks, strict=True))).worst(MOST_MISFITS)
    positions, radii = unit_rows(misfits.levels.astype(np.float32)), _RADIUS * misfits.distances
    is_near = positions @ positions.T > (1 - 2 * radii[:, None]).astype(np.float32)
    neighbours, is_open = is_near.sum(axis=1), np.ones(len(positions), bool)
    found: list[Niche] = []
    for seed in largest(neighbours, int((neighbours >= _LEAST_MEMBERS).sum())):
        if not is_open[seed] or len(found) == _MOST_NICHES:
            continue
        centre = unit_rows(positions[is_near[seed]].mean(axis=0)[None])[0]
        radius, distances = float(np.median(radii[is_near[seed]])), 1 - positions @ centre
        inside, around = is_open & (distances < radius), distances < 2 * radius
        is_open &= ~around & ~is_near[seed]
        is_apart = 1 - (past_centres @ centre).max() > _LEAST_MISFIT * radius / _RADIUS
        if is_apart and _LEAST_MEMBERS <= inside.sum() >= around.sum() / _MOST_AROUND:
            same = (x for x in known if x not in found and centre @ x.centre > _SAME_CENTRE)
            fresh = max([free_code, *(one.code + 1 for one in found)])
            found.append(next(same, Niche(fresh, centre.tolist(), radius)))
    return sorted(found, key=lambda one: one.code)


def niche_members(
    niches: list[Niche], positions: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the code of the niche that holds each position, if any, and the cosine with it."""
    codes, radii = np.array([x.code for x in niches]), np.array([x.radius for x in niches])
    cosines = positions @ np.array([one.centre for one in niches], np.float32).T
    depths = (1 - cosines) / (radii * np.where(own[:, None] == codes, _LEAVING, 1))
    cells = np.arange(len(positions)), depths.argmin(axis=1)
    return np.where(depths[cells] < 1, codes[cells[1]], NO_COMMUNITY), cosines[cells].clip(max=1)
