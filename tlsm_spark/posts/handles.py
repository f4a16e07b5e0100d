"""Which user a name means, be it a mention, a line of a table or an option."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.errors import UserError
from tlsm_spark.numeric.arrays import Strings

_SUGGESTIONS = 5


def folded(names: Strings) -> Strings:
    """Return the names in lower case, with no leading `@`."""
    return pc.utf8_lower(pc.utf8_ltrim(pc.utf8_trim_whitespace(names), "@"))


@dataclass(frozen=True)
class Directory:
    """Rows of a user's id and handle. A handle may be null, and a user may have several rows.

    A name means the user with just that id, or else with that handle, or else that id, where
    letter case and a leading `@` do not count.
    """

    user_ids: Strings
    handles: Strings

    def rows_of(self, names: Strings) -> np.ndarray:
        """Return the first row that each name means, or -1."""
        spellings = [folded(self.handles), folded(self.user_ids)]
        loose = (pc.index_in(folded(names), one, skip_nulls=True) for one in spellings)
        rows = pc.coalesce(pc.index_in(names, self.user_ids), *loose)
        return rows.fill_null(-1).to_numpy().astype(np.int64)

    def find(self, name: str, source: object) -> int:
        """Return the row for a name that was typed, which must mean just one user of `source`."""
        typed = pa.array([name], pa.string())
        [row], [wanted] = self.rows_of(typed), folded(typed)
        if row < 0:
            names = pc.coalesce(self.handles, self.user_ids)
            near = pc.filter(names, pc.match_substring(folded(names), wanted.as_py()))
            shown = ", ".join(near[:_SUGGESTIONS].to_pylist())
            advice = f" Did you mean {shown}?" if shown else ""
            raise UserError(f"No user in {source} has the id or the handle '{name}'.{advice}")
        owners = pc.filter(self.user_ids, pc.equal(folded(self.handles), wanted)).unique()
        if len(owners) > 1 and self.user_ids[row].as_py() != name:
            shown = ", ".join(owners[:_SUGGESTIONS].to_pylist())
            raise UserError(f"Several users have had the handle '{name}'. Give an id: {shown}.")
        return int(row)
