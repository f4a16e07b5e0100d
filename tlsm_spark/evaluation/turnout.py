"""Scoring the forecast of who will post, and of the words that will mark each community out."""

from functools import partial

import numpy as np
from scipy import sparse

from tlsm_spark.communities.members import community_sums
from tlsm_spark.evaluation import metrics
from tlsm_spark.forecast.activity import Activity, forecast_activity, forecast_turnout
from tlsm_spark.forecast.words import forecast_terms
from tlsm_spark.numeric.arrays import summing_matrix
from tlsm_spark.numeric.logistic import auc, calibration_error
from tlsm_spark.profiles.terms import TermCounts

_LEADING_WORDS, _LEAST_WRITERS, _LEAST_RATIO = 8, 2, 2


def score_turnout(
    method: str,
    activity: Activity,
    interval: int,
    communities: np.ndarray,
    seed: int,
) -> dict[str, float]:
    """`communities` has every user of `activity`, which reaches beyond the test `interval`."""
    past = activity.before(interval)
    posted = activity.posts[:, np.searchsorted(activity.intervals, interval)] > 0
    was_active, scores = past.posts > 0, {}
    if method == "default":
        turnout = forecast_turnout(forecast_activity(past, interval, seed), communities)
        actual = community_sums(communities, posted * 1.0)
        chances = turnout.p_active
        scores["range_coverage"] = metrics.mean((turnout.low <= actual) & (actual <= turnout.high))
    elif method == "last-active":
        chances = was_active[:, -1] * 1.0
    elif method == "decayed-average":
        fading = 0.9 ** np.arange(len(past.intervals))[::-1]
        chances = was_active @ fading / fading.sum()
    else:
        return {}
    chances, posted = chances[past.is_known], posted[past.is_known]
    return scores | {
        "active_auc": auc(chances[posted], chances[~posted]),
        "calibration_error": calibration_error(chances, posted),
    }


def score_words(
    documents: TermCounts,
    kinds: np.ndarray,
    activity: Activity,
    interval: int,
    communities: np.ndarray,
    seed: int,
) -> dict[str, float]:
    read = partial(_past_documents, documents, interval)
    leading = forecast_terms(read, kinds, activity.before(interval).presence, communities, seed)[
        "words"
    ]
    rows = np.flatnonzero(documents.intervals == interval)
    words = [one.terms[:_LEADING_WORDS] for one in leading]
    return {
        "word_hits": word_hits(words, documents.counts[rows], communities[documents.users[rows]])
    }


def word_hits(words: list[np.ndarray], counts: sparse.csr_array, communities: np.ndarray) -> float:
    """Return the share of eight leading `words` that mark their community out, by active members.

    `counts` (users, terms) are what the active users wrote, and a missing word is a miss.
    """
    members = summing_matrix(communities + 1, len(words) + 1)
    writers, active = members @ counts.sign(), members.sum(axis=1)
    everyone, hits = writers.sum(axis=0), []
    for row, terms in enumerate(words, 1):
        own = writers[[row]].toarray()[0, terms]
        others = (everyone[terms] - own) / max(active.sum() - active[row], 1)
        is_hit = (own >= _LEAST_WRITERS) & (own >= _LEAST_RATIO * others * active[row])
        hits.append(is_hit.sum() / _LEADING_WORDS)
    return float(np.average(hits, weights=active[1:])) if active[1:].any() else np.nan


def _past_documents(
    documents: TermCounts, before: int, users: np.ndarray, since: int
) -> TermCounts:
    is_past = (since <= documents.intervals) & (documents.intervals < before)
    return documents.where(is_past).of_users(users)
