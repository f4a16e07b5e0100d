"""A run as its user has edited it. The stored stages stay the model's own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.communities.members import strengths
from tlsm_spark.communities.stored_changes import FLOW, summed
from tlsm_spark.queries.edits import Edits
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.migrations import topic_shares_file

Described = dict[str, Any]


class Edited(RunResults):
    """Merged communities are one at every date, so sizes, moves and events still agree."""

    def __init__(self, root: Location, record: Mapping[str, Any]) -> None:
        super().__init__(root, record)
        self.edits, self._model = Edits.read(root, record), RunResults(root, record)

    @property
    def names(self) -> dict[int, str]:
        return dict(self.edits.names)

    def table(self, name: str) -> pa.Table:
        table = super().table(name)
        if not self.edits.merged or name not in ("counts", "subjects"):
            return table
        if name == "subjects":
            return self._merged_subjects(table)
        return summed(self._recoded(table, "identity"), ["interval", "identity"])

    def changes(self, rows: np.ndarray | None = None) -> Iterator[pa.Table]:
        return map(self._between_merged, super().changes(rows))

    @cached_property
    def flows(self) -> pa.Table:
        return summed(self._between_merged(super().flows), FLOW)

    @cached_property
    def summed_interests(self) -> pa.Table:
        return self._recoded(super().summed_interests, "identity")

    @cached_property
    def descriptions(self) -> dict[str, list[Described]]:
        kinds = super().descriptions
        if self.edits.merged:
            users = self.users
            joined = [self._joined(identity, parts) for identity, parts in self._parts.items()]
            for number, one in enumerate(joined):
                one["community"] = number
                if "merged" in one:
                    own = users["strength"].filter(pc.equal(users["community"], number))
                    one["cohesion"] = round(pc.mean(own).as_py(), 3)
            everyone = chain(*kinds.values())
            former = [one for one in everyone if one["identity"] not in self._parts]
            kinds = {"communities": joined, "former": former}
        for one in chain(*kinds.values()):
            one["label"] = self.edits.names.get(one["identity"], one["label"])
        return kinds

    @cached_property
    def users(self) -> pa.Table:
        """A user who was likely to move within a merged community has no forecast of a move."""
        if not self.edits.merged:
            return super().users
        users = self._recoded(self._recoded(self._model.users, "identity"), "destination")
        numbers = pc.index_in(users["identity"], pa.array(self._parts, pa.int32()))
        strength = users["strength"].to_numpy().copy()
        rows = np.flatnonzero(pc.is_in(users["identity"], self._kept).to_numpy())
        if len(rows):
            strength[rows] = strengths(
                numbers.take(rows).to_numpy(), self._model.vectors("embeddings", rows)
            )
        stays = pc.equal(users["identity"], users["destination"]).fill_null(False)
        columns = {name: pc.if_else(stays, None, users[name]) for name in ("p_move", "destination")}
        columns |= {"community": numbers, "strength": pa.array(strength, from_pandas=True)}
        return pa.table(dict(zip(users.column_names, users.columns, strict=True)) | columns)

    @cached_property
    def evolution(self) -> dict[str, Any]:
        """Events are read off the merged record again."""
        stored = super().evolution
        if not self.edits.merged:
            return stored
        from tlsm_spark.history.events import find_events, largest_change
        from tlsm_spark.history.record import Record

        counts, shares = map(self.table, ("counts", topic_shares_file(self.record)))
        record = Record(self.flows, counts, shares, first_new=0, codes=stored["identities"])
        intervals = record.intervals.tolist()
        events = [one.dated(intervals) for one in find_events(record.ledger)] + [
            one
            for one in stored["events"]
            if one["kind"] == "changed subject" and one["identity"] not in self.edits.merged
        ]
        return stored | {
            "events": sorted(events, key=lambda one: (one["interval"], one["kind"])),
            "largest_change": largest_change(record.ledger, len(stored["recent"])),
        }

    @property
    def _kept(self) -> pa.Array:
        return pa.array(self.edits.merged.values(), pa.int32())

    @cached_property
    def _parts(self) -> dict[int, list[Described]]:
        """The model's communities in each of the edited ones, the largest first."""
        parts = defaultdict(list)
        for one in self._model.communities:
            parts[self.edits.merged.get(one["identity"], one["identity"])].append(one)
        return dict(sorted(parts.items(), key=lambda pair: -sum(x["size"] for x in pair[1])))

    def _recoded(self, table: pa.Table, name: str) -> pa.Table:
        places = pc.index_in(table[name], pa.array(self.edits.merged, pa.int32()))
        codes = pc.coalesce(self._kept.take(places), table[name].cast(pa.int32()))
        return table.set_column(table.column_names.index(name), name, codes)

    def _between_merged(self, changes: pa.Table) -> pa.Table:
        if not self.edits.merged:
            return changes
        changes = self._recoded(self._recoded(changes, "identity"), "came_from")
        return changes.filter(
            pc.not_equal(changes["identity"], changes["came_from"]).fill_null(True)
        )

    def _joined(self, identity: int, parts: list[Described]) -> Described:
        """The parts' ranges add up to a cautious one. Stability is of the model's own borders."""
        if [one["identity"] for one in parts] == [identity]:
            return dict(parts[0])
        parts = sorted(parts, key=lambda one: one["identity"] != identity)
        counted = ("size", "active", "expected_active", "expected_change")
        sums = {key: round(sum(one[key] or 0 for one in parts), 1) for key in counted}
        trends = {one["trend"] for one in parts}
        return (parts[0] | sums) | {
            "identity": identity,
            "merged": [one["identity"] for one in parts if one["identity"] != identity],
            **{key: _in_turns(parts, key) for key in ("words", "central", "posts")},
            "hashtags": _mean_shares([(one["size"], one["hashtags"]) for one in parts]),
            "topics": self._leading_topics(identity, max(len(one["topics"]) for one in parts)),
            "active_range": np.sum([one["active_range"] for one in parts], axis=0).tolist(),
            "dormant": all(one["dormant"] for one in parts),
            "trend": trends.pop() if len(trends) == 1 else None,
            "stability": None,
        }

    def _leading_topics(self, identity: int, count: int) -> list[Described]:
        if not count:
            return []
        rows = np.flatnonzero(self.users["identity"].fill_null(-1).to_numpy() == identity)
        shares = self.p_active.to_numpy()[rows] @ self.vectors("shares", rows)
        return [
            {"topic": topic, "share": round(float(shares[topic] / shares.sum()), 3)}
            for topic in np.argsort(-shares)[:count].tolist()
        ]

    def _merged_subjects(self, table: pa.Table) -> pa.Table:
        """In each interval, the label is the kept community's, and the words are all the parts'."""
        absorbed = pa.array(self.edits.merged, pa.int32())
        is_part = pc.is_in(table["identity"], pa.concat_arrays([absorbed, self._kept]))
        together: dict[tuple[int, int], list[Described]] = defaultdict(list)
        for one in table.filter(is_part).to_pylist():
            kept = self.edits.merged.get(one["identity"], one["identity"])
            parts = together[one["interval"], kept]
            parts.insert(0 if kept == one["identity"] else len(parts), one | {"identity": kept})
        rows = [
            parts[0] | {key: _in_turns(parts, key) for key in ("words", "posts")}
            for parts in together.values()
        ]
        tables = [table.filter(pc.invert(is_part)), pa.Table.from_pylist(rows, table.schema)]
        return pa.concat_tables(tables).sort_by("interval")


def _in_turns(parts: list[Described], key: str) -> list[Any]:
    """Take from each part's list in turn, as many as the longest has."""
    taken: list[Any] = []
    for item in chain(*zip_longest(*(one[key] for one in parts))):
        if item is not None and item not in taken:
            taken.append(item)
    return taken[: max(len(one[key]) for one in parts)]


def _mean_shares(parts: list[tuple[int, dict[str, float]]]) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for size, own in parts:
        for tag, share in own.items():
            shares[tag] += share * size / sum(size for size, _ in parts)
    return {tag: round(shares[tag], 3) for tag in sorted(shares, key=lambda tag: -shares[tag])}
