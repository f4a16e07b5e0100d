"""Fitting LDA: rounds of CVB0 passes, which move the word-topic counts n_wk, of shape (V, K).

Where the documents are is the caller's business: it passes in a function that runs a pass.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tlsm_spark.runtime.counting import counted
from tlsm_spark.topics.cvb0 import TopicModel

# Two topics whose counts have a greater cosine are copies.
MOST_ALIKE = 0.95
# Beta falls from here to its setting, so that no rare word is locked out of a topic too soon.
# Frequent words must not be smoothed likewise. Drawing the topics towards their mean in every
# round outweighs what long documents do to part them, and they end as copies of that mean.
_FIRST_BETA = 0.3
# The share of the rounds, at the end, that go without momentum.
_SETTLING_SHARE = 1 / 15
_COMMON_SHARE = 0.95
# For each closing pass, the weight of the mean topic in the counts that it starts from.
_CLOSING_BLENDS = (0.3, 0, 0)


@dataclass(frozen=True)
class Schedule:
    """How rounds follow each other."""

    # The share of the earlier rounds' counts that a round keeps.
    memory: float
    # The share of a round's step that is taken a second time.
    momentum: float
    # The share of the rounds over which beta falls.
    annealed_share: float
    # A smaller alpha commits each document to few topics, which parts the topics sooner.
    alpha_share: float

    def model(self, word_topic: np.ndarray, alpha: float, beta: float) -> TopicModel:
        return TopicModel(word_topic, alpha * self.alpha_share, beta, repeats_attract=False)


# For rounds that see every document, and for rounds that see one batch each.
WHOLE = Schedule(memory=0, momentum=0.7, annealed_share=0.7, alpha_share=1)
BATCHED = Schedule(memory=0.4, momentum=0.9, annealed_share=0.95, alpha_share=0.03)


def fit(
    start: np.ndarray,
    word_counts: np.ndarray,
    expect: Callable[[TopicModel, int], np.ndarray],
    rounds: int,
    schedule: Schedule,
    alpha: float,
    beta: float,
) -> np.ndarray:
    """Return n_wk after so many `rounds` from `start`, (V, K).

    `expect(model, round)` runs a pass over that round's documents, and returns their n_wk. That
    decides only how a word divides among the topics: its total stays as in `word_counts`, (V,).
    """
    totals, evidence = word_counts.astype(np.float32), start + np.float32(beta)
    word_topic = previous = _rescaled(evidence, totals)
    for number in counted(range(rounds), "round", rounds):
        heat = max(0, 1 - (number + 1) / (schedule.annealed_share * rounds))
        smoothing = beta * max(1, _FIRST_BETA / beta) ** heat
        model = schedule.model(word_topic, alpha, smoothing)
        evidence = np.float32(schedule.memory) * evidence + expect(model, number)
        evidence += _trace(word_topic, totals)
        word_topic = estimate = _rescaled(evidence, totals)
        if number < rounds - max(2, _SETTLING_SHARE * rounds):
            ahead = estimate + np.float32(schedule.momentum) * (estimate - previous)
            word_topic = _rescaled(np.maximum(ahead, np.float32(0.1) * estimate), totals)
        previous = estimate
    return word_topic


def common_words(word_counts: np.ndarray) -> np.ndarray:
    """Return the words that make up most tokens. A batch shows the others too seldom to place."""
    descending = np.sort(word_counts)[::-1]
    least = descending[np.searchsorted(np.cumsum(descending), _COMMON_SHARE * word_counts.sum())]
    return np.flatnonzero(word_counts >= least)


def complete(
    common_topic: np.ndarray,
    common: np.ndarray,
    word_counts: np.ndarray,
    expect: Callable[[TopicModel], np.ndarray],
    alpha: float,
    beta: float,
) -> np.ndarray:
    """Return every word's n_wk, (V, K), from that of the `common` words, (len(common), K).

    It takes a few passes over all the batches, each a call of `expect`.
    The passes also give back the minor topics that a word lost to the chance of small batches.
    """
    totals = word_counts.astype(np.float32)
    word_topic = np.outer(totals, common_topic.sum(axis=0) / common_topic.sum())
    word_topic[common] = common_topic
    for blend in _CLOSING_BLENDS:
        evidence = expect(BATCHED.model(_blended(word_topic, blend), alpha, beta))
        word_topic = _rescaled(evidence + _trace(word_topic, totals), totals)
    return word_topic


def merge_copies(word_topic: np.ndarray) -> np.ndarray:
    """Return n_wk with each topic's copies added to it, and the emptied topics last.

    A corpus with fewer themes than topics fills the spare ones with copies.
    """
    products = (word_topic.T @ word_topic).astype(np.float64)
    # Row i marks the topics that make up the merged topic i.
    members = np.eye(len(products), dtype=np.float32)
    while True:
        lengths = np.sqrt(products.diagonal()).clip(1e-30)
        cosines = np.triu(products / np.outer(lengths, lengths), 1)
        kept, copy = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[kept, copy] <= MOST_ALIKE:
            break
        for rows in (members, products, products.T):
            rows[kept] += rows[copy]
            rows[copy] = 0
    is_empty = products.diagonal() == 0
    return word_topic @ members[np.argsort(is_empty, kind="stable")].T


def _blended(word_topic: np.ndarray, blend: float) -> np.ndarray:
    """Mix each topic with the mean topic, in the proportion 1 to `blend`."""
    if not blend:
        return word_topic
    shares = word_topic.sum(axis=0) / word_topic.sum()
    even = np.outer(word_topic.sum(axis=1), np.float32(blend) * shares)
    return (word_topic + even) / np.float32(1 + blend)


def _rescaled(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Scale each word's row of `counts` to sum to its total."""
    return counts * (totals / counts.sum(axis=1))[:, None]


def _trace(word_topic: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """A trace of the last estimate keeps a word that no batch has shown lately."""
    return word_topic * (np.float32(1e-6) / totals)[:, None]
