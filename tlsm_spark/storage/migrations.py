"""Opening runs that earlier releases stored. Their files are never changed.

Format 1 cut words otherwise and had other models, so its first update refits from its posts. It
has no record of strays, and its posts read with nulls in the columns that they lack.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.numeric.arrays import Strings, from_bytes, from_lists, places_in
from tlsm_spark.storage.location import Location

FORMAT_VERSION = 2


def needs_refit(record: Mapping[str, Any]) -> bool:
    return bool(record["format_version"] < FORMAT_VERSION)


def upgraded_descriptions(
    stored: dict[str, list[dict[str, Any]]],
) -> dict[str, list[dict[str, Any]]]:
    """Format 1 did not forecast who will post, and its labels had no phrases."""
    lacking: dict[str, Any] = {
        "expected_active": None,
        "active_range": [None, None],
        "dormant": False,
        "phrases": {},
        **dict.fromkeys(("stability", "expected_change", "trend")),
    }
    return {kind: [lacking | one for one in described] for kind, described in stored.items()}


def upgraded_evolution(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no surges and no forecast of moves, and its bursts no peaks, words or posts."""
    lacking = {"surges": [], "margin": 0}
    bursts = [{"peak": None, "words": [], "posts": []} | one for one in stored["bursts"]]
    return lacking | dict.fromkeys(("backtest", "largest_change")) | stored | {"bursts": bursts}


def upgraded_users(users: pa.Table) -> pa.Table:
    """Format 1 did not say how sure a membership was, or who would move."""
    kinds = {"confidence": pa.float32(), "p_move": pa.float32(), "destination": pa.int32()}
    for name in (name for name in kinds if name not in users.column_names):
        users = users.append_column(name, pa.nulls(len(users), kinds[name]))
    return users


def shown_columns(record: Mapping[str, Any]) -> list[str]:
    """Name what `communities.parquet` says of each user."""
    return ["community", "strength"] + ["confidence"] * (not needs_refit(record))


def upgraded_changes(members: pa.Table, user_ids: Strings, rows: np.ndarray | None) -> pa.Table:
    """Format 1 had one table of all changes of community. Return those of some `rows`, or all."""
    places = places_in(user_ids, members["user_id"])
    changes = members.drop_columns("user_id").append_column("row", pa.array(places))
    return changes if rows is None else changes.filter(np.isin(places, rows))


def upgraded_vectors(stored: pa.Table, user_ids: Strings) -> np.ndarray:
    """Format 1 had a file of each kind of vector, without the users who wrote no word."""
    vectors = from_lists(stored["vector"])
    rows = np.zeros((len(user_ids), vectors.shape[1]), np.float32)
    rows[places_in(user_ids, stored["user_id"])] = vectors
    return rows


def stored_topic_counts(preferences: list[Location], user_ids: pa.Array, topics: int) -> np.ndarray:
    """Format 1 stored each document's topic counts. Return these users' sums over the whole run.

    An update stored the interval before it again, and the later of the two counts.
    """
    totals, replaced_from = np.zeros((len(user_ids), topics)), np.inf
    for folder in reversed(preferences):
        ends = [replaced_from]
        for window in folder.glob("windows/window=*"):
            table = window.location.read_table()
            intervals = table["interval"].to_numpy()
            users = pc.index_in(table["user_id"], user_ids).fill_null(-1).to_numpy()
            kept = (users >= 0) & (intervals < replaced_from)
            np.add.at(totals, users[kept], from_bytes(table["counts"])[kept, :topics])
            ends.append(intervals.min())
        replaced_from = min(ends)
    return totals


def upgraded_settings(record: Mapping[str, Any]) -> dict[str, Any]:
    """A run of format 1 that did not settle its communities had the paper's settings."""
    settings = dict(record["settings"])
    if needs_refit(record) and not settings["communities"]["settle"]:
        settings["communities"] = settings["communities"] | {"consensus": False}
        settings["forecast"] = {"ranker": False}
    return settings


def topic_shares_file(record: Mapping[str, Any]) -> str:
    return "voices" if needs_refit(record) else "topic-shares"


def stored_snapshot(file: Location) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Format 1 stored its last few snapshots, in 16 bits an entry. Return one's users and rows."""
    table = file.read_table()
    return table["user_id"], from_bytes(table["row"], np.uint16) / np.float32(2**16 - 1)


def terms_file(record: Mapping[str, Any]) -> str:
    """Name the file of the topics stage that lists the accounts that are often mentioned."""
    return "engagement.parquet" if needs_refit(record) else "terms.parquet"


def is_same_corpus_without_checksums(
    backtest: Mapping[str, Any], run: Mapping[str, Any], labels: Mapping[str, str]
) -> bool:
    """Format 1 has only counts: the run must hold the test days, and have had as many records."""
    totals = [run["records"]]
    for update in reversed(run["updates"]):
        totals.append(totals[-1] - update["records"])
    return backtest["records"] in totals and set(backtest["days"]) <= set(labels.values())
