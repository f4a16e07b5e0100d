"""The communities stage: track them in the sample, and place every block of users by that."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tlsm_spark.communities.certainty import Certainty
from tlsm_spark.communities.forward import ForwardPass, Predecessor
from tlsm_spark.communities.identities import renamed, reordered
from tlsm_spark.communities.members import NO_COMMUNITY, community_sizes
from tlsm_spark.communities.movers import trends
from tlsm_spark.communities.niches import MOST_MISFITS, Niche, find_niches
from tlsm_spark.communities.placing import COLUMNS, Placed, Placing
from tlsm_spark.communities.predicted_graph import cut_whole_graph
from tlsm_spark.communities.stored_changes import FLOW, community_columns, summed
from tlsm_spark.communities.tracking import PANEL_USERS
from tlsm_spark.config import Settings
from tlsm_spark.latent.recording import TRACK, Track, latent_columns, recorded_intervals
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.stages import Stage, StageStore
from tlsm_spark.storage.user_frames import ddl_of

# A block tells of at least so many misfits, as a niche's members may all be in it.
_LEAST_MISFITS = 200


def communities_stage(
    store: StageStore,
    population: Population,
    latent: Stage,
    graph: Stage | None,
    last: int,
    settings: Settings,
) -> Stage:
    """An update carries the forward pass on or, if it replays the run, keeps the codes."""
    same_space = store.published("communities") if store.keeps_models else None
    earlier = store.previous("communities"), store.published("answers"), same_space
    predecessor = Predecessor(*(one.folder if one else None for one in earlier))
    folders = latent.folder, graph.folder if graph else None
    build = partial(write_communities, population, *folders, predecessor, last, settings)
    keys = [one and one.key for one in (latent, graph, earlier[1])]
    return store.stage("communities", [keys, settings.communities, population.share], build)


def write_communities(
    population: Population,
    latent: Location,
    prediction: Location | None,
    predecessor: Predecessor,
    last: int,
    settings: Settings,
    folder: Location,
) -> dict[str, Any]:
    """Follow the communities through the recorded positions, and write what they come to."""
    given, summary = None, {}
    if prediction and settings.communities.cuts_whole_graph:
        population = population.all_sampled()
        whole = population.user_ids, latent, prediction, settings, folder / "links"
        given, summary["resolution"] = cut_whole_graph(*whole)
    sample = population.sample_ids
    track = Track.of(
        sample, latent_columns(latent, *TRACK).read(sample), settings.latent.dimensions
    )
    forward = ForwardPass(sample, predecessor, settings)
    forward.run(track, recorded_intervals(latent), last, population.share == 1, given)
    tracker, (names, count) = forward.tracker, forward.names()
    del track

    has_niches = len(population.user_ids) > PANEL_USERS and given is None
    has_niches &= not settings.communities.count
    known = _stored_niches(predecessor.niches) if has_niches else []
    misfits = has_niches * max(_LEAST_MISFITS, MOST_MISFITS // population.blocks)
    models = Certainty.measure(tracker), forward.forecaster.weights(), known, misfits
    placing = Placing(forward.intervals, forward.steps, last, tracker.review, names, *models)
    place = partial(_place, population, latent, predecessor.communities, folder)
    blocks = place(placing)
    if (niches := find_niches([one.misfits for one in blocks], known, count)) != known:
        del blocks
        blocks = place(placing := replace(placing, niches=niches))

    count = max([count, *(one.code + 1 for one in niches)])
    sizes = _write_users(population.user_ids, blocks, count, folder)
    _write_outlook(forward, placing, sizes, folder)
    forward.checkpoint.write(sample, names, reordered(tracker.review.centres, names, count), folder)
    return {"resolution": float(tracker.review.resolution)} | summary


def _place(
    population: Population,
    latent: Location,
    earlier: Location | None,
    folder: Location,
    placing: Placing,
) -> list[Placed]:
    (folder / "users").delete(recursive=True)
    sources = [latent_columns(latent, *TRACK)]
    sources += [community_columns(earlier, *COLUMNS)] if earlier else []
    return population.map(placing, sources, ddl_of(COLUMNS), folder / "users")


def _stored_niches(communities: Location | None) -> list[Niche]:
    return [Niche(**x) for x in (communities / "niches.json").read_json()] if communities else []


def _write_users(
    user_ids: pa.Array, blocks: list[Placed], count: int, folder: Location
) -> np.ndarray:
    """Write each user's community and outlook, and the sums. Return each identity's size."""
    users = pa.concat_tables(one.users for one in blocks).add_column(0, "user_id", user_ids)
    identities = users["identity"].fill_null(NO_COMMUNITY).to_numpy()
    sizes = community_sizes(identities, count)
    numbers = renamed(identities, np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32))
    shown = users.select(["user_id", "strength", "confidence"])
    tables = {
        "communities": shown.add_column(1, "community", pa.array(numbers, mask=numbers < 0)),
        "users": users.drop_columns(["strength", "confidence"]),
        "counts": summed(pa.concat_tables(one.counts for one in blocks), ["interval", "identity"]),
        "flows": summed(pa.concat_tables(one.flows for one in blocks), FLOW),
    }
    for name, table in tables.items():
        (folder / f"{name}.parquet").write_table(table)
    return sizes


def _write_outlook(
    forward: ForwardPass, placing: Placing, sizes: np.ndarray, folder: Location
) -> None:
    """Write what is expected of each identity, the niches, and how well moves were foreseen."""
    gains = reordered(forward.forecaster.expected_gains(), placing.names, len(sizes)) * sizes.sum()
    is_niche = np.isin(np.arange(len(sizes)), [one.code for one in placing.niches])
    columns = {
        "stability": reordered(placing.certainty.stability, placing.names, len(sizes)),
        "expected_change": gains,
        "trend": trends(gains, sizes),
    }
    codes = pa.table({name: pa.array(one, mask=is_niche) for name, one in columns.items()})
    (folder / "codes.parquet").write_table(codes)
    (folder / "niches.json").write_json(list(map(asdict, placing.niches)))
    margin, backtest = round(forward.tracker.margin, 4), forward.forecaster.backtest()
    (folder / "moves.json").write_json({"margin": margin, "backtest": backtest})
