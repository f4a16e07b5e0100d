"""Tables that have a row for each user: a `user_id`, and binary columns of packed arrays.

Such a table is one Parquet file, or a folder with a file for each block of users. A block is a
range of the sorted ids, so a file's statistics tell whether it holds a user.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tlsm_spark.numeric.arrays import places_in
from tlsm_spark.storage.location import Entry, Location

# Up to these sizes, the driver reads a table sooner than a Spark job would.
DIRECT_BYTES = {"local": 2**29, "remote": 2**25}
_GROUP_ROWS = 4096


class Columns(NamedTuple):
    """Some columns of one or more `tables`, perhaps only of the users `among` another's.

    They are read with `user_id`, and with `part`, the place of the row's table.
    """

    tables: Sequence[Location]
    names: Sequence[str]
    among: Location | None = None

    @property
    def schema(self) -> pa.Schema:
        return schema_of(self.names).append(pa.field("part", pa.int32()))

    def read(self, user_ids: pa.Array | None = None) -> pa.Table:
        """Gather the rows of these sorted users, or of all, on the driver and in no set order."""
        size = sum(file.size for table in self.tables for file in files_of(table))
        first = self.tables[0]
        if first.has_spark and size > DIRECT_BYTES["local" if first.is_local else "remote"]:
            from tlsm_spark.storage.user_frames import collect

            return collect(self, user_ids)
        return pa.concat_tables([self.schema.empty_table(), *self.pieces(user_ids)])

    def pieces(self, user_ids: pa.Array | None = None) -> Iterator[pa.Table]:
        """Yield the same rows without Spark, a file at a time."""
        if self.among:
            others = Columns([self.among], []).read(user_ids)["user_id"]
            user_ids = others.combine_chunks().sort()
        for part, table in enumerate(self.tables):
            for file in files_of(table):
                rows = _read(file.location, ["user_id", *self.names], user_ids)
                if len(rows):
                    number = pa.repeat(pa.scalar(part, pa.int32()), len(rows))
                    yield rows.append_column("part", number).cast(self.schema)


def schema_of(names: Sequence[str]) -> pa.Schema:
    return pa.schema({"user_id": pa.string()} | dict.fromkeys(names, pa.large_binary()))


def files_of(table: Location) -> list[Entry]:
    return table.children("part-*") if table.is_folder() else [table.entry()]


def user_table(user_ids: pa.Array, columns: Mapping[str, pa.Array]) -> pa.Table:
    return pa.table({"user_id": user_ids, **columns}).cast(schema_of(list(columns)))


def write_user_table(file: Location, table: pa.Table) -> None:
    options = {"use_dictionary": False, "write_statistics": ["user_id"], "store_schema": False}
    with file.writing() as path:
        pq.write_table(table, path, _GROUP_ROWS, compression="zstd", compression_level=1, **options)


def _read(file: Location, names: list[str], user_ids: pa.Array | None) -> pa.Table:
    with file.reading() as path, pq.ParquetFile(path) as stored:
        if user_ids is None:
            return stored.read(names)
        groups = range(stored.num_row_groups)
        wanted = [one for one in groups if _may_hold(stored.metadata.row_group(one), user_ids)]
        rows = stored.read_row_groups(wanted, names)
    return rows.filter(places_in(user_ids, rows["user_id"]) >= 0)


def _may_hold(group: pq.RowGroupMetaData, user_ids: pa.Array) -> bool:
    known = group.column(0).statistics
    if not (known and known.has_min_max):
        return True
    ids = user_ids.view(pa.binary())
    first = pc.search_sorted(ids, pa.scalar(known.min_raw)).as_py()
    return bool(first < len(ids) and ids[first].as_py() <= known.max_raw)
