"""Taking a block of users through the snapshots: memory, affinity and position together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from tlsm_spark.config import Settings
from tlsm_spark.latent.recording import TRACK, VECTORS, Recorder, vector_columns
from tlsm_spark.latent.tracker import Follower, Guide, Positions
from tlsm_spark.numeric.arrays import from_ragged, places_in
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.profiles.affinity import Agenda
from tlsm_spark.profiles.memory import Profiles
from tlsm_spark.profiles.preferences import GivenVectors, Inference
from tlsm_spark.profiles.replay import Replay
from tlsm_spark.profiles.snapshots import Snapshot
from tlsm_spark.profiles.transition import Transition
from tlsm_spark.runtime.counting import counted
from tlsm_spark.storage.user_tables import user_table

COLUMNS = (*VECTORS, *TRACK, "checkpoint")
CARRIED_ON = ("embeddings", "memories", "checkpoint")
# The number of users who have a position, and each interval's sum of their topic shares.
type Sums = tuple[int, dict[int, np.ndarray]]
type GraphOf = Callable[[Snapshot], sparse.csr_array]


class LatentModel:
    """`predict` takes it to the end, and the backtest stops it before each test interval.

    The `mover` is a `Tracker`, which solves each snapshot, or a `Follower` of one. In join mode,
    `graph_of` gives each snapshot's graph.
    """

    def __init__(
        self,
        user_ids: pa.Array,
        replay: Replay,
        mover: Positions,
        settings: Settings,
        graph_of: GraphOf | None = None,
    ) -> None:
        self.user_ids, self.replay, self.mover = user_ids, replay, mover
        self._topics, self._graph_of = settings.topics.count, graph_of
        width = settings.topics.count + settings.topics.engagement
        self.memories = np.zeros((len(user_ids), width), np.float32)

    def restore(self, rows: pa.Table) -> None:
        """Start from the users' `CARRIED_ON` columns of an earlier run."""
        users, positions = places_in(self.user_ids, rows["user_id"]), self.mover.positions.copy()
        self.replay.restore(self.user_ids, rows)
        for name, vectors in (("embeddings", positions), ("memories", self.memories)):
            vectors[users] = from_ragged(rows[name], (np.float32, vectors.shape[1:]))[0]
        placed = np.flatnonzero(positions.any(axis=1))
        profiles = Profiles(self.memories[placed], self._topics)
        self.mover.restore(self.replay.transition.snapshot(0, placed, profiles), positions[placed])

    def advance(self, stop: int) -> Iterable[tuple[Snapshot, np.ndarray]]:
        """Yield each snapshot before the interval `stop`, once it is solved, with the positions in
        which its users' communities are found."""
        for snapshot in self.replay.before(stop):
            self.memories[snapshot.users] = snapshot.memories
            self.mover.advance(snapshot, self._graph_of(snapshot) if self._graph_of else None)
            yield snapshot, self.mover.steady_positions(snapshot.users, self._topics)

    def finish(self, last: int) -> tuple[pa.Table, Sums]:
        """Go through the `last` interval, and return the users' `COLUMNS`."""
        positions = self.mover.positions
        recorder = Recorder(*positions.shape)

        def record(stop: int) -> None:
            for snapshot, steady in counted(self.advance(stop), "interval", self.replay.intervals):
                recorder.note(snapshot.interval, snapshot.users, steady, snapshot.topic_shares)

        record(last)
        # The last interval may get more posts, so an update starts from before it.
        checkpoint = {"checkpoint": self.replay.checkpoint()}
        self.replay.affinity.agenda.keep_checkpoint()
        record(last + 1)
        shares = self.replay.affinity.predicted_shares(np.arange(len(positions)), last + 1)
        columns = vector_columns(positions, self.memories, shares) | recorder.columns() | checkpoint
        placed = int(positions.any(axis=1).sum())
        return user_table(self.user_ids, columns), (placed, recorder.topic_shares)


@dataclass(frozen=True)
class Following:
    """What the sample's pass leaves for the blocks, each of which then needs no other user."""

    infer: Inference | GivenVectors
    since: int
    transition: Transition
    agenda: Agenda
    guides: list[Guide]
    timeline: Timeline
    settings: Settings

    def __call__(
        self, user_ids: pa.Array, documents: pa.Table, earlier: pa.Table | None = None
    ) -> tuple[pa.Table, Sums]:
        users, settings = len(user_ids), self.settings
        preferences = self.infer(user_ids, documents, self.since)
        replay = Replay(users, preferences, self.transition, self.agenda, self.timeline, settings)
        model = LatentModel(user_ids, replay, Follower(users, self.guides), settings)
        if earlier is not None:
            model.restore(earlier)
        return model.finish(self.timeline.last)
