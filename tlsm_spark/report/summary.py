"""The facts behind the report's opening sentences."""

from typing import Any

import pyarrow.compute as pc

from tlsm_spark.numeric.arrays import largest
from tlsm_spark.queries.results import RunResults
from tlsm_spark.report.charts import strongest_bursts

_LIKELY_MOVERS, _LEAST_SEEN, _LEAST_CHANCE, _TOLD_EVENTS = 6, 3, 0.2, 2
DOUBTFUL_STABILITY = 0.6


def summary(run: RunResults) -> dict[str, Any]:
    since, communities = run.evolution["recent"][0], run.communities
    events = [one for one in run.evolution["events"] if one["interval"] >= since]
    # A community that forms or ends matters more than a large one that finds other words.
    ranked = sorted(events, key=lambda one: (one["kind"] == "changed subject", -one["users"]))
    turnouts = [one["expected_active"] for one in communities]
    stabilities = [one["stability"] for one in communities if one["stability"] is not None]
    chances = pc.sum(run.users["p_move"]).as_py()
    return {
        "members": sum(one["size"] for one in communities),
        "expected": None if None in turnouts else round(sum(turnouts)),
        "events": events,
        "largest_events": sorted(ranked[:_TOLD_EVENTS], key=lambda one: one["interval"]),
        "burst": next((x for x in strongest_bursts(run) if x["interval"] >= since), None),
        "movers": _net_movers(run, since),
        "expected_movers": None if chances is None else round(chances),
        "likely_movers": _likely_movers(run),
        "rated": len(stabilities),
        "doubtful": sum(one < DOUBTFUL_STABILITY for one in stabilities),
    }


def _net_movers(run: RunResults, since: int) -> int:
    """Count those who ended the recent intervals elsewhere than they began."""
    firm = run.firm_moves.filter(pc.field("interval") >= since)
    ends = [("came_from", "first"), ("identity", "last")]
    net = firm.group_by("row", use_threads=False).aggregate(ends)
    return len(net.filter(pc.field("came_from_first") != pc.field("identity_last")))


def _likely_movers(run: RunResults) -> list[dict[str, Any]]:
    # A user who has been seen only once or twice is not yet anywhere to move from.
    is_settled = run.users["intervals"].to_numpy() > _LEAST_SEEN
    chances = is_settled * run.users["p_move"].fill_null(0).to_numpy()
    rows = largest(chances, _LIKELY_MOVERS)
    return run.users.take(rows[chances[rows] >= _LEAST_CHANCE]).to_pylist()
