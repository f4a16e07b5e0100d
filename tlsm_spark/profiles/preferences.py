"""From a block's stored rows to each document's topic counts and its author's projected terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from tlsm_spark.config import GraphSettings
from tlsm_spark.numeric.arrays import from_ragged, groups, places_in, slices
from tlsm_spark.profiles.projection import clock_of, project
from tlsm_spark.profiles.snapshots import Activity
from tlsm_spark.profiles.stored_terms import Unpacker
from tlsm_spark.profiles.terms import TermCounts, Vocabulary
from tlsm_spark.topics.cvb0 import TopicModel

_USERS_AT_ONCE = 7_000


class Preferences(NamedTuple):
    """The documents that have a word, in order of user and then of interval.

    `counts` is (documents, topics), and `projected` (documents, rank) is x at the interval's end.
    """

    users: np.ndarray
    intervals: np.ndarray
    counts: np.ndarray
    projected: np.ndarray

    def by_interval(self) -> Iterator[Activity]:
        for interval, rows in groups(self.intervals):
            yield Activity(interval, self.users[rows], self.counts[rows], self.projected[rows])

    def without_terms(self) -> Preferences:
        return self._replace(projected=self.projected[:, :0])


@dataclass(frozen=True)
class Inference:
    """The models that posts go through. With no `basis`, users are known by their topics alone."""

    unpacker: Unpacker
    model: TopicModel
    vocabulary: Vocabulary
    leading_topics: sparse.csr_array
    basis: np.ndarray | None
    settings: GraphSettings

    def __call__(self, user_ids: pa.Array, rows: pa.Table, since: int) -> Preferences:
        """Return the documents from that interval on. The projection needs the earlier ones too."""
        rows = rows.sort_by("user_id")
        owners = places_in(user_ids, rows["user_id"])
        parts = [
            self._of(self.unpacker.counts(user_ids, rows[slice(*ends)]), since)
            for some in slices(len(user_ids), _USERS_AT_ONCE)
            for ends in [np.searchsorted(owners, [some.start, some.stop])]
        ]
        return Preferences(*map(np.concatenate, zip(*parts, strict=True)))

    def _of(self, block: TermCounts, since: int) -> Preferences:
        words = block.counts[:, : len(self.model.word_topic)]
        kept = np.flatnonzero((block.intervals >= since) & (np.diff(words.indptr) > 0))
        projected = np.zeros((len(kept), 0), np.float32)
        if self.basis is not None:
            clock = clock_of(block, self.leading_topics, self.settings)
            projected = project(block, self.vocabulary, self.basis, clock)[kept]
        counts = self.model.infer(words[kept])
        return Preferences(block.users[kept], block.intervals[kept], counts, projected)


@dataclass(frozen=True)
class GivenVectors:
    """Stands in for `Inference` where the rows hold a caller's `intervals` and topic `counts`."""

    topics: int

    def __call__(self, user_ids: pa.Array, rows: pa.Table, since: int) -> Preferences:
        rows = rows.sort_by("user_id")
        intervals, starts = from_ragged(rows["intervals"], np.int64)
        counts = from_ragged(rows["counts"], (np.float32, self.topics))[0]
        users = np.repeat(places_in(user_ids, rows["user_id"]), np.diff(starts))
        kept = np.flatnonzero((intervals >= since) & (counts.sum(axis=1) > 1e-12))
        return Preferences(users[kept], intervals[kept], counts[kept], counts[kept, :0])
