"""The forward pass: the tracker's steps through a run, among the sampled users."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.assignment import Step
from tlsm_spark.communities.checkpoint import Checkpoint, restore
from tlsm_spark.communities.movers import WATCHED_STEPS, MoveForecaster
from tlsm_spark.communities.tracking import CommunityTracker
from tlsm_spark.config import Settings
from tlsm_spark.latent.recording import Track
from tlsm_spark.runtime.counting import counted
from tlsm_spark.storage.location import Location


class ForwardPass:
    """`intervals` has the interval of each step of the run so far, and `steps` this pass's own."""

    def __init__(self, user_ids: pa.Array, earlier: Location | None, settings: Settings) -> None:
        self.tracker = CommunityTracker(user_ids, settings.latent.dimensions, settings)
        self.forecaster = MoveForecaster(self.tracker)
        self.intervals, self.steps = list[int](), list[Step]()
        self._has_lost = False
        if earlier:
            self.intervals, self._has_lost = restore(self.forecaster, user_ids, earlier)
        self._checkpoint: Checkpoint | None = None

    def run(
        self,
        track: Track,
        intervals: list[int],
        last: int,
        has_everyone: bool,
        given: np.ndarray | None = None,
    ) -> None:
        """Take a step for each of the intervals. The final one may have its communities `given`."""
        tracker, remaining = self.tracker, len(intervals)
        for interval, active, levels in counted(track.through(intervals), "interval", remaining):
            remaining -= 1
            if interval == last:
                self._checkpoint = deepcopy(self._state())
            moved = tracker.advance(active, levels, None if remaining else given).users
            self.intervals.append(interval)
            self._note((moved, tracker.users.codes[moved]) if has_everyone else None)
            if remaining <= WATCHED_STEPS:
                self.forecaster.watch()

    @property
    def checkpoint(self) -> Checkpoint:
        return self._checkpoint or self._state()

    def _state(self) -> Checkpoint:
        return Checkpoint(self.intervals, self.tracker.review, self.forecaster.watched)

    def _note(self, moves: tuple[np.ndarray, np.ndarray] | None) -> None:
        """Only a review changes the centres, so the steps between two share one copy."""
        review = self.tracker.review
        is_review = review.step == self.tracker.step
        if is_review or not self.steps:
            kept = deepcopy(review)
        else:
            kept = replace(self.steps[-1].review, sizes=review.sizes)
        # An update's sample may have lost a community, whose other members must then move on.
        regroups = is_review or (self._has_lost and not self.steps)
        self.steps.append(Step(kept, regroups, moves))
