"""Sparse term profiles: what each user writes and engages with, term by term.

With n_ut the counts of user u in interval t, the profile as of T is

    p_u = idf * sqrt(sum_t decay^(T - t) n_ut),   scaled to length 1 within each kind of term.

Decay shrinks all of a silent user's counts alike, so only posting changes a profile.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
from scipy import sparse

from tlsm_spark.topics.engagement import KINDS, count_terms, kinds_of
from tlsm_spark.topics.tokens import recount


class _File(Protocol):
    def __truediv__(self, name: str) -> _File: ...

    def read_table(self) -> pa.Table: ...


@dataclass(frozen=True)
class Vocabulary:
    """The `terms`: first the topics' words in their order, then the marked ones.

    `kinds` (terms,) are places in `KINDS`, and `idf` (terms,) is taken over users.
    """

    terms: pa.Array
    kinds: np.ndarray
    idf: np.ndarray

    @classmethod
    def load(cls, topics: _File) -> Vocabulary:
        """Read it from the folder of a topics stage."""
        table = (topics / "terms.parquet").read_table()
        terms = table["word"].combine_chunks()
        return cls(terms, kinds_of(terms), table["idf"].to_numpy())

    def __len__(self) -> int:
        return len(self.terms)

    def count(self, posts: pa.RecordBatch) -> sparse.csr_array:
        """Return the (posts, terms) counts of posts as `count_terms` takes them."""
        return recount(*count_terms(posts), self.terms)

    def weigh(
        self, counts: sparse.csr_array, keep: int | None = None, prior: float = 0
    ) -> sparse.csr_array:
        """Turn (rows, terms) counts into profiles, of the `keep` heaviest terms if that is set.

        A `prior` is added to each kind's squared length.
        """
        weights = sparse.csr_array(counts, dtype=np.float32, copy=True)
        weights.eliminate_zeros()
        rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        values = np.sqrt(weights.data, dtype=np.float64) * self.idf[weights.indices]
        cells = rows * len(KINDS) + self.kinds[weights.indices]
        weights.data[:] = values / np.sqrt(np.bincount(cells, values**2) + prior)[cells]
        return weights if keep is None else heaviest(weights, keep)


@dataclass(frozen=True)
class TermCounts:
    """Some users' documents, in order of user and then of interval.

    Row i of `counts` (documents, terms) is what `user_ids[users[i]]` posted in `intervals[i]`.
    """

    user_ids: pa.Array
    users: np.ndarray
    intervals: np.ndarray
    counts: sparse.csr_array

    def where(self, is_kept: np.ndarray) -> TermCounts:
        """Keep some of the documents."""
        if is_kept.all():
            return self
        rows = np.flatnonzero(is_kept)
        return TermCounts(self.user_ids, self.users[rows], self.intervals[rows], self.counts[rows])

    def of_users(self, users: np.ndarray) -> TermCounts:
        """Keep these ascending users, and number them from 0."""
        kept = self.where(np.isin(self.users, users))
        places = np.searchsorted(users, kept.users)
        return TermCounts(self.user_ids.take(users), places, kept.intervals, kept.counts)

    def decayed(self, before: int, decay: float) -> sparse.csr_array:
        """Return the (users, terms) sums of the intervals `before` that one."""
        return self.decaying(before, decay) @ self.counts

    def decaying(self, before: int, decay: float) -> sparse.csr_array:
        """Return the (users, documents) weights of those sums.

        Each user's are decayed up to the user's last active interval, so that none underflows.
        """
        rows = np.flatnonzero(self.intervals < before)
        users, intervals = self.users[rows], self.intervals[rows]
        last = intervals[np.searchsorted(users, users, side="right") - 1]
        weights = (decay ** (last - intervals)).astype(np.float32)
        cells = users.astype(np.int32), rows.astype(np.int32)
        shape = len(self.user_ids), len(self.users)
        return sparse.csr_array((weights, cells), shape)


def term_profiles(
    block: TermCounts, vocabulary: Vocabulary, before: int, decay: float, keep: int | None = None
) -> sparse.csr_array:
    """Return the (users, terms) profiles that the intervals `before` that one add up to."""
    return vocabulary.weigh(block.decayed(before, decay), keep)


def heaviest(rows: sparse.csr_array, keep: int) -> sparse.csr_array:
    """Return the rows with only their `keep` greatest values; of equal ones, the first columns."""
    rows = rows.sorted_indices()
    for row in np.flatnonzero(np.diff(rows.indptr) > keep):
        values = rows.data[rows.indptr[row] : rows.indptr[row + 1]]
        values[np.argsort(-values, kind="stable")[keep:]] = 0
    rows.eliminate_zeros()
    return rows
