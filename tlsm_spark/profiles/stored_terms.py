"""How a user's documents are packed into one row of a user table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tlsm_spark.numeric.arrays import from_ragged, places_in, starts_of, to_ragged
from tlsm_spark.profiles.terms import TermCounts
from tlsm_spark.storage.user_tables import user_table

DOCUMENTS, TERMS = "documents", "terms"
# `slots` has a bit for each part of the interval with a post, and `length` counts distinct terms.
_DOCUMENT = np.dtype([("interval", "<i4"), ("length", "<u4"), ("posts", "u1"), ("slots", "u1")])
# An entry is 32 bits: the term's number, and below it the count, which stops at 255.
_COUNT_BITS, _HIGHEST_COUNT = 8, 255


def pack(index: pa.Table, counts: sparse.csr_array) -> pa.Table:
    """Return the users' rows, from documents in order of user and then of interval."""
    documents = np.empty(len(index), _DOCUMENT)
    documents["interval"], documents["length"] = index["interval"], np.diff(counts.indptr)
    documents["posts"] = index["posts"].to_numpy().clip(max=_HIGHEST_COUNT)
    documents["slots"] = index["slots"]
    entries = counts.indices.astype(np.uint32) << _COUNT_BITS
    entries |= counts.data.clip(max=_HIGHEST_COUNT).astype(np.uint32)
    users = pc.dictionary_encode(index["user_id"].combine_chunks())
    starts = starts_of(users.indices.to_numpy(), len(users.dictionary))
    packed = to_ragged(documents, starts), to_ragged(entries, counts.indptr[starts])
    return user_table(users.dictionary, dict(zip((DOCUMENTS, TERMS), packed, strict=True)))


@dataclass(frozen=True)
class Unpacker:
    """Reads the rows of a run and its updates, of which each counts up to its entry in `ends`."""

    ends: np.ndarray
    terms: int

    def documents(self, user_ids: pa.Array, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Return each document's place in `user_ids`, and its `interval`, `posts` and `slots`."""
        users, documents, is_current = self._documents(user_ids, rows)
        return users[is_current], documents[is_current]

    def counts(self, user_ids: pa.Array, rows: pa.Table, since: int | None = None) -> TermCounts:
        """Return the documents that have a term, from an interval on."""
        rows = rows.sort_by([("user_id", "ascending"), ("part", "ascending")])
        users, documents, is_kept = self._documents(user_ids, rows)
        entries = from_ragged(rows[TERMS], np.uint32)[0]
        values = (entries & _HIGHEST_COUNT).astype(np.float32)
        starts = np.append(0, np.cumsum(documents["length"])).astype(np.int32)
        matrix = values, (entries >> _COUNT_BITS).view(np.int32), starts
        counts = sparse.csr_array(matrix, (len(users), self.terms))
        block = TermCounts(user_ids, users, documents["interval"].astype(np.int64), counts)
        is_kept &= documents["length"] > 0
        return block.where(is_kept if since is None else is_kept & (block.intervals >= since))

    def _documents(self, user_ids: pa.Array, rows: pa.Table) -> tuple[np.ndarray, ...]:
        documents, starts = from_ragged(rows[DOCUMENTS], _DOCUMENT)
        users = np.repeat(places_in(user_ids, rows["user_id"]), np.diff(starts))
        ends = np.repeat(self.ends[rows["part"].to_numpy()], np.diff(starts))
        return users, documents, documents["interval"] < ends
