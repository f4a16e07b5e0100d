"""User tables as Spark's data frames, and functions that the executors run on blocks of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Accumulator, AccumulatorParam, Broadcast, SparkContext, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tlsm_spark.numeric.arrays import slices
from tlsm_spark.storage.location import Location, literal_reader
from tlsm_spark.storage.user_tables import Columns, schema_of

# From a block's sorted user ids and its rows of each source, to its own rows and a small summary.
type Work[Summary] = Callable[..., tuple[pa.Table | None, Summary]]
# The JVM copies a batch several times over, so a large one would not fit a small heap.
_BATCH_BYTES = 2**22


def frame_of(columns: Columns) -> DataFrame:
    spark = columns.tables[0].spark
    reader = literal_reader(spark).schema(ddl_of(columns.names))
    parts = (
        reader.parquet(table.uri).withColumn("part", F.lit(part))
        for part, table in enumerate(columns.tables)
    )
    rows = reduce(DataFrame.union, parts)
    if columns.among:
        return rows.join(frame_of(Columns([columns.among], [])), "user_id", how="left_semi")
    return rows


def ddl_of(names: Sequence[str]) -> str:
    return ", ".join(["user_id string", *(f"{name} binary" for name in names)])


def among(rows: DataFrame, column: str, names: pa.Array | list[str]) -> DataFrame:
    """Keep the rows that have one of these names, which are few enough to broadcast."""
    wanted = rows.sparkSession.createDataFrame(pa.table({column: pa.array(names, pa.string())}))
    return rows.join(F.broadcast(wanted), column, how="left_semi").select(rows.columns)


def collect(columns: Columns, user_ids: pa.Array | None) -> pa.Table:
    rows = frame_of(columns)
    if user_ids is not None and len(user_ids):
        # Parquet can test a range, and so passes over the other blocks' files.
        rows = rows.where(F.col("user_id").between(user_ids[0].as_py(), user_ids[-1].as_py()))
    return (
        (rows if user_ids is None else among(rows, "user_id", user_ids))
        .toArrow()
        .cast(columns.schema)
    )


def small_batches(table: pa.Table) -> Iterator[pa.RecordBatch]:
    """Yield a table's rows as Spark takes them from a Python worker."""
    kinds = [pa.binary() if one == pa.large_binary() else one for one in table.schema.types]
    schema = pa.schema(zip(table.column_names, kinds, strict=True))
    for rows in slices(len(table), max(1, len(table) * _BATCH_BYTES // max(1, table.nbytes))):
        for batch in table[rows].to_batches():
            # A slice keeps its parent's offsets, which may be past 32 bits.
            yield pa.concat_batches([batch]).cast(schema)


def write_frame(rows: DataFrame, target: Location) -> None:
    options = {
        "parquet.enable.dictionary": "false",
        "parquet.compression.codec.zstd.level": "1",
        "parquet.block.size": str(2**25),
    }
    rows.write.options(**options).parquet(target.uri, compression="zstd")


class _ByTask(AccumulatorParam[dict[int, Any]]):
    """A task that is run again replaces its own entry, so nothing counts twice."""

    def zero(self, value: dict[int, Any]) -> dict[int, Any]:
        return {}

    def addInPlace(self, value1: dict[int, Any], value2: dict[int, Any]) -> dict[int, Any]:
        value1.update(value2)
        return value1


@contextmanager
def task_summaries(context: SparkContext) -> Iterator[Accumulator[dict[int, Any]]]:
    """Give tasks a way to `report` to the driver while their rows go to storage."""
    summaries = context.accumulator({}, _ByTask())
    try:
        yield summaries
    finally:
        # PySpark keeps every accumulator for good.
        summaries.value = {}


def report(summaries: Accumulator[dict[int, Any]], summary: Any) -> None:
    task = TaskContext.get()
    assert task
    summaries.add({task.partitionId(): summary})


def map_blocks[Summary](
    work: Work[Summary],
    sources: list[Columns],
    firsts: pa.Array,
    schema: str,
    target: Location | None,
) -> list[Summary]:
    """Shuffle the `sources` into the blocks that begin at the ids `firsts`, and work on each.

    The first source lists every user. The `work` is broadcast, with the models that it holds.
    """
    frames = (frame_of(one).withColumn("source", F.lit(n)) for n, one in enumerate(sources))
    rows = reduce(partial(DataFrame.unionByName, allowMissingColumns=True), frames)
    block = F.expr(_block_of(firsts.view(pa.binary()).to_pylist(), 0, len(firsts)))
    context = rows.sparkSession.sparkContext
    shared = context.broadcast(work)
    with task_summaries(context) as summaries:
        apply = partial(_apply, shared, [one.schema for one in sources], summaries)
        made = rows.repartitionById(len(firsts), block).mapInArrow(apply, schema)
        if target:
            write_frame(made, target)
        else:
            made.collect()
        shared.destroy()
        return [summaries.value[number] for number in range(len(firsts))]


def _block_of(firsts: list[bytes], start: int, stop: int) -> str:
    """A binary search, in SQL. Ids are spelt in hexadecimal, so none is read as SQL."""
    if stop - start == 1:
        return str(start)
    middle = (start + stop) // 2
    lower, upper = _block_of(firsts, start, middle), _block_of(firsts, middle, stop)
    return f"IF(user_id < CAST(X'{firsts[middle].hex()}' AS STRING), {lower}, {upper})"


def _apply(
    work: Broadcast[Any],
    schemas: list[pa.Schema],
    summaries: Accumulator[Any],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    rows = pa.Table.from_batches(batches)
    users, *tables = (
        rows.select(schema.names).filter(pc.equal(rows["source"], number)).cast(schema)
        for number, schema in enumerate(schemas)
    )
    del rows
    table, summary = work.value(users["user_id"].combine_chunks().sort(), *tables)
    report(summaries, summary)
    yield from small_batches(schema_of([]).empty_table() if table is None else table)
