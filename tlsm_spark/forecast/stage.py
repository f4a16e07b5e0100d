"""The answers stage: who will post, what each community will be about, and how it came to be."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.communities.members import NO_COMMUNITY, sample_members
from tlsm_spark.config import Settings
from tlsm_spark.forecast import descriptions
from tlsm_spark.forecast.activity import Attendance, forecast_turnout
from tlsm_spark.forecast.post_samples import latest_handles, sample_posts
from tlsm_spark.forecast.words import forecast_terms
from tlsm_spark.history.labels import make_labels
from tlsm_spark.history.quotes import as_quote
from tlsm_spark.history.stage import History
from tlsm_spark.latent.recording import read_vectors
from tlsm_spark.numeric.arrays import groups, largest
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.posts.stored_posts import HAS_HANDLES, Posts
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.migrations import upgraded_descriptions
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.topics.stage import load_model

_SHOWN_WORDS, _TELLING_WORDS, _SHOWN_TOPICS, _CENTRAL_MEMBERS = 10, 50, 5, 8
_PANEL_USERS, _MOST_PANELS = 50, 300
_FEWEST_WORDS = 3
_TRENDS: dict[int | None, str] = {1: "grow", 0: "steady", -1: "shrink"}
_IN_RECORD = (
    *("community", "identity", "label", "size", "cohesion", "words", "hashtags", "topics"),
    *("expected_active", "active_range", "dormant", "stability", "expected_change", "trend"),
)


@dataclass(frozen=True)
class Sources:
    """A run from vectors has no posts, and one from graphs no topics either."""

    population: Population
    timeline: Timeline
    attendance: Attendance
    topics: Stage | None = None
    posts: Posts | None = None
    terms: Terms | None = None


def answers_stage(
    store: StageStore, sources: Sources, latent: Stage, communities: Stage, settings: Settings
) -> Stage:
    """An update keeps the communities' codes. One that carries on looks only at what is new."""
    published, carries_on = store.published("answers"), bool(store.previous("answers"))
    previous = published.folder if published else None
    build = partial(
        write_answers, sources, latent.folder, communities.folder, previous, carries_on, settings
    )
    return store.stage("answers", [communities.key, published and published.key], build)


def write_answers(
    sources: Sources,
    latent: Location,
    partition: Location,
    previous: Location | None,
    carries_on: bool,
    settings: Settings,
    folder: Location,
) -> dict[str, Any]:
    """Write the `descriptions`, `p_active`, `handles`, `interests` and the evolution."""
    user_ids, timeline, posts = sources.population.user_ids, sources.timeline, sources.posts
    earlier = previous if carries_on else None
    history = History(latent, partition, earlier, sources.terms, timeline, settings)
    (partition / "users.parquet").copy_to(folder / "users.parquet")
    outlooks = (partition / "codes.parquet").read_table().to_pylist()
    table = (partition / "communities.parquet").read_table(["community"])
    communities = table["community"].fill_null(NO_COMMUNITY).to_numpy()
    members = _members(communities, partition, _lately(timeline))
    pa.default_memory_pool().release_unused()
    turnout = forecast_turnout(sources.attendance, communities)
    p_active = turnout.p_active.astype(np.float32, copy=False)
    (folder / "p_active.parquet").write_table(pa.table({"p_active": p_active}))
    subjects = _Subjects(sources, latent, communities, turnout.p_active, settings)
    (folder / "interests.parquet").write_table(subjects.interests([x.identity for x in members]))
    words, hashtags = _words_and_hashtags(sources, communities, subjects, settings)

    # Spark looks through the posts while the driver tells the past.
    with ThreadPoolExecutor() as pool:
        handles = pool.submit(_handles, posts, earlier)
        samples = pool.submit(_samples, posts, members, words, carries_on)
        history.write(folder)
    (folder / "handles.parquet").write_table(handles.result())
    described = [
        {
            "community": number,
            "identity": own.identity,
            **_outlook(**outlooks[own.identity]),
            "size": own.size,
            "active": own.active,
            "expected_active": round(float(turnout.expected[number]), 1),
            "active_range": [int(turnout.low[number]), int(turnout.high[number])],
            "dormant": bool(turnout.is_dormant[number]),
            "hashtags": hashtags[number],
            "cohesion": round(own.cohesion, 3),
            "words": list(words[number])[:_SHOWN_WORDS],
            "topics": subjects.leading_topics(number),
            "central": user_ids.take(own.central).to_pylist(),
            **sample,
        }
        for number, (own, sample) in enumerate(zip(members, samples.result(), strict=True))
    ]
    former = _with_former(described, previous, carries_on, len(outlooks), folder)
    for one, label in zip(described + former, make_labels(described + former), strict=True):
        one["label"] = label
    (folder / "descriptions.json").write_json({"communities": described, "former": former})
    traced = (folder / "evolution.json").read_json()
    return {
        "communities": [{key: one[key] for key in _IN_RECORD} for one in described],
        "moves_backtest": traced["backtest"],
        "events": [
            one | {key: timeline.label(one[key]) for key in ("interval", "since") if key in one}
            for one in traced["events"]
        ],
    }


class _Members(NamedTuple):
    """A community's `central` members, and a `panel` of those who wrote lately, if any did."""

    identity: int
    size: int
    active: int
    cohesion: float
    central: np.ndarray
    panel: np.ndarray
    last_seen: np.ndarray


def _members(communities: np.ndarray, partition: Location, lately: int) -> list[_Members]:
    names = ["identity", "intervals", "last_seen"]
    users = (partition / "users.parquet").read_table(names)
    identities, intervals, last_seen = (users[x].fill_null(-1).to_numpy() for x in names)
    table = (partition / "communities.parquet").read_table(["strength"])
    strength = table["strength"].fill_null(0).to_numpy()

    def most_central(rows: np.ndarray, count: int) -> np.ndarray:
        # One post can lie at the very centre by chance, so the little seen count for less.
        return rows[largest(strength[rows] * intervals[rows] / (intervals[rows] + 1), count)]

    def of(rows: np.ndarray) -> _Members:
        active = rows[last_seen[rows] >= lately]
        panel = most_central(active if len(active) else rows, _PANEL_USERS)
        sizes = int(identities[rows[0]]), len(rows), len(active), float(strength[rows].mean())
        return _Members(*sizes, most_central(rows, _CENTRAL_MEMBERS), panel, last_seen[panel])

    return [of(rows) for community, rows in groups(communities) if community != NO_COMMUNITY]


def _words_and_hashtags(
    sources: Sources, communities: np.ndarray, subjects: _Subjects, settings: Settings
) -> tuple[list[dict[str, float]], list[dict[str, float]]]:
    """Return each community's words with their scores, and its hashtags with their shares.

    One with too few recent words of its own gets those of its topics.
    """
    words, terms = subjects.words(subjects.mixtures), sources.terms
    if not terms:
        return words, [{} for _ in words]
    found = forecast_terms(
        lambda users, since: terms.read(sources.population.user_ids.take(users), since),
        terms.vocabulary.kinds,
        sources.attendance.presence,
        communities,
        settings.seed,
    )
    names, hashtags = terms.vocabulary.terms, []
    for number, (own, tags) in enumerate(zip(found["words"], found["hashtags"], strict=True)):
        if len(own.terms) >= _FEWEST_WORDS:
            words[number] = dict(zip(names.take(own.terms).to_pylist(), own.scores, strict=True))
        marked = zip(names.take(tags.terms).to_pylist(), tags.shares.tolist(), strict=True)
        hashtags.append({tag[1:]: round(share, 3) for tag, share in marked})
    return words, hashtags


class _Subjects:
    """What the communities will write about, according to the topic model and a sample of each."""

    def __init__(
        self,
        sources: Sources,
        latent: Location,
        communities: np.ndarray,
        p_active: np.ndarray,
        settings: Settings,
    ) -> None:
        everyone, size = np.ones(len(communities), bool), settings.sample.users
        users, weights = sample_members(everyone, communities, settings.seed, size)
        drawn, own = sources.population.user_ids.take(users), communities[users]
        self.mixtures, self._everyone = descriptions.topic_mixtures(
            own, read_vectors(latent, "shares", drawn), weights * p_active[users]
        )
        self._sample = (
            own,
            read_vectors(latent, "memories", drawn)[:, : settings.topics.count],
            weights,
        )
        self._model = sources.topics and load_model(
            sources.topics.folder / "model.parquet", settings.topics
        )

    def interests(self, identities: list[int]) -> pa.Table:
        own, memories, weights = self._sample
        return descriptions.summed_interests(np.array([*identities, -1])[own], memories, weights)

    def words(self, mixtures: np.ndarray) -> list[dict[str, float]]:
        if not self._model:
            return [{} for _ in mixtures]
        words, model = self._model
        found = descriptions.leading_words(
            mixtures, self._everyone, model.word_topic, _TELLING_WORDS
        )
        return [
            dict(zip(words.take(best).to_pylist(), scores.tolist(), strict=True))
            for best, scores in found
        ]

    def leading_topics(self, community: int) -> list[dict[str, float]]:
        shares = self.mixtures[community]
        order = np.argsort(-descriptions.distinctiveness(shares, self._everyone), kind="stable")
        leading = order[: _SHOWN_TOPICS if self._model else 0].tolist()
        return [
            {"topic": topic, "share": round(float(shares[topic]), 3)}
            for topic in sorted(leading, key=lambda topic: -shares[topic])
            if shares[topic] >= self._everyone[topic] > 0
        ]


def _outlook(
    stability: float | None, expected_change: float | None, trend: int | None
) -> dict[str, Any]:
    """A niche has none of these."""
    return {
        "stability": stability and round(stability, 3),
        "expected_change": expected_change and round(expected_change, 1),
        "trend": _TRENDS.get(trend),
    }


def _handles(posts: Posts | None, earlier: Location | None) -> pa.Table:
    stored = pa.schema({"user_id": pa.string(), "handle": pa.string()}).empty_table()
    if earlier:
        stored = (earlier / "handles.parquet").read_table()
    if not (posts and (posts.folder / HAS_HANDLES).read_json()):
        return stored
    last = (earlier / "evolution.json").read_json()["last"] if earlier else None
    fresh = latest_handles(posts.table if last is None else posts.since(last))
    is_renewed = pc.is_in(stored["user_id"], fresh["user_id"])
    return pa.concat_tables([fresh, stored.filter(pc.invert(is_renewed))])


def _samples(
    posts: Posts | None,
    members: list[_Members],
    words: list[dict[str, float]],
    carries_on: bool,
) -> list[dict[str, Any]]:
    """Return each community's `phrases` and `posts`, from its central members who wrote lately."""
    found: dict[int, dict[str, Any]] = {}
    if posts and members:
        timeline = posts.timeline
        lately = _lately(timeline)
        panels = [one.panel for one in members[:_MOST_PANELS]]
        users = np.concatenate(panels)
        last_seen = np.concatenate([one.last_seen for one in members[:_MOST_PANELS]])
        # An update does not search the history for the last posts of those who have gone quiet.
        since = np.where((last_seen < lately) & (not carries_on), last_seen, lately)
        panel = {
            "user_id": posts.user_ids.take(users),
            "community": np.repeat(np.arange(len(panels), dtype=np.int32), list(map(len, panels))),
            "since": [int(timeline.start_of(one).timestamp()) for one in since],
        }
        rows = sample_posts(posts.since(since.min()), pa.table(panel), words[:_MOST_PANELS])
        found = {row["community"]: row for row in rows}
    nothing: dict[str, Any] = {"words": [], "phrases": [], "posts": []}
    return [
        {
            "phrases": dict(zip(one["words"], one["phrases"], strict=True)),
            "posts": [as_quote(**post) for post in one["posts"]],
        }
        for one in (found.get(number, nothing) for number in range(len(members)))
    ]


def _lately(timeline: Timeline) -> int:
    return int(timeline.intervals[-descriptions.RECENT_INTERVALS :][0])


def _with_former(
    described: list[dict[str, Any]],
    previous: Location | None,
    carries_on: bool,
    codes: int,
    history: Location,
) -> list[dict[str, Any]]:
    """Return the communities that are no more, and give a quiet one the posts that it had."""
    stored = upgraded_descriptions((previous / "descriptions.json").read_json()) if previous else {}
    known = {one["identity"]: one for kind in stored.values() for one in kind}
    # After a replay, a post that was quoted before may have been deleted.
    for one in described if carries_on else []:
        if not one["posts"] and "posts" in (old := known.get(one["identity"], {})):
            one |= {"posts": old["posts"], "phrases": old["phrases"]}
    gone = sorted(set(range(codes)) - {one["identity"] for one in described})
    subjects = (history / "subjects.parquet").read_table(["identity", "words"])
    subjects = subjects.filter(pc.is_in(subjects["identity"], pa.array(gone, pa.int32())))
    last_words = {x: known[x]["words"] for x in gone if x in known}
    last_words |= dict(zip(*subjects.to_pydict().values(), strict=True))
    return [
        {
            "identity": x,
            "words": last_words.get(x, [])[:_SHOWN_WORDS],
            "hashtags": {},
            "phrases": {},
        }
        for x in gone
    ]
