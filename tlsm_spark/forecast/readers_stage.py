"""The readers stage: each user's term profile and habits of posting, which the ranker scores."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.forecast.activity_stage import activity_of, load_peers
from tlsm_spark.forecast.ranker import posting_habits, reader_profiles
from tlsm_spark.forecast.stored_readers import COLUMNS, pack_rows, reader_columns
from tlsm_spark.numeric.arrays import to_bytes
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.profiles.stored_terms import DOCUMENTS, TERMS, Unpacker
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.profiles.terms import Vocabulary
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.storage.user_frames import ddl_of
from tlsm_spark.storage.user_tables import user_table, write_user_table


def readers_stage(store: StageStore, terms: Terms, activity: Stage) -> Stage:
    earlier = store.previous("readers")
    build = partial(_write_readers, terms, activity.folder, earlier.folder if earlier else None)
    return store.stage("readers", [terms.key], build)


def _write_readers(
    terms: Terms, activity: Location, earlier: Location | None, folder: Location
) -> dict[str, Any]:
    """Write the `users`, and the `peers` again, since every question needs them."""
    sources = [terms.columns(DOCUMENTS, TERMS, only_new=True)]
    sources += [terms.columns(DOCUMENTS), reader_columns(earlier)] if earlier else []
    work = _Profiling(terms.unpacker, terms.vocabulary, terms.posts.timeline)
    terms.population.map(work, sources, ddl_of(COLUMNS), folder / "users")
    peers = reader_columns(folder).read(load_peers(activity)).sort_by("user_id")
    write_user_table(folder / "peers", peers.drop_columns("part"))
    return {}


@dataclass(frozen=True)
class _Profiling:
    unpacker: Unpacker
    vocabulary: Vocabulary
    timeline: Timeline

    def __call__(
        self,
        user_ids: pa.Array,
        renewed: pa.Table,
        everyone: pa.Table | None = None,
        earlier: pa.Table | None = None,
    ) -> tuple[pa.Table, None]:
        """Only posting changes a profile, so in an update the others keep their `earlier` one."""
        block = self.unpacker.counts(user_ids, renewed)
        profiles = pack_rows(reader_profiles(block, self.vocabulary, self.timeline.last + 1))
        if earlier is not None:
            kept = earlier["profile"].take(pc.index_in(user_ids, earlier["user_id"]))
            is_kept = pc.and_(pc.is_valid(kept), pc.invert(pc.is_in(user_ids, renewed["user_id"])))
            profiles = pc.if_else(is_kept, kept, profiles)
        rows = renewed if everyone is None else everyone
        activity = activity_of(self.unpacker, self.timeline, user_ids, rows)
        habits = posting_habits(activity.posts, activity.coverage).astype(np.float32)
        return user_table(user_ids, {"profile": profiles, "habits": to_bytes(habits)}), None
