"""Small helpers on arrays that several stages share."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike
from scipy import sparse

type Strings = pa.Array | pa.ChunkedArray


def row_lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Scale each row to length 1; a row of zeros stays zero."""
    lengths = row_lengths(rows)[:, None]
    return rows / np.where(lengths > 0, lengths, 1)


def unit_sparse_rows(rows: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    return sparse.diags_array(1 / lengths.clip(1e-30), format="csr") @ rows


def slices(length: int, size: int) -> Iterator[slice]:
    """Cut `range(length)` into runs of at most `size`."""
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def groups(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each label, in ascending order, with the ascending positions that have it."""
    order = np.argsort(labels, kind="stable")
    ordered = labels[order]
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    del ordered
    for positions in np.split(order, starts):
        if len(positions):
            yield int(labels[positions[0]]), positions


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the `count` greatest values, the greatest first."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    best = np.sort(np.argpartition(-values, count)[:count])
    return best[np.argsort(-values[best], kind="stable")]


def summing_matrix(labels: np.ndarray, count: int) -> sparse.csr_array:
    """Return S such that row i of `S @ rows` is the sum of the rows with label i."""
    places = (labels.astype(np.int32), np.arange(len(labels), dtype=np.int32))
    return sparse.csr_array((np.ones(len(labels), np.float32), places), (count, len(labels)))


def count_items(lists: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    """Return the lists-by-items counts of a column of lists, and the distinct items."""
    encoded = pc.dictionary_encode(lists.flatten(), null_encoding="encode")
    starts = np.append(0, np.cumsum(lists.value_lengths().fill_null(0).to_numpy())).astype(np.int32)
    rows = (np.ones(len(encoded), np.float32), encoded.indices.to_numpy(), starts)
    return sparse.csr_array(rows, shape=(len(lists), len(encoded.dictionary))), encoded.dictionary


def to_lists(rows: np.ndarray) -> pa.Array:
    """Return a matrix as an Arrow column of float32 lists."""
    flat = pa.array(rows.astype(np.float32, copy=False).ravel())
    return pa.FixedSizeListArray.from_arrays(flat, rows.shape[1]).cast(pa.list_(pa.float32()))


def from_lists(column: pa.ChunkedArray) -> np.ndarray:
    """Return an Arrow column of equally long lists as a matrix."""
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), -1)


def to_bytes(rows: np.ndarray) -> pa.Array:
    """Return each row as one binary value, which the JVM moves far faster than a list."""
    buffer = pa.py_buffer(np.ascontiguousarray(rows).reshape(-1).view(np.uint8))
    return pa.Array.from_buffers(
        pa.binary(rows.shape[1] * rows.itemsize), len(rows), [None, buffer]
    )


def from_bytes(column: pa.ChunkedArray, kind: type = np.float32) -> np.ndarray:
    """Return a column that `to_bytes` made from rows of this `kind` as a matrix."""
    fixed = column.cast(pa.binary(len(column[0].as_py()))).combine_chunks()
    return np.frombuffer(fixed.buffers()[1], kind).reshape(len(fixed), -1)


def to_ragged(values: np.ndarray, starts: np.ndarray) -> pa.Array:
    """Return `values[starts[i] : starts[i + 1]]` as the i-th binary value of a column."""
    flat = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    offsets = starts.astype(np.int64) * (values.itemsize * math.prod(values.shape[1:]))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(flat)]
    return pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers)


def from_ragged(column: pa.ChunkedArray, kind: DTypeLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the `values` and `starts` that `to_ragged` was given. A `kind` may be a row's."""
    if not len(column):
        return np.zeros(0, kind), np.zeros(1, np.int64)
    packed = column.cast(pa.large_binary()).combine_chunks()
    offsets = np.frombuffer(packed.buffers()[1], np.int64)[packed.offset :][: len(packed) + 1]
    starts = (offsets - offsets[0]) // np.dtype(kind).itemsize
    return np.frombuffer(packed.buffers()[2], kind, starts[-1], offsets[0]), starts


def starts_of(owners: np.ndarray, count: int) -> np.ndarray:
    """Return where the entries of each of `count` owners start, once they are sorted by owner."""
    return np.append(0, np.cumsum(np.bincount(owners, minlength=count)))


def places_in(ordered: Strings, wanted: Strings) -> np.ndarray:
    """Return each wanted value's place among the `ordered` ones, or -1. It builds no hash table."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    places = pc.search_sorted(ordered, wanted).fill_null(0).to_numpy().astype(np.int64)
    is_found = pc.equal(ordered.take(places.clip(max=len(ordered) - 1)), wanted).fill_null(False)
    return np.where(is_found.to_numpy(zero_copy_only=False), places, -1)
