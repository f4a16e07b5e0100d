"""Taking some users through their intervals in order, and making each one's snapshot."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tlsm_spark.config import Settings
from tlsm_spark.numeric.arrays import from_ragged, places_in, to_bytes
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.profiles.affinity import Affinity, Agenda
from tlsm_spark.profiles.memory import Memory, Profiles, summed_topic_shares
from tlsm_spark.profiles.preferences import Preferences
from tlsm_spark.profiles.snapshots import Activity, Snapshot
from tlsm_spark.profiles.transition import Transition


class Replay:
    """One pass through the snapshots, which holds the users' memory and affinity so far."""

    def __init__(
        self,
        users: int,
        preferences: Preferences,
        transition: Transition,
        agenda: Agenda,
        timeline: Timeline,
        settings: Settings,
    ) -> None:
        self.transition, self._timeline = transition, timeline
        self.affinity = Affinity(users, agenda, settings.graph.decay)
        self._memory, self._activities = Memory(users, settings), preferences.by_interval()
        self._held: Activity | None = None
        self.intervals = len(np.unique(preferences.intervals))
        sums = np.float32, (settings.topics.count,)
        self._state_kind = np.dtype([("last_seen", "<i8"), *((x, *sums) for x in self._sums())])

    def before(self, stop: int) -> Iterator[Snapshot]:
        """Yield the snapshots that are still to come before the interval `stop`."""
        while activity := self._held or next(self._activities, None):
            self._held = activity if activity.interval >= stop else None
            if self._held:
                return
            interval, users, counts, projected = activity
            self.affinity.update(interval, users, counts, self._timeline.coverage(interval))
            profiles = Profiles.of(self._memory.update(interval, users, counts), projected)
            snapshot = self.transition.snapshot(interval, users, profiles)
            yield replace(snapshot, topic_shares=summed_topic_shares(counts))

    def checkpoint(self) -> pa.Array:
        """Return the column of each user's sums so far, which an update carries on from."""
        state = np.empty(len(self._memory.last_seen), self._state_kind)
        state["last_seen"] = self._memory.last_seen
        for name, sums in self._sums().items():
            state[name] = sums
        return to_bytes(state[:, None])

    def restore(self, user_ids: pa.Array, rows: pa.Table) -> None:
        users = places_in(user_ids, rows["user_id"])
        state = from_ragged(rows["checkpoint"], self._state_kind)[0]
        self._memory.last_seen[users] = self.affinity.last_seen[users] = state["last_seen"]
        for name, sums in self._sums().items():
            sums[users] = state[name]

    def _sums(self) -> dict[str, np.ndarray]:
        memory, affinity = self._memory, self.affinity
        halves = {"older": memory.older, "last": memory.last}
        return halves | {"given": affinity.given, "expected": affinity.expected}
