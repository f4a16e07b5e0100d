"""The data of the charts of flows and of topics, each bounded whatever the size of the run."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.numeric.arrays import from_lists, largest
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.migrations import topic_shares_file

_FLOW_COLUMNS, _FLOWING_COMMUNITIES, _LISTED = 5, 20, 6
_CHARTED_TOPICS, _MOST_BURSTING, _MOST_PERIODS, _TOPIC_WORDS = 20, 10, 120, 3
_UNSETTLED_INTERVALS = 3
_OTHERS = -1


def flows(run: RunResults) -> dict[str, Any]:
    """Sizes at a few of the recent intervals and at the predicted one, and who moved between."""
    recent = run.evolution["recent"]
    if len(recent) == len(run.evolution["labels"]):
        # In a corpus's first intervals, most moves only correct a first impression.
        recent = recent[min(_UNSETTLED_INTERVALS, len(recent) // 4) :]
    places = np.unique(np.linspace(0, len(recent), _FLOW_COLUMNS).round().astype(int))
    observed = [recent[place] for place in places[:-1]]
    counts = run.table("counts")
    sizes = np.zeros((len(places), len(run.labels)), int)
    for row, interval in zip(sizes, observed, strict=False):
        then = counts.filter(pc.field("interval") == interval)
        row[then["identity"]] = then["sizes"]
    for one in run.communities:
        sizes[-1, one["identity"]] = one["size"]

    in_news = [
        x for event in run.evolution["events"] for x in (event["identity"], *event["others"])
    ]
    merit = sizes.max(axis=0, initial=0) * np.where(
        np.isin(range(len(run.labels)), in_news), 100, 1
    )
    shown = sorted(one for one in largest(merit, _FLOWING_COMMUNITIES).tolist() if merit[one])
    band = np.where(np.isin(range(len(run.labels)), shown), range(len(run.labels)), _OTHERS)
    spans = list(pairwise([*observed, recent[-1]]))
    pairs: list[Counter] = [Counter() for _ in spans]
    for changes in run.changes():
        for counted, span in zip(pairs, spans, strict=True):
            counted += _net_moves(changes, *span)
    moves = [_between_bands(one, band) for one in pairs]
    bands = _beside_partners(shown, sum(moves, Counter()))
    if sizes[:, band == _OTHERS].any() or any(_OTHERS in pair for step in moves for pair in step):
        bands.append(_OTHERS)
    return {
        "columns": [*map(run.label_of, observed), run.evolution["predicted"]],
        "bands": bands,
        "sizes": [[int(row[band == one].sum()) for one in bands] for row in sizes],
        "moves": [
            [[bands.index(a), bands.index(b), users] for (a, b), users in step.items()]
            for step in moves
        ],
        "moved": sum(one.total() for one in pairs),
        "largest": [[*pair, users] for pair, users in sum(pairs, Counter()).most_common(_LISTED)],
    }


def _net_moves(changes: pa.Table, after: int, until: int) -> Counter:
    """Count the users by their communities at two times, leaving out those who then had none."""
    between = changes.filter((pc.field("interval") > after) & (pc.field("interval") <= until))
    with_nulls = pc.ScalarAggregateOptions(skip_nulls=False)
    ends = between.group_by("row", use_threads=False).aggregate(
        [("came_from", "first", with_nulls), ("identity", "last", with_nulls)]
    )
    ends = ends.drop_null()
    sources, targets = (ends[end].to_pylist() for end in ("came_from_first", "identity_last"))
    return Counter(pair for pair in zip(sources, targets, strict=True) if pair[0] != pair[1])


def _between_bands(moves: Counter, band: np.ndarray) -> Counter:
    banded: Counter = Counter()
    for (source, target), users in moves.items():
        if band[source] != band[target]:
            banded[int(band[source]), int(band[target])] += users
    return banded


def _beside_partners(identities: list[int], moves: Counter) -> list[int]:
    """Order the bands so that the largest flows are short."""
    chains = {one: [one] for one in identities}
    for (source, target), _ in moves.most_common():
        if source in chains and target in chains and chains[source] is not chains[target]:
            first, second = chains[source], chains[target]
            first = first[::-1] if first.index(source) < len(first) / 2 else first
            second = second[::-1] if second.index(target) >= len(second) / 2 else second
            chains |= dict.fromkeys(joined := first + second, joined)
    return list(dict.fromkeys(one for chain in chains.values() for one in chain))


def topics_over_time(run: RunResults) -> dict[str, Any] | None:
    """The largest topics and those that burst most, in the order of their peaks."""
    if not run.topics:
        return None
    table = run.table(topic_shares_file(run.record))
    intervals, topic_shares = table["interval"].to_numpy(), from_lists(table.column(1))
    together = -(-len(intervals) // _MOST_PERIODS)
    sums = np.add.reduceat(topic_shares, range(0, len(topic_shares), together))
    shares = sums / sums.sum(axis=1, keepdims=True).clip(1e-9)
    bursts = strongest_bursts(run)
    chosen = [burst["topic"] for burst in bursts[:_MOST_BURSTING]]
    chosen += largest(topic_shares.sum(axis=0), _CHARTED_TOPICS).tolist()
    chosen = [one for one in dict.fromkeys(chosen) if sums[:, one].any()][:_CHARTED_TOPICS]
    chosen.sort(key=lambda topic: int(shares[:, topic].argmax()))
    return {
        "periods": list(map(run.label_of, intervals[::together])),
        "together": together,
        "names": [" ".join(run.words_of(one)[:_TOPIC_WORDS]) or f"topic {one}" for one in chosen],
        "shares": (100 * shares[:, chosen].T.astype(float)).round(1).tolist(),
        "bursts": [
            [
                int(np.searchsorted(intervals, one["interval"])) // together,
                chosen.index(one["topic"]),
            ]
            for one in bursts[:_MOST_PERIODS]
            if one["topic"] in chosen
        ],
    }


def strongest_bursts(run: RunResults) -> list[dict[str, Any]]:
    return sorted(run.evolution["bursts"], key=lambda burst: burst["usual"] - burst["share"])
