"""The forward pass: the tracker's steps through a run, among the sampled users."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.assignment import Step
from tlsm_spark.communities.checkpoint import Checkpoint, restore
from tlsm_spark.communities.identities import inherit
from tlsm_spark.communities.members import NO_COMMUNITY
from tlsm_spark.communities.movers import WATCHED_STEPS, MoveForecaster
from tlsm_spark.communities.partition import as_groups, number_by_size
from tlsm_spark.communities.tracking import CommunityTracker
from tlsm_spark.config import Settings
from tlsm_spark.latent.recording import Track
from tlsm_spark.numeric.arrays import places_in
from tlsm_spark.storage.location import Location


class Predecessor(NamedTuple):
    """In an update, the run's `communities` stage if it is carried on, and its `answers` stage.

    `niches` is its communities stage if the latent space is still the same.
    """

    communities: Location | None = None
    answers: Location | None = None
    niches: Location | None = None


class ForwardPass:
    """`intervals` has the interval of each step of the run so far, and `steps` this pass's own."""

    def __init__(self, user_ids: pa.Array, predecessor: Predecessor, settings: Settings) -> None:
        self.tracker = CommunityTracker(user_ids, settings.latent.dimensions, settings)
        self.forecaster = MoveForecaster(self.tracker)
        self._user_ids, self._predecessor = user_ids, predecessor
        self.intervals, self.steps = list[int](), list[Step]()
        self._has_lost = False
        if earlier := predecessor.communities:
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
        for interval, active, levels in track.through(intervals):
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

    def names(self) -> tuple[np.ndarray, int]:
        """Return the number that shows each of the tracker's codes, and how many are in use."""
        codes, count = self.tracker.users.codes, len(self.tracker.review.centres)
        carried_on, answers, _ = self._predecessor
        if carried_on:
            return np.arange(count), count
        if not answers:
            ranks = np.full(count, count)
            ranks[codes[codes >= 0]] = number_by_size(as_groups(codes))[codes >= 0]
            return np.argsort(np.argsort(ranks, kind="stable")), count
        users = (answers / "users.parquet").read_table(["user_id", "identity"])
        rows = places_in(users["user_id"], self._user_ids)
        old = users["identity"].take(pa.array(rows, mask=rows < 0)).fill_null(NO_COMMUNITY)
        used = (answers / "evolution.json").read_json()["identities"]
        # The latent space may be another, so only members tell which communities are the same.
        names = inherit(codes, old.to_numpy(), np.zeros((count, 1)), np.zeros((used, 1)))
        return names, max(used, names.max(initial=-1) + 1)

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
