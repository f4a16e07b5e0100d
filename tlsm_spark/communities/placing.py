"""Taking a block of users through the tracker's steps, to their communities and their outlook."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.assignment import Assignment, Review, Step
from tlsm_spark.communities.certainty import Certainty
from tlsm_spark.communities.journal import Journal
from tlsm_spark.communities.members import NO_COMMUNITY
from tlsm_spark.communities.movers import forecast_moves
from tlsm_spark.communities.niches import Misfits, Niche, niche_members
from tlsm_spark.communities.stored_changes import change_table, flows_of
from tlsm_spark.latent.recording import Track
from tlsm_spark.storage.user_tables import user_table

COLUMNS = ("checkpoint", "changes")


class Placed(NamedTuple):
    """What the driver learns of a block: a few numbers for each of its `users`, and small sums."""

    users: pa.Table
    counts: pa.Table
    flows: pa.Table
    misfits: Misfits


@dataclass(frozen=True)
class Placing:
    """What the tracker's pass leaves for the blocks.

    `intervals` has the interval of every step of the run, of which the last few are this pass's
    `steps`. `review` is the final one. A block tells of so many `misfits`.
    """

    intervals: list[int]
    steps: list[Step]
    last: int
    review: Review
    certainty: Certainty
    move_weights: np.ndarray
    niches: list[Niche]
    misfits: int

    def __call__(
        self, user_ids: pa.Array, tracks: pa.Table, earlier: pa.Table | None = None
    ) -> tuple[pa.Table, Placed]:
        dimensions, done = self.review.centres.shape[1], len(self.intervals) - len(self.steps)
        placed, intervals = Assignment(len(user_ids), dimensions), self.intervals[done:]
        placed.step, placed.review = done - 1, self.review
        journal, checkpoint = Journal(placed, len(self.review.centres), self.niches), None
        if earlier is not None:
            journal.restore(user_ids, earlier, min(intervals, default=self.last))
        track = Track.of(user_ids, tracks, dimensions).through(intervals)
        for (interval, active, levels), step in zip(track, self.steps, strict=True):
            # The last interval may get more posts, so an update starts from before it.
            checkpoint = journal.checkpoint() if interval == self.last else None
            journal.note(interval, active, placed.follow(active, levels, step).users)
        columns = journal.checkpoint() if checkpoint is None else checkpoint, journal.all_changes()
        sums = journal.counts(), flows_of(change_table(journal.new_changes()))
        summary = Placed(self._outlook(placed, journal), *sums, Misfits.among(placed, self.misfits))
        return user_table(user_ids, dict(zip(COLUMNS, columns, strict=True))), summary

    def _outlook(self, placed: Assignment, journal: Journal) -> pa.Table:
        """The replicates and the model of moves know nothing of a niche, so it has neither."""
        users, identities = placed.users, journal.identities
        strength, confidence = placed.closeness(users.codes), self.certainty.confidence(placed)
        chances, others = forecast_moves(placed, self.move_weights)
        if len(apart := np.flatnonzero(journal.niche_of >= 0)):
            positions = placed.positions(apart)
            strength[apart] = niche_members(self.niches, positions, identities[apart])[1]
            confidence[apart], chances[apart], others[apart] = np.nan, np.nan, NO_COMMUNITY

        def shares(values: np.ndarray) -> pa.Array:
            return pa.array(values.astype(np.float32), mask=np.isnan(values))

        return pa.table(
            {
                "identity": pa.array(identities, mask=identities < 0),
                "intervals": users.active_steps,
                "last_seen": np.append(self.intervals, 0).astype(np.int64)[users.last_step],
                "p_move": shares(chances),
                "destination": pa.array(others, mask=others < 0),
                "next_strength": shares(placed.closeness(others)),
                "strength": shares(strength),
                "confidence": shares(confidence),
            }
        )
