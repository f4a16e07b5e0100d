"""The record of a block of users: each one's changes of community, and each interval's sizes."""

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.assignment import Assignment, Users
from tlsm_spark.communities.members import NO_COMMUNITY, community_sizes
from tlsm_spark.communities.niches import Niche, niche_members
from tlsm_spark.communities.stored_changes import CHANGE
from tlsm_spark.numeric.arrays import from_ragged, places_in, starts_of, to_bytes, to_ragged

# A move is firm if the user had been active in so many intervals, and has been within so many.
_ESTABLISHED, _LATELY = 4, 7
_COUNTS = ["interval", "identity", "sizes", "active", "established"]


class Journal:
    """A user's entry in `identities` is the code of the niche, if any, or else the tracker's."""

    def __init__(self, placed: Assignment, codes: int, niches: list[Niche]) -> None:
        self.identities, self.niche_of = np.full((2, len(placed.users.codes)), NO_COMMUNITY, "i4")
        self._placed, self._niches = placed, niches
        self._count = max([codes, *(one.code + 1 for one in niches)])
        self._kept = np.zeros(0, np.int64), np.zeros(0, CHANGE)
        self._changes = [self._kept]
        self._counts = [np.zeros((0, len(_COUNTS)), np.int64)]
        self._sizes: np.ndarray | None = None

    def restore(self, user_ids: pa.Array, rows: pa.Table, before: int) -> None:
        """Carry on from an earlier run's rows, with its changes `before` an interval."""
        users, state = restore_users(self._placed.users, user_ids, rows)
        self.identities[users] = state["identity"]
        changes, starts = from_ragged(rows["changes"], CHANGE)
        is_kept = changes["interval"] < before
        self._kept = np.repeat(users, np.diff(starts))[is_kept], changes[is_kept]

    def note(self, interval: int, active: np.ndarray, moved: np.ndarray) -> None:
        """Call after each step, with the users whose code it changed."""
        placed, users, identities = self._placed, self._placed.users, self.identities
        # An update may have other niches than the run had, so its first step looks at everyone.
        seen = np.flatnonzero(users.active_steps) if self._sizes is None else active
        if self._niches:
            found = niche_members(self._niches, placed.positions(seen), identities[seen])[0]
            self.niche_of[seen] = found
        moved = np.union1d(moved, seen) if self._niches or self._sizes is None else moved
        niches = self.niche_of[moved]
        after = np.where(niches >= 0, niches, users.codes[moved])
        moved, after = (one[after != identities[moved]] for one in (moved, after))
        changes = np.empty(len(moved), CHANGE)
        changes["interval"], changes["identity"] = interval, after
        changes["came_from"] = before = identities[moved]
        is_lasting = placed.step - users.last_step[moved] < _LATELY
        is_lasting &= users.active_steps[moved] >= _ESTABLISHED
        changes["is_firm"] = is_lasting & (before >= 0) & (after >= 0)
        self._changes.append((moved, changes))
        identities[moved] = after
        if self._sizes is None:
            self._sizes = self._tally(identities)
        else:
            self._sizes += self._tally(after) - self._tally(before)
        established = active[users.active_steps[active] >= _ESTABLISHED]
        tallies = self._sizes, *(self._tally(identities[one]) for one in (active, established))
        rows = np.column_stack([np.full(self._count, interval), np.arange(self._count), *tallies])
        self._counts.append(rows[self._sizes > 0])

    def checkpoint(self) -> pa.Array:
        """Return the column of each user's state so far, which an update carries on from."""
        users = self._placed.users
        state = np.empty(len(users.codes), _state_kind(users))
        state["identity"] = self.identities
        for name, values in vars(users).items():
            state[name] = values
        return to_bytes(state[:, None])

    def all_changes(self) -> pa.Array:
        """Return the column of each user's changes, in order of time."""
        users, changes = map(np.concatenate, zip(self._kept, *self._changes, strict=True))
        order = np.argsort(users, kind="stable")
        return to_ragged(changes[order], starts_of(users, len(self.identities)))

    def new_changes(self) -> np.ndarray:
        return np.concatenate([changes for _, changes in self._changes])

    def counts(self) -> pa.Table:
        table = pa.table(list(np.vstack(self._counts).T), _COUNTS)
        return table.set_column(1, "identity", table["identity"].cast(pa.int32()))

    def _tally(self, identities: np.ndarray) -> np.ndarray:
        return community_sizes(identities, self._count)


def restore_users(users: Users, user_ids: pa.Array, rows: pa.Table) -> tuple[np.ndarray, ...]:
    """Put back the state that `checkpoint` gave. Return those users' places, and their records."""
    places = places_in(user_ids, rows["user_id"])
    state = from_ragged(rows["checkpoint"], _state_kind(users))[0]
    for name, values in vars(users).items():
        values[places] = state[name]
    return places, state


def _state_kind(users: Users) -> np.dtype:
    fields = [(name, values.dtype, values.shape[1:]) for name, values in vars(users).items()]
    return np.dtype([("identity", "<i4"), *fields])
