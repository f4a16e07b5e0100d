"""A user's lasting affinity for each topic, apart from the agenda that everyone follows.

With s_ut the user's topic shares in interval t, w_ut the square root of the tokens, and a_t the
agenda (everyone's shares in t), the affinity and the forecast of the next shares are

    f_u = (sum_t decay^(T-t) w_ut s_ut + prior m) / (sum_t decay^(T-t) w_ut a_t + prior m)
    s_u(T+1)  ~  f_u^0.85  median(a)^0.5  a_T^0.5

where m is the mean agenda. Writing on the news of the day as much as everyone does leaves f at 1.
"""

from collections import deque
from copy import copy

import numpy as np
import pyarrow as pa

from tlsm_spark.numeric.arrays import from_lists, to_lists

_PRIOR = 6
# An affinity is measured with noise, so its extremes are drawn in.
_SHRINKAGE = 0.85
_USUAL_INTERVALS, _LAST_WEIGHT = 14, 0.5


class Agenda:
    """Everyone's topic shares: their `mean` so far, and those of the last few intervals."""

    def __init__(self, topics: int) -> None:
        self._totals = np.ones(topics, np.float32)
        self._recent: deque[np.ndarray] = deque(maxlen=_USUAL_INTERVALS)
        self._last_coverage = 1.0
        self._by_interval: dict[int, np.ndarray] = {}
        self._is_settled = False

    @property
    def mean(self) -> np.ndarray:
        return self._totals / self._totals.sum()

    def update(self, interval: int, totals: np.ndarray, coverage: float) -> np.ndarray:
        """Take in an interval's sum of w s, and return its agenda a_t (topics,)."""
        if not self._is_settled:
            self._totals = self._totals + totals
            self._recent.append((totals + _PRIOR * self.mean) / (totals.sum() + _PRIOR))
            self._last_coverage, self._by_interval[interval] = coverage, self._recent[-1]
        return self._by_interval.get(interval, self.mean)

    def settled(self) -> Agenda:
        """Return a copy that gives other users these agendas, and takes nothing in."""
        settled = copy(self)
        settled._is_settled = True
        return settled

    def forecast(self) -> np.ndarray:
        """Return the next agenda. A last interval counts only so far as the dump covers it."""
        if not self._recent:
            return self.mean
        weight = _LAST_WEIGHT * self._last_coverage
        blend = np.median(self._recent, axis=0) ** (1 - weight) * self._recent[-1] ** weight
        return blend / blend.sum()

    def keep_checkpoint(self) -> None:
        """Note, as `checkpoint`, the table that `restore` takes."""
        self.checkpoint = pa.table({"row": to_lists(np.array([self._totals, *self._recent]))})

    def restore(self, table: pa.Table) -> None:
        self._totals, *recent = from_lists(table["row"])
        self._recent.extend(recent)


class Affinity:
    """Holds the two sums of f, (users, topics), as of each user's last active interval."""

    def __init__(self, users: int, agenda: Agenda, decay: float) -> None:
        self.agenda, self._decay = agenda, decay
        self.given, self.expected = np.zeros((2, users, len(agenda.mean)), np.float32)
        self.last_seen = np.zeros(users, np.int64)

    def update(
        self, interval: int, users: np.ndarray, counts: np.ndarray, coverage: float = 1
    ) -> None:
        """Take in an interval's topic counts (active users, topics)."""
        weights = np.sqrt(counts.sum(axis=1, keepdims=True))
        shares = counts / weights.clip(1e-12)
        totals = shares.sum(axis=0, dtype=float).astype(np.float32)
        agenda = self.agenda.update(interval, totals, coverage)
        fading = self._fading(users, interval)
        self.given[users] = fading * self.given[users] + shares
        self.expected[users] = fading * self.expected[users] + weights * agenda
        self.last_seen[users] = interval

    def predicted_shares(self, users: np.ndarray, interval: int) -> np.ndarray:
        """Return these users' shares of the topics (users, topics) in a coming interval."""
        fading, prior = self._fading(users, interval - 1), _PRIOR * self.agenda.mean
        affinities = (fading * self.given[users] + prior) / (fading * self.expected[users] + prior)
        return _as_shares(affinities**_SHRINKAGE * self.agenda.forecast())

    def average_shares(self, users: np.ndarray, interval: int) -> np.ndarray:
        """The same without the agenda: each user's decayed average, drawn to the mean."""
        fading = self._fading(users, interval - 1)
        return _as_shares(fading * self.given[users] + _PRIOR * self.agenda.mean)

    def _fading(self, users: np.ndarray, interval: int) -> np.ndarray:
        return (self._decay ** np.abs(interval - self.last_seen[users, None])).astype(np.float32)


def _as_shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)
