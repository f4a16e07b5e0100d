"""BCGD's rounds, spread over partitions."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import numpy as np
from pyspark import RDD, Broadcast, SparkContext

from tlsm_spark.config import LatentSettings
from tlsm_spark.graphs.snapshots import Fit, Graph
from tlsm_spark.latent.bcgd import Solution, improve_block, solve

# A task costs tens of milliseconds, so blocks share one up to this many rows.
_TASK_ROWS = 50_000


def solve_in_blocks(
    context: SparkContext,
    graph: Graph,
    start: np.ndarray,
    previous: np.ndarray,
    settings: LatentSettings,
) -> Solution:
    """Solve one snapshot. One that fits a single block is not worth a Spark job a round."""
    if len(start) <= settings.block_rows:

        def propose_in_place(positions: np.ndarray, fit: Fit) -> np.ndarray:
            return improve_block(graph.rows, positions, previous, fit, settings.smoothness)

        return solve(graph, start, previous, propose_in_place, settings)

    # Every block is a sample of all the users, and no block depends on the size of the cluster.
    count = -(-len(start) // settings.block_rows)
    members = [slice(first, None, count) for first in range(count)]

    # A start that fits already takes no round, and then nothing is sent.
    @cache
    def spread() -> tuple[RDD, Broadcast[np.ndarray]]:
        blocks = [(users, graph.block(users)) for users in members]
        tasks = min(len(blocks), max(context.defaultParallelism, len(start) // _TASK_ROWS))
        shared_previous = context.broadcast(previous)
        cleanup.callback(shared_previous.destroy)
        return context.parallelize(blocks, tasks), shared_previous

    def propose(positions: np.ndarray, fit: Fit) -> np.ndarray:
        partitions, shared_previous = spread()
        shared_round = context.broadcast((positions, fit))
        improve = partial(_improve_partition, shared_round, shared_previous, settings.smoothness)
        proposal = np.empty_like(positions)
        for users, block in zip(members, partitions.mapPartitions(improve).collect(), strict=True):
            proposal[users] = block
        shared_round.destroy()
        return proposal

    with ExitStack() as cleanup:
        return solve(graph, start, previous, propose, settings)


def _improve_partition(
    shared_round: Broadcast[tuple[np.ndarray, Fit]],
    shared_previous: Broadcast[np.ndarray],
    smoothness: float,
    blocks: Iterable[tuple[slice, Any]],
) -> Iterator[np.ndarray]:
    (positions, fit), previous = shared_round.value, shared_previous.value
    for users, rows in blocks:
        yield improve_block(rows, positions, previous, fit, smoothness, users)
