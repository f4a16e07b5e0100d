"""The words that the topics are made of."""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Accumulator
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from tlsm_spark.config import TopicSettings
from tlsm_spark.storage.user_frames import report, task_summaries
from tlsm_spark.topics.corpus import Corpus
from tlsm_spark.topics.documents import Documents
from tlsm_spark.topics.engagement import MARKS
from tlsm_spark.topics.stop_words import STOPPED_SHARE
from tlsm_spark.topics.tokens import count_words


def choose_vocabulary(
    corpus: Corpus, span: range, users: int, settings: TopicSettings
) -> tuple[pa.Table, pa.Table, int]:
    """Return the words that the most users write, and the things that the most engage with.

    Each has its `word`, `users` and `tokens`, counted in that `span` of intervals. The number of
    users who posted in it comes third.
    """
    with task_summaries(corpus.spark.sparkContext) as posters:
        usage = corpus.table(
            partial(_usage, span, posters), "word string, users long, tokens long, stopped long"
        )
        words, engagement = _leading(usage, min(settings.min_users, users), settings)
        return words, engagement, sum(posters.value.values())


def _usage(span: range, posters: Accumulator[Any], documents: Documents) -> list[pa.RecordBatch]:
    documents = documents.during(span)
    report(posters, len(documents.index["user_id"].unique()))
    return [documents.capped().usage()]


def _leading(
    usage: DataFrame, min_users: int, settings: TopicSettings
) -> tuple[pa.Table, pa.Table]:
    totals = usage.groupBy("word").agg(*(F.sum(name).alias(name) for name in usage.columns[1:]))
    is_marked = F.substring("word", 1, 1).isin(*MARKS.values())
    is_shared = F.col("users") >= min_users
    is_telling = F.col("stopped") < STOPPED_SHARE * F.col("tokens")
    stopped = count_words(pa.array(settings.stop_words, pa.string()))[1]

    rank = F.row_number().over(Window.partitionBy("is_marked").orderBy(F.desc("users"), "word"))
    ranked = (
        totals.where(is_shared & is_telling)
        .withColumn("is_marked", is_marked)
        .withColumn("rank", rank)
    )
    leading = ranked.where(F.col("rank") <= settings.max_words + len(stopped)).toArrow()
    leading = leading.filter(~pc.field("word").isin(stopped)).sort_by("rank")
    words, engagement = (
        leading.filter(pc.field("is_marked") == kind).select(["word", "users", "tokens"])
        for kind in (False, True)
    )
    return words.slice(0, settings.max_words), engagement.slice(0, settings.max_words)
