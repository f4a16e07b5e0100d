"""A past interval's snapshot, made again from its users' stored documents."""

import numpy as np
import pyarrow as pa

from tlsm_spark.errors import UserError
from tlsm_spark.latent.recording import TRACK, Track, latent_columns
from tlsm_spark.numeric.arrays import unit_rows
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.profiles.memory import Memory, Profiles
from tlsm_spark.profiles.preferences import Preferences
from tlsm_spark.profiles.stage import Snapshots, given_vectors
from tlsm_spark.profiles.stored_terms import DOCUMENTS, TERMS
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.profiles.transition import Transition
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.migrations import needs_refit, stored_snapshot


def snapshot_rows(run: RunResults, interval: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the users who were active in the interval, and the unit rows of its graph."""
    if needs_refit(run.record):
        if interval not in (kept := run.evolution["recent"]):
            raise UserError(
                f"A run of format 1 keeps only its snapshots from {run.label_of(kept[0])} on. "
                "Run tlsm update --refit for the others."
            )
        active, rows = stored_snapshot(run.file("answers", f"snapshots/{interval}.parquet"))
        return run.rows_of(active), rows
    user_ids, settings = run.users["user_id"].combine_chunks(), run.settings
    if "transition" not in run.record["stages"]:
        # A run from graphs has only its positions.
        stored = latent_columns(run.file("latent", "users").parent, *TRACK).read()
        track = Track.of(user_ids, stored, settings.latent.dimensions)
        _, users, levels = next(track.through([interval]))
        return users, unit_rows(levels.astype(np.float32))
    user_ids, preferences = _preferences(run, user_ids, interval)
    memory = Memory(len(user_ids), settings)
    for when, users, counts, projected in preferences.by_interval():
        profiles = Profiles.of(memory.update(when, users, counts), projected)
        if when == interval:
            break
    transition = Transition.load(run.file("transition", "weights.parquet").parent, settings.topics)
    rows = transition.snapshot(interval, users, profiles).preferences
    return run.rows_of(user_ids.take(users)), rows


def _preferences(
    run: RunResults, user_ids: pa.Array, interval: int
) -> tuple[pa.Array, Preferences]:
    """Return some users who include the interval's, and their preferences."""
    folders = {name: run.root / one for name, one in run.record["stages"].items()}
    first = int(run.intervals[0])
    if "terms" not in folders:
        stored, given = given_vectors(folders["preferences"], run.settings.topics.count)
        return user_ids, given(user_ids, stored.read(), first)
    posts = Posts.load(folders["posts"], run.settings)
    terms = Terms.load(folders["terms"], folders["topics"], posts, run.settings)
    users, documents = terms.unpacker.documents(user_ids, terms.columns(DOCUMENTS).read())
    user_ids = user_ids.take(np.unique(users[documents["interval"] == interval]))
    infer = Snapshots.of_terms(terms, folders.get("projection"), run.settings).infer
    return user_ids, infer(user_ids, terms.columns(DOCUMENTS, TERMS).read(user_ids), first)
