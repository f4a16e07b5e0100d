"""The communities stage: track them in the sample, and place every block of users by that."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.certainty import Certainty
from tlsm_spark.communities.forward import ForwardPass
from tlsm_spark.communities.identities import inherit, reordered
from tlsm_spark.communities.members import NO_COMMUNITY, community_sizes
from tlsm_spark.communities.movers import trends
from tlsm_spark.communities.niches import MOST_MISFITS, Niche, find_niches
from tlsm_spark.communities.placing import COLUMNS, Placed, Placing
from tlsm_spark.communities.predicted_graph import cut_whole_graph
from tlsm_spark.communities.stored_changes import (
    FLOW,
    community_columns,
    read_names,
    summed,
    with_names,
)
from tlsm_spark.communities.tracking import PANEL_USERS
from tlsm_spark.config import Settings
from tlsm_spark.latent.recording import TRACK, Track, latent_columns, recorded_intervals
from tlsm_spark.numeric.arrays import places_in
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.storage.user_frames import ddl_of

# A block tells of at least so many misfits, as a niche's members may all be in it.
_LEAST_MISFITS = 200


class Inputs(NamedTuple):
    """An update has the run's `answers`, and its `earlier` communities if it carries on."""

    latent: Location
    prediction: Location | None = None
    earlier: Location | None = None
    answers: Location | None = None


def communities_stage(
    store: StageStore,
    population: Population,
    latent: Stage,
    graph: Stage | None,
    last: int,
    settings: Settings,
) -> Stage:
    """An update carries the forward pass on or, if it replays the run, keeps the codes."""
    earlier, answers = store.previous("communities"), store.published("answers")
    stages = latent, graph, earlier, answers
    folders = Inputs._make(one.folder if one else None for one in stages)
    inputs = [[one and one.key for one in stages], settings.communities, population.share]
    build = partial(write_communities, population, folders, last, settings)
    return store.stage("communities", inputs, build)


def write_communities(
    population: Population, inputs: Inputs, last: int, settings: Settings, folder: Location
) -> dict[str, Any]:
    """Follow the communities through the recorded positions, and write what they come to."""
    latent, user_ids, given, summary = inputs.latent, population.user_ids, None, {}
    if inputs.prediction and settings.communities.cuts_whole_graph:
        population = population.all_sampled()
        whole = user_ids, latent, inputs.prediction, settings, folder / "links"
        given, summary["resolution"] = cut_whole_graph(*whole)
    sample, dimensions = population.sample_ids, settings.latent.dimensions
    forward = ForwardPass(sample, inputs.earlier, settings)
    track = Track.of(sample, latent_columns(latent, *TRACK).read(sample), dimensions)
    forward.run(track, recorded_intervals(latent), last, population.share == 1, given)
    del track

    has_niches = len(user_ids) > PANEL_USERS and given is None and not settings.communities.count
    placing, blocks = _place_everyone(population, inputs, forward, has_niches, last, folder)
    centres = forward.tracker.review.centres
    count = max([len(centres), *(one.code + 1 for one in placing.niches)])
    forward.checkpoint.write(sample, np.pad(centres, [(0, count - len(centres)), (0, 0)]), folder)
    users = pa.concat_tables(one.users for one in blocks).add_column(0, "user_id", user_ids)
    codes = users["identity"].fill_null(NO_COMMUNITY).to_numpy()
    names, used = _names(user_ids, codes, count, inputs)
    sizes = reordered(community_sizes(codes, count), names, used)
    _write_users(users, blocks, names, sizes, folder)
    _write_outlook(forward, placing, names, sizes, folder)
    return {"resolution": float(forward.tracker.review.resolution)} | summary


def _place_everyone(
    population: Population,
    inputs: Inputs,
    forward: ForwardPass,
    has_niches: bool,
    last: int,
    folder: Location,
) -> tuple[Placing, list[Placed]]:
    """Write the table of `users`. If their misfits show other niches, write it again."""
    sources, known = [latent_columns(inputs.latent, *TRACK)], []
    if inputs.earlier:
        sources.append(community_columns(inputs.earlier, *COLUMNS))
        known = [Niche(**one) for one in (inputs.earlier / "niches.json").read_json()]

    def place(placing: Placing) -> tuple[Placing, list[Placed]]:
        (folder / "users").delete(recursive=True)
        return placing, population.map(placing, sources, ddl_of(COLUMNS), folder / "users")

    review, misfits = forward.tracker.review, max(_LEAST_MISFITS, MOST_MISFITS // population.blocks)
    models = Certainty.measure(forward.tracker), forward.forecaster.weights()
    steps = forward.intervals, forward.steps, last, review
    placing, blocks = place(Placing(*steps, *models, known, misfits * has_niches))
    centres = np.vstack([review.centres, *(x.review.centres for x in forward.steps if x.regroups)])
    niches = find_niches([one.misfits for one in blocks], centres, known, len(review.centres))
    if niches == known:
        return placing, blocks
    del blocks
    return place(replace(placing, niches=niches))


def _names(
    user_ids: pa.Array, codes: np.ndarray, count: int, inputs: Inputs
) -> tuple[np.ndarray, int]:
    """Return the identity that shows each of so many codes, and how many identities are in use."""
    if not inputs.answers:
        return _ranks(community_sizes(codes, count)), count
    used = (inputs.answers / "evolution.json").read_json()["identities"]
    if inputs.earlier:
        names = read_names(inputs.earlier)
        return np.append(names, used + np.arange(count - len(names))), used + count - len(names)
    users = (inputs.answers / "users.parquet").read_table(["user_id", "identity"])
    rows = places_in(users["user_id"], user_ids)
    old = users["identity"].take(pa.array(rows, mask=rows < 0)).fill_null(NO_COMMUNITY)
    # The latent space may be another, so only members tell which communities are the same.
    names = inherit(codes, old.to_numpy(), np.zeros((count, 1)), np.zeros((used, 1)))
    return names, max(used, names.max(initial=-1) + 1)


def _ranks(sizes: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-sizes, kind="stable"))


def _write_users(
    users: pa.Table, blocks: list[Placed], names: np.ndarray, sizes: np.ndarray, folder: Location
) -> None:
    """Write each user's community and outlook, and the sums of each interval."""
    users = with_names(users, names)
    numbers = pa.array(_ranks(sizes), pa.int32()).take(users["identity"])
    counts, flows = (
        with_names(pa.concat_tables(parts), names)
        for parts in zip(*((one.counts, one.flows) for one in blocks), strict=True)
    )
    shown = users.select(["user_id", "strength", "confidence"])
    tables = {
        "communities": shown.add_column(1, "community", numbers),
        "users": users.drop_columns(["strength", "confidence"]),
        "counts": summed(counts, ["interval", "identity"]),
        "flows": summed(flows, FLOW),
    }
    for name, table in tables.items():
        (folder / f"{name}.parquet").write_table(table)
    (folder / "names.json").write_json(names.tolist())


def _write_outlook(
    forward: ForwardPass, placing: Placing, names: np.ndarray, sizes: np.ndarray, folder: Location
) -> None:
    """Write what is expected of each identity, the niches, and how well moves were foreseen."""
    stability, gains = (
        reordered(one, names[: len(one)], len(sizes))
        for one in (placing.certainty.stability, forward.forecaster.expected_gains() * sizes.sum())
    )
    is_niche = np.isin(np.arange(len(sizes)), names[[one.code for one in placing.niches]])
    columns = {"stability": stability, "expected_change": gains, "trend": trends(gains, sizes)}
    codes = pa.table({name: pa.array(one, mask=is_niche) for name, one in columns.items()})
    (folder / "codes.parquet").write_table(codes)
    (folder / "niches.json").write_json(list(map(asdict, placing.niches)))
    margin, backtest = round(forward.tracker.margin, 4), forward.forecaster.backtest()
    (folder / "moves.json").write_json({"margin": margin, "backtest": backtest})
