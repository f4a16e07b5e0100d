"""Articles for a reader, and readers for a text.

A run with a ranker uses it. Any other matches topics by cosine, as the paper does.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import expit, softmax

from tlsm_spark.communities.members import community_sums
from tlsm_spark.errors import UserError
from tlsm_spark.forecast.applications import affinities
from tlsm_spark.forecast.ranker import Articles
from tlsm_spark.numeric.arrays import from_lists, largest, unit_rows
from tlsm_spark.posts.handles import Directory
from tlsm_spark.queries.articles import Article
from tlsm_spark.queries.explain import leading_topics, ranked_users
from tlsm_spark.queries.results import RunResults
from tlsm_spark.queries.texts import SHOWN_WORDS, Texts

_SHOWN_COMMUNITIES = 5
_IN_TEXT = {"urls": r"https?://\S+", "hashtags": r"\B#(\w+)", "mentions": r"\B@(\w+)"}


def recommend_articles(
    run: RunResults,
    articles: list[Article],
    user: str | None,
    community: int | str | None,
    count: int,
) -> dict[str, Any]:
    """Rank the articles for one user, or in one list for all of a community's members."""
    if (user is None) == (community is None):
        raise UserError("Give either a user or a community.")
    row = None if user is None else run.find_user(user)
    number = run.find_community(str(community)) if row is None else int(run.membership[row])
    texts, authors = read_texts(run, articles), author_rows(run, articles)
    members = np.flatnonzero(run.membership == number) if number >= 0 else np.array([row])
    if not run.has_ranker:
        _require_interests(row is None or run.memories[row].any(), user)
        together = np.zeros(len(members), int)
        merit = affinity = affinities(together, run.interests[members], topics_of(run, texts))[0]
    else:
        wanted = members if row is None else np.array([row])
        readers, known = run.readers_among(np.append(wanted, authors[authors >= 0]))
        places = np.where(authors >= 0, np.searchsorted(known, authors), -1)
        described, wanted = as_terms(run, articles, places), np.searchsorted(known, wanted)
        if row is None:
            merit = run.ranker.score_for_groups(readers, [wanted], described)[0]
        else:
            _require_interests(readers.profiles[wanted].nnz > 0, user)
            merit = run.ranker.score_articles(readers, wanted, described)[0]
        affinity = expit(merit)
    is_own = authors == row
    offered = np.flatnonzero(texts.is_understood & ~is_own)
    return {
        "user": None if row is None else run.people.slice(row, 1).to_pylist()[0],
        "community": run.brief(number) if number >= 0 else None,
        "personal": row is not None and (run.has_ranker or number < 0),
        "articles": [
            {
                "number": place + 1,
                "id": articles[place].id,
                "title": articles[place].title,
                "url": articles[place].url,
                "affinity": round(float(affinity[place]), 3),
                "unknown_words": texts.unknown[place][:SHOWN_WORDS],
            }
            for place in offered[largest(merit[offered], count)].tolist()
        ],
        "articles_read": len(articles),
        "articles_with_no_known_word": int((np.diff(texts.known.indptr) == 0).sum()),
        "articles_with_too_few_known_words": int((~texts.is_understood).sum()),
        "articles_by_the_user": int(is_own.sum()),
        "unknown_words": texts.commonest_unknown(),
        "unknown_authors": unknown_authors(articles, authors),
    }


def _require_interests(has_some: bool, user: str | None) -> None:
    if not has_some:
        raise UserError(f"{user} wrote no word that the topics know, so has no known interests.")


def find_audience(run: RunResults, article: Article, count: int) -> dict[str, Any]:
    """Rank the users of all communities by their chance of taking the article up."""
    texts, authors = read_texts(run, [article]), author_rows(run, [article])
    if not run.communities:
        raise UserError(f"The run in {run.root} has no community.")
    topics = topics_of(run, texts)
    similarity = run.interests @ topics[0]
    is_other = np.arange(len(similarity)) != authors[0]
    if run.has_ranker:
        scores = run.ranker.score_users(run.readers, as_terms(run, [article], authors))[:, 0]
        merit = softmax(np.where(is_other, scores, -np.inf).astype(np.float64))
        affinity = community_sums(run.membership, merit)
    else:
        merit = is_other * similarity * np.log1p(np.linalg.norm(run.memories, axis=1))
        affinity = affinities(run.membership, run.interests, topics)[:, 0]
    return {
        "topics": leading_topics(run, topics[0]),
        "community": run.brief(int(affinity.argmax())),
        "communities": [
            run.brief(one) | {"affinity": round(float(affinity[one]), 3)}
            for one in largest(affinity, _SHOWN_COMMUNITIES)
        ],
        "users": ranked_users(run, merit, similarity, count),
        "unknown_words": texts.commonest_unknown(),
        "unknown_authors": unknown_authors([article], authors),
    }


def read_texts(run: RunResults, articles: list[Article]) -> Texts:
    if "posts" not in run.record:
        raise UserError("This run was not made from posts, so it cannot read a text.")
    words = run.file("topics", "model.parquet").read_table(["word"])["word"].combine_chunks()
    texts = Texts.read([article.text for article in articles], words)
    if not texts.is_understood.any():
        unknown = ", ".join(texts.commonest_unknown())
        raise UserError(
            f"The run's topics know {'too few words' if texts.known.nnz else 'no word'} of what "
            "was given." + (f" They lack {unknown}." if unknown else "")
        )
    return texts


def author_rows(run: RunResults, articles: list[Article]) -> np.ndarray:
    """Return each author's row, or -1."""
    if not any(article.author for article in articles):
        return np.full(len(articles), -1)
    names = pa.array([article.author for article in articles], pa.string())
    return Directory(run.users["user_id"], run.users["handle"]).rows_of(names)


def unknown_authors(articles: list[Article], rows: np.ndarray) -> list[str]:
    names = (article.author for article, row in zip(articles, rows, strict=True) if row < 0)
    return list(filter(None, dict.fromkeys(names)))[:SHOWN_WORDS]


def as_terms(run: RunResults, articles: list[Article], authors: np.ndarray) -> Articles:
    return Articles(run.vocabulary.weigh(count_terms(run, articles)), authors)


def count_terms(run: RunResults, articles: list[Article]) -> sparse.csr_array:
    """Count the articles' terms as those of posts."""
    found = {
        role: [re.findall(pattern, article.text) for article in articles]
        for role, pattern in _IN_TEXT.items()
    }
    for article, urls in zip(articles, found["urls"], strict=True):
        urls += filter(None, [article.url])
    posts = {role: pa.array(lists, pa.list_(pa.string())) for role, lists in found.items()}
    for name in ("text", "channel"):
        posts[name] = pa.array([getattr(article, name) for article in articles], pa.string())
    return run.vocabulary.count(pa.record_batch(posts))


def topics_of(run: RunResults, texts: Texts) -> np.ndarray:
    """Return the texts' unit topics, which are zero for a text with no known word."""
    # Importing its compiler takes half a second, which the ranker can do without.
    from tlsm_spark.topics.cvb0 import TopicModel

    counts = from_lists(run.file("topics", "model.parquet").read_table()["counts"])
    model = TopicModel(counts, run.settings.topics.alpha, run.settings.topics.beta)
    return unit_rows(model.infer(texts.known))
