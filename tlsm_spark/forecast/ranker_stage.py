"""The ranker stage, which fits the article ranker to what the sampled users took up."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tlsm_spark.forecast.activity import window_of
from tlsm_spark.forecast.activity_stage import activity_of, load_peers
from tlsm_spark.forecast.first_posts import (
    as_articles,
    commonest_kind,
    first_posts,
    own_posts,
    weighted_terms,
)
from tlsm_spark.forecast.ranker import (
    Articles,
    Example,
    Ranker,
    Readers,
    choose_peers,
    posting_habits,
    reader_profiles,
)
from tlsm_spark.forecast.stored_readers import pack_rows
from tlsm_spark.numeric.arrays import places_in
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import Stage, StageStore

_FITTED_INTERVALS, _PRECEDENTS = 14, 4000
# An interval costs a profile for each of its users, so the latest ones are taken until these do.
_ENOUGH_TAKERS, _FEWEST_TAKERS = 2000, 200
_MOST_ARTICLES, _MOST_TAKERS, _BYSTANDERS = 300, 1000, 300


def ranker_stage(
    store: StageStore, terms: Terms, activity: Stage | None, before: int, seed: int
) -> Stage:
    """Fit the ranker to the last intervals `before` that one. The `activity` has the peers."""
    build = partial(_write_ranker, terms, activity.folder if activity else None, before, seed)
    return store.model_stage("ranker", [terms.key, before, seed], build)


def _write_ranker(
    terms: Terms, activity: Location | None, before: int, seed: int, folder: Location
) -> dict[str, Any]:
    """Write the `weights` and the `precedents`. With too few takers, it is fitted to any posts."""
    window, random = window_of(terms.posts.timeline, before), np.random.default_rng(seed)
    # Nobody is known before the first interval.
    intervals = window[window < before][1:][-_FITTED_INTERVALS:]
    kind, examples = "posts", []
    precedents = sparse.csr_array((0, len(terms.vocabulary)), dtype=np.float32)
    if len(intervals):
        items = first_posts(terms.posts, terms.population.sample_ids, intervals)
        items = items.filter(pc.field("kind") == (commonest := commonest_kind(items)))
        latest = items[:0]
        if len(items["takers"].combine_chunks().flatten()) - len(items) >= _FEWEST_TAKERS:
            kind, latest = commonest, items[-_PRECEDENTS:]
        else:
            items = own_posts(terms.posts, intervals)
        precedents = weighted_terms(latest, terms.vocabulary)
        dated = precedents, latest["interval"].to_numpy()
        named = [terms.population.sample_ids, *items["user_id"].drop_null().chunks]
        named += [items["takers"].combine_chunks().flatten()]
        named += [load_peers(activity)] if activity else []
        user_ids = pa.concat_arrays([one.cast(pa.string()) for one in named]).unique().sort()
        examples = list(_examples(items, *dated, terms, user_ids, intervals, before, random))
    (folder / "weights.json").write_json(Ranker.fit(examples, seed).weights.tolist())
    (folder / "precedents.parquet").write_table(pa.table({"terms": pack_rows(precedents)}))
    takers = sum(int(one.taken.sum()) for one in examples)
    return {"ranker": {"fitted_to": kind, "examples": takers}}


def _examples(
    items: pa.Table,
    precedents: sparse.csr_array,
    posted_in: np.ndarray,
    terms: Terms,
    user_ids: pa.Array,
    intervals: np.ndarray,
    before: int,
    random: np.random.Generator,
) -> Iterator[Example]:
    """Yield an example for each of the latest intervals, among these users."""
    stored, vocabulary = terms.rows(user_ids), terms.vocabulary
    activity = activity_of(terms.unpacker, terms.posts.timeline, user_ids, stored, before)
    activity = activity.before(before)
    is_sampled = places_in(terms.population.sample_ids, user_ids) >= 0
    drawn, takers = [], 0
    for interval in intervals[::-1].tolist():
        past, rows = activity.before(interval), items.filter(pc.field("interval") == interval)
        articles, taken = as_articles(rows[:_MOST_ARTICLES], vocabulary, user_ids, past.is_known)
        if taken.nnz and takers < _ENOUGH_TAKERS:
            chosen = random.permutation(np.flatnonzero(taken.sum(axis=1)))[:_MOST_TAKERS]
            others = random.permutation(np.flatnonzero(past.is_known & is_sampled))[:_BYSTANDERS]
            habits, users = posting_habits(past.posts), np.union1d(chosen, others)
            peers, authors = choose_peers(habits), articles.authors[articles.authors >= 0]
            needed = np.unique(np.concatenate([users, peers, authors]))
            drawn.append((interval, needed, users, peers, habits[needed], articles, taken[users]))
            takers += len(chosen)
    if not drawn:
        return
    everyone = np.unique(np.concatenate([needed for _, needed, *_ in drawn]))
    user_ids = user_ids.take(everyone)
    block = terms.unpacker.counts(
        user_ids, stored.filter(places_in(user_ids, stored["user_id"]) >= 0)
    )
    for interval, needed, users, peers, habits, articles, taken in drawn:
        profiles = reader_profiles(block, vocabulary, interval, np.searchsorted(everyone, needed))
        place = needed.searchsorted
        authors = np.where(articles.authors >= 0, place(articles.authors), -1)
        earlier = precedents[np.flatnonzero(posted_in < interval)]
        readers = Readers(profiles, habits, vocabulary.kinds, place(peers), earlier)
        yield Example(readers, place(users), Articles(articles.terms, authors), taken.toarray())
