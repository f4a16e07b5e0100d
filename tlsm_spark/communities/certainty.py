"""How sure the communities are: what becomes of them when they are found again from other users."""

from dataclasses import dataclass

import numpy as np

from tlsm_spark.communities.assignment import Assignment
from tlsm_spark.communities.consensus import find_consensus
from tlsm_spark.communities.members import NO_COMMUNITY, community_sums
from tlsm_spark.communities.tracking import PANEL_USERS, CommunityTracker
from tlsm_spark.numeric.arrays import unit_rows

_REPLICATES, _SAMPLED_SHARE, _SETTLING_STEPS = 16, 0.7, 3


@dataclass(frozen=True)
class Certainty:
    """Each code's `stability`, and the `replicates`: their centres, and the codes' counterparts.

    A replicate runs Louvain on a sample of the users, and places all by the centres. A community's
    counterpart in it is the group with the largest part of its members, if they are most of that
    group. Confidence is the share of replicates that put a member in the counterpart. Stability is
    the mean Jaccard index of a community and its best match (Hennig, 2007).
    """

    stability: np.ndarray
    replicates: list[tuple[np.ndarray, np.ndarray]]
    seed: int

    @classmethod
    def measure(cls, tracker: CommunityTracker) -> Certainty:
        codes, count, seed = tracker.users.codes, len(tracker.review.centres), tracker.settings.seed
        members, pool = np.flatnonzero(codes >= 0), tracker.panel(int(PANEL_USERS / _SAMPLED_SHARE))
        own, positions = codes[members], tracker.positions(members)
        random, noise = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        stability, replicates = np.zeros(count), []
        for _ in range(_REPLICATES if len(members) else 0):
            sample = np.sort(random.permutation(pool)[: int(np.ceil(_SAMPLED_SHARE * len(pool)))])
            if not len(centres := _centres_of(tracker, sample)):
                continue
            found = _placed(positions, centres, tracker.margin, noise)
            cells = np.bincount(own * len(centres) + found, minlength=count * len(centres))
            common = cells.reshape(count, len(centres))
            rows, columns = common.sum(axis=1, keepdims=True), common.sum(axis=0)
            is_home = (common == common.max(axis=1, keepdims=True)) & (2 * common > columns)
            stability += (common / (rows + columns - common).clip(1)).max(axis=1) / _REPLICATES
            replicates.append((centres, is_home))
        return cls(stability, replicates, seed)

    def confidence(self, placed: Assignment) -> np.ndarray:
        """Return each user's confidence, and NaN for one in no community."""
        codes, noise = placed.users.codes, np.random.default_rng([self.seed, 1])
        members, confidence = np.flatnonzero(codes >= 0), np.where(codes >= 0, 0.0, np.nan)
        positions = placed.positions(members)
        for centres, is_home in self.replicates:
            found = _placed(positions, centres, placed.margin, noise)
            confidence[members] += is_home[codes[members], found] / _REPLICATES
        return confidence


def _placed(
    positions: np.ndarray, centres: np.ndarray, margin: float, random: np.random.Generator
) -> np.ndarray:
    """Return each position's nearest centre. Other topics would move each user a little, too."""
    noise = margin * random.standard_normal((len(positions), len(centres)), np.float32)
    return (positions @ centres.T + noise).argmax(axis=1)


def _centres_of(tracker: CommunityTracker, sample: np.ndarray) -> np.ndarray:
    positions, weights = tracker.positions(sample), tracker.weights(sample)[:, None]
    unknown = np.full(len(sample), NO_COMMUNITY)
    labels = find_consensus(positions, unknown, tracker.settings, runs=0)[0]
    centres = unit_rows(community_sums(labels, positions * weights))
    for _ in range(_SETTLING_STEPS if len(centres) else 0):
        labels = (positions @ centres.T).argmax(axis=1)
        centres = unit_rows(community_sums(labels, positions * weights))
    return centres.astype(np.float32)
