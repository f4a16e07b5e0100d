"""Where a user belongs, and why."""

from bisect import bisect_left
from itertools import groupby
from typing import Any

import numpy as np

from tlsm_spark.communities.members import community_sums
from tlsm_spark.history.labels import code_of
from tlsm_spark.numeric.arrays import from_lists, largest, unit_rows
from tlsm_spark.queries.results import RunResults

_TOPICS, _LEAST_SHARE = 5, 0.03


def explain_user(run: RunResults, name: str, count: int) -> dict[str, Any]:
    row = run.find_user(name)
    (user,) = run.users.slice(row, 1).to_pylist()
    community, (position,) = user["community"], run.vectors("embeddings", np.array([row]))
    nearest = _next_nearest(run, user, position)
    similarity = np.concatenate([one @ position for _, one in run.vector_blocks("embeddings")])
    similarity[row] = 0
    p_active = run.p_active[row].as_py()
    return {
        "user_id": user["user_id"],
        "handle": user["handle"],
        "predicted_interval": run.evolution["predicted"],
        "community": None if community is None else run.brief(community),
        "strength": None if community is None else round(user["strength"], 3),
        "next_nearest": nearest,
        "p_active": None if p_active is None else round(p_active, 3),
        "margin": run.evolution["margin"],
        **{x: None if user[x] is None else round(user[x], 3) for x in ("confidence", "p_move")},
        "destination": None if user["destination"] is None else nearest,
        "active_intervals": user["intervals"],
        "last_seen": run.label_of(user["last_seen"]) if user["intervals"] else None,
        "topics": _topics(run, row) if position.any() and run.topics else [],
        "nearest_users": ranked_users(run, similarity, similarity, count),
        "path": _path(run, row),
    }


def _next_nearest(run: RunResults, user: dict[str, Any], position: np.ndarray) -> dict | None:
    """Only members have theirs stored, and only since format 2."""
    if user["destination"] is not None:
        other, strength = run.find_community(code_of(user["destination"])), user["next_strength"]
    else:
        closeness = unit_rows(community_sums(run.membership, run.positions)) @ position
        others = [x for x in largest(closeness, 2) if x != user["community"] and closeness[x] > 0]
        if not others:
            return None
        other, strength = others[0], float(closeness[others[0]])
    return run.brief(other) | {"strength": round(strength, 3)}


def ranked_users(
    run: RunResults, merit: np.ndarray, similarity: np.ndarray, count: int
) -> list[dict[str, Any]]:
    rows = largest(merit, count)
    rows = rows[merit[rows] > 0]
    users = run.users.select(["user_id", "handle", "community", "identity"]).take(rows).to_pylist()
    return [
        user | {"similarity": round(float(similarity[row]), 3)}
        for user, row in zip(users, rows, strict=True)
    ]


def leading_topics(run: RunResults, interests: np.ndarray) -> list[dict[str, Any]]:
    shares = interests / interests.sum()
    return [
        {"topic": topic, "words": run.words_of(topic), "share": round(float(shares[topic]), 3)}
        for topic in largest(shares, _TOPICS).tolist()
        if shares[topic] >= min(_LEAST_SHARE, shares.max())
    ]


def _topics(run: RunResults, row: int) -> list[dict[str, Any]]:
    """The user's leading topics, beside their shares in the community and among everyone."""
    sums = from_lists(run.summed_interests["sums"])
    identities = run.summed_interests["identity"].fill_null(-1).to_numpy()
    own = run.users["identity"][row].as_py()
    everyone, fellows = (
        sums.sum(axis=0),
        sums[identities == (-1 if own is None else own)].sum(axis=0),
    )
    (memory,) = run.vectors("memories", np.array([row]))[:, : len(everyone)]
    return [
        one
        | {
            "community_share": round(float(fellows[one["topic"]] / fellows.sum()), 3),
            "overall_share": round(float(everyone[one["topic"]] / everyone.sum()), 3),
        }
        for one in leading_topics(run, memory)
    ]


def _path(run: RunResults, row: int) -> list[dict[str, Any]]:
    """Each stay in one community, from the user's first interval to the run's last."""
    numbers = list(map(int, run.evolution["labels"]))
    steps = [step for block in run.changes(np.array([row])) for step in block.to_pylist()]
    arrivals = [next(stay) for _, stay in groupby(steps, lambda step: step["identity"])]
    ends = [numbers[bisect_left(numbers, one["interval"]) - 1] for one in arrivals[1:]]
    path = [
        {
            "from": run.label_of(one["interval"]),
            "to": run.label_of(end),
            "identity": one["identity"],
            "moved": one["came_from"] not in (None, one["identity"]),
            "label": None if one["identity"] is None else run.label_at(one["identity"], end),
        }
        for one, end in zip(arrivals, [*ends, numbers[-1]], strict=False)
    ]
    if path and path[0]["moved"]:
        left = {"identity": arrivals[0]["came_from"], "label": run.labels[arrivals[0]["came_from"]]}
        path.insert(0, {"from": None, "to": None, "moved": False, **left})
    return path
