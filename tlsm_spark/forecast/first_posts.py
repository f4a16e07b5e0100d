"""First posts: the links or threads that were new in an interval, and who else took them up.

An item is described by its first post alone, so nothing that a later user wrote can give it away.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from scipy import sparse

from tlsm_spark.forecast.ranker import Articles
from tlsm_spark.posts.clock import interval_of_post
from tlsm_spark.posts.link_patterns import PLATFORM_LINK
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.profiles.terms import Vocabulary
from tlsm_spark.topics.corpus import with_valid_text
from tlsm_spark.topics.engagement import COLUMNS

_MOST_ITEMS, _SAMPLED_POSTS, _LONGEST_TEXT = 2000, 300, 2000


def first_posts(posts: Posts, user_ids: pa.Array, intervals: np.ndarray) -> pa.Table:
    """Return the first posts of items that two of these users posted, in one of some intervals.

    Each has its `interval`, its `kind` (links or threads), its `user_id`, `text` and `COLUMNS`, and
    those of the users who posted the item in that interval, its `takers`. The intervals are
    consecutive. Of many items in one, a sample is taken.
    """
    theirs = posts.of_sample(user_ids).since(intervals[0])
    uses = _by_item(theirs, posts).where(F.col("interval") <= int(intervals[-1]))
    takers = uses.groupBy("interval", "kind", "item").agg(F.collect_set("user_id").alias("takers"))
    draw = F.row_number().over(Window.partitionBy("interval", "kind").orderBy("item"))
    is_outside = (F.col("kind") == "threads") | ~F.col("item").rlike(PLATFORM_LINK)
    shared = takers.where((F.size("takers") >= 2) & is_outside)
    shared = shared.withColumn("item", F.xxhash64("kind", "item")).withColumn("draw", draw)
    items = shared.where(F.col("draw") <= _MOST_ITEMS).drop("draw").toArrow()

    every = _by_item(posts.table, posts).where(F.col("interval") <= int(intervals[-1]))
    every = every.withColumn("item", F.xxhash64("kind", "item"))
    wanted = every.sparkSession.createDataFrame(pa.table({"item": pc.unique(items["item"])}))
    earliest = F.min(F.struct("created_at", "interval", *_described())).alias("post")
    firsts = every.join(F.broadcast(wanted), "item", how="left_semi").groupBy("item").agg(earliest)
    found = firsts.select("item", "post.*").drop("created_at").toArrow()
    found = found.take(pc.index_in(items["item"], found["item"]))
    table = found.append_column("kind", items["kind"]).append_column("takers", items["takers"])
    is_new = pc.equal(found["interval"], items["interval"])
    return table.filter(is_new).sort_by([("interval", "ascending"), ("item", "ascending")])


def own_posts(posts: Posts, intervals: np.ndarray) -> pa.Table:
    """Return a sample of the posts in the same form, each taken up by its writer alone.

    Where nothing is shared, who wrote what still shows which matches of terms count.
    """
    timeline = posts.timeline
    share = _SAMPLED_POSTS / timeline.posts[np.isin(timeline.intervals, intervals)].mean()
    item = F.xxhash64("user_id", "created_at", "text")
    drawn = posts.since(intervals[0]).where(F.pmod(item, 2**30) < float(share) * 2**30)
    rows = drawn.select(
        item.alias("item"),
        interval_of_post(timeline).alias("interval"),
        *_described(),
        F.array("user_id").alias("takers"),
    )
    rows = rows.where(F.col("interval") <= int(intervals[-1]))
    return rows.withColumn("user_id", F.lit(None).cast("string")).toArrow().sort_by("item")


def commonest_kind(items: pa.Table) -> str:
    """Return `links` or `threads`, whichever more users have taken up."""
    is_thread = pc.equal(items["kind"], "threads").to_numpy()
    takers = pc.list_value_length(items["takers"]).to_numpy() - 1
    return "threads" if takers[is_thread].sum() > takers[~is_thread].sum() else "links"


def as_articles(
    items: pa.Table, vocabulary: Vocabulary, user_ids: pa.Array, is_known: np.ndarray
) -> tuple[Articles, sparse.csr_array]:
    """Return the items that a known user took up, and the (users, articles) takers.

    Authors and takers are places in `user_ids`, of whom `is_known` marks those seen before.
    """
    authors = pc.index_in(items["user_id"], user_ids).fill_null(-1).to_numpy()
    lists = items["takers"].combine_chunks()
    users = pc.index_in(lists.flatten(), user_ids).to_numpy()
    columns = lists.value_parent_indices().to_numpy()
    counts = is_known[users] & (users != authors[columns])
    kept, columns = np.unique(columns[counts], return_inverse=True)
    taken = sparse.csr_array((counts[counts], (users[counts], columns)), (len(user_ids), len(kept)))
    terms, authors = weighted_terms(items.take(kept), vocabulary), authors[kept]
    return Articles(terms, np.where(is_known[authors], authors, -1)), taken


def weighted_terms(items: pa.Table, vocabulary: Vocabulary) -> sparse.csr_array:
    if not len(items):
        return sparse.csr_array((0, len(vocabulary)), dtype=np.float32)
    posts = with_valid_text(items.combine_chunks().to_batches()[0])
    return vocabulary.weigh(vocabulary.count(posts))


def _described() -> list[Column]:
    text = F.substring(F.coalesce("text", F.lit("")), 1, _LONGEST_TEXT).alias("text")
    return [F.col("user_id"), text, *map(F.col, COLUMNS)]


def _by_item(table: DataFrame, posts: Posts) -> DataFrame:
    """Return a post once for its thread and once for each link, as the `kind` and the `item`."""
    items = F.posexplode(F.concat(F.array("thread"), F.coalesce("urls", F.array())))
    rows = table.select("*", items.alias("place", "item")).where(F.col("item").isNotNull())
    kind = F.when(F.col("place") == 0, "threads").otherwise("links")
    return rows.withColumns({"kind": kind, "interval": interval_of_post(posts.timeline)})
