"""Reading the files of one layout, in parallel, into a row for each record."""

import re
from functools import reduce

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StringType, StructField, StructType

from tlsm_spark.posts.formats.binding import EACH, FieldPath
from tlsm_spark.posts.formats.layouts import LONGEST_RECORD, Delimited, Json, Layout
from tlsm_spark.posts.formats.reshaping import reshaped, text_schema, top_column
from tlsm_spark.storage.location import Location, literal_reader

BLANK, UNREADABLE, TOO_LARGE = "blank line", "unreadable", "too large"
NOT_UTF8, OPEN_QUOTE, INCOMPLETE = "not UTF-8", "open quote", "incomplete row"

# The columns that stand beside a record's own: its file, and what is wrong with it, if anything.
FILE, FAULT = "_tlsm_file", "_tlsm_fault"
_FILE_PATH = "_metadata.file_path"
_UNSPLIT = (".gz", ".zst", ".lz4", ".snappy", ".deflate")
_JSON_OPTIONS = {"allowUnquotedControlChars": "true"}
# Spark's CSV reader would hide bad bytes. In this encoding, each byte passes as one character.
_BYTES = "ISO-8859-1"


def read_records(
    spark: SparkSession, layout: Layout, files: list[Location], is_large: bool = False
) -> DataFrame:
    """Return FILE, FAULT, the fields that the layout's binding names, and those it derives.

    One task has to read the whole of a CSV or a compressed file. If a dump `is_large` and has too
    few of them for the cores, that task only finds the records, and deals them out.
    """
    binding, uris = layout.binding, [file.uri for file in files]
    deals = is_large and len(files) < spark.sparkContext.defaultParallelism
    if isinstance(layout, Json):
        records = _read_json(spark, layout, uris, deals and files[0].name.endswith(_UNSPLIT))
    elif isinstance(layout, Delimited):
        records = _read_delimited(spark, layout, uris, deals)
    else:
        records = _read_parquet(spark, layout, uris)
    for name in binding.partitions:
        value = _folder_name(rf".*/{re.escape(name)}=([^/]*)/")
        records = records.withColumn(name, F.nullif(value, F.lit("__HIVE_DEFAULT_PARTITION__")))
    if binding.sources:
        records = records.select(FILE, FAULT, *reshaped(records, binding))
    for name in binding.format.given:
        given = F.lit(dict(layout.given).get(name)).cast("string")
        records = records.withColumn(
            name, _folder_name("/([^/]*)/[^/]*$") if name == "folder" else given
        )
    for name, sql in binding.format.derived.items():
        records = records.withColumn(name, F.expr(sql))
    return records


def column_at(path: FieldPath) -> Column:
    return reduce(Column.getField, [key for key in path[1:] if key != EACH], top_column(path[0]))


def _folder_name(pattern: str) -> Column:
    """Take a part of the file's URI. Hive escapes a folder's name, and the URI does so again."""

    def unescaped(text: Column) -> Column:
        guarded = F.regexp_replace(text, "%(?![0-9A-Fa-f]{2})", "%25")
        return F.url_decode(F.replace(guarded, F.lit("+"), F.lit("%2B")))

    return unescaped(F.regexp_extract(unescaped(F.col(FILE)), pattern, 1))


def _read_parquet(spark: SparkSession, layout: Layout, uris: list[str]) -> DataFrame:
    return (
        literal_reader(spark)
        .parquet(*uris)
        .select(
            *map(top_column, layout.binding.columns()),
            F.col(_FILE_PATH).alias(FILE),
            F.lit(None).cast("string").alias(FAULT),
        )
    )


def _read_delimited(
    spark: SparkSession, layout: Delimited, uris: list[str], deals: bool
) -> DataFrame:
    # One column more than the header has shows the rows that spill past it.
    cells = [f"_cell{number}" for number in range(len(layout.header) + 1)]
    rows = literal_reader(spark).csv(
        uris,
        schema=StructType([StructField(cell, StringType()) for cell in cells]),
        encoding=_BYTES,
        sep=layout.separator,
        quote=layout.quote,
        escape=layout.escape,
        multiLine=True,
        # Left to itself, Spark takes the first line's ending for all. A CR is trimmed as space.
        lineSep=layout.line_end,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        maxCharsPerColumn=LONGEST_RECORD,
        nullValue="",
        emptyValue="",
    )
    whole, longest = F.concat_ws("", *cells), max(len(x.encode()) for x in ("", *layout.headings))
    row_start = _as_utf8(F.substring(whole, 1, 12 + 2 * longest))
    row_text = F.regexp_replace(row_start, rf'[\h\v\ufeff"{layout.separator}]', "")
    fault = F.when(F.col(cells[-1]).rlike(r"\S"), UNREADABLE)
    if layout.inner_row:
        is_open = whole.contains(layout.line_end) & whole.rlike(layout.inner_row)
        is_piece = F.coalesce(*cells[1:]).isNull()
        fault = F.when(is_open, OPEN_QUOTE).when(is_piece, INCOMPLETE).otherwise(fault)
    names, is_record = layout.binding.columns(), ~row_text.isin("", *layout.headings)
    records = (
        _with_file(rows, deals)
        .where(is_record)
        .select(
            *(_as_utf8(F.col(cells[layout.header.index(name)])).alias(name) for name in names),
            FILE,
            fault.alias(FAULT),
        )
    )
    is_garbled = ~F.is_valid_utf8(F.concat_ws(" ", *map(top_column, names)))
    return records.withColumn(FAULT, F.when(is_garbled, NOT_UTF8).otherwise(F.col(FAULT)))


def _with_file(rows: DataFrame, deals: bool) -> DataFrame:
    named = rows.withColumn(FILE, F.col(_FILE_PATH))
    if not deals:
        return named
    tasks = int(rows.sparkSession.conf.get("spark.sql.shuffle.partitions") or 1)
    return named.repartition(tasks, *rows.columns)


def _as_utf8(cell: Column) -> Column:
    return F.encode(cell, _BYTES).cast("string")


def _read_json(spark: SparkSession, layout: Json, uris: list[str], deals: bool) -> DataFrame:
    binding, envelope = layout.binding, layout.envelope
    paths = binding.paths()
    if binding.sources:
        paths = [(name,) for name in binding.columns()]
    beside = [] if envelope is None or binding.sources else binding.format.beside
    if envelope is not None:
        inside = (envelope, EACH) if layout.envelope_is_list else (envelope,)
        paths = [path if path[0] in beside else inside + path for path in paths]

    text, schema = F.col("value"), ArrayType(text_schema(paths))
    fault = F.when(
        F.col("records").isNull(), F.when(text.rlike(r"\S"), UNREADABLE).otherwise(BLANK)
    ).when(~F.is_valid_utf8(text), NOT_UTF8)
    if layout.is_lines:
        # Spark reads a lone object as a list of one.
        parsed = F.from_json(text, schema, _JSON_OPTIONS)
        fault = F.when(F.octet_length(text) > LONGEST_RECORD, TOO_LARGE).otherwise(fault)
    else:
        # Inside a second list, anything after the file's own list is an error, and not ignored.
        wrapped = F.concat(F.lit("["), text, F.lit("]"))
        parsed = F.from_json(wrapped, ArrayType(schema), _JSON_OPTIONS)
        parsed = F.get(parsed, 0)
    lines = _with_file(literal_reader(spark).text(uris, wholetext=not layout.is_lines), deals)
    lines = lines.select("value", parsed.alias("records"), FILE)
    # Judged before the records part ways, or each would carry a copy of the whole text.
    judged = lines.select(FILE, fault.alias(FAULT), "records")
    records = judged.select(FILE, FAULT, F.explode_outer("records").alias("record"))
    if envelope is None:
        return records.select(FILE, FAULT, "record.*")
    content = F.col("record").getField(envelope)
    post = F.explode_outer(content) if layout.envelope_is_list else content
    others = [F.col("record").getField(name).alias(name) for name in beside]
    posts = records.select(FILE, FAULT, *others, post.alias("post"))
    return posts.select(FILE, FAULT, *beside, "post.*")
