"""The posts stage: read a dump once, and keep its table for the stages after."""

import tempfile
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from tlsm_spark.config import Settings
from tlsm_spark.posts.census import Census, take_census
from tlsm_spark.posts.files import fingerprint, list_files
from tlsm_spark.posts.formats.declarations import TABLE
from tlsm_spark.posts.formats.platforms.seera import SEERA_NEWS
from tlsm_spark.posts.formats.recognition import Dump, recognise_posts
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.posts.linked_articles import read_articles
from tlsm_spark.posts.marks import marks_of
from tlsm_spark.posts.reading import read_dump
from tlsm_spark.posts.stored_posts import HAS_HANDLES, Part, Posts, stored_rows, write_index
from tlsm_spark.posts.table import by_user, posts_table
from tlsm_spark.posts.withdrawals import is_notice, without_withdrawn
from tlsm_spark.runtime.session import separate_session
from tlsm_spark.storage.location import Entry, Location
from tlsm_spark.storage.stages import StageStore

_PARTITION_BYTES = 32 * 2**20
# Texts and ids seldom repeat, so a dictionary of them only costs time.
_STORAGE = {"compression": "zstd", "parquet.compression.codec.zstd.level": "1"} | {
    f"parquet.enable.dictionary#{name}": "false" for name in ("text", "post_id", "created_at")
}


def posts_stage(
    store: StageStore, files: list[Entry], settings: Settings
) -> tuple[Posts, dict[str, Any]]:
    """Return the posts of the `files`, and the counts of what was read."""
    inputs = [fingerprint(files), settings.input, settings.interval]
    stage = store.stage("posts", inputs, partial(write_posts, files, settings))
    posts = Posts.load(stage.folder, settings)
    posts.timeline.require_few_enough()
    return posts, stage.summary


def write_posts(files: list[Entry], settings: Settings, folder: Location) -> dict[str, Any]:
    dump = recognise_posts(files, settings.input, folder / "copies")
    spark = sized_for(folder.spark, dump.size)
    reading = read_dump(spark, dump, settings.input)
    # Only the platforms' own formats carry deletion notices.
    may_withdraw = any(layout.binding.format is not TABLE for layout in dump.layouts)
    table = posts_table(reading.rows, settings, _may_overlap(dump))
    rows = write_rows(table, may_withdraw, settings, folder)
    if news := [layout for layout in dump.layouts if layout.binding.format is SEERA_NEWS]:
        read_articles(spark, dump, news).write.parquet((folder / "articles").uri)
    (folder / "copies").delete(recursive=True)

    census = take_census(rows, dump, settings)
    marks = marks_of(files, dump, census.skipped, settings.input)
    write_index(census, census.users, [Part(folder.name, None, None)], marks, folder)
    (folder / HAS_HANDLES).write_json(gives_handles(dump))
    return summarise(dump, census) | {"date_order": reading.date_order}


def write_rows(
    table: DataFrame, may_withdraw: bool, settings: Settings, folder: Location
) -> DataFrame:
    """Store the table with what its deletion notices name erased, and return it as stored."""

    def write(rows: DataFrame) -> None:
        # In order of time, the last intervals can be read without the others.
        writer = rows.sortWithinPartitions("created_at").write.options(**_STORAGE)
        writer.parquet((folder / "posts").uri)

    spark = table.sparkSession
    write(table)
    if may_withdraw and not stored_rows(spark, folder).where(is_notice()).isEmpty():
        (folder / "posts").move_to(folder / "draft")
        kept = without_withdrawn(stored_rows(spark, folder, "draft"))
        write(by_user(kept, settings).drop("owner"))
        (folder / "draft").delete(recursive=True)
    return stored_rows(spark, folder)


def inspect_posts(
    spark: SparkSession, source: str, settings: Settings
) -> tuple[dict[str, Any], Timeline]:
    """Read a dump as a run would, and keep nothing."""
    files = list_files(Location.parse(spark, source))
    with tempfile.TemporaryDirectory() as scratch:
        dump = recognise_posts(files, settings.input, Location(spark, f"file:{scratch}"))
        reading = read_dump(sized_for(spark, dump.size), dump, settings.input)
        table = posts_table(reading.rows, settings, _may_overlap(dump)).persist()
        try:
            census = take_census(without_withdrawn(table), dump, settings)
        finally:
            table.unpersist()
    return summarise(dump, census), Timeline.of(census.activity, settings)


def _may_overlap(dump: Dump) -> bool:
    lack_ids = any("post_id" not in dict(layout.binding.roles) for layout in dump.layouts)
    return lack_ids and sum(map(len, dump.layouts.values())) > 1


def gives_handles(dump: Dump) -> bool:
    return any("handle" in dict(layout.binding.roles) for layout in dump.layouts)


def sized_for(spark: SparkSession, size: int) -> SparkSession:
    """Allow as many partitions as `size` bytes can need; Spark merges them by what it finds."""
    cores, sized = spark.sparkContext.defaultParallelism, separate_session(spark)
    partitions = cores * max(1, round(size / _PARTITION_BYTES / cores))
    sized.conf.set("spark.sql.shuffle.partitions", partitions)
    return sized


def summarise(dump: Dump, census: Census) -> dict[str, Any]:
    formats = [
        {
            "format": layout.binding.format.name,
            "layout": str(layout),
            "files": len(files),
            "columns": layout.binding.describe(),
        }
        for layout, files in dump.layouts.items()
    ]
    return {
        "formats": formats,
        "ignored_files": dump.ignored,
        "records": census.posts + sum(census.skipped.values()),
        "posts": census.posts,
        "skipped": census.skipped,
        "users": len(census.users),
    }
