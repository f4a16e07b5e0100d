"""The topics of a dump at several counts: how alike they are, and their fit beside tomotopy's."""

import argparse
import tempfile

import numpy as np
from topic_quality import greatest_cosine, hold_out, npmi, perplexity
from topics import as_pieces, documents_of, sample_with_tomotopy

from tlsm_spark.config import load_settings
from tlsm_spark.posts.files import list_files
from tlsm_spark.posts.stage import write_posts
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.runtime.session import spark_session
from tlsm_spark.storage.location import Location
from tlsm_spark.topics.corpus import Corpus
from tlsm_spark.topics.lda import fit_cvb0
from tlsm_spark.topics.vocabulary import choose_vocabulary


def read_documents(spark, source, settings):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Location.parse(spark, scratch)
        users = write_posts(list_files(Location.parse(spark, source)), settings, folder)["users"]
        posts = Posts.load(folder, settings)
        span = range(posts.timeline.intervals[0], posts.timeline.last + 1)
        with Corpus(posts.table, posts.timeline, seed=0) as corpus:
            vocabulary, *_ = choose_vocabulary(corpus, span, users, settings.topics)
            return documents_of(corpus, vocabulary["word"].combine_chunks())


def compare(context, documents, settings, share, with_peer):
    """A `share` of the documents is fitted in as many batches as all of them would be."""
    is_drawn = np.random.default_rng(1).random(documents.shape[0]) < share
    training, held_out = hold_out(documents[is_drawn])
    settings = settings.model_copy(update={"batch_tokens": int(share * settings.batch_tokens)})

    def report(name, word_topic):
        word_topic = word_topic[:, word_topic.any(axis=0)]
        print(
            f"  {name}: {word_topic.shape[1]} distinct topics, greatest cosine "
            f"{greatest_cosine(word_topic):.3f}, perplexity {perplexity(word_topic, held_out):.0f}"
            f", NPMI {npmi(word_topic, training):.3f}",
            flush=True,
        )

    print(f"{settings.count} topics of {training.sum(dtype=int):,} tokens")
    totals = training.sum(axis=0, dtype=int)
    report("tlsm", fit_cvb0(as_pieces(context, training), totals, settings, None).word_topic)
    if with_peer:
        *_, (iterations, word_topic, _) = sample_with_tomotopy(training, settings, workers=1)
        report(f"tomotopy, {iterations} iterations", word_topic)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts")
    parser.add_argument("--interval", default="1d")
    parser.add_argument("--counts", type=int, nargs="+", default=[20, 50, 200])
    parser.add_argument("--share", type=float, default=1, help="of the documents, for both engines")
    parser.add_argument("--alone", action="store_true", help="leave tomotopy out")
    arguments = parser.parse_args()
    settings = load_settings(changes={"interval": arguments.interval})
    with spark_session() as spark:
        documents = read_documents(spark, arguments.posts, settings)
        for count in arguments.counts:
            topics = settings.topics.model_copy(update={"count": count})
            compare(spark.sparkContext, documents, topics, arguments.share, not arguments.alone)


if __name__ == "__main__":
    main()
