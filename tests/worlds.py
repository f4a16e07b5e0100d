"""Users whose themes follow a script, taken through memory, the forward pass and the history."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from tlsm_spark.communities.stage import Inputs, write_communities
from tlsm_spark.config import load_settings
from tlsm_spark.history.stage import History
from tlsm_spark.latent.recording import Recorder, write_topic_shares
from tlsm_spark.latent.tracker import steadied
from tlsm_spark.numeric.arrays import summing_matrix
from tlsm_spark.profiles.memory import Memory, Profiles, summed_topic_shares
from tlsm_spark.profiles.projection import clock_of, fit_basis, project, weighted_profiles
from tlsm_spark.profiles.terms import TermCounts, Vocabulary
from tlsm_spark.profiles.transition import Transition
from tlsm_spark.sources.checks import Numbered
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.user_tables import user_table, write_user_table

GROUPS, TOPICS, CHANGE, SILENT = 5, 16, 8, -1
WORDS_EACH, RANK = 40, 12
# What becomes of a user's group on the day of the change. Groups 5 and 6 are new.
SCRIPTS = {
    "still": lambda group, luck: group,
    "split": lambda group, luck: np.where((group == 0) & (luck < 0.5), 5, group),
    "merge": lambda group, luck: np.where(group == 0, 1, group),
    "birth": lambda group, luck: np.where(luck < 0.15, 5, group),
    "scatter": lambda group, luck: np.where(group == 0, 1 + (4 * luck).astype(int), group),
    "silence": lambda group, luck: np.where(group == 0, SILENT, group),
    "defect": lambda group, luck: np.where((group == 0) & (luck < 0.5), 1, group),
}


class World:
    """A group has two topics. A post is on one of them, or one time in ten on any.

    Each topic has words of its own, and a snapshot's rows serve as positions.
    """

    def __init__(self, script, users=400, days=18, posts=2.0, seed=0, changes=None, share=1):
        self.share = share
        random = np.random.default_rng(seed)
        self.first = np.arange(users) % GROUPS
        self.last = SCRIPTS.get(script, SCRIPTS["still"])(self.first, random.random(users))
        if script == "arrival":
            self.first = np.where(self.first == 0, SILENT, self.first)
        sizes = {"topics.count": TOPICS, "topics.engagement": RANK}
        sizes["latent.dimensions"] = TOPICS + RANK + 1
        self.settings = load_settings(None, sizes | (changes or {}))
        self.user_ids = pa.array([f"u{user:05}" for user in range(users)])
        rates = posts * random.lognormal(-0.5, 1, users)
        self.counts = np.zeros((days, users, TOPICS), np.float32)
        for day, counts in enumerate(self.counts):
            groups = self.first if day < CHANGE else self.last
            authors = np.repeat(np.arange(users), random.poisson(rates) * (groups != SILENT))
            topics = 2 * groups[authors] + random.integers(2, size=len(authors))
            strays = random.random(len(authors)) < 0.1
            topics[strays] = random.integers(TOPICS, size=strays.sum())
            np.add.at(counts, (authors, topics), 10)
        self.projected = self._project_words(random)

    def _project_words(self, random):
        users, days = np.nonzero(self.counts.any(axis=2).T)
        odds = 1 / (np.arange(WORDS_EACH) + 3)
        words = random.multinomial(self.counts[days, users].astype(int), odds / odds.sum())
        counts = sparse.csr_array(words.reshape(len(users), -1), dtype=np.float32)
        block, terms = TermCounts(self.user_ids, users, days, counts), counts.shape[1]
        vocabulary = Vocabulary(pa.nulls(terms), np.zeros(terms, np.int8), np.full(terms, 3, "f4"))
        clock = clock_of(
            block, summing_matrix(np.arange(terms) // WORDS_EACH, TOPICS).T, self.settings.graph
        )
        profiles = weighted_profiles(block, vocabulary, clock)
        projected = np.zeros((*self.counts.shape[:2], RANK), np.float32)
        basis = fit_basis(profiles, RANK, 0)
        projected[days, users] = project(block, vocabulary, basis, clock)
        return projected

    def trace(self, folder, days=None, since=0, previous=None):
        """Write the history after so many `days`, as a run or an update from `since` would."""
        settings = self.settings
        timeline = Numbered.among(np.arange(days or len(self.counts)))
        memory, transition = Memory(len(self.user_ids), settings), Transition.blend(TOPICS, RANK)
        recorder = Recorder(len(self.user_ids), settings.latent.dimensions)
        for day in timeline.intervals.tolist():
            active = np.flatnonzero(self.counts[day].any(axis=1))
            remembered = memory.update(day, active, self.counts[day, active])
            profiles = Profiles.of(remembered, self.projected[day, active])
            rows = transition.snapshot(day, active, profiles).preferences
            if day >= since:
                positions = steadied(rows, rows, np.eye(rows.shape[1]), TOPICS)
                recorder.note(day, active, positions, summed_topic_shares(self.counts[day]))
        latent, partition = folder / "latent", folder / "partition"
        write_user_table(latent / "users", user_table(self.user_ids, recorder.columns()))
        write_topic_shares([recorder.topic_shares], latent)

        inputs = Inputs(latent, None, previous and previous / "partition", previous)
        population = Population(self.user_ids, latent / "users", self.share)
        write_communities(population, inputs, timeline.last, settings, partition)
        History(latent, partition, previous, None, timeline, settings).write(folder)
        return (folder / "evolution.json").read_json()

    def trace_daily(self, root, start):
        previous = None
        for days in range(start, len(self.counts) + 1):
            evolution = self.trace(root / str(days), days, days - 2 if previous else 0, previous)
            previous = root / str(days)
        return evolution
