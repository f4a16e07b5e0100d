"""Reading a dump into one row a record, each used as a post or skipped for a reason."""

from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from tlsm_spark.config import InputSettings
from tlsm_spark.errors import UserError
from tlsm_spark.posts.columns import select_roles
from tlsm_spark.posts.companions import add_entities, add_long_texts
from tlsm_spark.posts.formats.declarations import TABLE
from tlsm_spark.posts.formats.layouts import Layout, Parquet
from tlsm_spark.posts.formats.platforms.twitter import ARCHIVE_NOTES
from tlsm_spark.posts.formats.recognition import Dump
from tlsm_spark.posts.formats.records import FILE, read_records
from tlsm_spark.posts.judging import judge
from tlsm_spark.posts.times import numeric_date_parts, parse_times, plain_instant

_LARGE_BYTES = 2**27


@dataclass(frozen=True)
class Reading:
    """The `rows` that `judge` returns, and the `date_order` that holds for the next input."""

    rows: DataFrame
    date_order: str | None


def read_dump(
    spark: SparkSession, dump: Dump, settings: InputSettings, known_order: str | None = None
) -> Reading:
    """Read every record. `known_order` settles dates such as 1/4/2024 if no other date does."""
    if settings.languages and not any("language" in dict(x.binding.roles) for x in dump.layouts):
        raise UserError("The input gives no language to filter by. Try --column language=NAME.")
    posts, entities, notes, orders = [], [], [], set()
    for layout in dump.layouts:
        table, dump_format = read_roles(spark, dump, layout), layout.binding.format
        if dump_format is ARCHIVE_NOTES:
            notes.append(table.withColumn("created_at", plain_instant(F.col("created_at"))))
        elif dump_format.is_companion:
            entities.append(table)
        else:
            order = _date_order(table, layout, settings, known_order)
            orders |= {order} if order else set()
            posts.append(_add_times(table, layout, order, settings.timezone))
    records = reduce(DataFrame.unionByName, posts)
    for tables, add in ((entities, add_entities), (notes, add_long_texts)):
        if tables:
            records = add(records, reduce(DataFrame.unionByName, tables))
    # Files that disagree leave no order for the next input.
    order = None if len(orders) > 1 else next(iter(orders), known_order)
    return Reading(judge(records, settings), order)


def read_roles(spark: SparkSession, dump: Dump, layout: Layout) -> DataFrame:
    records = read_records(spark, layout, dump.layouts[layout], dump.size > _LARGE_BYTES)
    return select_roles(records, layout.binding)


def _date_order(
    table: DataFrame, layout: Layout, settings: InputSettings, known_order: str | None
) -> str | None:
    """Return the order of dates such as 1/4/2024, or None if the table has none that need one."""
    if settings.date_order != "auto":
        return settings.date_order
    if not layout.may_have_numeric_dates or _is_timed(table):
        return None
    spelling = F.col("created_at")
    first, second = numeric_date_parts(spelling)
    day_first, month_first, unclear = table.select(
        F.max(F.when((first > 12) & (second <= 12), spelling)),
        F.max(F.when((second > 12) & (first <= 12), spelling)),
        F.max(F.when(first != second, F.struct(spelling, FILE))),
    ).collect()[0]
    if bool(day_first) != bool(month_first):
        return "day-first" if day_first else "month-first"
    if day_first or (unclear and not known_order):
        doubt = f"both '{day_first}' and '{month_first}'" if day_first else f"'{unclear[0]}'"
        raise UserError(
            f"Cannot tell the day from the month in {unclear[1].removeprefix('file:')}, which has "
            f"{doubt}. Give --date-order day-first or --date-order month-first."
        )
    return known_order if unclear else None


def _is_timed(table: DataFrame) -> bool:
    return table.schema["created_at"].dataType.typeName() == "timestamp"


def _add_times(table: DataFrame, layout: Layout, order: str | None, zone: str) -> DataFrame:
    """Turn `created_at` into an instant, and keep what the file had as `spelling`."""
    binding = layout.binding
    if "utc" in binding.describe()["created_at"].lower():
        zone = "UTC"
    is_local = isinstance(layout, Parquet) and layout.has_local_times and not binding.sources
    if _is_timed(table):
        table = table.withColumn("spelling", F.lit(""))
    else:
        table = table.withColumnRenamed("created_at", "spelling")
        # With no order proved, the only numeric dates are those such as 3/3/2024.
        order = order or ("month-first" if layout.may_have_numeric_dates else "auto")
        table = parse_times(table, "spelling", "created_at", order, "UTC" if is_local else zone)
    if is_local and zone != "UTC":
        table = table.withColumn("created_at", F.to_utc_timestamp("created_at", zone))
    return table.withColumns(
        {
            # A platform's id names one post, whenever it was edited. A table's may be a row number.
            "version": F.when(F.lit(binding.format is TABLE), F.col("created_at")),
            "edited_at": plain_instant(F.col("edited_at")),
        }
    )
