"""The users that the page knows: everyone it names, and as many others as there is room for."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.queries.results import RunResults

LONGEST_NAME = 60
_USER_BYTES, _BYTES_BESIDE_NAMES, _MOST_MOVES = 1_800_000, 26, 50_000
# What these add to a user's merit, which is otherwise the number of active intervals.
_MOVED, _NAMED = 2**20, 2**21


class Roster:
    """Gives each user who is named a place in the search index, so that every name is found."""

    def __init__(self, run: RunResults, names: Mapping[str, pa.Array]) -> None:
        """`names` has any "handle" and full "name" that are known from elsewhere."""
        handles = run.people["handle"]
        handles = pc.coalesce(handles, names["handle"]) if "handle" in names else handles
        self._run, self._names = run, {**names, "id": run.people["user_id"], "handle": handles}
        self._places: dict[int, int] = {}

    def places(self, rows: Iterable[int]) -> list[int]:
        return [self._places.setdefault(int(row), len(self._places)) for row in rows]

    def person(self, user_id: str) -> dict[str, Any] | None:
        """Return the user's `place` and shown `name`, unless an update has withdrawn the user."""
        if (row := int(self._run.rows_of(pa.array([user_id]))[0])) < 0:
            return None
        name = (self._names["handle"][row].as_py() or self._names["id"][row].as_py())[:LONGEST_NAME]
        return {"place": self.places([row])[0], "name": name}

    def index(self) -> dict[str, Any]:
        """Call it last. Those who moved come before the rest, and the active before the quiet."""
        run, firm = self._run, self._run.firm_moves
        merit = run.users["intervals"].to_numpy().astype(np.int32)
        merit[firm["row"].to_numpy()] += _MOVED
        merit[list(self._places)] += _NAMED
        most = min(len(merit), _USER_BYTES // _BYTES_BESIDE_NAMES)
        shown = run.in_shown_order(np.flatnonzero(merit >= np.partition(merit, -most)[-most]))
        order = shown[np.argsort(-merit[shown], kind="stable")[:most]]
        sizes = np.sum(
            [pc.binary_length(x).fill_null(2) for x in self._cut(order).values()], axis=0
        )
        self.places(order[np.cumsum(sizes + _BYTES_BESIDE_NAMES) <= _USER_BYTES].tolist())

        rows = np.array(list(self._places), np.int64)
        users = run.users.take(rows)
        return {
            **{key: one.to_pylist() for key, one in self._cut(rows).items()},
            **{key: users[key].to_pylist() for key in ("identity", "intervals", "destination")},
            **{key: _percents(users[key]) for key in ("confidence", "p_move")},
            "of": len(run.users),
            "moves": self._moves(firm, rows),
        }

    def _cut(self, rows: np.ndarray) -> dict[str, pa.Array]:
        names = self._names.items()
        return {key: pc.utf8_slice_codeunits(one.take(rows), 0, LONGEST_NAME) for key, one in names}

    def _moves(self, firm: pa.Table, rows: np.ndarray) -> dict[str, Any]:
        """The latest moves of the users in the index, in order of time."""
        known = firm.append_column("user", pc.index_in(firm["row"], pa.array(rows)))
        known = known.filter(pc.is_valid(known["user"]))
        known = known.sort_by([("interval", "ascending"), ("user", "ascending")])[-_MOST_MOVES:]
        return {
            "step": self._run.steps_of(known["interval"].to_numpy()).tolist(),
            "user": known["user"].to_pylist(),
            "from": known["came_from"].to_pylist(),
            "to": known["identity"].to_pylist(),
            "of": len(firm),
            "movers": len(firm["row"].unique()),
        }


def _percents(shares: pa.ChunkedArray) -> list[int | None]:
    return pc.round(pc.multiply(shares, 100)).cast(pa.int32()).to_pylist()
