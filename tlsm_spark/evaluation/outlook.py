"""The scorer of what `predict` forecasts beside membership: turnout, words and articles."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.config import Settings
from tlsm_spark.evaluation.first_post import FirstPostTest
from tlsm_spark.evaluation.methods import Forecast
from tlsm_spark.evaluation.turnout import score_turnout, score_words
from tlsm_spark.forecast.activity_stage import sampled_activity
from tlsm_spark.forecast.first_posts import as_articles, commonest_kind, first_posts
from tlsm_spark.forecast.ranker import Readers, choose_peers, posting_habits, reader_profiles
from tlsm_spark.forecast.ranker_stage import ranker_stage
from tlsm_spark.forecast.stored_readers import load_precedents, load_ranker
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import StageStore

_MOST_USERS = 3000
_POPULAR_INTERVALS, _POPULARITY_DECAY = 14, 0.95


class Outlook:
    """Like the topics, the ranker is fitted once, before the first test interval."""

    def __init__(
        self, store: StageStore, terms: Terms, days: list[int], settings: Settings
    ) -> None:
        self._terms, self._seed = terms, settings.seed
        self._activity = sampled_activity(terms, days[0])
        ranker = ranker_stage(store, terms, None, days[0], settings.seed)
        build = partial(_write_first_posts, terms, days)
        items = store.stage("first-posts", [terms.posts.key, terms.key, days], build)
        self.key, self.summary = [ranker.key, items.key], items.summary | ranker.summary
        self._ranker, self._folder = load_ranker(ranker.folder), items.folder
        self._precedents = load_precedents(ranker.folder, len(terms.vocabulary))
        self._tests: dict[int, FirstPostTest | None] = {}

    def score(
        self, method: str, interval: int, users: np.ndarray, forecast: Forecast
    ) -> dict[str, float]:
        communities = np.full(len(self._terms.posts.user_ids), -1)
        communities[users] = forecast.communities
        tested = self._activity, interval, communities, self._seed
        scores = score_turnout(method, *tested)
        if communities.max() > 0:
            scores |= score_words(self._terms.sample, self._terms.vocabulary.kinds, *tested)
        if interval not in self._tests:
            self._tests[interval] = self._first_post_test(interval)
        test = self._tests[interval]
        return scores | (test.score(method, communities) if test else {})

    @cached_property
    def _items(self) -> pa.Table:
        return (self._folder / "items.parquet").read_table()

    def _first_post_test(self, interval: int) -> FirstPostTest | None:
        user_ids, vocabulary = self._terms.posts.user_ids, self._terms.vocabulary
        past, items = self._activity.before(interval), self._items
        new = items.filter(pc.field("interval") == interval)
        articles, takers = as_articles(new, vocabulary, user_ids, past.is_known)
        if not takers.nnz:
            return None
        habits = posting_habits(past.posts)
        profiles = reader_profiles(self._terms.sample, vocabulary, interval)
        readers = Readers(
            profiles, habits, vocabulary.kinds, choose_peers(habits), self._precedents
        )
        users = np.random.default_rng(self._seed).permutation(np.flatnonzero(takers.sum(axis=1)))

        earlier = items.filter(pc.field("interval") < interval)
        fading = _POPULARITY_DECAY ** (interval - earlier["interval"].to_numpy())
        drawn = fading * (pc.list_value_length(earlier["takers"]).to_numpy() - 1)
        # The added place is for an author who is not known.
        draws = np.bincount(pc.index_in(earlier["user_id"], user_ids), drawn, len(user_ids) + 1)
        sample = np.sort(users[:_MOST_USERS])
        return FirstPostTest(
            self._ranker, readers, articles, takers, sample, draws[articles.authors]
        )


def _write_first_posts(terms: Terms, days: list[int], folder: Location) -> dict[str, Any]:
    """Write the items of the test intervals, and of those that show who was popular before."""
    intervals = terms.posts.timeline.intervals
    earlier = intervals[intervals < days[0]][-_POPULAR_INTERVALS:]
    items = first_posts(terms.posts, terms.posts.user_ids, np.append(earlier, days))
    kind = commonest_kind(items.filter(pc.field("interval") < days[0]))
    items = items.filter(pc.field("kind") == kind)
    (folder / "items.parquet").write_table(items)
    tested = items.filter(pc.field("interval") >= days[0])
    return {"first_post_kind": kind, "first_posts": len(tested)}
