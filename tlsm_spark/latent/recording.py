"""The latent stage's table of users: where each one ends, and the track that leads there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tlsm_spark.numeric.arrays import (
    from_lists,
    from_ragged,
    groups,
    places_in,
    starts_of,
    to_bytes,
    to_ragged,
)
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.user_tables import Columns

# Each user's predicted position, [h, x] and predicted topic shares, which are zero for one who
# wrote no word.
VECTORS = ("embeddings", "memories", "shares")
TRACK = ("intervals", "levels")
TOPIC_SHARES = "topic-shares.parquet"


def latent_columns(latent: Location, *names: str) -> Columns:
    return Columns([latent / "users"], names)


def read_vectors(latent: Location, name: str, user_ids: pa.Array) -> np.ndarray:
    """Return one of the `VECTORS` of these sorted users, who are one or more."""
    rows = latent_columns(latent, name).read(user_ids).sort_by("user_id")
    return from_ragged(rows[name], np.float32)[0].reshape(len(rows), -1)


def read_positions(latent: Location) -> tuple[pa.Array, np.ndarray]:
    """Return the ids and the positions of all the users who have one."""
    table = (latent / "embeddings.parquet").read_table().sort_by("user_id")
    return table["user_id"].combine_chunks(), from_lists(table["vector"])


def vector_columns(*vectors: np.ndarray) -> dict[str, pa.Array]:
    is_placed = vectors[0].any(axis=1, keepdims=True)
    packed = (to_bytes((one * is_placed).astype(np.float32)) for one in vectors)
    return dict(zip(VECTORS, packed, strict=True))


def to_levels(positions: np.ndarray) -> np.ndarray:
    """Round unit vectors to a byte an entry, which puts their cosines off by about 0.002."""
    return np.rint(positions * 127).astype(np.int8)


@dataclass(frozen=True)
class Track:
    """Some users' positions, as `levels`, in each interval in which they were active.

    An update that carries on has only the intervals that it solved.
    """

    users: np.ndarray
    intervals: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, user_ids: pa.Array, rows: pa.Table, dimensions: int) -> Track:
        rows = rows.sort_by("user_id")
        intervals, starts = from_ragged(rows["intervals"], np.int64)
        users = np.repeat(places_in(user_ids, rows["user_id"]), np.diff(starts))
        return cls(users, intervals, from_ragged(rows["levels"], (np.int8, (dimensions,)))[0])

    def through(self, intervals: list[int]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each interval, with its ascending active users, if any, and their levels."""
        rows_of = dict(groups(self.intervals))
        for interval in intervals:
            rows = rows_of.get(interval, self.users[:0])
            yield interval, self.users[rows], self.levels[rows]


class Recorder:
    """Notes a block's track, and its sums of the `topic_shares` in each interval."""

    def __init__(self, users: int, dimensions: int) -> None:
        self.topic_shares: dict[int, np.ndarray] = {}
        self._count, nobody = users, np.zeros(0, np.int64)
        self._steps = [(nobody, nobody, np.zeros((0, dimensions), np.int8))]

    def note(
        self, interval: int, users: np.ndarray, positions: np.ndarray, topic_shares: np.ndarray
    ) -> None:
        self.topic_shares[interval] = topic_shares
        self._steps.append((users, np.full(len(users), interval), to_levels(positions)))

    def columns(self) -> dict[str, pa.Array]:
        users, *track = map(np.concatenate, zip(*self._steps, strict=True))
        order, starts = np.argsort(users, kind="stable"), starts_of(users, self._count)
        return {name: to_ragged(one[order], starts) for name, one in zip(TRACK, track, strict=True)}


def write_topic_shares(of_blocks: list[dict[int, np.ndarray]], latent: Location) -> int:
    """Write everyone's sums in each interval that has a word, and return how many there are."""
    sums: dict[int, np.ndarray] = {}
    for interval, shares in (pair for block in of_blocks for pair in block.items()):
        sums[interval] = sums.get(interval, 0) + shares.astype(np.float64)
    intervals = sorted(sums)
    columns = {
        "interval": pa.array(intervals, pa.int64()),
        "shares": pa.array([sums[one].astype("f4") for one in intervals], pa.list_(pa.float32())),
    }
    (latent / TOPIC_SHARES).write_table(pa.table(columns))
    return len(intervals)


def recorded_intervals(latent: Location) -> list[int]:
    return list((latent / TOPIC_SHARES).read_table(["interval"])["interval"].to_pylist())
