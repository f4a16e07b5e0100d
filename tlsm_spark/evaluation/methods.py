"""The ways to forecast. Each is asked for the test intervals in order, and reads only the past."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from tlsm_spark.communities.members import NO_COMMUNITY, strengths
from tlsm_spark.communities.partition import (
    as_groups,
    find_communities,
    number_by_size,
)
from tlsm_spark.communities.predicted_graph import predicted_graph
from tlsm_spark.communities.tracking import CommunityTracker
from tlsm_spark.config import Settings, changed, load_settings
from tlsm_spark.latent.model import LatentModel
from tlsm_spark.latent.recording import to_levels
from tlsm_spark.latent.stage import model_of_sample
from tlsm_spark.latent.tracker import steadied
from tlsm_spark.numeric.arrays import unit_sparse_rows
from tlsm_spark.profiles.snapshots import Snapshot
from tlsm_spark.profiles.stage import Snapshots
from tlsm_spark.storage.location import Location

USUAL_COMMUNITIES = 20


@dataclass(frozen=True)
class Forecast:
    """For each user asked about, a community (negative for none).

    A method may also give unit `vectors`, predicted `shares` of the topics, and `strengths`.
    """

    communities: np.ndarray
    vectors: np.ndarray | sparse.csr_array | None = None
    shares: np.ndarray | None = None
    strengths: np.ndarray | None = None


class Method(ABC):
    """`snapshots` have the method's settings, and models fitted before the first test interval.

    `graphs` is the folder of their joined graphs, where the method needs those.
    """

    groups_users: ClassVar[bool] = True

    def __init__(self, snapshots: Snapshots, graphs: Location | None = None) -> None:
        self.snapshots, self.settings, self.graphs = snapshots, snapshots.settings, graphs

    @classmethod
    def settings_from(cls, settings: Settings) -> Settings:
        """Return the method's settings, given the user's: unless it says more, topics alone."""
        plain = {
            "topics.engagement": 0,
            "communities.settle": False,
            "communities.consensus": False,
        }
        usual = {"graph": changed(Settings(), {"graph.transition": False}).graph}
        return changed(settings, plain).model_copy(update=usual | {"latent": Settings().latent})

    @abstractmethod
    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        """Forecast an interval for these users, who all wrote a word before it."""

    def count_for(self, users: np.ndarray) -> int:
        wanted = self.settings.communities.count or USUAL_COMMUNITIES
        return max(1, min(wanted, len(users) // 2))

    def communities_of(self, vectors: np.ndarray) -> np.ndarray:
        """Join unit vectors and cut their graph once, as `predict` does without consensus."""
        context, wanted = (
            self.snapshots.population.roster.spark.sparkContext,
            self.settings.communities,
        )
        graph = predicted_graph(context, vectors, self.settings)
        return find_communities(vectors, graph, wanted, self.settings.seed)[0]


class Tracked(Method):
    """A method whose vectors go through the community tracker, as `predict`'s positions do."""

    _tracker: CommunityTracker | None = None

    def follow(self, snapshot: Snapshot, vectors: np.ndarray) -> None:
        if not self.settings.communities.consensus:
            return
        if not self._tracker:
            self._tracker = CommunityTracker(
                self.snapshots.user_ids, vectors.shape[1], self.settings
            )
        self._tracker.advance(snapshot.users, to_levels(vectors))

    def grouped(
        self, users: np.ndarray, vectors: np.ndarray, shares: np.ndarray | None
    ) -> Forecast:
        if not self._tracker:
            communities = self.communities_of(vectors)
            return Forecast(communities, vectors, shares, strengths(communities, vectors))
        codes = self._tracker.users.codes
        communities = number_by_size(as_groups(codes[users]))
        return Forecast(communities, vectors, shares, self._tracker.closeness(codes)[users])


class LatentSpace(Tracked):
    """What `tlsm predict` does with these settings."""

    @classmethod
    def settings_from(cls, settings: Settings) -> Settings:
        return settings

    @cached_property
    def _model(self) -> LatentModel:
        return model_of_sample(self.snapshots, self.graphs)[0]

    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        model = self._model
        for solved in model.advance(interval):
            self.follow(*solved)
        positions = model.mover.positions[users]
        shares = model.replay.affinity.predicted_shares(users, interval)
        return self.grouped(users, positions, shares)


class Paper(LatentSpace):
    """The paper's method, on the same word topics as the others. It forecasts no shares."""

    @classmethod
    def settings_from(cls, settings: Settings) -> Settings:
        paper = load_settings("paper")
        sections = {"graph": paper.graph, "latent": paper.latent}
        return Method.settings_from(settings).model_copy(update=sections)

    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        return replace(super().forecast(interval, users), shares=None)


class WithoutBcgd(Tracked):
    """The default, with each user's last snapshot row in place of a position."""

    def __init__(self, snapshots: Snapshots, graphs: Location | None = None) -> None:
        super().__init__(snapshots)
        users, topics = len(snapshots.user_ids), self.settings.topics
        self.replay = snapshots.replay()
        self._rows = np.zeros((users, topics.width), np.float32)

    @classmethod
    def settings_from(cls, settings: Settings) -> Settings:
        return settings.model_copy(update={"latent": Settings().latent})

    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        for snapshot in self.replay.before(interval):
            self._rows[snapshot.users] = snapshot.preferences
            rows, topics = snapshot.preferences, self.settings.topics.count
            self.follow(snapshot, steadied(rows, rows, np.eye(rows.shape[1]), topics))
        return self.grouped(users, self._rows[users], self.shares(interval, users))

    def shares(self, interval: int, users: np.ndarray) -> np.ndarray | None:
        return self.replay.affinity.predicted_shares(users, interval)


class DecayedAverage(WithoutBcgd):
    """Each user's word topics, averaged with a fading weight, and settled as the default's are."""

    @classmethod
    def settings_from(cls, settings: Settings) -> Settings:
        fading = {"graph.decay": 0.9, "graph.bursts": False}
        settling = {
            f"communities.{x}": getattr(settings.communities, x) for x in ("settle", "consensus")
        }
        return changed(Method.settings_from(settings), fading | settling)

    def shares(self, interval: int, users: np.ndarray) -> np.ndarray | None:
        return self.replay.affinity.average_shares(users, interval)


class LastActive(WithoutBcgd):
    """The word topics of each user's last active interval."""

    @classmethod
    def settings_from(cls, settings: Settings) -> Settings:
        return changed(Method.settings_from(settings), {"graph.decay": 0, "graph.bursts": False})

    def shares(self, interval: int, users: np.ndarray) -> np.ndarray | None:
        return None


class TfIdf(Method):
    """The sparse term profiles as they are. Louvain would need all their pairs, so it is left."""

    groups_users = False

    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        assert self.snapshots.terms
        counts = self.snapshots.terms.sample.decayed(interval, self.settings.graph.decay)[users]
        profiles = unit_sparse_rows(self.snapshots.terms.vocabulary.weigh(counts))
        return Forecast(np.full(len(users), NO_COMMUNITY), profiles)


class Random(Method):
    """Communities of equal size, drawn afresh for each interval."""

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)

    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        return Forecast(self._random.permutation(len(users)) % self.count_for(users))


class Popularity(Method):
    """Everyone is offered what has been most popular."""

    groups_users = False

    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        return Forecast(np.full(len(users), NO_COMMUNITY))


METHODS: dict[str, type[Method]] = {
    "default": LatentSpace,
    "no-bcgd": WithoutBcgd,
    "paper": Paper,
    "last-active": LastActive,
    "decayed-average": DecayedAverage,
    "tfidf": TfIdf,
    "popularity": Popularity,
    "random": Random,
}
