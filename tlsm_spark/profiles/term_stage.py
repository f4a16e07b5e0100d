"""The terms stage: each user's documents, as counts of posts and of terms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Accumulator, Broadcast
from scipy import sparse

from tlsm_spark.config import Settings
from tlsm_spark.numeric.arrays import from_lists, places_in
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.profiles.stored_terms import DOCUMENTS, TERMS, Unpacker, pack
from tlsm_spark.profiles.terms import TermCounts, Vocabulary
from tlsm_spark.runtime.threads import shared_property
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.storage.user_frames import (
    ddl_of,
    report,
    small_batches,
    task_summaries,
    write_frame,
)
from tlsm_spark.storage.user_tables import Columns
from tlsm_spark.topics.corpus import Corpus
from tlsm_spark.topics.documents import Documents
from tlsm_spark.topics.engagement import KINDS

_ITEMS = ("links", "threads")


@dataclass(frozen=True)
class Terms:
    """The stored documents of a whole run. An update's own start at the interval `first_new`."""

    folder: Location
    topics: Location
    posts: Posts
    population: Population

    @classmethod
    def load(cls, folder: Location, topics: Location, posts: Posts, settings: Settings) -> Terms:
        documents = sum(part["documents"] for part in _parts(folder))
        sizes = documents, len(posts.timeline.intervals), settings
        return cls(folder, topics, posts, Population.of(posts.user_ids, posts.roster, *sizes))

    @property
    def key(self) -> list[Any]:
        population = self.population
        return [self.folder.name, len(population.user_ids), population.share, population.blocks]

    def of_sample(self) -> Terms:
        """Return the run as if it had only its sampled users."""
        user_ids = self.population.sample_ids
        population = Population(user_ids, self.population.roster)
        return replace(self, posts=self.posts.of_sample(user_ids), population=population)

    def of_everyone(self) -> Terms:
        return replace(self, population=self.population.all_sampled())

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.topics)

    @cached_property
    def word_topics(self) -> np.ndarray:
        """The (words, topics) share of each word's uses that each topic has."""
        counts = from_lists((self.topics / "model.parquet").read_table(["counts"])["counts"])
        return counts / counts.sum(axis=1, keepdims=True).clip(1e-9)

    @cached_property
    def leading_topics(self) -> sparse.csr_array:
        """The same for all terms, with only each word's leading topic."""
        shares = self.word_topics
        cells = np.arange(len(shares)), shares.argmax(axis=1)
        return sparse.csr_array((shares[cells], cells), (len(self.vocabulary), shares.shape[1]))

    @cached_property
    def parts(self) -> list[dict[str, Any]]:
        return _parts(self.folder)

    @property
    def first_new(self) -> int:
        return int(self.parts[-1]["since"])

    @cached_property
    def unpacker(self) -> Unpacker:
        ends = [*(part["since"] for part in self.parts[1:]), self.posts.timeline.last + 1]
        return Unpacker(np.array(ends), len(self.vocabulary))

    def columns(self, *names: str, only_new: bool = False) -> Columns:
        """`only_new` leaves out the users who have not posted in the latest update's intervals."""
        tables = [self.folder.parent / part["name"] / "users" for part in self.parts]
        return Columns(tables, names, tables[-1] if only_new and len(tables) > 1 else None)

    def rows(self, user_ids: pa.Array) -> pa.Table:
        """Gather these sorted users' stored rows on the driver."""
        if self.population.share < 1:
            return self.columns(DOCUMENTS, TERMS).read(user_ids)
        return self.sample_rows.filter(places_in(user_ids, self.sample_rows["user_id"]) >= 0)

    def read(self, user_ids: pa.Array, since: int | None = None) -> TermCounts:
        """The same as counts, from an interval on."""
        return self.unpacker.counts(user_ids, self.rows(user_ids), since)

    @shared_property
    def sample_rows(self) -> pa.Table:
        return self.columns(DOCUMENTS, TERMS).read(self.population.sample_ids)

    @shared_property
    def sample(self) -> TermCounts:
        return self.unpacker.counts(self.population.sample_ids, self.sample_rows)

    def shared_items(self, interval: int) -> sparse.csr_array:
        """Return who posted each link or thread that two or more did, (sampled users, items)."""
        posted = (
            self.sample.where(self.sample.intervals == interval).decayed(interval + 1, 1).sign()
        )
        is_item = np.isin(self.vocabulary.kinds, [KINDS.index(one) for one in _ITEMS])
        return posted[:, np.flatnonzero(is_item & (posted.sum(axis=0) > 1))]


def terms_stage(
    store: StageStore, posts: Posts, corpus: Corpus, topics: Stage, settings: Settings
) -> Terms:
    earlier = store.previous("terms")
    # An update reads the run's last interval again, with the new posts.
    since = earlier.summary["last"] if earlier else int(posts.timeline.intervals[0])
    parts = [part for part in _parts(earlier.folder) if part["since"] < since] if earlier else []

    def build(folder: Location) -> dict[str, Any]:
        documents = write_terms(corpus, Vocabulary.load(topics.folder).terms, folder / "users")
        own = {"name": folder.name, "since": since, "documents": documents}
        (folder / "parts.json").write_json([*parts, own])
        return {"last": posts.timeline.last, "documents": documents}

    stage = store.growing_stage("terms", [posts.key, topics.key, parts], build)
    return Terms.load(stage.folder, topics.folder, posts, settings)


def write_terms(corpus: Corpus, terms: pa.Array, target: Location) -> int:
    """Write a row for each user, and return the number of documents."""
    context = corpus.spark.sparkContext
    shared = context.broadcast(terms)
    with task_summaries(context) as counted:
        rows = corpus.table(partial(_pack, shared, counted), ddl_of([DOCUMENTS, TERMS]))
        write_frame(rows, target)
        shared.destroy()
        return sum(counted.value.values())


def _parts(folder: Location) -> list[dict[str, Any]]:
    """Each stage folder's `name`, and the interval `since` which it replaces those before it."""
    return list((folder / "parts.json").read_json())


def _pack(
    terms: Broadcast[pa.Array], counted: Accumulator[Any], documents: Documents
) -> Iterator[pa.RecordBatch]:
    report(counted, len(documents.index))
    order = pc.sort_indices(documents.index, [("user_id", "ascending"), ("interval", "ascending")])
    counts = documents.over(terms.value).counts[order.to_numpy()]
    return small_batches(pack(documents.index.take(order), counts))
