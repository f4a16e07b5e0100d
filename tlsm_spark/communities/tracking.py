"""Following communities forward in time. What is known at an interval rests on nothing later.

Every few intervals, or at once if the centres fit worse than they did, a review finds the
communities afresh by consensus, and those that carry on keep their codes.
"""

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.assignment import Assignment, Changes
from tlsm_spark.communities.consensus import find_consensus
from tlsm_spark.communities.identities import inherit
from tlsm_spark.communities.members import NO_COMMUNITY, community_sizes, community_sums
from tlsm_spark.config import Settings
from tlsm_spark.numeric.arrays import largest, unit_rows
from tlsm_spark.storage.population import uniform_draws

PANEL_USERS = 2000
_SETTLING_STEPS, _STRANGE = 3, 0.8
_DRAINED, _FAST, _PEAK_DECAY, _BARRED_STEPS = 0.5, 1.5, 0.95, 7
_FIRST_REVIEWS, _REVIEW_EVERY, _REVIEWS_PER_AGE = 4, 3, 16
_WORSE_FIT, _SIGMAS, _THIN = 1.1, 1, 0.25
TALLIES = {"sizes": np.int64, "peaks": np.float64, "barred_until": np.int64}


class CommunityTracker(Assignment):
    """Finds the communities among its own users, who are everyone or a sample."""

    def __init__(self, user_ids: pa.Array, dimensions: int, settings: Settings) -> None:
        super().__init__(len(user_ids), dimensions, settings.communities.resolution)
        self.settings = settings
        # Drawn from the ids, so that a user's luck survives an update's renumbering.
        self.luck = -np.log(uniform_draws(user_ids, settings.seed) * (1 - 1e-12))

    def advance(
        self, active: np.ndarray, levels: np.ndarray, given: np.ndarray | None = None
    ) -> Changes:
        """Take in the `active` users' new positions, and perhaps every user's `given` community."""
        users, review = self.users, self.review
        self.step += 1
        if not len(active):
            return Changes(active, users.codes[active])
        self._note(active, levels)
        best, closeness = self.nearest(active, users.codes[active])
        draining = self._draining(active, best)
        review.barred_until[draining] = self.step + _BARRED_STEPS
        if given is None and not (len(draining) or self._is_review_due(1 - closeness)):
            before = users.codes[active]
            others = review.sizes - community_sizes(before, len(review.sizes))
            return self._move(active, _keeping_all(before, best, others))

        placed = np.flatnonzero(users.active_steps)
        if given is None:
            panel = self._telling(self.panel())
            earlier = users.codes[panel]
            found, review.resolution = find_consensus(self.positions(panel), earlier, self.settings)
        else:
            panel, found = placed, given[placed]
        changes = self._move(placed, self._regrouped(placed, panel, found))
        misfit = float(1 - self.nearest(active, users.codes[active])[1].mean())
        # While the fit is worse than it used to be, a change is under way, and reviews go on.
        review.misfit = min(misfit, _WORSE_FIT * review.misfit) if self._spacing > 1 else misfit
        review.step, review.active = self.step, len(active)
        return changes

    def panel(self, size: int = PANEL_USERS) -> np.ndarray:
        """Sample users without replacement, with the square of their weights as the odds."""
        placed = np.flatnonzero(self.users.active_steps)
        return np.sort(placed[largest(self.weights(placed) ** 2 / self.luck[placed], size)])

    def _draining(self, active: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Return the communities that have just lost most members, with the rest on their way."""
        review, own, stride = self.review, self.users.codes[active], self.users.stride[active]
        count, stayers = len(review.sizes), np.where(best == own, own, NO_COMMUNITY)
        left = review.sizes - community_sizes(own, count) + community_sizes(best, count)
        usual = np.median(stride) * community_sizes(stayers, count)
        are_moving = community_sums(stayers, stride, count) > _FAST * usual
        return np.flatnonzero((left < _DRAINED * review.peaks) & are_moving)

    def _telling(self, panel: np.ndarray) -> np.ndarray:
        """Leave out those who would only form a passing group.

        These are the stragglers of a community that has drained, and users seen once, who gather
        by the topic of one post. A newcomer who fits no community may be the start of one.
        """
        is_new = self.users.active_steps[panel] < 2
        barred = np.flatnonzero(self.review.barred_until > self.step)
        among = np.union1d(self.living, barred)
        best, closeness = self.nearest(panel, self.users.codes[panel], among)
        kept = ~np.isin(best, barred) & (~is_new | (1 - closeness > _STRANGE * self.review.spread))
        return panel[kept] if kept.mean() >= _THIN and self.step >= _FIRST_REVIEWS - 1 else panel

    def _is_review_due(self, misfits: np.ndarray) -> bool:
        review = self.review
        if not len(self.living):
            return True
        # A handful of users, such as an update's first posts of a day, are no reason to regroup.
        if len(misfits) < _THIN * review.active and self.step - review.step < 4 * self._spacing:
            return False
        lower = misfits.mean() - _SIGMAS * misfits.std() / np.sqrt(len(misfits))
        return self.step - review.step >= self._spacing or lower > _WORSE_FIT * review.misfit + 1e-4

    @property
    def _spacing(self) -> int:
        return (
            1 if self.step < _FIRST_REVIEWS else max(_REVIEW_EVERY, self.step // _REVIEWS_PER_AGE)
        )

    def _regrouped(self, placed: np.ndarray, panel: np.ndarray, found: np.ndarray) -> np.ndarray:
        """Let the communities `found` in the panel settle as k-means does, and place everyone."""
        own, codes = self.users.codes, self._adopted(panel, found)
        among, settles = np.unique(codes[codes >= 0]), self.settings.communities.settle
        for _ in range(_SETTLING_STEPS * settles):
            codes = _keeping_all(codes, self.nearest(panel, own[panel], among)[0])
            self._recentre(panel, codes)
        everyone, rows = self.nearest(placed, own[placed], among)[0], np.searchsorted(placed, panel)
        everyone[rows] = _keeping_all(codes, everyone[rows]) if settles else codes
        return everyone

    def _adopted(self, users: np.ndarray, communities: np.ndarray) -> np.ndarray:
        """Give newly found communities the codes of those that they carry on, or fresh ones."""
        review, positions = self.review, self.positions(users)
        middle = positions.mean(axis=0)
        review.spread = max(float(1 - middle @ middle), 0.01)
        centres = unit_rows(community_sums(communities, positions))
        middle = unit_rows(middle[None])
        named = inherit(
            communities, self.users.codes[users], centres - middle, review.centres - middle
        )
        added = max(0, named.max(initial=-1) + 1 - len(review.centres))
        review.centres = np.pad(review.centres, [(0, added), (0, 0)])
        for name in TALLIES:
            setattr(review, name, np.pad(getattr(review, name), (0, added)))
        codes = np.append(named, NO_COMMUNITY).astype(np.int32)[communities]
        self._recentre(users, codes)
        return codes

    def _recentre(self, users: np.ndarray, codes: np.ndarray) -> None:
        centres = self.review.centres
        weighted = self.positions(users) * self.weights(users)[:, None]
        sums = community_sums(codes, weighted, len(centres))
        centres[sums.any(axis=1)] = unit_rows(sums[sums.any(axis=1)])

    def _move(self, users: np.ndarray, codes: np.ndarray) -> Changes:
        review, before = self.review, self.users.codes[users]
        count = len(review.centres)
        review.sizes = review.sizes - community_sizes(before, count) + community_sizes(codes, count)
        review.peaks = np.maximum(review.sizes, _PEAK_DECAY * review.peaks)
        return super()._move(users, codes)


def _keeping_all(
    before: np.ndarray, after: np.ndarray, others: np.ndarray | None = None
) -> np.ndarray:
    """Undo the departures from any community that, with its `others`, would fall under two."""
    count = max(before.max(initial=0), after.max(initial=0)) + 1 if others is None else len(others)
    while True:
        sizes = community_sizes(after, count) + (0 if others is None else others)
        is_held = np.append(sizes < 2, False)[before] & (after != before)
        if not is_held.any():
            return after
        after = np.where(is_held, before, after)
