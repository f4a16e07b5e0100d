"""A list of articles for every user, worked out a block of users at a time."""

# Annotations stay text, since PySpark inspects the functions that it is given.
from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from tlsm_spark.forecast.applications import affinities
from tlsm_spark.forecast.bulk_scores import BulkScorer
from tlsm_spark.forecast.stored_readers import reader_columns, unpack_habits, unpack_rows
from tlsm_spark.numeric.arrays import slices
from tlsm_spark.queries.articles import Article
from tlsm_spark.queries.matching import (
    as_terms,
    author_rows,
    read_texts,
    topics_of,
    unknown_authors,
)
from tlsm_spark.queries.results import RunResults
from tlsm_spark.queries.texts import Texts
from tlsm_spark.runtime.threads import two_at_a_time
from tlsm_spark.storage.location import Location

if TYPE_CHECKING:
    from pyspark import Broadcast
    from pyspark.sql import SparkSession

SCHEMA = pa.schema(
    {"user_id": pa.string(), "rank": pa.int32(), "id": pa.string(), "url": pa.string()}
    | {"score": pa.float32()}
)
# The queries of a block take 16 bytes an article for each common term, so articles go in batches.
_BLOCK_USERS, _BATCH_ARTICLES = 8192, 1000


@dataclass(frozen=True)
class Offer:
    """The articles that can be recommended, their authors' user ids, and a list's length."""

    ids: pa.Array
    urls: pa.Array
    authors: pa.Array
    count: int

    def lists(self, user_ids: pa.Array, batches: Iterable[np.ndarray]) -> pa.Table:
        """From (users, articles) scores of one batch after another, keep each user's best."""
        own = pc.index_in(self.authors, user_ids).fill_null(-1).to_numpy()
        best, places = np.zeros((2, len(user_ids), 0), np.float32)
        for batch, scores in zip(slices(len(own), _BATCH_ARTICLES), batches, strict=True):
            written = np.flatnonzero(own[batch] >= 0)
            scores[own[batch][written], written] = -np.inf
            chosen = _best(scores, self.count)
            best = np.hstack([best, np.take_along_axis(scores, chosen, 1)])
            places = np.hstack([places.astype(int), chosen + batch.start])
        order = np.lexsort((places, -best))[:, : self.count]
        best, places = (np.take_along_axis(one, order, 1) for one in (best, places))
        users, ranks = cells = np.nonzero(best > -np.inf)
        articles = self.ids.take(places[cells]), self.urls.take(places[cells])
        return pa.table([user_ids.take(users), ranks + 1, *articles, best[cells]], schema=SCHEMA)


@dataclass(frozen=True)
class PersonalLists:
    """All that an executor needs beside its users."""

    offer: Offer
    scorers: list[BulkScorer]

    def of(self, users: pa.Table) -> pa.Table:
        """Take a table of `user_id`, `profile` and `habits`."""
        users = users.filter(pc.binary_length(pc.field("profile")) > 0)
        if not len(users):
            return SCHEMA.empty_table()
        profiles = unpack_rows(users["profile"], len(self.scorers[0].views))
        habits = unpack_habits(users["habits"])
        batches = (one.scores(profiles, habits) for one in self.scorers)
        lists = self.offer.lists(users["user_id"].combine_chunks(), batches)
        return lists.set_column(4, "score", pa.array(expit(lists["score"].to_numpy())))


def lists_for_everyone(
    run: RunResults, articles: list[Article], count: int, spark: SparkSession | None
) -> tuple[Iterator[pa.Table], dict[str, Any]]:
    """Return the lists in order of user id, and what was made of the articles."""
    texts, authors = read_texts(run, articles), author_rows(run, articles)
    places = np.flatnonzero(texts.is_understood)
    offered, authors = [articles[place] for place in places], authors[places]
    offer = Offer(
        pa.array([articles[place].id or str(place + 1) for place in places], pa.string()),
        pa.array([one.url for one in offered], pa.string()),
        run.users["user_id"].take(pa.array(authors, mask=authors < 0)).combine_chunks(),
        count,
    )
    summary = {
        "articles_read": len(articles),
        "articles_with_too_few_known_words": len(articles) - len(places),
        "unknown_words": texts.commonest_unknown(),
        "unknown_authors": unknown_authors(offered, authors),
    }
    if not run.has_ranker:
        return _communities_lists(run, offer, texts), summary
    readers, known = run.readers_among(authors[authors >= 0])
    authors = np.where(authors >= 0, np.searchsorted(known, authors), -1)
    scorers = [
        run.ranker.for_many_users(readers, as_terms(run, offered[batch], authors[batch]))
        for batch in slices(len(offered), _BATCH_ARTICLES)
    ]
    personal = PersonalLists(offer, scorers)
    return _on_executors(run, personal, spark) if spark else _here(run, personal), summary


def _communities_lists(run: RunResults, offer: Offer, texts: Texts) -> Iterator[pa.Table]:
    """As in the paper, a member inherits the community's list. Others get their own."""
    topics, membership = topics_of(run, texts)[texts.is_understood], run.membership
    shared = affinities(membership, run.interests, topics)

    def scores(users: np.ndarray, batch: slice) -> np.ndarray:
        own, is_member = run.interests[users] @ topics[batch].T, membership[users] >= 0
        own[is_member] = shared[membership[users[is_member]], batch]
        return own

    rows = np.flatnonzero(run.memories.any(axis=1))
    for users in (rows[block] for block in slices(len(rows), _BLOCK_USERS)):
        batches = (scores(users, batch) for batch in slices(len(topics), _BATCH_ARTICLES))
        yield offer.lists(run.users["user_id"].take(users).combine_chunks(), batches)


def _here(run: RunResults, personal: PersonalLists) -> Iterator[pa.Table]:
    pieces = reader_columns(run.file("readers", "users").parent).pieces()
    blocks = (piece[one] for piece in pieces for one in slices(len(piece), _BLOCK_USERS))
    return two_at_a_time(personal.of, blocks)


def _on_executors(
    run: RunResults, personal: PersonalLists, spark: SparkSession
) -> Iterator[pa.Table]:
    """The lists wait on the executors, and reach the driver a partition at a time."""
    from tlsm_spark.storage.user_frames import frame_of

    users = frame_of(reader_columns(Location(spark, run.file("readers", "users").parent.uri)))
    tasks = max(spark.sparkContext.defaultParallelism, len(run.users) // (8 * _BLOCK_USERS))
    users = users.repartitionByRange(tasks, "user_id").sortWithinPartitions("user_id")
    shared = spark.sparkContext.broadcast(personal)
    packed = users.mapInArrow(partial(_packed_lists, shared), "lists binary").persist()
    try:
        packed.count()
        for row in packed.toLocalIterator():
            yield pa.table(pa.ipc.read_record_batch(pa.py_buffer(row["lists"]), SCHEMA))
    finally:
        packed.unpersist()
        shared.destroy()


def _packed_lists(
    personal: Broadcast[PersonalLists], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for users in batches:
        for block in slices(len(users), _BLOCK_USERS):
            for lists in personal.value.of(pa.table(users[block])).to_batches():
                yield pa.record_batch({"lists": [lists.serialize().to_pybytes()]})


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]
