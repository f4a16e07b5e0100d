"""The gold stage: the links that users shared in the test intervals, and each link's topics."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from tlsm_spark.config import Settings
from tlsm_spark.errors import UserError
from tlsm_spark.numeric.arrays import from_bytes, to_bytes, unit_rows
from tlsm_spark.posts.formats.binding import ARTICLES
from tlsm_spark.posts.formats.recognition import recognise
from tlsm_spark.posts.linked_articles import read_articles
from tlsm_spark.posts.links import posts_by_link, shared_links, shares_in
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.storage.location import Entry, Location, literal_reader
from tlsm_spark.storage.user_frames import small_batches
from tlsm_spark.topics.corpus import Corpus
from tlsm_spark.topics.cvb0 import TopicModel
from tlsm_spark.topics.documents import Documents
from tlsm_spark.topics.stage import load_model


@dataclass(frozen=True)
class Gold:
    """An interval's shared `links`, who `shares` each, and their unit topics (zero if wordless)."""

    links: pa.Array
    shares: sparse.csr_array
    articles: np.ndarray


def write_gold(
    posts: Posts,
    article_files: list[Entry],
    topics: Location,
    days: list[int],
    settings: Settings,
    folder: Location,
) -> dict[str, Any]:
    """Write `links.parquet`, and the links' `topics.parquet`, as if each link were a user."""
    timeline = posts.timeline
    table, links = _links_or_threads(posts, days)
    (folder / "links.parquet").write_table(links)
    summary = {"links": len(links), "links_with_an_article": 0}
    if not len(links):
        return summary

    named = table.sparkSession.createDataFrame(links.select(["interval", "link"]))
    linking = posts_by_link(table, timeline, days[0])
    texts = linking.join(named, ["interval", "link"], how="left_semi")
    articles = _articles(posts, article_files, folder / "copies")
    if articles is not None:
        known = articles.where(F.col("text").isNotNull())
        once = texts.groupBy("interval", "link").agg(F.min("created_at").alias("created_at"))
        written = once.join(known, "link", how="inner")
        summary["links_with_an_article"] = written.count()
        if article_files and not summary["links_with_an_article"]:
            raise UserError(
                f"No link in {article_files[0].location} was shared in the test intervals, as "
                f"{links['link'][0]} was. The articles need the links as the posts have them."
            )
        texts = texts.join(known, "link", how="left_anti").unionByName(written, True)

    documents = texts.select(F.col("link").alias("user_id"), "created_at", "text")
    tasks = settings.spark.partitions or documents.sparkSession.sparkContext.defaultParallelism
    shared = table.sparkSession.sparkContext.broadcast(
        load_model(topics / "model.parquet", settings.topics)
    )
    with Corpus(documents.repartition(tasks, "user_id"), timeline, settings.seed) as corpus:
        inferred = corpus.table(
            partial(_infer, shared), "link string, interval long, topics binary"
        )
        (folder / "topics.parquet").write_table(inferred.toArrow())
    shared.destroy()
    (folder / "copies").delete(recursive=True)
    return summary


def _infer(
    shared: Broadcast[tuple[pa.Array, TopicModel]], links: Documents
) -> Iterator[pa.RecordBatch]:
    words, model = shared.value
    topics = to_bytes(unit_rows(model.infer(links.over(words).counts))).cast(pa.binary())
    columns = [links.index["user_id"], links.index["interval"], topics]
    return small_batches(pa.table(columns, ["link", "interval", "topics"]))


def _links_or_threads(posts: Posts, days: list[int]) -> tuple[DataFrame, pa.Table]:
    """Return the posts and their shared links. Threads take the links' place if they are more."""
    in_threads = posts.table.where(F.col("thread").isNotNull())
    choices = []
    for table in (posts.table, in_threads.withColumn("urls", F.array("thread"))):
        shared = shared_links(table, posts.timeline, days[0])
        choices.append((table, shared.where(F.col("interval") <= days[-1]).toArrow()))
    return max(choices, key=lambda choice: len(choice[1]))


def read_gold(folder: Location, user_ids: pa.Array, topics: int) -> Callable[[int], Gold]:
    """Return the function that gives an interval's gold."""
    links = (folder / "links.parquet").read_table()
    inferred = (folder / "topics.parquet").read_table() if len(links) else None

    def gold_of(interval: int) -> Gold:
        shares, shared = shares_in(links, interval, user_ids)
        articles = np.zeros((len(shared), topics), np.float32)
        if inferred and (rows := inferred.filter(pc.field("interval") == interval)):
            articles[pc.index_in(rows["link"], shared)] = from_bytes(rows["topics"])
        return Gold(shared, shares, articles)

    return gold_of


def _articles(posts: Posts, files: list[Entry], scratch: Location) -> DataFrame | None:
    spark, stored = posts.table.sparkSession, posts.folder / "articles"
    if files:
        dump = recognise(files, ARTICLES, scratch)
        return read_articles(spark, dump, list(dump.layouts))
    return literal_reader(spark).parquet(stored.uri) if stored.exists() else None
