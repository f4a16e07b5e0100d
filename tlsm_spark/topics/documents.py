"""Documents: all that one user posted in one interval, as counts of terms."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tlsm_spark.numeric.arrays import summing_matrix
from tlsm_spark.topics.engagement import count_terms
from tlsm_spark.topics.stop_words import mark_foreign_stop_words, uses_as_stop_word
from tlsm_spark.topics.tokens import recount

# However much a bot posts, a document weighs about this many tokens at most in the topics.
HEAVIEST_DOCUMENT = 10_000


@dataclass(frozen=True)
class Documents:
    """Row i of `counts` is the document `index[i]`, over `words`.

    The index has each one's `key`, `user_id` and `interval`, its number of `posts`, and its
    `slots`, with a bit for each part of the interval in which there was a post.
    """

    index: pa.Table
    counts: sparse.csr_array
    words: pa.Array

    @classmethod
    def from_posts(cls, batches: Iterable[pa.RecordBatch]) -> Documents:
        """Tokenise posts (the index, text and the lists); one key is one document."""
        parts = [cls._of_each(batch)._merged() for batch in batches]
        words = pc.dictionary_encode(pa.concat_arrays([part.words for part in parts])).dictionary
        counts = sparse.vstack([part.over(words).counts for part in parts], format="csr")
        return cls(pa.concat_tables(part.index for part in parts), counts, words)._merged()

    @classmethod
    def _of_each(cls, posts: pa.RecordBatch) -> Documents:
        index = pa.table(posts.select(["key", "user_id", "interval", "posts", "slots"]))
        return cls(index, *mark_foreign_stop_words(*count_terms(posts)))

    def during(self, span: range) -> Documents:
        intervals = self.index["interval"].to_numpy()
        rows = np.flatnonzero((span.start <= intervals) & (intervals < span.stop))
        if len(rows) == len(intervals):
            return self
        return Documents(self.index.take(rows), self.counts[rows], self.words)

    def by_user(self) -> Documents:
        """Return one document for each user, indexed as the user's earliest."""
        order = np.argsort(self.index["interval"].to_numpy(), kind="stable")
        users = pc.dictionary_encode(self.index["user_id"].combine_chunks()).indices.to_numpy()
        _, firsts, owners = np.unique(users[order], return_index=True, return_inverse=True)
        counts = summing_matrix(owners, len(firsts)) @ self.counts[order]
        return Documents(self.index.take(order[firsts]), counts, self.words)

    def _merged(self) -> Documents:
        keys = self.index["key"].to_numpy()
        _, firsts, documents = np.unique(keys, return_index=True, return_inverse=True)
        counts = summing_matrix(documents, len(firsts)) @ self.counts
        posts = np.bincount(documents, self.index["posts"].to_numpy()).astype(np.int32)
        slots = np.zeros(len(firsts), np.int32)
        np.bitwise_or.at(slots, documents, self.index["slots"].to_numpy())
        index = self.index.drop_columns(["posts", "slots"]).take(firsts)
        index = index.append_column("posts", [posts]).append_column("slots", [slots])
        return Documents(index, counts, self.words)

    def over(self, vocabulary: pa.Array) -> Documents:
        """Count the words of `vocabulary` instead, in its order."""
        return Documents(self.index, recount(self.counts, self.words, vocabulary), vocabulary)

    def capped(self) -> Documents:
        """Scale down the counts of the heaviest documents, keeping them whole numbers."""
        lengths = self.counts.sum(axis=1, dtype=np.float64)
        if lengths.max(initial=0) <= HEAVIEST_DOCUMENT:
            return self
        weights = HEAVIEST_DOCUMENT / np.maximum(lengths, HEAVIEST_DOCUMENT)
        counts = self.counts.copy()
        counts.data[:] = np.ceil(counts.data * np.repeat(weights, np.diff(counts.indptr)))
        return Documents(self.index, counts, self.words)

    def usage(self) -> pa.RecordBatch:
        """Return each `word`'s `users` and `tokens`, and the tokens `stopped` by their language."""
        by_user, size = self.by_user().counts, len(self.words)
        tokens = np.bincount(self.counts.indices, self.counts.data, size).astype(np.int64)
        columns = [self.words, np.bincount(by_user.indices, minlength=size), tokens]
        stopped = uses_as_stop_word(tokens, self.words)
        return pa.record_batch([*columns, stopped], ["word", "users", "tokens", "stopped"])
