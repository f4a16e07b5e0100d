"""The projection stage: the SVD of the sampled users' term profiles."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tlsm_spark.config import Settings
from tlsm_spark.numeric.arrays import from_lists, to_lists
from tlsm_spark.profiles.projection import clock_of, fit_basis, weighted_profiles
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import uniform_draws
from tlsm_spark.storage.stages import Stage, StageStore

_FITTED_USERS = 20_000


def projection_stage(
    store: StageStore, terms: Terms, before: int, settings: Settings
) -> Stage | None:
    """Fit the basis to the intervals `before` that one. A model of topics alone has none."""
    if not settings.topics.engagement:
        return None
    inputs = [terms.key, before, settings.graph.decay, settings.graph.bursts]
    return store.model_stage("projection", inputs, partial(_write_basis, terms, before, settings))


def load_basis(folder: Location) -> np.ndarray:
    return from_lists((folder / "basis.parquet").read_table()["row"])


def _write_basis(terms: Terms, before: int, settings: Settings, folder: Location) -> dict[str, Any]:
    """Write `basis.parquet`, with a `row` of V for each term."""
    block = terms.sample.where(terms.sample.intervals < before)
    known = np.unique(block.users)
    drawn = known[np.argsort(uniform_draws(block.user_ids.take(known)))[:_FITTED_USERS]]
    block = block.of_users(np.sort(drawn))
    clock = clock_of(block, terms.leading_topics, settings.graph)
    profiles = weighted_profiles(block, terms.vocabulary, clock)
    basis = fit_basis(profiles, settings.topics.engagement, settings.seed)
    (folder / "basis.parquet").write_table(pa.table({"row": to_lists(basis)}))
    return {}
