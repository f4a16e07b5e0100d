"""The state of the forward pass before a run's last interval, from which an update carries on."""

from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.assignment import Review
from tlsm_spark.communities.journal import restore_users
from tlsm_spark.communities.members import community_sizes
from tlsm_spark.communities.movers import MoveForecaster, Prospects
from tlsm_spark.communities.stored_changes import community_columns
from tlsm_spark.communities.tracking import TALLIES
from tlsm_spark.numeric.arrays import from_bytes, groups, places_in, to_bytes
from tlsm_spark.storage.location import Location


@dataclass(frozen=True)
class Checkpoint:
    """`intervals` has the interval of each step so far. Users' own state is in their table."""

    intervals: list[int]
    review: Review
    watched: list[Prospects]

    def write(self, user_ids: pa.Array, centres: np.ndarray, folder: Location) -> None:
        """A community born later has its place among the `centres`, and so can keep its code."""
        known = len(self.review.centres)
        review = asdict(self.review) | {
            "centres": [*self.review.centres.tolist(), *centres[known:].tolist()]
        }
        review |= {x: np.pad(review[x], (0, len(centres) - known)).tolist() for x in TALLIES}
        (folder / "review.json").write_json({"intervals": self.intervals, "review": review})
        tables = [
            pa.table(
                {
                    "step": np.full(len(one.users), one.step),
                    "user_id": user_ids.take(one.users),
                    **{name: getattr(one, name) for name in ("codes", "other", "later")},
                    "features": to_bytes(one.features),
                }
            )
            for one in self.watched
        ]
        if tables:
            (folder / "watched.parquet").write_table(pa.concat_tables(tables))


def restore(
    forecaster: MoveForecaster, user_ids: pa.Array, communities: Location
) -> tuple[list[int], bool]:
    """Put the forecaster and its tracker back as they were, for a sample that may have changed.

    Return the steps' intervals, and whether this sample lacks one of the communities.
    """
    tracker, stored = forecaster.tracker, (communities / "review.json").read_json()
    rows = community_columns(communities, "checkpoint").read(user_ids)
    restore_users(tracker.users, user_ids, rows)
    fields, width = stored["review"], tracker.users.levels.shape[1]
    fields["centres"] = np.array(fields["centres"], np.float32).reshape(-1, width)
    review = Review(**fields | {x: np.array(fields[x], kind) for x, kind in TALLIES.items()})
    sizes, were = community_sizes(tracker.users.codes, len(review.sizes)), review.sizes
    scale = sizes.sum() / max(1, were.sum())
    review.sizes, review.peaks, review.active = sizes, scale * review.peaks, scale * review.active
    tracker.review, tracker.step = review, len(stored["intervals"]) - 1
    if (file := communities / "watched.parquet").exists():
        table = file.read_table()
        users, features = places_in(user_ids, table["user_id"]), from_bytes(table["features"])
        codes, other, later = (table[name].to_numpy() for name in ("codes", "other", "later"))
        forecaster.watched = [
            Prospects(step, users[kept], codes[kept], other[kept], features[kept], later[kept])
            for step, places in groups(table["step"].to_numpy())
            if len(kept := places[users[places] >= 0])
        ]
    return list(stored["intervals"]), bool(((were > 0) & (sizes == 0)).any())
