"""A user's network, from the posts, the terms and the topics of a finished prediction."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from tlsm_spark.circles.io.profile_tables import Profiles, read_profile_table
from tlsm_spark.circles.io.reading import Ego, with_circles
from tlsm_spark.circles.io.run_profiles import leaves_in_run
from tlsm_spark.circles.io.run_ties import (
    Counts,
    contacts,
    counts_among,
    counts_around,
    edge_weights,
    strength,
)
from tlsm_spark.circles.network import Network, name_finder
from tlsm_spark.circles.settings import CircleSettings
from tlsm_spark.errors import UserError
from tlsm_spark.posts.handles import Directory
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.migrations import needs_refit
from tlsm_spark.storage.record import all_stages
from tlsm_spark.storage.tables import TableFile

_FEWEST_FRIENDS = 10


class RunEgos:
    """The networks of a run's users. What they all need is read once."""

    def __init__(self, spark: SparkSession, run: str) -> None:
        self._run = stored = RunResults.open(root := Location.parse(spark, run))
        for stage in ("posts", "preferences" if needs_refit(stored.record) else "terms"):
            if not all((root / folder).exists() for folder in all_stages(stored.record, stage)):
                raise UserError(
                    f"The run in {root} lacks its {stage} stage. Run tlsm predict again."
                )
        self._posts = Posts.load(root / stored.record["stages"]["posts"], stored.settings)
        named = self._posts.table.select("user_id", "handle").distinct().toArrow()
        named = named.sort_by([("user_id", "ascending"), ("handle", "ascending")])
        self._directory = Directory(named["user_id"], named["handle"])
        self.contacts = contacts(self._posts.table, self._directory)

    def ego(
        self,
        user: str,
        settings: CircleSettings,
        files: Mapping[str, TableFile],
        directed: bool | None = None,
    ) -> Ego:
        """`files` may hold `profiles` to add to the run's own, `seeds` and true `circles`."""
        root, directory = self._run.root, self._directory
        ego = directory.user_ids[directory.find(user, root)].as_py()
        if not (around := counts_around(self.contacts, ego)):
            raise UserError(f"{user} mentions or answers nobody in {root}, and nobody does {user}.")
        notes: list[str] = []
        friends = choose_friends(around, ego, settings, notes)
        counts = counts_among(self.contacts, friends)
        # An account without posts has no profile, so only an edge can place it.
        user_ids = self._posts.user_ids
        users = pc.filter(user_ids, pc.is_in(user_ids, pa.array([*friends, ego])))
        profiles: Profiles = {name: [] for name in users.to_pylist()}
        for name, leaf in leaves_in_run(self._run, self._posts, users):
            profiles[name].append(leaf)
        handles = self._handles(users)
        if file := files.get("profiles"):
            _add_metadata(profiles, file, {ego, *profiles}.union(*counts), handles, notes)
        network = Network.of(edge_weights(counts), profiles, ego, directed is not False)
        return with_circles(replace(network, handles=handles), files, notes)

    def _handles(self, users: pa.Array) -> dict[str, str]:
        """Prefer the handle that the run's other answers show, which is the user's latest."""
        known = self._run.table("handles")
        rows = known.filter(pc.is_in(known["user_id"], users)).select(["user_id", "handle"])
        return dict(zip(*rows.drop_null().to_pydict().values(), strict=True))


def choose_friends(
    around: Counts, ego: str, settings: CircleSettings, notes: list[str]
) -> list[str]:
    """Return those with the strongest ties to the ego, and add notes on who is left out."""
    ties = {one: strength(around, ego, one) for one in set().union(*around) - {ego}}
    ranked = sorted(ties, key=lambda one: (-ties[one], one))
    strong = [one for one in ranked if ties[one] >= settings.min_tie]
    if len(strong) < min(_FEWEST_FRIENDS, len(ranked)):
        notes.append(f"Only {len(strong)} ties reach min_tie, so weaker ones count too.")
        strong = ranked
    elif weak := len(ranked) - len(strong):
        notes.append(f"Left out {weak:,} accounts whose tie is below min_tie={settings.min_tie:g}.")
    if len(strong) > settings.max_friends:
        notes.append(
            f"Kept the {settings.max_friends:,} strongest of {len(strong):,} ties (max_friends)."
        )
    return strong[: settings.max_friends]


def _add_metadata(
    profiles: Profiles, file: TableFile, people: set[str], handles: dict[str, str], notes: list[str]
) -> None:
    table = read_profile_table(file, name_finder(people, handles))
    if not (described := people & set(table)):
        example = min(people)
        raise file.fault(
            f"has none of the friends' ids or handles, such as {handles.get(example, example)}."
        )
    if lacking := len(people - described):
        notes.append(f"{file.name} leaves out {lacking:,} friends.")
    # A column of names would give each friend a feature that says nothing.
    holders = Counter(leaf for name in described for leaf in table[name])
    for name in described:
        profiles.setdefault(name, []).extend(leaf for leaf in table[name] if holders[leaf] > 1)
