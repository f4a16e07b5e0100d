"""Who addresses whom in a run's posts, and how strong a tie that makes."""

from collections import Counter
from math import log2

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from tlsm_spark.posts.handles import Directory, folded
from tlsm_spark.storage.user_frames import among

Counts = Counter[tuple[str, str]]  # by source and target


def contacts(posts: DataFrame, directory: Directory) -> DataFrame:
    """Return a `source` and a `target` for each time that one user addresses another.

    A retweet or a reply mentions its author. An account that has no posts goes by `@handle`.
    """
    raw = posts.select(F.col("user_id").alias("source"), F.explode("mentions").alias("name"))
    names = raw.select("name").dropna().distinct().toArrow()["name"]
    rows = directory.rows_of(names)
    outsiders = pc.binary_join_element_wise("@", folded(names), "")
    targets = pc.coalesce(directory.user_ids.take(pa.array(rows, mask=rows < 0)), outsiders)
    known = posts.sparkSession.createDataFrame(pa.table({"name": names, "target": targets}))
    mentions = raw.join(known, "name", how="inner").select("source", "target")
    return mentions.union(_answers_in_threads(posts)).where(F.col("source") != F.col("target"))


def _answers_in_threads(posts: DataFrame) -> DataFrame:
    """Take a post that names nobody as an answer to the one before it in its thread.

    Tying all who post in a thread would be quadratic, and would let one long thread tie everyone.
    """
    in_order = Window.partitionBy("thread").orderBy("created_at", "post_id", "user_id")
    answers = posts.where(F.col("thread").isNotNull()).select(
        F.col("user_id").alias("source"),
        F.lag("user_id").over(in_order).alias("target"),
        F.get("mentions", 0).isNull().alias("names_nobody"),
    )
    return answers.where("names_nobody").select("source", "target")


def counts_around(contacts: DataFrame, ego: str) -> Counts:
    return _counts(contacts.where((F.col("source") == ego) | (F.col("target") == ego)))


def counts_among(contacts: DataFrame, friends: list[str]) -> Counts:
    return _counts(among(among(contacts, "source", friends), "target", friends))


def _counts(contacts: DataFrame) -> Counts:
    columns = contacts.groupBy("source", "target").count().toArrow().to_pydict().values()
    return Counter({(source, target): n for source, target, n in zip(*columns, strict=True)})


def strength(counts: Counts, one: str, other: str) -> float:
    """One contact gives 1, two give 1.6 and three give 2, but one each way gives 3."""
    there, back = log2(1 + counts[one, other]), log2(1 + counts[other, one])
    return there + back + there * back


def edge_weights(counts: Counts) -> dict[tuple[str, str], int]:
    """An edge that is not returned weighs 1, as it may be hostile; else 2, or 3 if repeated."""
    return {(x, y): min(1 + n, 3) if counts[y, x] else 1 for (x, y), n in counts.items()}
