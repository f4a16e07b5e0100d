"""The record of a whole run: each interval's sizes, flows between communities and topics."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.communities.members import NO_COMMUNITY
from tlsm_spark.history.events import Ledger
from tlsm_spark.storage.location import Location

TABLES = ("flows", "counts", "topic-shares")


@dataclass(frozen=True)
class Record:
    """`flows` counts the changes of community, the first placings included.

    The steps from `first_new` on are this run's or this update's own. `codes` counts those in use.
    """

    flows: pa.Table
    counts: pa.Table
    topic_shares: pa.Table
    first_new: int
    codes: int

    @classmethod
    def join(cls, earlier: Location | None, latent: Location, communities: Location) -> Record:
        """Put the two stages' record after what it leaves of the `earlier` one."""
        folders = zip(TABLES, (communities, communities, latent), strict=True)
        tables = new = [(folder / f"{name}.parquet").read_table() for name, folder in folders]
        if earlier:
            is_kept = pc.field("interval") < min(new[2]["interval"].to_pylist(), default=2**62)
            kept = ((earlier / f"{name}.parquet").read_table().filter(is_kept) for name in TABLES)
            tables = [
                pa.concat_tables([old.cast(one.schema), one])
                for old, one in zip(kept, new, strict=True)
            ]
        codes = len((communities / "codes.parquet").read_table(["trend"]))
        return cls(tables[0], tables[1], tables[2], len(tables[2]) - len(new[2]), codes)

    def write(self, folder: Location) -> None:
        for name, table in zip(TABLES, (self.flows, self.counts, self.topic_shares), strict=True):
            (folder / f"{name}.parquet").write_table(table)

    @cached_property
    def intervals(self) -> np.ndarray:
        """The interval of each step."""
        return self.topic_shares["interval"].to_numpy()

    @cached_property
    def ledger(self) -> Ledger:
        cells = self._steps(self.counts), self.counts["identity"].to_numpy()
        sizes, active, established = np.zeros((3, len(self.intervals), self.codes), np.int32)
        for tally, name in ((sizes, "sizes"), (active, "active"), (established, "established")):
            tally[cells] = self.counts[name].to_numpy()
        ends = (self.flows[end].fill_null(NO_COMMUNITY) for end in ("came_from", "identity"))
        moves = np.column_stack([self._steps(self.flows), *ends, self.flows["users"]])
        return Ledger(sizes, active, established.sum(axis=1), moves)

    def codes_of(self, users: int, changes: pa.Table) -> Iterator[np.ndarray]:
        """From so many users' `changes`, yield their codes after each step, in one array."""
        changes = changes.sort_by("interval")
        rows, after = changes["row"].to_numpy(), changes["identity"].fill_null(NO_COMMUNITY)
        starts = np.searchsorted(self._steps(changes), np.arange(len(self.intervals) + 1))
        codes = np.full(users, NO_COMMUNITY)
        for start, stop in pairwise(starts):
            codes[rows[start:stop]] = after[start:stop]
            yield codes

    def _steps(self, table: pa.Table) -> np.ndarray:
        return np.searchsorted(self.intervals, table["interval"].to_numpy())
