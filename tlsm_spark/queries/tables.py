"""A run as flat tables, for data frames, spreadsheets and the report."""

from collections.abc import Callable, Mapping
from string import Formatter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.history.labels import code_of
from tlsm_spark.numeric.arrays import from_lists
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.migrations import topic_shares_file

_SHOWN_WORDS, _BURST_WORDS, _LEAST_SHARE = 10, 5, 0.05
_MEMBERSHIPS = pa.schema([(name, pa.string()) for name in ("interval", "user_id", "code")])
_TOLD = {
    "birth": "{name} formed, with {users} members.",
    "death": "{name} ended, after having {users} members.",
    "silence": "{name} fell silent, with {users} members.",
    "changed subject": "{code} changed subject, from “{before}” to “{label}”.",
    "split": "{name} split from {others}, with {users} members.",
    "merge": "{name} merged into {others}, after having {users} members.",
    "growth": "{name} grew by {users} members.",
    "shrinkage": "{name} shrank by {users} members.",
}


def members(run: RunResults) -> pa.Table:
    users = run.users
    columns = {
        "community": users["community"],
        **_named(run, users["identity"]),
        "strength": users["strength"],
        "active_intervals": users["intervals"],
        "p_active": run.p_active,
        "confidence": users["confidence"],
        "p_move": users["p_move"],
        "destination": _codes(users["destination"]),
    }
    table = pa.table({**_people(run, np.arange(len(users))), **columns})
    return table.take(run.in_shown_order(np.arange(len(users))))


def shares(run: RunResults) -> pa.Table:
    """A row for each user whose shares of the topics are predicted, and a column for each topic."""
    rows = run.in_shown_order(np.flatnonzero(run.shares.any(axis=1)))
    columns = {f"topic_{topic}": one for topic, one in enumerate(run.shares[rows].T)}
    return pa.table(_people(run, rows) | columns)


def communities(run: RunResults) -> pa.Table:
    names = shown_names(run)
    rows = [
        (
            *(one["community"], code_of(one["identity"]), one["label"]),
            *(one["size"], one["cohesion"], one["words"], list(one["hashtags"])),
            [topic["topic"] for topic in one["topics"]],
            names.take(run.rows_of(pa.array(one["central"]))).to_pylist(),
            *(one["expected_active"], *one["active_range"], one["dormant"]),
            *(one["stability"], one["trend"], one["expected_change"]),
        )
        for one in run.communities
    ]
    described = "community code label size cohesion words hashtags topics central_members"
    turnout = "expected_active active_low active_high dormant"
    return _table(f"{described} {turnout} stability trend expected_change", rows)


def events(run: RunResults) -> pa.Table:
    rows = [
        (
            *(run.label_of(one["interval"]), one["kind"], code_of(one["identity"])),
            *(list(map(code_of, one["others"])), one["users"], tell(run, one)),
        )
        for one in run.evolution["events"]
    ]
    return _table("interval kind code others users description", rows)


def moves(run: RunResults) -> pa.Table:
    firm = run.firm_moves
    firm = firm.take(np.lexsort((shown_ranks(run)[firm["row"]], firm["interval"])))
    return pa.table(
        {
            "interval": _labelled(run, firm["interval"]),
            **_people(run, firm["row"].to_numpy()),
            **_named(run, firm["came_from"], "from_", pc.subtract(firm["interval"], 1)),
            **_named(run, firm["identity"], "to_", firm["interval"]),
        }
    )


def history(run: RunResults) -> pa.Table:
    counts = run.table("counts").filter(pc.field("sizes") > 0)
    counts = counts.sort_by([("interval", "ascending"), ("identity", "ascending")])
    named = _named(run, counts["identity"], intervals=counts["interval"])
    sizes = {"size": counts["sizes"], "active": counts["active"]}
    table = pa.table({"interval": _labelled(run, counts["interval"]), **named, **sizes})
    keys = zip(counts["interval"].to_pylist(), counts["identity"].to_pylist(), strict=True)
    known = {(x["interval"], x["identity"]): x for x in (run.subjects or counts[:0]).to_pylist()}
    subjects = [known.get(key, {"words": [], "posts": []}) for key in keys]
    words = pa.array([one["words"][:_SHOWN_WORDS] for one in subjects], pa.list_(pa.string()))
    posts = pa.array(map(_first_text, subjects), pa.string())
    return table.append_column("words", words).append_column("typical_post", posts)


def memberships(run: RunResults) -> pa.Table:
    """Every member of every interval, the silent ones too."""
    order, tables = run.in_shown_order(np.arange(len(run.users))), []
    for interval, identities in run.identities_back_in_time():
        rows = order[identities[order] >= 0]
        columns = [pa.repeat(run.label_of(interval), len(rows)), run.people["user_id"].take(rows)]
        tables.append(pa.table([*columns, _codes(pa.array(identities[rows]))], schema=_MEMBERSHIPS))
    return pa.concat_tables([_MEMBERSHIPS.empty_table(), *reversed(tables)])


def bursts(run: RunResults) -> pa.Table:
    rows = [
        (
            *(run.label_of(one["interval"]), one["topic"], burst_words(run, one)),
            *(round(one["share"], 4), round(one["usual"], 4)),
            *(None if one["peak"] is None else run.label_of(one["peak"]), _first_text(one)),
        )
        for one in run.evolution["bursts"]
    ]
    return _table("interval topic words share usual_share peak typical_post", rows)


def surges(run: RunResults) -> pa.Table:
    rows = [
        (
            *(run.label_of(one["interval"]), run.label_of(one["peak"])),
            *(one["volume"], one["usual"], one["words"][:_BURST_WORDS], _first_text(one)),
        )
        for one in run.evolution["surges"]
    ]
    return _table("interval peak posts usual_posts words typical_post", rows)


def burst_words(run: RunResults, burst: Mapping[str, Any]) -> list[str]:
    """The burst's own words, or its topic's where the run has no posts to tell them."""
    return burst["words"][:_BURST_WORDS] or run.words_of(burst["topic"])


def topics(run: RunResults) -> pa.Table:
    return _table("topic share words", [(x["topic"], x["share"], x["words"]) for x in run.topics])


def user_topics(run: RunResults) -> pa.Table:
    """Each user's leading topics so far, with their shares of the user's recent interests."""
    rows = run.in_shown_order(np.arange(len(run.users)))
    weights = run.memories[rows] if run.topics else np.zeros((0, 1))
    parts = weights / weights.sum(axis=1, keepdims=True).clip(1e-12)
    users, numbers = np.nonzero(parts >= _LEAST_SHARE)
    order = np.lexsort((-parts[users, numbers], users))
    users, numbers = users[order], numbers[order]
    return pa.table(_people(run, rows[users]) | _topic_columns(run, numbers, parts[users, numbers]))


def topics_over_time(run: RunResults) -> pa.Table:
    """Each topic's share of each interval, where every active user counts alike."""
    stored = run.table(topic_shares_file(run.record))
    sums = from_lists(stored.column(1))[:, : len(run.topics)]
    steps, numbers = np.indices(sums.shape).reshape(2, -1)
    parts = (sums / sums.sum(axis=1, keepdims=True).clip(1e-12)).ravel()
    dates = _labelled(run, stored["interval"]).take(steps)
    return pa.table({"interval": dates} | _topic_columns(run, numbers, parts))


def _topic_columns(run: RunResults, numbers: np.ndarray, parts: np.ndarray) -> dict[str, Any]:
    names = pa.array([" ".join(run.words_of(one)) for one in range(len(run.topics))], pa.string())
    return {"topic": numbers, "words": names.take(numbers), "share": parts}


TABLES: dict[str, Callable[[RunResults], pa.Table]] = {
    table.__name__: table
    for table in (
        *(members, shares, communities, topics, user_topics, topics_over_time),
        *(events, moves, history, memberships, bursts, surges),
    )
}


def tell(run: RunResults, event: Mapping[str, Any]) -> str:
    return "".join(code_of(x) if isinstance(x, int) else x for x in telling(run, event))


def telling(run: RunResults, event: Mapping[str, Any]) -> list[str | int]:
    """The event's sentence in pieces, with identities in the places of their codes."""

    def name(identity: int) -> list[str | int]:
        return [identity, f" ({run.label_at(identity, interval)})"]

    interval, identity = event["interval"], event["identity"]
    fields: dict[str, list[Any]] = {
        "name": name(identity),
        "others": [piece for one in event["others"] for piece in (" and ", *name(one))][1:],
        "users": [f"{event['users']:,}"],
        "code": [identity],
        "label": [run.subject_at(identity, interval)],
        "before": [run.subject_at(identity, event.get("since", interval))],
    }
    parsed = Formatter().parse(_TOLD[event["kind"]])
    return [x for text, key, *_ in parsed for x in (text, *fields.get(key or "", ())) if x != ""]


def shown_names(run: RunResults) -> pa.ChunkedArray:
    """Each user's handle where it is known, and else the id."""
    return pc.coalesce(run.people["handle"], run.people["user_id"])


def shown_ranks(run: RunResults) -> np.ndarray:
    return np.argsort(run.in_shown_order(np.arange(len(run.users))))


def _people(run: RunResults, rows: np.ndarray) -> dict[str, pa.ChunkedArray]:
    return {name: run.people[name].take(rows) for name in ("user_id", "handle")}


def _named(
    run: RunResults,
    identities: pa.ChunkedArray,
    prefix: str = "",
    intervals: pa.ChunkedArray | None = None,
) -> dict[str, pa.Array]:
    """Return the codes, and the labels of the forecast or else of those `intervals`."""
    if intervals is None:
        every = [run.labels[one] for one in range(len(run.labels))]
        labels = pa.array(every, pa.string()).take(identities)
    else:
        dated = map(run.label_at, identities.to_pylist(), intervals.to_pylist(), strict=True)
        labels = pa.array(dated, pa.string())
    return {f"{prefix}code": _codes(identities), f"{prefix}label": labels}


def _codes(identities: pa.Array | pa.ChunkedArray) -> pa.Array:
    every = range((pc.max(identities).as_py() or 0) + 1)
    return pa.array(map(code_of, every), pa.string()).take(identities)


def _first_text(described: Mapping[str, Any]) -> str | None:
    return described["posts"][0]["text"] if described["posts"] else None


def _labelled(run: RunResults, intervals: pa.ChunkedArray) -> pa.Array:
    distinct, places = np.unique(intervals.to_numpy(), return_inverse=True)
    return pa.array(map(run.label_of, distinct), pa.string()).take(places)


def _table(names: str, rows: list[tuple]) -> pa.Table:
    return pa.table(
        {name: [row[place] for row in rows] for place, name in enumerate(names.split())}
    )
