"""What some of a run's users write about, as the leaves of their profiles."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from tlsm_spark.circles.network import Leaf
from tlsm_spark.numeric.arrays import summing_matrix
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.profiles.terms import Vocabulary, heaviest, term_profiles
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.migrations import needs_refit, stored_topic_counts
from tlsm_spark.storage.record import all_stages
from tlsm_spark.storage.user_frames import among
from tlsm_spark.topics.engagement import KINDS, kinds_of
from tlsm_spark.topics.stage import load_model

_LEADING_TOPICS, _TOPIC_WORDS = 3, 3
# By kind of term: how many a friend has. A link or a thread's id would tell a reader nothing.
_LEADING = {"words": 20, "hashtags": 10, "mentions": 10, "sites": 3, "channels": 2}
_MOST_OF_A_KIND, _FEWEST_HOLDERS = 2_000, 3


def leaves_in_run(run: RunResults, posts: Posts, users: pa.Array) -> Iterator[tuple[str, Leaf]]:
    """Yield each user's leading topics and terms, over the whole run as the ties are."""
    words = (run.root / "topics.parquet").read_table()["words"].to_pylist()
    users = users.sort()
    if needs_refit(run.record):
        folders = [run.root / one for one in all_stages(run.record, "preferences")]
        topics = stored_topic_counts(folders, users, len(words))
        vocabulary, profiles = _hashtag_profiles(posts.table, users)
    else:
        folders = [
            run.file("terms", "parts.json").parent,
            run.file("topics", "terms.parquet").parent,
        ]
        terms = Terms.load(folders[0], folders[1], posts, run.settings)
        block, vocabulary = terms.read(users), terms.vocabulary
        model = load_model(terms.topics / "model.parquet", run.settings.topics)[1]
        counts = model.infer(block.counts[:, : len(model.word_topic)])
        topics = summing_matrix(block.users, len(users)) @ counts
        profiles = term_profiles(block, vocabulary, posts.timeline.last + 1, decay=1)
    yield from _topics(users, topics, words)
    yield from leading_terms(users.to_pylist(), vocabulary, profiles)


def leading_terms(
    users: list[str], vocabulary: Vocabulary, profiles: sparse.csr_array
) -> Iterator[tuple[str, Leaf]]:
    """Yield each user's heaviest terms of each kind, among those that a few of the users have."""
    holders, weights = profiles.sign().sum(axis=0), profiles.sum(axis=0)
    # A hashtag is counted as a word too, and should explain a circle only once.
    as_tags = pc.binary_join_element_wise("#", vocabulary.terms, "")
    is_tag = pc.is_in(as_tags, vocabulary.terms.filter(holders >= _FEWEST_HOLDERS))
    is_usable = (holders >= _FEWEST_HOLDERS) & ~is_tag.to_numpy(zero_copy_only=False)
    for kind, count in _LEADING.items():
        shared = np.flatnonzero(is_usable & (vocabulary.kinds == KINDS.index(kind)))
        shared = shared[np.argsort(-weights[shared], kind="stable")[:_MOST_OF_A_KIND]]
        leaves = [_leaf(kind, term) for term in vocabulary.terms.take(shared).to_pylist()]
        for row, column in zip(*heaviest(profiles[:, shared], count).nonzero(), strict=True):
            yield users[row], leaves[column]


def _leaf(kind: str, term: str) -> Leaf:
    if kind in ("hashtags", "mentions"):
        return Leaf.parse(term)
    return Leaf(kind.removesuffix("s"), term if kind == "words" else term[1:])


def _topics(
    users: pa.Array, totals: np.ndarray, words: list[list[str]]
) -> Iterator[tuple[str, Leaf]]:
    """Yield the topics in which each user writes most, among those above an even share."""
    for name, row in zip(users.to_pylist(), totals, strict=True):
        for topic in np.argsort(-row, kind="stable")[:_LEADING_TOPICS]:
            if row[topic] > row.mean():
                yield name, Leaf("topic", " ".join(words[topic][:_TOPIC_WORDS]))


def _hashtag_profiles(posts: DataFrame, users: pa.Array) -> tuple[Vocabulary, sparse.csr_array]:
    """Count the users' hashtags, for a run of format 1, which has no terms stage."""
    theirs = among(posts, "user_id", users.to_pylist())
    tags = theirs.select("user_id", F.explode("hashtags").alias("tag")).dropna()
    tag = F.concat(F.lit("#"), F.lower("tag")).alias("tag")
    uses = tags.groupBy("user_id", tag).count().toArrow()
    terms = pc.unique(uses["tag"]).sort()
    cells = [
        pc.index_in(uses[name], known).to_numpy()
        for name, known in (("user_id", users), ("tag", terms))
    ]
    counts = sparse.csr_array((uses["count"].to_numpy(), cells), (len(users), len(terms)))
    return Vocabulary(terms, kinds_of(terms), np.ones(len(terms))), counts
