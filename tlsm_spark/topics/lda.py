"""CVB0, spread over partitions: broadcast the model, and sum what the partitions make of it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import RDD, StorageLevel
from scipy import sparse

from tlsm_spark.config import TopicSettings
from tlsm_spark.numeric.arrays import groups
from tlsm_spark.topics import cvb0, fitting
from tlsm_spark.topics.cvb0 import TopicModel
from tlsm_spark.topics.documents import HEAVIEST_DOCUMENT

# Some documents' word counts, (D, V), and a random 64-bit key for each, (D,).
Piece = tuple[sparse.csr_array, np.ndarray]
# From a fixed-point scale, an argument and a piece to the piece's word-topic counts, (V, K).
Counting = Callable[[float, Any, Piece], np.ndarray]

# With fewer tokens, a task spends longer on moving the model than on using it.
_LEAST_TASK_TOKENS = 100_000
# A corpus with fewer is not worth a Spark job a round.
_LEAST_SPREAD_TOKENS = 800_000
# In a pass over all batches, a task stacks this many at a time.
_STACKED_PIECES = 10
# The most sums of tasks that one process adds up in such a pass.
_MOST_SUMS = 8
# Twice the rounds on a third of the tokens fit a large corpus better, in about the same time.
_MORE_ROUNDS, _SMALLER_BATCHES = 2, 3


def fit_cvb0(
    pieces: RDD[Piece], word_counts: np.ndarray, settings: TopicSettings, partitions: int | None
) -> TopicModel:
    """Fit the topics to pieces of documents, whose words have the totals `word_counts`, (V,).

    A corpus of over `batch_tokens` is dealt into batches, and each round sees one of them.
    """
    count, rounds, schedule, words = 1, settings.rounds, fitting.WHOLE, None
    if word_counts.sum() > settings.batch_tokens:
        count = int(np.ceil(_SMALLER_BATCHES * word_counts.sum() / settings.batch_tokens))
        rounds, schedule = _MORE_ROUNDS * rounds, fitting.BATCHED
        words = fitting.common_words(word_counts)
    batches = _Batches(pieces, word_counts, settings.count, count, min(count, rounds), partitions)
    priors = settings.alpha, settings.beta

    def expect(model: TopicModel, number: int) -> np.ndarray:
        return batches.total(_statistics, model, words, number % batches.used)

    start = batches.total(_seed_statistics, settings.count, words, 0)
    totals = word_counts if words is None else word_counts[words]
    word_topic = fitting.fit(start, totals, expect, rounds, schedule, *priors)
    if words is not None:
        expect_all = partial(batches.total, _statistics, words=None, batch=None)
        word_topic = fitting.complete(word_topic, words, word_counts, expect_all, *priors)
    batches.release()
    return TopicModel(fitting.merge_copies(word_topic), *priors)


class _Batches:
    """The documents, dealt at random into `count` batches, of which the first `used` are kept."""

    def __init__(
        self,
        pieces: RDD[Piece],
        word_counts: np.ndarray,
        topics: int,
        count: int,
        used: int,
        partitions: int | None,
    ) -> None:
        self.used, self._count, self._word_counts, self._topics = used, count, word_counts, topics
        worth_having = int(word_counts.sum() / count // _LEAST_TASK_TOKENS)
        tasks = partitions or max(1, min(pieces.context.defaultParallelism, worth_having))
        dealt = pieces.flatMap(partial(_deal, count, used, tasks)).partitionBy(used * tasks)
        self._cached = dealt.values().mapPartitions(_stack).persist(StorageLevel.MEMORY_AND_DISK)
        self._tasks = tasks
        is_small = not partitions and count == 1 and word_counts.sum() < _LEAST_SPREAD_TOKENS
        self._in_place = list(_stack(pieces.collect())) if is_small else None

    def total(
        self, function: Counting, argument: Any, words: np.ndarray | None, batch: int | None
    ) -> np.ndarray:
        """Return the sum of `function` over one `batch`, for some `words`: (words, K).

        None stands for all the batches, or all the words.
        """
        share = (self.used if batch is None else 1) / self._count
        # A random batch can overshoot its share by some documents.
        most = self._word_counts.max()
        scale = cvb0.fixed_point_scale(min(most, share * most + 100 * HEAVIEST_DOCUMENT))
        zero = np.zeros((len(self._word_counts if words is None else words), self._topics), "i4")
        if self._in_place is not None:
            shares = _sum_up(function, argument, words, scale, self._in_place)
            return np.divide(sum(shares, zero), scale, dtype=np.float32)
        context, tasks = self._cached.context, self._tasks
        shared = context.broadcast((argument, words))

        def counted(source: RDD[Piece]) -> RDD[bytes]:
            summed = source.mapPartitions(lambda own: _sum_up(function, *shared.value, scale, own))
            return summed.map(_packed)

        if batch is None:
            # All the batches have work for every core, and the executors add up most of the sums.
            tasks = max(tasks, min(context.defaultParallelism, self.used))
            packed = counted(self._cached.coalesce(tasks))
            if tasks > _MOST_SUMS:
                adders, shape = -(-tasks // _MOST_SUMS), zero.shape
                keyed = packed.mapPartitionsWithIndex(lambda n, own: ((n, x) for x in own))
                packed = keyed.partitionBy(adders).values()
                packed = packed.mapPartitions(lambda own: [_packed(_added(shape, own))])
            sums = packed.collect()
        else:
            sums = context.runJob(
                counted(self._cached), list, range(batch * tasks, (batch + 1) * tasks)
            )
        shared.destroy()
        return np.divide(_added(zero.shape, sums), scale, dtype=np.float32)

    def release(self) -> None:
        self._cached.unpersist()


def _sum_up(
    function: Counting,
    argument: Any,
    words: np.ndarray | None,
    scale: float,
    pieces: Iterable[Piece],
) -> Iterator[np.ndarray]:
    """Yield one matrix for all the pieces, since a small heap holds only a few."""
    remaining, total = iter(pieces), None
    while stacked := next(_stack(islice(remaining, _STACKED_PIECES)), None):
        counts, keys = stacked
        share = function(scale, argument, (counts if words is None else counts[:, words], keys))
        total = share if total is None else total + share
    if total is not None:
        yield total


def _packed(counts: np.ndarray) -> bytes:
    """The JVM copies a result several times over, and these are mostly zeros."""
    return pa.compress(counts.tobytes(), "zstd", asbytes=True)


def _added(shape: tuple[int, ...], packed: Iterable[bytes]) -> np.ndarray:
    total = np.zeros(shape, np.int32)
    for one in packed:
        total += np.ndarray(shape, total.dtype, pa.decompress(one, total.nbytes, "zstd"))
    return total


def _draws(keys: np.ndarray, purpose: int) -> np.ndarray:
    """Three independent draws of 21 bits come from one key."""
    return (keys >> (21 * purpose)) & (2**21 - 1)


def _deal(batches: int, used: int, tasks: int, piece: Piece) -> Iterator[tuple[int, Piece]]:
    """Split a piece by the partition, of one batch and one task, that each key draws."""
    counts, keys = piece
    slots = _draws(keys, 0) % batches * tasks + _draws(keys, 1) % tasks
    for slot, rows in groups(slots):
        if slot < used * tasks:
            yield slot, (counts[rows], keys[rows])


def _stack(arrivals: Iterable[Piece]) -> Iterator[Piece]:
    if len(pieces := list(arrivals)) == 1:
        yield pieces[0]
    elif pieces:
        counts, keys = zip(*pieces, strict=True)
        yield sparse.vstack(counts, format="csr"), np.concatenate(keys)


def _seed_statistics(scale: float, topics: int, piece: Piece) -> np.ndarray:
    return cvb0.seed_statistics(piece[0], _draws(piece[1], 2), topics, scale)


def _statistics(scale: float, model: TopicModel, piece: Piece) -> np.ndarray:
    return model.statistics(piece[0], scale)
