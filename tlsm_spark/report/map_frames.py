"""Where a sample of the users stood on the map, at the run's last interval and at earlier ones.

An update records only its own intervals' positions, so the report stage keeps the frames.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.latent.recording import TRACK, Track, latent_columns, recorded_intervals
from tlsm_spark.numeric.arrays import groups, largest, unit_rows
from tlsm_spark.queries.results import RunResults
from tlsm_spark.report.layout import flatten
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.migrations import needs_refit

_FILE = "map.parquet"
_MAPPED_USERS, _LEAST_MAPPED, _MOST_POINTS, _MOST_FRAMES = 2500, 15, 40_000, 60


@dataclass(frozen=True)
class MapFrames:
    """`frames` has, by interval, the (users, 2) points of the `rows`: NaN for one not yet seen."""

    rows: np.ndarray
    frames: dict[int, np.ndarray]

    @classmethod
    def of(cls, run: RunResults) -> MapFrames:
        folder = run.record["stages"].get("report")
        return (folder and cls.read(run, run.root / folder)) or cls.lay_out(run, None)

    @classmethod
    def lay_out(cls, run: RunResults, earlier: MapFrames | None) -> MapFrames:
        """Each frame starts from the one after it, and the last from that of the `earlier` map."""
        rows, last = _sample(run, earlier), run.evolution["last"]
        kept = earlier.of_rows(rows) if earlier else {}
        start = kept[max(kept)] if kept else None
        positions = run.vectors("embeddings", rows)
        frames = {last: flatten(positions, run.settings.seed, start)}
        recorded = _recorded_intervals(run)
        count = min(_MOST_FRAMES, _MOST_POINTS // max(1, len(rows)))
        wanted = _evenly_spaced(sorted({last, *recorded, *kept}), count) - {last}
        points = frames[last]
        past = list(_positions(run, rows, positions, recorded, wanted))
        for interval, positions in reversed(past):
            is_seen, before = positions.any(axis=1), points
            points = frames[interval] = np.full_like(before, np.nan)
            points[is_seen] = flatten(positions[is_seen], run.settings.seed, before[is_seen])
        return cls(rows, {one: (kept | frames)[one] for one in sorted(wanted | {last})})

    @classmethod
    def read(cls, run: RunResults, folder: Location) -> MapFrames | None:
        if not (folder / _FILE).exists():
            return None
        table = (folder / _FILE).read_table()
        table = table.filter(run.rows_of(table["user_id"]) >= 0)
        frames = {
            int(name): table[name].combine_chunks().flatten().to_numpy().reshape(-1, 2)
            for name in table.column_names[1:]
        }
        return cls(run.rows_of(table["user_id"]), frames)

    def write(self, run: RunResults, folder: Location) -> None:
        columns = {"user_id": run.users["user_id"].take(self.rows)}
        for interval, points in self.frames.items():
            columns[str(interval)] = pa.FixedSizeListArray.from_arrays(points.ravel(), 2)
        (folder / _FILE).write_table(pa.table(columns))

    def of_rows(self, rows: np.ndarray) -> dict[int, np.ndarray]:
        """Return the frames of other users, or of these in another order."""
        places = pc.index_in(rows, pa.array(self.rows)).fill_null(-1).to_numpy()
        nowhere = np.full((1, 2), np.nan)
        return {key: np.vstack([points, nowhere])[places] for key, points in self.frames.items()}

    def at(self, interval: int) -> np.ndarray:
        """The first frame from that interval on, so that everyone seen by then has a place."""
        return self.frames[min((x for x in self.frames if x >= interval), default=max(self.frames))]


def _sample(run: RunResults, earlier: MapFrames | None) -> np.ndarray:
    """A random sample, in which even a small community has a few. It favours the earlier one."""
    random, placed = np.random.default_rng(run.settings.seed), run.users["intervals"].to_numpy() > 0
    luck = random.random(len(placed), np.float32)
    if earlier:
        luck[earlier.rows] -= 1
    candidates, turns, least = [], [], _LEAST_MAPPED * placed.sum() / _MAPPED_USERS
    for community, users in groups(np.where(placed, run.membership, -2)):
        if community >= -1:
            candidates.append(users[largest(-luck[users], _MAPPED_USERS)])
            turns.append(np.arange(1, len(candidates[-1]) + 1) / max(len(users), least))
    return np.sort(np.concatenate(candidates)[largest(-np.concatenate(turns), _MAPPED_USERS)])


def _evenly_spaced(intervals: list[int], count: int) -> set[int]:
    if len(intervals) <= count:
        return set(intervals)
    targets = np.linspace(intervals[0], intervals[-1], count)
    return {intervals[np.abs(np.subtract(intervals, target)).argmin()] for target in targets}


def _recorded_intervals(run: RunResults) -> list[int]:
    return [] if needs_refit(run.record) else recorded_intervals(run.file("latent", "users").parent)


def _positions(
    run: RunResults, rows: np.ndarray, final: np.ndarray, recorded: list[int], wanted: set[int]
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the users' latest positions as of each `wanted` interval that was `recorded`."""
    if not wanted & {*recorded}:
        return
    # An update lacks the earlier positions, so a user starts from the one at its end.
    earlier = pa.concat_tables(run.changes(rows)).filter(pc.field("interval") < recorded[0])
    positions, user_ids = final * np.isin(rows, earlier["row"])[:, None], run.ids_of(rows)
    stored = latent_columns(run.file("latent", "users").parent, *TRACK).read(user_ids)
    for interval, users, levels in Track.of(user_ids, stored, final.shape[1]).through(recorded):
        positions[users] = levels
        if interval in wanted:
            yield interval, unit_rows(positions)
