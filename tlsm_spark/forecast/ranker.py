"""The article ranker: how likely a user is to take up an article.

An article is turned into four queries over the terms: its own terms; the mean profile of the peers
nearest to its words; the same for its hashtags, mentions and sites; and its author's profile. The
peers are the most active users. Nobody has posted a new article's own link or thread, so those of
the earlier articles nearest to its words stand in for it.

A score is a weighted sum of the square roots of each query's cosines with the user and with the
average peer, in each view of the terms, and of how much the user posts. The weights are those of a
conditional logit, fitted to who took up what in the past.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from tlsm_spark.numeric.arrays import largest, slices, summing_matrix
from tlsm_spark.profiles.terms import TermCounts, Vocabulary
from tlsm_spark.topics.engagement import KINDS

if TYPE_CHECKING:
    from tlsm_spark.forecast.bulk_scores import BulkScorer

VIEWS = (("words",), ("hashtags", "mentions", "sites"), ("links", "threads"), ("channels",))
_WORDS, _ENTITIES, _ITEMS = range(3)
_PROFILE_TERMS, _PROFILE_DECAY, _PEERS = 300, 0.95, 4000
_PROFILED_USERS = 1000
_NEAREST, _QUERIES, HABITS = 30, 4, 3
_PAIR_FEATURES = _QUERIES * len(VIEWS)
FEATURES = 2 * _PAIR_FEATURES + len(VIEWS) + HABITS + 1
_CHOICES, _ALTERNATIVES = 3000, 24
_RIDGE, _NEWTON_STEPS = 0.3, 12
_BLOCK_PAIRS, _GROUP_PANEL = 2_000_000, 200


@dataclass(frozen=True)
class Readers:
    """Users' term `profiles` (users, terms), and their `habits` (users, 3) from `posting_habits`.

    `kinds` (terms,) are places in `KINDS`. The `peers` are rows. `precedents` (articles, terms)
    are the first posts of earlier links or threads.
    """

    profiles: sparse.csr_array
    habits: np.ndarray
    kinds: np.ndarray
    peers: np.ndarray
    precedents: sparse.csr_array

    @cached_property
    def peer_views(self) -> list[sparse.csr_array]:
        return _views(self.profiles[self.peers], self.kinds)

    @cached_property
    def precedent_views(self) -> list[sparse.csr_array]:
        return _views(self.precedents, self.kinds)


class Articles(NamedTuple):
    """Weighted `terms` (articles, terms), and each one's author: a row of the readers, or -1."""

    terms: sparse.csr_array
    authors: np.ndarray


class Example(NamedTuple):
    """An interval's articles, the readers as they were before it, and who took up which.

    `taken` (users, articles) is boolean, and `users` are rows of the readers.
    """

    readers: Readers
    users: np.ndarray
    articles: Articles
    taken: np.ndarray


class _Features(NamedTuple):
    """Shaped (users, articles, features), (articles, features) and (users, features)."""

    pairs: np.ndarray
    articles: np.ndarray
    users: np.ndarray

    def at(self, users: np.ndarray, articles: np.ndarray) -> np.ndarray:
        users, articles = np.broadcast_arrays(users, articles)
        parts = self.pairs[users, articles], self.articles[articles], self.users[users]
        return np.concatenate(parts, axis=-1)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        pairs, articles, users = np.split(weights, [_PAIR_FEATURES, 2 * _PAIR_FEATURES])
        return self.pairs @ pairs + self.articles @ articles + (self.users @ users)[:, None]


@dataclass(frozen=True)
class Ranker:
    """`weights` (2, 2, FEATURES) rank articles or else users, without or else with the author.

    A score is the log odds of being chosen over an average article, or an average user.
    """

    weights: np.ndarray

    @classmethod
    def fit(cls, examples: Iterable[Example], seed: int) -> Ranker:
        """With few examples or none, the weights stay near a plain match of terms."""
        random = np.random.default_rng(seed)
        drawn = [_draw_choices(one, random) for one in examples if one.taken.any()]
        weights = np.stack([_prior(), _prior()], axis=1)
        for task, choices in enumerate(zip(*drawn, strict=True)):
            options, is_offered, has_author = map(np.concatenate, zip(*choices, strict=True))
            anonymous = _conditional_logit(options * _without_author(), is_offered, _prior()[task])
            weights[task] = anonymous
            if has_author.any():
                weights[task, 1] = _conditional_logit(options, is_offered, anonymous)
        return cls(weights)

    def score_articles(self, readers: Readers, users: np.ndarray, articles: Articles) -> np.ndarray:
        """Return (users, articles) scores that compare within a row."""
        return self._score(0, readers, readers.profiles[users], readers.habits[users], articles)

    def score_users(self, readers: Readers, articles: Articles) -> np.ndarray:
        """Return (all the readers, articles) scores that compare within a column."""
        return self._score(1, readers, readers.profiles, readers.habits, articles)

    def score_for_groups(
        self, readers: Readers, groups: list[np.ndarray], articles: Articles
    ) -> np.ndarray:
        """Return (groups, articles) scores: the mean odds of each one's most active members."""
        panels = [users[largest(readers.habits[users, 0], _GROUP_PANEL)] for users in groups]
        users = np.concatenate([np.zeros(0, int), *panels])
        shares = softmax(self.score_articles(readers, users, articles).astype(np.float64), axis=1)
        presence = np.exp(readers.habits[users, 0])
        members = summing_matrix(np.repeat(range(len(panels)), list(map(len, panels))), len(panels))
        means = members @ (presence[:, None] * shares) / (members @ presence)[:, None]
        return np.log(means * shares.shape[1] + 1e-30)

    def for_many_users(self, readers: Readers, articles: Articles) -> BulkScorer:
        """Do the articles' part of `score_articles` once, for any number of blocks of users."""
        # Importing its compiler takes half a second, which one user's list can do without.
        from tlsm_spark.forecast.bulk_scores import BulkScorer

        peers, count = readers.peer_views, len(articles.authors)
        directs, nearest = _queries(readers, articles)
        queries = sparse.vstack([sum(directs), nearest @ sum(peers)], format="csr")
        averages = np.column_stack([one.mean(axis=0) for one in peers]).astype(np.float32)
        is_signed = articles.authors[:, None] >= 0
        weights = np.where(is_signed, self.weights[0, 1], self.weights[0, 0] * _without_author())
        pairs, usual, users = np.split(weights, [_PAIR_FEATURES, 2 * _PAIR_FEATURES], axis=1)
        of_average = np.sqrt(queries @ averages).reshape(_QUERIES, count, -1)
        users[:, -1] += np.einsum("qav,aqv->a", of_average, usual.reshape(count, _QUERIES, -1))
        view_of = [next(v for v, kinds in enumerate(VIEWS) if kind in kinds) for kind in KINDS]
        return BulkScorer(
            queries.T.tocsr().astype(np.float32),
            np.array(view_of, np.int8)[readers.kinds],
            pairs.reshape(count, _QUERIES, -1).T.astype(np.float32, order="C"),
            averages,
            users.T.astype(np.float32),
        )

    def _score(
        self,
        task: int,
        readers: Readers,
        profiles: sparse.csr_array,
        habits: np.ndarray,
        articles: Articles,
    ) -> np.ndarray:
        blocks = []
        size = max(1, _BLOCK_PAIRS // max(len(habits), _PEERS))
        for block in slices(len(articles.authors), size):
            some = Articles(articles.terms[block], articles.authors[block])
            features = _features(readers, profiles, habits, some)
            anonymous, signed = (features.scores(one) for one in self.weights[task].astype("f4"))
            blocks.append(np.where(some.authors >= 0, signed, anonymous))
        return np.hstack(blocks)


def reader_profiles(
    block: TermCounts, vocabulary: Vocabulary, before: int, users: np.ndarray | None = None
) -> sparse.csr_array:
    """Return the (users, terms) profiles that the intervals `before` that one add up to."""
    decaying = block.decaying(before, _PROFILE_DECAY)
    decaying = decaying if users is None else decaying[users]
    # A busy user has thousands of terms until the profile is cut, so a few users go at a time.
    sums = (decaying[some] @ block.counts for some in slices(decaying.shape[0], _PROFILED_USERS))
    return sparse.vstack([vocabulary.weigh(one, _PROFILE_TERMS) for one in sums], format="csr")


def posting_habits(posts: np.ndarray, coverage: float = 1) -> np.ndarray:
    """From (users, intervals) posts, return the logs of three decayed rates of posting.

    The last interval has been seen for the share `coverage` of it.
    """
    ages = np.arange(posts.shape[1], dtype=np.float32)[::-1]
    slow, fast = (decay**ages / ((decay**ages).sum() - 1 + coverage) for decay in (0.9, 0.6))
    volume = np.log1p(posts, dtype=np.float32)
    return np.log(np.column_stack([volume @ slow, volume @ fast, (posts > 0) @ slow]) + 0.01)


def choose_peers(habits: np.ndarray) -> np.ndarray:
    return np.sort(largest(habits[:, 0], _PEERS))


def _views(rows: sparse.csr_array, kinds: np.ndarray) -> list[sparse.csr_array]:
    """Return the rows once for each view, with its terms alone."""
    masks = (np.isin(kinds, [KINDS.index(kind) for kind in view]) for view in VIEWS)
    return [rows @ sparse.diags_array(mask.astype(np.float32), format="csr") for mask in masks]


def _queries(
    readers: Readers, articles: Articles
) -> tuple[list[sparse.csr_array], sparse.csr_array]:
    """Return the first two queries in each view, and the other two as weights on the peers."""
    peers = readers.peer_views
    own = _views(articles.terms, readers.kinds)
    authors = _views(readers.profiles[articles.authors.clip(0)], readers.kinds)
    earlier = readers.precedent_views
    own[_ITEMS] = _nearest(own[_WORDS] @ earlier[_WORDS].T) @ earlier[_ITEMS]
    nearest = sparse.vstack(
        [_nearest(own[view] @ peers[view].T) for view in (_WORDS, _ENTITIES)], format="csr"
    )
    return [sparse.vstack(pair, format="csr") for pair in zip(own, authors, strict=True)], nearest


def _features(
    readers: Readers, profiles: sparse.csr_array, habits: np.ndarray, articles: Articles
) -> _Features:
    peers, count = readers.peer_views, len(articles.authors)
    directs, nearest = _queries(readers, articles)
    pairs = np.empty((profiles.shape[0], count, _QUERIES, len(VIEWS)), np.float32)
    usual = np.empty((count, _QUERIES, len(VIEWS)), np.float32)
    typical = np.empty((profiles.shape[0], len(VIEWS)), np.float32)
    for view, (of_peers, direct) in enumerate(zip(peers, directs, strict=True)):
        average = of_peers.mean(axis=0)
        # The two orders give the same cosines: one is quick for few articles, one for few users.
        if count * 10 < len(readers.peers) < profiles.shape[0]:
            queries = sparse.vstack([direct, nearest @ of_peers])
            cosines = (profiles @ queries.T.tocsr()).toarray()
        else:
            through_peers = (nearest @ (of_peers @ profiles.T).toarray()).T
            cosines = np.hstack([(profiles @ direct.T).toarray(), through_peers])
        pairs[..., view] = cosines.reshape(-1, _QUERIES, count).transpose(0, 2, 1)
        of_average = np.concatenate([direct @ average, nearest @ (of_peers @ average)])
        usual[..., view] = of_average.reshape(_QUERIES, count).T
        typical[:, view] = profiles @ average
    pairs[:, articles.authors < 0, 1] = usual[articles.authors < 0, 1] = 0
    users = np.column_stack([np.sqrt(typical), habits, np.ones(len(habits))]).astype(np.float32)
    pairs = np.sqrt(pairs).reshape(len(pairs), count, _PAIR_FEATURES)
    return _Features(pairs, np.sqrt(usual).reshape(count, _PAIR_FEATURES), users)


def _nearest(cosines: sparse.csr_array) -> sparse.csr_array:
    """Keep the greatest few of each row's cosines, as weights that sum to 1."""
    dense = cosines.toarray()
    if dense.shape[1] > _NEAREST:
        dense[dense < np.partition(dense, -_NEAREST, axis=1)[:, [-_NEAREST]]] = 0
    return sparse.csr_array(dense / dense.sum(axis=1, keepdims=True).clip(1e-12))


def _without_author() -> np.ndarray:
    is_used = np.ones(FEATURES, np.float32)
    is_used[: 2 * _PAIR_FEATURES].reshape(2, _QUERIES, len(VIEWS))[:, 1] = 0
    return is_used


def _prior() -> np.ndarray:
    """A user likes what matches the user's terms better than everyone's. Active users post it."""
    weights = np.zeros((2, FEATURES))
    weights[:, : len(VIEWS)] = match = np.array([10, 4, 0, 2])
    weights[0, _PAIR_FEATURES : _PAIR_FEATURES + len(VIEWS)] = -match
    weights[1, -1 - HABITS] = 1
    return weights


def _draw_choices(
    example: Example, random: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Set some of what was taken up against other articles, and then against other users.

    Each has the features (choices, options, FEATURES) with the chosen option first, which options
    count, and which choices have an author.
    """
    readers, rows, articles, taken = example
    features = _features(readers, readers.profiles[rows], readers.habits[rows], articles)
    is_open = ~taken & (rows[:, None] != articles.authors)
    users, items = np.nonzero(taken)
    if len(users) > _CHOICES:
        # Each user counts alike, however much the user takes up.
        shares = 1 / taken.sum(axis=1)[users]
        drawn = random.choice(len(users), _CHOICES, p=shares / shares.sum())
        users, items = users[drawn], items[drawn]

    def among(chosen: np.ndarray, count: int) -> np.ndarray:
        return np.column_stack([chosen, random.integers(count, size=(len(chosen), _ALTERNATIVES))])

    choices = []
    for cells in (
        (users[:, None], among(items, taken.shape[1])),
        (among(users, len(rows)), items[:, None]),
    ):
        is_offered = is_open[cells] | (np.arange(1 + _ALTERNATIVES) == 0)
        choices.append((features.at(*cells), is_offered, articles.authors[items] >= 0))
    return choices


def _conditional_logit(
    options: np.ndarray, is_offered: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Minimise -sum log softmax(options w)[0] + ridge |w - prior|^2 / 2, by Newton's method."""
    gaps = options - options[:, :1]
    flat, ridge = gaps.reshape(-1, FEATURES), _RIDGE * np.eye(FEATURES)

    def loss_and_shares(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.where(is_offered, (flat @ weights.astype("f4")).reshape(len(gaps), -1), -np.inf)
        highest = scores.max(axis=1, keepdims=True)
        odds = np.exp(scores - highest)
        total = odds.sum(axis=1, keepdims=True)
        penalty = _RIDGE * np.sum((weights - prior) ** 2) / 2
        return np.sum(np.log(total) + highest, dtype=np.float64) + penalty, odds / total

    weights = prior.copy()
    loss, shares = loss_and_shares(weights)
    for _ in range(_NEWTON_STEPS):
        weighted = gaps * shares[..., None]
        means = weighted.sum(axis=1)
        hessian = weighted.reshape(flat.shape).T @ flat - means.T @ means + ridge
        step = np.linalg.solve(hessian, means.sum(axis=0) + _RIDGE * (weights - prior))
        while (trial := loss_and_shares(weights - step))[0] > loss and np.abs(step).max() > 1e-6:
            step /= 2
        weights, gain, (loss, shares) = weights - step, loss - trial[0], trial
        if gain < 0.01:
            break
    # The last feature is a constant, which a choice cannot tell.
    weights[-1] -= options[:, 1:].mean(axis=(0, 1)) @ weights
    return weights
