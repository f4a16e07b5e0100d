"""The topics stage: choose the vocabulary, fit the model, and keep both."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD, Broadcast
from pyspark.sql import SparkSession

from tlsm_spark.config import Settings, TopicSettings
from tlsm_spark.errors import UserError
from tlsm_spark.numeric.arrays import from_lists, to_lists
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.topics.corpus import Corpus
from tlsm_spark.topics.cvb0 import TopicModel
from tlsm_spark.topics.documents import Documents
from tlsm_spark.topics.lda import Piece, fit_cvb0
from tlsm_spark.topics.vocabulary import choose_vocabulary

_LEADING_WORDS = 20


def topics_stage(
    store: StageStore, posts: Posts, corpus: Corpus, before: int, settings: Settings
) -> Stage:
    """Fit the topics to the intervals `before` that one."""
    inputs = [posts.key, settings.interval, before, settings.topics, settings.seed]
    span, users = range(posts.timeline.intervals[0], before), len(posts.user_ids)
    return store.model_stage("topics", inputs, partial(write_topics, corpus, span, users, settings))


def write_topics(
    corpus: Corpus, span: range, users: int, settings: Settings, folder: Location
) -> dict[str, Any]:
    """Fit to that `span` of intervals. Write the model, its leading words and all the terms."""
    vocabulary, engaged, posters = choose_vocabulary(corpus, span, users, settings.topics)
    if not len(vocabulary):
        raise UserError(
            "No word is left to model: apart from stop words, links and mentions, none is used by "
            f"{min(settings.topics.min_users, users)} or more users. Check the text column with "
            "`tlsm inspect`, or lower topics.min_users."
        )
    words, word_counts = vocabulary["word"].combine_chunks(), vocabulary["tokens"].to_numpy()
    documents = corpus.partitions().map(lambda part: part.during(span))
    _write_terms(posters, pa.concat_tables([vocabulary, engaged]), folder)
    word_topic = _fit_words(corpus.spark, documents, words, word_counts, settings).word_topic
    (folder / "model.parquet").write_table(vocabulary.append_column("counts", to_lists(word_topic)))
    (folder / "topics.parquet").write_table(_leading_words(words, word_topic))
    topics = int(word_topic.any(axis=0).sum())
    return {"words": len(words), "tokens": int(word_counts.sum()), "distinct_topics": topics}


def load_model(file: Location, settings: TopicSettings) -> tuple[pa.Array, TopicModel]:
    """Return a stored model's words and the model."""
    table = file.read_table()
    model = TopicModel(from_lists(table["counts"]), settings.alpha, settings.beta)
    return table["word"].combine_chunks(), model


def _fit_words(
    spark: SparkSession,
    documents: RDD[Documents],
    words: pa.Array,
    word_counts: np.ndarray,
    settings: Settings,
) -> TopicModel:
    pieces = documents.map(partial(_piece, documents.context.broadcast(words)))
    if settings.topics.engine == "mllib":
        # Importing pyspark.ml takes most of a second.
        from tlsm_spark.topics.mllib import fit_mllib

        return fit_mllib(spark, pieces, int(word_counts.sum()), settings.topics, settings.seed)
    return fit_cvb0(pieces, word_counts, settings.topics, settings.spark.partitions)


def _write_terms(users: int, terms: pa.Table, folder: Location) -> None:
    """Write each term's IDF among the users, which is never quite 0."""
    idf = np.log((users + 1) / terms["users"].to_numpy()).astype(np.float32)
    (folder / "terms.parquet").write_table(terms.append_column("idf", pa.array(idf)))


def _piece(shared_words: Broadcast[pa.Array], documents: Documents) -> Piece:
    return documents.capped().over(shared_words.value).counts, documents.index["key"].to_numpy()


def _leading_words(words: pa.Array, word_topic: np.ndarray) -> pa.Table:
    sizes = word_topic.sum(axis=0)
    leaders = np.argsort(-word_topic.T, axis=1, kind="stable")[:, :_LEADING_WORDS]
    weights = np.take_along_axis(word_topic.T, leaders, axis=1) / sizes.clip(1e-30)[:, None]
    return pa.table(
        {
            "topic": np.arange(len(sizes), dtype=np.int32),
            "share": sizes / sizes.sum(),
            "words": [
                words.take(row).to_pylist() if size else []
                for row, size in zip(leaders, sizes, strict=True)
            ],
            "weights": pc.if_else(
                sizes > 0, to_lists(weights), pa.scalar([], pa.list_(pa.float32()))
            ),
        }
    )
