"""What each community is about: its topics and their words, its phrases, its typical posts."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from tlsm_spark.communities.members import community_sums
from tlsm_spark.numeric.arrays import largest, to_lists

RECENT_INTERVALS = 7
_USUAL_FORM, _LEAST_WRITERS = 0.55, 3
_TYPICAL_POSTS, _SHORT_POST, _NEAR_COPY = 3, 10, 0.6


def topic_mixtures(
    communities: np.ndarray, shares: np.ndarray, p_active: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each community's shares of the topics and everyone's, among those who will post."""
    weighted = shares * (p_active / shares.sum(axis=1).clip(1e-30))[:, None]
    sums, total = community_sums(communities, weighted), weighted.sum(axis=0)
    return sums / sums.sum(axis=1, keepdims=True).clip(1e-30), total / total.sum()


def summed_interests(identities: np.ndarray, memories: np.ndarray, weights: np.ndarray) -> pa.Table:
    """Return each `identity`, or null for none, with the `sums` of its users' topic shares."""
    shares = memories * (weights / memories.sum(axis=1).clip(1e-12))[:, None]
    sums = community_sums(identities + 1, shares)
    codes = np.arange(-1, len(sums) - 1, dtype=np.int32)
    return pa.table({"identity": pa.array(codes, mask=codes < 0), "sums": to_lists(sums)})


def distinctiveness(shares: np.ndarray, everyone: np.ndarray) -> np.ndarray:
    """p log(1 + p / q): a thing has to be common in the community, and gains from being rare."""
    return shares * np.log1p(shares / everyone.clip(1e-30))


def leading_words(
    mixtures: np.ndarray, everyone: np.ndarray, word_topic: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the numbers of each mixture's most telling words, best first, and their scores."""
    topics = word_topic / word_topic.sum(axis=0).clip(1e-30)
    usual = topics @ everyone
    for mixture in mixtures:
        scores = distinctiveness(topics @ mixture, usual)
        best = largest(scores, count)
        yield best, scores[best]


def phrases(words: Collection[str], texts: Sequence[str], authors: Sequence[str]) -> dict[str, str]:
    """Return the phrase or hashtag in which each of `words` is mostly written, if there is one.

    A phrase is two or three of the `words` in a row, which several authors have written.
    """
    uses: Counter[tuple[str, ...]] = Counter()
    writers = defaultdict(set)
    for text, author in zip(texts, authors, strict=True):
        tokens = re.findall(r"[#@]?\w+|\S", text.lower())
        for start in (at for at, token in enumerate(tokens) if token.lstrip("#") in words):
            runs = {tuple(tokens[start : start + length]) for length in (1, 2, 3)}
            for run in (one for one in runs if len(one) == 1 or all(x in words for x in one)):
                uses[run] += 1
                writers[run].add(author)
    found = {}
    for run in sorted(uses, key=lambda run: (len(run), uses[run], run)):
        for word in (token.lstrip("#") for token in run):
            is_usual = uses[run] >= _USUAL_FORM * (uses[word,] + uses[f"#{word}",])
            if run != (word,) and is_usual and len(writers[run]) >= _LEAST_WRITERS:
                found[word] = " ".join(run)
    return found


def typical_posts(
    counts: sparse.csr_array,
    telling: np.ndarray,
    authors: np.ndarray,
    count: int = _TYPICAL_POSTS,
    repeat_weight: float = 0,
) -> list[int]:
    """Return a few posts that are rich in `telling` words: by different authors, and unalike.

    With a `repeat_weight`, further posts of an author and near copies come late rather than never.
    """
    has_word = counts.sign()
    lengths = has_word.sum(axis=1)
    scores = has_word @ np.sqrt(telling) / np.sqrt(lengths + _SHORT_POST)
    chosen: list[int] = []
    while len(chosen) < count and scores.max() > 0:
        chosen.append(best := int(scores.argmax()))
        in_common = has_word @ has_word[[best]].toarray()[0]
        is_near_copy = in_common > _NEAR_COPY * np.minimum(lengths, lengths[best])
        scores[is_near_copy] *= repeat_weight
        scores[authors == authors[best]] *= repeat_weight
        scores[best] = 0
    return chosen


def turnout_of(community: Mapping[str, Any]) -> str:
    """Say how many members are expected to post. A run of format 1 has no such forecast."""
    if community["dormant"]:
        return "dormant"
    if community["expected_active"] is None:
        return "-"
    low, high = community["active_range"]
    return f"{community['expected_active']:,.0f} ({low:,} to {high:,})"
