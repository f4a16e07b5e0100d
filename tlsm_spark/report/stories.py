"""What became of each community: its events, and where its members came from and went."""

from collections.abc import Mapping
from typing import Any

import pyarrow.compute as pc

from tlsm_spark.communities.stored_changes import summed
from tlsm_spark.history.labels import code_of
from tlsm_spark.queries import tables
from tlsm_spark.queries.colours import colour_of, shape_of
from tlsm_spark.queries.results import RunResults
from tlsm_spark.report.dates import quote
from tlsm_spark.report.roster import Roster

_MOST_PARTNERS, _MOST_LISTED, _MOST_QUOTED = 6, 3000, 200


def identities(run: RunResults) -> list[dict[str, Any]]:
    """Every code's look and `life`, with its `arrivals` and `departures` by the other end."""
    changes = summed(run.flows.drop_columns("interval"), ["came_from", "identity"])
    order = [("users", "descending"), ("came_from", "ascending"), ("identity", "ascending")]
    counts = run.table("counts").filter(pc.field("sizes") > 0)
    lives = counts.group_by("identity").aggregate([("interval", "min"), ("interval", "max")])
    described: list[dict[str, Any]] = [
        {"code": code_of(one), "label": _last_label(run, one), "colour": colour_of(one)}
        | dict(zip(("shape", "glyph"), shape_of(one), strict=True))
        | {"name": run.names.get(one), "life": None, "arrivals": [], "departures": []}
        for one in range(len(run.labels))
    ]
    for one in lives.to_pylist():
        life = run.steps_of([one["interval_min"], one["interval_max"]])
        described[one["identity"]]["life"] = life.tolist()
    for change in changes.sort_by(order).to_pylist():
        source, target, users = change["came_from"], change["identity"], change["users"]
        for own, other, kind in ((target, source, "arrivals"), (source, target, "departures")):
            if own is not None and own != other:
                _count(described[own][kind], other, users)
    return described


def _last_label(run: RunResults, identity: int) -> str:
    is_alive = any(one["identity"] == identity for one in run.communities)
    return run.labels[identity] if is_alive else run.label_at(identity, run.evolution["last"])


def _count(partners: list[list[Any]], other: int | None, users: int) -> None:
    """Beyond the largest few, the other ends are counted together under -1."""
    if len(partners) > _MOST_PARTNERS:
        partners[-1][1] += users
    else:
        partners.append([other if len(partners) < _MOST_PARTNERS else -1, users])


def news(run: RunResults, roster: Roster) -> dict[str, Any]:
    """The latest events, bursts and surges, in order of time, and how many there are `of` each."""
    evolution = run.evolution

    def listed(kind: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
        return {"rows": rows, "of": len(evolution[kind])}

    def peaks(kind: str, *keys: str) -> list[dict[str, Any]]:
        latest = sorted(evolution[kind], key=lambda one: one["interval"])[-_MOST_LISTED:]
        return [
            {"step": step_of(one), "peak": one["peak"] and int(run.steps_of(one["peak"]))}
            | {key: round(one[key], 3) for key in keys}
            | {"words": tables.burst_words(run, one) if "topic" in one else one["words"][:5]}
            | {"quote": quote(one["posts"][0], roster) if one["posts"] and is_quoted else None}
            for place, one in enumerate(latest)
            for is_quoted in [len(latest) - place <= _MOST_QUOTED]
        ]

    def step_of(one: Mapping[str, Any]) -> int:
        return int(run.steps_of(one["interval"]))

    events = [
        {"step": step_of(one), "kind": one["kind"], "told": tables.telling(run, one)}
        for one in evolution["events"][-_MOST_LISTED:]
    ]
    return {
        "events": listed("events", events),
        "bursts": listed("bursts", peaks("bursts", "share", "usual")),
        "surges": listed("surges", peaks("surges", "volume", "usual")),
    }
