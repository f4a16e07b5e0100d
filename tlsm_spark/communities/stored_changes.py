"""Every change of each user's community, the first placing included, as a run stores them.

The table of users has the tracker's own codes. The number that shows each is known only afterwards.
"""

import numpy as np
import pyarrow as pa

from tlsm_spark.numeric.arrays import from_ragged
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.user_tables import Columns

CHANGE = np.dtype(
    [("interval", "<i8"), ("identity", "<i4"), ("came_from", "<i4"), ("is_firm", "?")]
)
FLOW = ["interval", "came_from", "identity"]


def community_columns(communities: Location, *names: str) -> Columns:
    return Columns([communities / "users"], names)


def read_names(communities: Location) -> np.ndarray:
    """Return the identity that each of the tracker's codes is shown as."""
    return np.array((communities / "names.json").read_json(), np.int32)


def with_names(table: pa.Table, names: np.ndarray) -> pa.Table:
    for column in {"identity", "came_from", "destination"} & {*table.column_names}:
        shown = pa.array(names, pa.int32()).take(table[column])
        table = table.set_column(table.column_names.index(column), column, shown)
    return table


def unpack_changes(rows: pa.Table, places: np.ndarray, names: np.ndarray) -> pa.Table:
    """Return the changes in these users' rows, each with its user's `row` from `places`."""
    changes, starts = from_ragged(rows["changes"], CHANGE)
    table = with_names(change_table(changes), names)
    return table.append_column("row", pa.array(np.repeat(places, np.diff(starts))))


def change_table(changes: np.ndarray) -> pa.Table:
    """A user in no community has a null `identity`, and a newcomer a null `came_from`."""
    ends = {x: pa.array(changes[x], mask=changes[x] < 0) for x in ("identity", "came_from")}
    return pa.table({"interval": changes["interval"], **ends, "is_firm": changes["is_firm"]})


def flows_of(changes: pa.Table) -> pa.Table:
    """Count the `users` who went from each community to each other one, in each interval."""
    counted = changes.group_by(FLOW, use_threads=False).aggregate([([], "count_all")])
    return counted.rename_columns([*FLOW, "users"])


def summed(table: pa.Table, keys: list[str]) -> pa.Table:
    """Add up the other columns of the rows that have the same `keys`, and sort by those."""
    tallies = [name for name in table.column_names if name not in keys]
    sums = table.group_by(keys, use_threads=False).aggregate([(x, "sum") for x in tallies])
    return sums.rename_columns([*keys, *tallies]).sort_by([(x, "ascending") for x in keys])
