"""One method's stage: forecast each test interval from those before it, and score it."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.errors import UserError
from tlsm_spark.evaluation.archive import Archive
from tlsm_spark.evaluation.gold import read_gold
from tlsm_spark.evaluation.methods import DecayedAverage, Forecast, Method
from tlsm_spark.evaluation.outlook import Outlook
from tlsm_spark.evaluation.scoring import Outcome, score_communities, score_users
from tlsm_spark.evaluation.trec import Queries
from tlsm_spark.numeric.arrays import unit_rows
from tlsm_spark.profiles.memory import Memory
from tlsm_spark.profiles.stage import Snapshots
from tlsm_spark.report.measures import COLUMNS, PROTOCOLS
from tlsm_spark.runtime.counting import counted
from tlsm_spark.storage.location import Location


@dataclass(frozen=True)
class Backtest:
    """What every method is tested on. Its `days` are the numbers of the test intervals."""

    snapshots: Snapshots
    days: list[int]
    gold: Location
    labels: Location | None
    archive: Archive | None
    outlook: Outlook


def write_backtest(
    backtest: Backtest, name: str, method: Method, folder: Location
) -> dict[str, Any]:
    """Write the method's `scores.parquet`, its `forecasts.parquet` and its files under `trec/`."""
    rows: list[dict[str, Any]] = []
    forecasts, links, seconds = [], [], 0.0
    texts: dict[str, list[str]] = defaultdict(list)
    for interval, users, outcome, shared in counted(
        _tests(backtest), "interval", len(backtest.days)
    ):
        day = backtest.snapshots.timeline.label(interval)
        user_ids = backtest.snapshots.user_ids.take(users)
        started = time.perf_counter()
        forecast = method.forecast(interval, users)
        seconds += time.perf_counter() - started
        # The same draws for every method, so that all are scored on the same pairs.
        random = np.random.default_rng([method.settings.seed, len(rows)])
        scores = score_users(forecast, outcome, random)
        queries = Queries(day, user_ids, outcome.shares)
        texts["qrels.txt"] += queries.qrels()
        if method.groups_users:
            of_communities, offers = score_communities(forecast.communities, outcome)
            scores |= of_communities | {"communities": int(forecast.communities.max()) + 1}
            for protocol, offer in offers.items():
                texts[f"{name}-{protocol}.run"] += queries.run(forecast.communities, offer, name)
        scores |= backtest.outlook.score(name, interval, users, forecast)
        rows.append({"day": day} | dict.fromkeys(["communities", *COLUMNS], np.nan) | scores)
        forecasts.append(_on_day(day, user_id=user_ids, **_memberships(forecast)))
        links.append(_on_day(day, document=np.arange(len(shared)), link=shared))
    if not rows:
        raise UserError("No post in the test intervals has a word that the earlier ones have.")

    (folder / "scores.parquet").write_table(pa.Table.from_pylist(rows))
    (folder / "forecasts.parquet").write_table(pa.concat_tables(forecasts))
    (folder / "trec/links.parquet").write_table(pa.concat_tables(links))
    for file in trec_files(name):
        with (folder / "trec" / file).writing() as path:
            path.write_text("".join(texts[file]), "utf-8")
    return {"seconds": round(seconds, 2)}


def trec_files(name: str) -> list[str]:
    return ["qrels.txt", *(f"{name}-{protocol}.run" for protocol in PROTOCOLS)]


def _tests(backtest: Backtest) -> Iterator[tuple[int, np.ndarray, Outcome, pa.Array]]:
    """Yield each test interval, the users known before it, its outcome and its articles' links."""
    # Every method's communities are given the same interests, so that only membership differs.
    snapshots = backtest.snapshots.under(DecayedAverage.settings_from(backtest.snapshots.settings))
    user_ids, topics = snapshots.user_ids, snapshots.settings.topics.count
    memory, labels = Memory(len(user_ids), snapshots.settings), _label_numbers(backtest)
    interests, totals = np.zeros((len(user_ids), topics), np.float32), np.ones(topics)
    gold_of = read_gold(backtest.gold, user_ids, topics)
    for interval, active, counts, _ in snapshots.preferences().by_interval():
        if interval in backtest.days:
            known, gold = np.flatnonzero(interests.any(axis=1)), gold_of(interval)
            written = np.zeros_like(interests)
            written[active] = counts
            shares = gold.shares[known]
            usable = np.flatnonzero(gold.articles.any(axis=1) & (shares.sum(axis=0) > 0))
            outcome = Outcome(
                interests[known],
                totals / totals.sum(),
                written[known],
                shares[:, usable],
                gold.articles[usable],
                labels[known],
            )
            yield interval, known, outcome, gold.links.take(usable)
        if interval >= backtest.days[-1]:
            return
        interests[active] = unit_rows(memory.update(interval, active, counts))
        totals += counts.sum(axis=0, dtype=float)


def _label_numbers(backtest: Backtest) -> np.ndarray:
    user_ids = backtest.snapshots.user_ids
    if backtest.labels is None:
        return np.full(len(user_ids), -1)
    table = (backtest.labels / "labels.parquet").read_table()
    numbers = pc.dictionary_encode(table["label"].combine_chunks()).indices
    return numbers.take(pc.index_in(user_ids, table["user_id"])).fill_null(-1).to_numpy()


def _memberships(forecast: Forecast) -> dict[str, pa.Array]:
    communities = forecast.communities
    strengths = np.ones(len(communities)) if forecast.strengths is None else forecast.strengths
    return {
        "community": pa.array(communities, pa.int32(), mask=communities < 0),
        "strength": pa.array(strengths, pa.float32(), mask=communities < 0),
    }


def _on_day(day: str, **columns: Any) -> pa.Table:
    table = pa.table(columns)
    return table.add_column(0, "day", pa.repeat(day, len(table)))
