"""The documents of a whole dump, tokenised once and cached across the cluster."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Self

import numpy as np
import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tlsm_spark.numeric.arrays import slices
from tlsm_spark.posts.clock import interval_of_post
from tlsm_spark.posts.intervals import SLOTS, Timeline
from tlsm_spark.runtime.internals import binary_rdd
from tlsm_spark.topics.documents import Documents
from tlsm_spark.topics.engagement import COLUMNS

# The JVM copies a value several times over, so a large one would not fit a small heap.
_BLOCK_BYTES = 2**18


class Corpus:
    """Each partition's documents travel as blocks of bytes, which the JVM never looks into."""

    def __init__(self, posts: DataFrame, timeline: Timeline, seed: int) -> None:
        """`posts` must have all of a user's posts in one partition."""
        interval = interval_of_post(timeline)
        # The key is also the document's random draw, the same wherever the document lands.
        key = F.xxhash64("user_id", interval, F.lit(seed))
        texts = posts.select(
            key.alias("key"),
            "user_id",
            interval.alias("interval"),
            F.unix_seconds("created_at").alias("second"),
            "text",
            *(name for name in COLUMNS if name in posts.columns),
        )
        self.spark = posts.sparkSession
        self.spark.conf.set("spark.sql.inMemoryColumnarStorage.batchSize", 1)
        tokenise = partial(_tokenise, timeline.intervals, timeline.bounds())
        self._blocks = texts.mapInArrow(tokenise, "block binary").persist(StorageLevel.DISK_ONLY)

    def table(
        self, rows_of: Callable[[Documents], Iterable[pa.RecordBatch]], schema: str
    ) -> DataFrame:
        """Return the rows that `rows_of` makes of each partition's documents."""
        return self._blocks.mapInArrow(partial(_map_blocks, rows_of), schema)

    def partitions(self) -> RDD[Documents]:
        return binary_rdd(self._blocks).mapPartitions(_joined)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        # After a failure, the JVM may be gone.
        if not failure:
            self.release()

    def release(self) -> None:
        self._blocks.unpersist()


def _tokenise(
    intervals: np.ndarray, bounds: np.ndarray, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    batches = (_with_slots(with_valid_text(batch), intervals, bounds) for batch in batches)
    if (first := next(batches, None)) is not None:
        whole = pickle.dumps(Documents.from_posts(chain([first], batches)), protocol=5)
        for block in slices(len(whole), _BLOCK_BYTES):
            yield pa.record_batch({"block": [whole[block]]})


def _with_slots(posts: pa.RecordBatch, intervals: np.ndarray, bounds: np.ndarray) -> pa.RecordBatch:
    start, end = bounds[:, np.searchsorted(intervals, posts["interval"].to_numpy())]
    slots = (SLOTS * (posts["second"].to_numpy() - start) // (end - start)).clip(0, SLOTS - 1)
    posts = posts.append_column("posts", pa.array(np.ones(len(posts), np.int32)))
    return posts.append_column("slots", pa.array(1 << slots, pa.int32()))


def with_valid_text(posts: pa.RecordBatch) -> pa.RecordBatch:
    """Spark passes on bytes that are not UTF-8, which Arrow's text functions refuse."""
    try:
        posts["text"].validate(full=True)
    except pa.ArrowInvalid:
        raw = posts["text"].cast(pa.large_binary()).to_pylist()
        texts = pa.array([text.decode(errors="replace") for text in raw], pa.string())
        return posts.set_column(posts.schema.get_field_index("text"), "text", texts)
    return posts


def _joined(blocks: Iterable[bytes]) -> Iterator[Documents]:
    if whole := b"".join(blocks):
        yield pickle.loads(whole)


def _map_blocks(
    rows_of: Callable[[Documents], Iterable[pa.RecordBatch]], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for documents in _joined(block.as_buffer() for batch in batches for block in batch["block"]):
        yield from rows_of(documents)
