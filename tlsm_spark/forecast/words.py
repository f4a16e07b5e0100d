"""The words and hashtags that will mark each community out in the next interval.

With p the decayed share of a community's active members who wrote a term, and q that of the other
users, the term scores p log((p + e) / (r q + e)). Both shares are first scaled down for a term that
everyone is writing less than before, so that last week's news drops out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tlsm_spark.communities.members import sample_members
from tlsm_spark.forecast.activity import Presence
from tlsm_spark.history.subjects import word_scores
from tlsm_spark.numeric.arrays import largest
from tlsm_spark.profiles.terms import TermCounts
from tlsm_spark.topics.engagement import KINDS

INTERVALS = 21
_DECAY, _FAST_DECAY, _TREND_SMOOTHING = 0.9, 0.3, 0.001
_SAMPLED_USERS, _LEAST_WRITERS = 20_000, 2
_COUNTS = {"words": 50, "hashtags": 6}

# Given ascending users and an interval, returns their documents from that interval on.
ReadTerms = Callable[[np.ndarray, int], TermCounts]


class Leading(NamedTuple):
    """A community's `terms` by number, best first, with their `scores` and expected `shares`."""

    terms: np.ndarray
    scores: np.ndarray
    shares: np.ndarray


def forecast_terms(
    read: ReadTerms, kinds: np.ndarray, presence: Presence, communities: np.ndarray, seed: int
) -> dict[str, list[Leading]]:
    """Return each community's `words` and `hashtags`. A sample stands for a large community."""
    intervals, count = presence.intervals[-INTERVALS:], communities.max() + 1
    users, weights = sample_members(presence.in_last(INTERVALS), communities, seed, _SAMPLED_USERS)
    block = read(users, int(intervals[0]))
    rows = np.flatnonzero(block.intervals <= intervals[-1])
    wrote, authors = block.counts[rows].sign(), block.users[rows]
    ages = len(intervals) - 1 - np.searchsorted(intervals, block.intervals[rows])
    slow, fast = (weights[authors] * decay**ages for decay in (_DECAY, _FAST_DECAY))

    # The last row is for the users in no community, who are among everyone's others.
    cells = communities[users][authors] % (count + 1), np.arange(len(rows))
    members = sparse.csr_array((slow, cells), (count + 1, len(rows)))
    uses, active, total = members @ wrote, members.sum(axis=1), slow @ wrote
    # Rates are per term written, since the documents of an interval cut short are shorter.
    usual, lately = (
        one / max(one.sum(), 1e-30) * total.sum() / max(active.sum(), 1e-30) + _TREND_SMOOTHING
        for one in (total, fast @ wrote)
    )
    trend = np.minimum(lately / usual, 1) ** 2
    by_user = sparse.csr_array((np.ones(len(rows)), (authors, cells[1])), (len(users), len(rows)))
    of_community = communities[users] % (count + 1), np.arange(len(users))
    fellows = sparse.csr_array((np.ones(len(users)), of_community), (count + 1, len(users)))
    uses = uses * (fellows @ (by_user @ wrote).sign() >= _LEAST_WRITERS)

    found: dict[str, list[Leading]] = {kind: [] for kind in _COUNTS}
    for community in range(count):
        row = uses[[community]].sorted_indices()
        terms, others = row.indices, max(active.sum() - active[community], 1e-9)
        p = trend[terms] * row.data / active[community]
        q = trend[terms] * (total[terms] - row.data).clip(0) / others
        scores = word_scores(p, q)
        for kind, wanted in _COUNTS.items():
            eligible = np.flatnonzero((kinds[terms] == KINDS.index(kind)) & (scores > 0))
            best = eligible[largest(scores[eligible], wanted)]
            found[kind].append(Leading(terms[best], scores[best], p[best]))
    return found
