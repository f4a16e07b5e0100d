"""Reading a finished run."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.communities.stored_changes import (
    FLOW,
    community_columns,
    flows_of,
    read_names,
    summed,
    unpack_changes,
)
from tlsm_spark.config import Settings
from tlsm_spark.errors import UserError
from tlsm_spark.latent.recording import latent_columns
from tlsm_spark.numeric.arrays import Strings, from_ragged, groups, places_in, unit_rows
from tlsm_spark.posts.calendar import Calendar, clock_time
from tlsm_spark.posts.handles import Directory
from tlsm_spark.runtime.threads import shared_property
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.migrations import (
    needs_refit,
    shown_columns,
    upgraded_changes,
    upgraded_descriptions,
    upgraded_evolution,
    upgraded_users,
    upgraded_vectors,
)
from tlsm_spark.storage.record import read_record

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tlsm_spark.forecast.ranker import Ranker, Readers
    from tlsm_spark.profiles.terms import Vocabulary

_TOPIC_WORDS = 5


class RunResults:
    """A run's tables, each read when it is first wanted. Users are named by row of `users`."""

    is_pseudonymous = False

    def __init__(self, root: Location, record: Mapping[str, Any]) -> None:
        self.root, self.record = root, record
        self.settings = Settings.model_validate(record["settings"])

    @classmethod
    def open(cls, root: Location) -> Self:
        return cls(root, read_record(root))

    def file(self, stage: str, name: str) -> Location:
        folder = self.record["stages"].get(stage)
        if not folder or not (self.root / folder / name).exists():
            raise UserError(
                f"The run in {self.root} lacks its {stage} stage. If an update is replacing it, "
                "ask again; otherwise tlsm update --refit rebuilds it."
            )
        return self.root / folder / name

    def table(self, name: str) -> pa.Table:
        return self.file("answers", f"{name}.parquet").read_table()

    @cached_property
    def descriptions(self) -> dict[str, list[dict[str, Any]]]:
        return upgraded_descriptions(self.file("answers", "descriptions.json").read_json())

    @property
    def communities(self) -> list[dict[str, Any]]:
        return self.descriptions["communities"]

    @cached_property
    def evolution(self) -> dict[str, Any]:
        return upgraded_evolution(self.file("answers", "evolution.json").read_json())

    @cached_property
    def subjects(self) -> pa.Table | None:
        """Each community's `label`, `words` and `posts` in each `interval`, if they are known."""
        return None if needs_refit(self.record) else self.table("subjects")

    @property
    def names(self) -> dict[int, str]:
        """The names that the user has given to communities, which hold at every date."""
        return {}

    def label_at(self, identity: int, interval: int) -> str:
        return self.names.get(identity) or self.subject_at(identity, interval)

    def subject_at(self, identity: int, interval: int) -> str:
        """The community's label in that interval or the latest before it, or else its last."""
        intervals, labels = self._labels_in_time.get(identity, ((), ()))
        place = bisect_right(intervals, interval)
        return labels[place - 1] if place else self.labels[identity]

    @cached_property
    def _labels_in_time(self) -> dict[int, tuple[list[int], list[str]]]:
        if not self.subjects:
            return {}
        lists = [("interval", "list"), ("label", "list")]
        rows = self.subjects.group_by("identity", use_threads=False).aggregate(lists).to_pylist()
        return {row["identity"]: (row["interval_list"], row["label_list"]) for row in rows}

    def changes(self, rows: np.ndarray | None = None) -> Iterator[pa.Table]:
        """Yield every change of community of these users, or of all, a block of users at a time.

        Each has its `interval`, the user's `row`, `came_from`, `identity` and `is_firm`. A user's
        are in order of time.
        """
        if needs_refit(self.record):
            yield upgraded_changes(self.table("members"), self.users["user_id"], rows)
            return
        folder = self.file("communities", "users").parent
        names = read_names(folder)
        for piece in community_columns(folder, "changes").pieces(self.ids_of(rows)):
            yield unpack_changes(piece, self.rows_of(piece["user_id"]), names)

    @cached_property
    def flows(self) -> pa.Table:
        """The number of `users` with each `came_from` and `identity` in each `interval`."""
        if needs_refit(self.record):
            return summed(flows_of(next(self.changes())), FLOW)
        return self.table("flows")

    @cached_property
    def firm_moves(self) -> pa.Table:
        """The changes that are beyond doubt, in order of time."""
        firm = pa.concat_tables(one.filter(one["is_firm"]) for one in self.changes())
        return firm.sort_by("interval")

    def identities_back_in_time(
        self, rows: np.ndarray | None = None
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each interval, the last first, with these users' identities or -1."""
        stored = pa.concat_tables(self.changes(rows))
        changed, before = stored["row"].to_numpy(), stored["came_from"].fill_null(-1).to_numpy()
        changes, identities = dict(groups(stored["interval"].to_numpy())), self.users["identity"]
        if rows is not None:
            changed, identities = (
                pc.index_in(changed, pa.array(rows)).to_numpy(),
                identities.take(rows),
            )
        identities = identities.fill_null(-1).to_numpy()
        for interval in np.unique(self.table("counts")["interval"].to_numpy())[::-1].tolist():
            yield interval, identities
            identities, undone = identities.copy(), changes.get(interval, changed[:0])
            identities[changed[undone]] = before[undone]

    def identities_at(self, interval: int, rows: np.ndarray) -> np.ndarray:
        """These users' identities in that interval, and -1 for none."""
        found = (one for when, one in self.identities_back_in_time(rows) if when == interval)
        return next(found, np.full(len(rows), -1))

    @cached_property
    def users(self) -> pa.Table:
        """A row for each `user_id`, with the `handle`, the `community` and what is forecast."""
        users, handles = self.table("users"), self.table("handles")
        shown = self.file("communities", "communities.parquet")
        stored = shown.read_table(shown_columns(self.record))
        for name in stored.column_names:
            users = users.append_column(name, stored[name])
        rows, places = (
            places_in(users["user_id"], handles["user_id"]),
            np.full(len(users), -1, "i4"),
        )
        places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        users = users.append_column(
            "handle", handles["handle"].take(pa.array(places, mask=places < 0))
        )
        pa.default_memory_pool().release_unused()
        return upgraded_users(users)

    @cached_property
    def p_active(self) -> pa.ChunkedArray:
        """Each user's chance of posting in the predicted interval, if the run has forecast it."""
        if not (self.root / self.record["stages"]["answers"] / "p_active.parquet").exists():
            return pa.chunked_array([pa.nulls(len(self.users), pa.float32())])
        return self.table("p_active")["p_active"]

    @cached_property
    def topics(self) -> list[dict[str, Any]]:
        if "topics" not in self.record["stages"]:
            return []
        return self.file("topics", "topics.parquet").read_table().to_pylist()

    @cached_property
    def labels(self) -> dict[int, str]:
        """The label of every identity, past or present."""
        return {
            one["identity"]: one["label"] for kind in self.descriptions.values() for one in kind
        }

    @cached_property
    def membership(self) -> np.ndarray:
        """Each user's community, and -1 for none."""
        return self.users["community"].fill_null(-1).to_numpy()

    @cached_property
    def positions(self) -> np.ndarray:
        return self.vectors("embeddings")

    @shared_property
    def memories(self) -> np.ndarray:
        """Each user's decayed word topics, the longer the more active the user."""
        return self.vectors("memories")[:, : self.settings.topics.count]

    @cached_property
    def shares(self) -> np.ndarray:
        """Each user's predicted shares of the topics. Format 1 and runs from graphs have none."""
        if needs_refit(self.record) or not self.topics:
            return np.zeros((len(self.users), 0), np.float32)
        return self.vectors("shares")

    @shared_property
    def interests(self) -> np.ndarray:
        return unit_rows(self.memories)

    def vectors(self, name: str, rows: np.ndarray | None = None) -> np.ndarray:
        """Return these users' `embeddings`, `memories` or `shares`, or everyone's."""
        places, vectors = map(np.concatenate, zip(*self.vector_blocks(name, rows), strict=True))
        return vectors if rows is None else vectors[np.searchsorted(places, rows)]

    def vector_blocks(
        self, name: str, rows: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield ascending rows and their vectors, from only the blocks that hold these users."""
        if needs_refit(self.record):
            stored = self.file("latent", f"{name}.parquet").read_table()
            yield np.arange(len(self.users)), upgraded_vectors(stored, self.users["user_id"])
            return
        for piece in latent_columns(self.file("latent", "users").parent, name).pieces(
            self.ids_of(rows)
        ):
            vectors = from_ragged(piece[name], np.float32)[0].reshape(len(piece), -1)
            yield self.rows_of(piece["user_id"]), vectors

    @cached_property
    def summed_interests(self) -> pa.Table:
        """Each `identity`, or null for none, with the `sums` of its users' shares of the topics."""
        if not needs_refit(self.record):
            return self.table("interests")
        from tlsm_spark.forecast.descriptions import summed_interests

        identities = self.users["identity"].fill_null(-1).to_numpy()
        return summed_interests(identities, self.memories, np.ones(len(identities)))

    @property
    def has_ranker(self) -> bool:
        return "readers" in self.record["stages"]

    @cached_property
    def ranker(self) -> Ranker:
        from tlsm_spark.forecast.stored_readers import load_ranker

        return load_ranker(self.file("ranker", "weights.json").parent)

    @shared_property
    def readers(self) -> Readers:
        return self.readers_among(None)[0]

    def readers_among(self, rows: np.ndarray | None) -> tuple[Readers, np.ndarray]:
        """Return these users and the ranker's peers, or else everyone, and their ascending rows."""
        from tlsm_spark.forecast.stored_readers import load_readers

        folders = self.file("readers", "users").parent, self.file("ranker", "weights.json").parent
        readers, user_ids = load_readers(*folders, self.vocabulary.kinds, self.ids_of(rows))
        return readers, self.rows_of(user_ids)

    @shared_property
    def vocabulary(self) -> Vocabulary:
        from tlsm_spark.profiles.terms import Vocabulary

        return Vocabulary.load(self.file("topics", "terms.parquet").parent)

    def read_ahead(self) -> None:
        """Read every user's topics and profile while modules are imported."""
        pool = ThreadPoolExecutor(1)
        pool.submit(lambda: self.interests)
        if self.has_ranker:
            pool.submit(lambda: self.readers)

    def rows_of(self, user_ids: Strings) -> np.ndarray:
        """Return each user's row, or -1."""
        return places_in(self.users["user_id"], user_ids)

    def ids_of(self, rows: np.ndarray | None) -> pa.Array | None:
        """Return the users' ids in order, each once. None stands for everyone."""
        return (
            None if rows is None else self.users["user_id"].take(np.unique(rows)).combine_chunks()
        )

    @property
    def people(self) -> pa.Table:
        """Each user's `user_id` and `handle`, as they may be shown."""
        return self.users.select(["user_id", "handle"])

    def in_shown_order(self, rows: np.ndarray) -> np.ndarray:
        return np.sort(rows)

    @cached_property
    def intervals(self) -> np.ndarray:
        """The intervals that have posts, in order. An interval's place among them is its step."""
        return np.array(sorted(map(int, self.evolution["labels"])))

    def steps_of(self, intervals: ArrayLike) -> np.ndarray:
        return np.searchsorted(self.intervals, intervals)

    def label_of(self, interval: int) -> str:
        return self.evolution["labels"][str(interval)]

    def words_of(self, topic: int) -> list[str]:
        return self.topics[topic]["words"][:_TOPIC_WORDS]

    def brief(self, community: int) -> dict[str, Any]:
        keys = ("community", "identity", "label", "size", "dormant")
        return {key: self.communities[community][key] for key in keys}

    def find_user(self, name: str) -> int:
        """Take an id, or else a handle in any letter case."""
        return Directory(self.users["user_id"], self.users["handle"]).find(name, self.root)

    def find_community(self, name: int | str) -> int:
        """Take a number, as in `communities.parquet`, or a code such as C3."""
        match = re.fullmatch(r"(c?)(\d{1,9})", str(name).strip().lower())
        for one in self.communities:
            if match and one["identity" if match[1] else "community"] == int(match[2]):
                return one["community"]
        raise UserError(
            f"The run has no community '{name}'. It has {len(self.communities)}: give a number "
            "from 0, or a code such as C3."
        )

    def find_identity(self, name: int | str) -> int:
        """As `find_community`, and also take the code of a community that has ended."""
        match = re.fullmatch(r"c(\d{1,9})", str(name).strip().lower())
        if match and int(match[1]) in self.labels:
            return int(match[1])
        return self.communities[self.find_community(name)]["identity"]

    def find_interval(self, date: str) -> int:
        """Take an interval's label, or a date or time within the interval."""
        labels = [self.label_of(one) for one in self.intervals]
        if (date := str(date).strip()) in labels:
            return int(self.intervals[labels.index(date)])
        with suppress(ValueError):
            moment = datetime.fromisoformat(date).replace(tzinfo=None)
            hour = np.array((moment - clock_time(0)) // timedelta(hours=1))
            if (interval := int(Calendar.of(self.settings).interval_of(hour))) in self.intervals:
                return interval
        raise UserError(
            f"The run has no posts of '{date}'. It goes from {labels[0]} to {labels[-1]}."
        )
