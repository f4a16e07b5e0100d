"""The ranker and the users' term profiles as files, which are read without Spark."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from tlsm_spark.forecast.ranker import HABITS, Ranker, Readers
from tlsm_spark.numeric.arrays import from_ragged, places_in, to_ragged
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.user_tables import Columns

COLUMNS = ("profile", "habits")
_ENTRY = np.dtype([("term", "<i4"), ("weight", "<f2")])


def reader_columns(readers: Location, table: str = "users") -> Columns:
    """A user who wrote no known term has an empty `profile`."""
    return Columns([readers / table], COLUMNS)


def pack_rows(rows: sparse.csr_array) -> pa.Array:
    """Return each row of weighted terms as one binary value."""
    entries = np.empty(rows.nnz, _ENTRY)
    entries["term"], entries["weight"] = rows.indices, rows.data
    return to_ragged(entries, rows.indptr)


def unpack_rows(column: pa.ChunkedArray, terms: int) -> sparse.csr_array:
    entries, starts = from_ragged(column, _ENTRY)
    rows = entries["weight"].astype(np.float32), entries["term"].copy(), starts.astype(np.int32)
    return sparse.csr_array(rows, (len(column), terms))


def unpack_habits(column: pa.ChunkedArray) -> np.ndarray:
    return from_ragged(column, (np.float32, (HABITS,)))[0]


def load_readers(
    folder: Location, ranker: Location, kinds: np.ndarray, user_ids: pa.Array | None = None
) -> tuple[Readers, pa.Array]:
    """Return everyone, or else these sorted users and the peers, with the ids of those rows."""
    users, peers = reader_columns(folder).read(user_ids), reader_columns(folder, "peers").read()
    if user_ids is not None:
        users = pa.concat_tables([users, peers.filter(places_in(user_ids, peers["user_id"]) < 0)])
    users = users.sort_by("user_id")
    ids = users["user_id"].combine_chunks()
    rows = unpack_rows(users["profile"], len(kinds)), unpack_habits(users["habits"])
    precedents = load_precedents(ranker, len(kinds))
    return Readers(*rows, kinds, places_in(ids, peers["user_id"]), precedents), ids


def load_precedents(ranker: Location, terms: int) -> sparse.csr_array:
    return unpack_rows((ranker / "precedents.parquet").read_table()["terms"], terms)


def load_ranker(folder: Location) -> Ranker:
    return Ranker(np.array((folder / "weights.json").read_json()))
