"""The transition stage, after which the stored documents can be read as snapshots."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any

import pyarrow as pa

from tlsm_spark.config import Settings
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.profiles.affinity import Agenda
from tlsm_spark.profiles.preferences import GivenVectors, Inference, Preferences
from tlsm_spark.profiles.projection_stage import load_basis
from tlsm_spark.profiles.replay import Replay
from tlsm_spark.profiles.snapshots import Snapshot
from tlsm_spark.profiles.stored_terms import DOCUMENTS, TERMS
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.profiles.transition import TRAINING_INTERVALS, Transition, learn_transition
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.stages import StageStore
from tlsm_spark.storage.user_tables import Columns
from tlsm_spark.topics.stage import load_model

AGENDA = "agenda.parquet"


@dataclass(frozen=True)
class Snapshots:
    """What the snapshots are made of: users' `stored` rows, and what `infer`s their preferences.

    They begin at the interval `since`. With no `transition`, their rows are the fixed blend. In an
    update, `earlier` is the latent stage whose checkpoint they carry on from.
    """

    sources: list[Any]
    stored: Columns
    infer: Inference | GivenVectors
    since: int
    population: Population
    timeline: Timeline
    settings: Settings
    terms: Terms | None = None
    transition: Location | None = None
    earlier: Location | None = None
    _gathered: dict[int, Preferences] = field(default_factory=dict)

    @classmethod
    def of_terms(cls, terms: Terms, projection: Location | None, settings: Settings) -> Snapshots:
        model = load_model(terms.topics / "model.parquet", settings.topics)[1]
        basis = load_basis(projection) if projection else None
        models = model, terms.vocabulary, terms.leading_topics, basis
        return cls(
            [terms.key, projection and projection.name],
            terms.columns(DOCUMENTS, TERMS, only_new=True),
            Inference(terms.unpacker, *models, settings.graph),
            terms.first_new,
            terms.population,
            terms.posts.timeline,
            settings,
            terms,
        )

    @classmethod
    def of_vectors(
        cls, preferences: Location, population: Population, timeline: Timeline, settings: Settings
    ) -> Snapshots:
        stored, infer = given_vectors(preferences, settings.topics.count)
        since = int(timeline.intervals[0])
        return cls([preferences.name], stored, infer, since, population, timeline, settings)

    @property
    def key(self) -> list[Any]:
        return [self.sources, *(one and one.name for one in (self.transition, self.earlier))]

    @property
    def user_ids(self) -> pa.Array:
        """The users whom the driver takes through the snapshots."""
        return self.population.sample_ids

    def under(self, settings: Settings) -> Snapshots:
        """Return the same posts' snapshots under other settings, with the models that those use."""
        transition = self.transition if settings.graph.transition else None
        return replace(self, transition=transition, settings=settings)

    def of_everyone(self) -> Snapshots:
        return replace(self, population=self.population.all_sampled())

    def preferences(self) -> Preferences:
        """Those of the sampled users. Copies of these snapshots share them."""
        if (count := len(self.user_ids)) not in self._gathered:
            self._gathered[count] = self.infer(self.user_ids, self._sampled_rows(), self.since)
        found = self._gathered[count]
        return found if self.settings.topics.engagement else found.without_terms()

    def forget_preferences(self) -> None:
        self._gathered.clear()

    def _sampled_rows(self) -> pa.Table:
        if self.terms and self.terms.population is self.population and not self.stored.among:
            return self.terms.sample_rows
        return self.stored.read(self.user_ids)

    def replay(self) -> Replay:
        """Start a pass of the sampled users, whose topics set the agenda."""
        agenda, settings = Agenda(self.settings.topics.count), self.settings
        if self.earlier:
            agenda.restore((self.earlier / AGENDA).read_table())
        models = Transition.load(self.transition, settings.topics), agenda
        return Replay(len(self.user_ids), self.preferences(), *models, self.timeline, settings)

    def graph_file(self, graphs: Location, snapshot: Snapshot) -> Location:
        return graphs / f"{self.timeline.label(snapshot.interval)}.parquet"


def given_vectors(preferences: Location, topics: int) -> tuple[Columns, GivenVectors]:
    return Columns([preferences / "users"], ["intervals", "counts"]), GivenVectors(topics)


def transition_stage(store: StageStore, snapshots: Snapshots, before: int) -> Snapshots:
    """Learn the transition from the intervals `before` that one, and apply it to all."""
    graph, latent = snapshots.settings.graph, store.previous("latent")
    inputs = [snapshots.key, before, graph.decay, graph.bursts, graph.transition]
    stage = store.model_stage("transition", inputs, partial(write_transition, snapshots, before))
    return replace(snapshots, transition=stage.folder, earlier=latent.folder if latent else None)


def write_transition(snapshots: Snapshots, before: int, folder: Location) -> dict[str, Any]:
    """Write `weights.parquet`, learnt from the last intervals `before` that one."""
    settings, intervals, terms = snapshots.settings, snapshots.timeline.intervals, snapshots.terms
    transition = Transition.blend(settings.topics.count, settings.topics.engagement)
    if settings.graph.transition:
        transition = learn_transition(
            takewhile(lambda one: one.interval < before, snapshots.preferences().by_interval()),
            terms.shared_items if terms and settings.topics.engagement else None,
            len(snapshots.user_ids),
            int(intervals[intervals < before][-TRAINING_INTERVALS:][0]),
            settings,
        )
    (folder / "weights.parquet").write_table(transition.to_table())
    return {}
