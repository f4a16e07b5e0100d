"""The stages of an evaluation, in order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from tlsm_spark import pipeline
from tlsm_spark.config import Settings, changed
from tlsm_spark.errors import UserError
from tlsm_spark.evaluation.archive import (
    Archive,
    require_memory_for_baselines,
    write_archive,
    write_follows,
)
from tlsm_spark.evaluation.backtest import Backtest, trec_files, write_backtest
from tlsm_spark.evaluation.baselines.method import BASELINES, Baseline
from tlsm_spark.evaluation.days import choose_days
from tlsm_spark.evaluation.gold import write_gold
from tlsm_spark.evaluation.methods import METHODS, LatentSpace
from tlsm_spark.evaluation.outlook import Outlook
from tlsm_spark.evaluation.plan import Plan, Variant
from tlsm_spark.evaluation.results import Trial, write_results
from tlsm_spark.graphs.stage import graphs_stage
from tlsm_spark.posts.files import fingerprint, list_files
from tlsm_spark.posts.intervals import checksums
from tlsm_spark.posts.side_tables import write_labels
from tlsm_spark.posts.stage import posts_stage
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.runtime.limits import driver_memory, require_memory_for
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.storage.location import Entry, Location
from tlsm_spark.storage.migrations import upgraded_settings
from tlsm_spark.storage.record import read_record
from tlsm_spark.storage.stages import EVALUATION, Stage, StageStore, open_store


@dataclass(frozen=True)
class Files:
    posts: list[Entry]
    articles: list[Entry]
    labels: list[Entry]
    follows: list[Entry]
    run: Location | None


def evaluate_run(
    spark: SparkSession,
    folder: str,
    output: str,
    changes: Mapping[str, Any],
    plan: Plan,
    progress: Progress,
) -> dict[str, Any]:
    """Evaluate on the posts that a run keeps, with its settings but for the `changes`."""
    record = read_record(run := Location.parse(spark, folder))
    if "posts" not in record:
        raise UserError(f"A backtest needs posts, and the run in {run} was not made from any.")
    if reading := [key for key in changes if key.startswith("input.")]:
        raise UserError(f"The run's posts are read already, so {reading[0]} needs --input.")
    stored = Settings.model_validate(upgraded_settings(record))
    settings = changed(stored, {"communities.count": None, **changes})
    return evaluate(spark, run, output, settings, plan, progress)


def evaluate(
    spark: SparkSession,
    source: str | Location,
    output: str,
    settings: Settings,
    plan: Plan,
    progress: Progress,
) -> dict[str, Any]:
    """Run the stages that `output` lacks, and return what `evaluation.json` records.

    The `source` is a dump's path, or the location of a run.
    """
    # A backtest cuts its graphs on the driver.
    settings = changed(settings, {"communities.method": "louvain"})
    root = Location.parse(spark, output)
    dump, run = (source, None) if isinstance(source, str) else (None, source)
    posts, articles, labels, follows = (
        list_files(Location.parse(spark, one), root) if one else []
        for one in (dump, plan.articles, plan.labels, plan.follows)
    )
    files = Files(posts, articles, labels, follows, run)
    with open_store(root, EVALUATION, progress) as store:
        trials, stages = [], []
        for variant in plan.variants(settings):
            backtest, key, record = _prepare_backtest(store, files, plan, variant.settings)
            for stage in _backtests(store, backtest, key, plan, variant):
                trials.append(Trial(stage.name, variant.value, stage.folder, **stage.summary))
                stages.append(stage)

        inputs = [[stage.key for stage in stages], plan.sweep]
        results = store.stage("results", inputs, partial(write_results, trials, plan.swept))
        outputs = dict.fromkeys(results.summary["files"], results)
        for stage in [] if plan.sweep else stages:
            outputs |= {
                f"trec/{name}": stage for name in [*trec_files(stage.name), "links.parquet"]
            }
        record |= {"swept": plan.swept, "scores": results.summary["scores"]}
        record |= {"baseline_settings": plan.tuning.model_dump(mode="json")}
        return store.publish(outputs, record | {"settings": settings.model_dump(mode="json")})


def _posts(store: StageStore, files: Files, settings: Settings) -> tuple[Posts, dict[str, Any]]:
    if not files.run:
        return posts_stage(store, files.posts, settings)
    record = read_record(files.run)
    counts = ("formats", "ignored_files", "records", "posts", "skipped", "users")
    posts = Posts.load(files.run / record["stages"]["posts"], settings)
    return posts, {name: record[name] for name in counts}


def _prepare_backtest(
    store: StageStore, files: Files, plan: Plan, settings: Settings
) -> tuple[Backtest, dict[str, Any], dict[str, Any]]:
    """Return the backtest, the keys of its stages, and a description of it."""
    posts, read = _posts(store, files, settings)
    require_memory_for(len(posts.user_ids), 0, Settings(spark=settings.spark))
    days, labels, follows = choose_days(posts.timeline, plan.days), None, None
    if plan.baselines:
        memory = driver_memory(settings)
        require_memory_for_baselines(posts.timeline, len(posts.user_ids), files.follows, memory)
    if files.labels:
        build = partial(write_labels, files.labels, plan.label_column, posts.user_ids)
        inputs = [posts.key, fingerprint(files.labels), plan.label_column]
        labels = store.stage("labels", inputs, build)
    if files.follows:
        build = partial(write_follows, files.follows, posts.user_ids)
        follows = store.stage("follows", [posts.key, fingerprint(files.follows)], build)

    topics, terms = pipeline.posts_to_terms(store, posts, days[0], settings)
    # The published baselines hold everyone on the driver, and all methods need the same users.
    terms = terms.of_everyone() if plan.baselines else terms.of_sample()
    posts, snapshots = terms.posts, pipeline.terms_to_snapshots(store, terms, days[0], settings)
    build = partial(write_gold, posts, files.articles, topics.folder, days, settings)
    gold = store.stage("gold", [terms.key, days, fingerprint(files.articles)], build)

    outlook = Outlook(store, terms, days, settings)
    keys = {
        "snapshots": snapshots.key,
        "outlook": outlook.key,
        **{stage.name: stage.key for stage in (gold, labels, follows) if stage},
    }
    archive = None
    if plan.baselines:
        build = partial(write_archive, posts, topics.folder, days[-1], settings)
        stored = store.stage("archive", [topics.key, days[-1]], build)
        archive = Archive(stored.folder, follows.folder if follows else None, posts.user_ids)
    record = {
        **read,
        "scored_users": len(posts.user_ids),
        "checksums": checksums(posts.activity, settings),
        "days": [posts.timeline.label(day) for day in days],
        **gold.summary,
        **outlook.summary,
        "notes": follows.summary["notes"] if follows else [],
    }
    backtest = Backtest(
        snapshots, days, gold.folder, labels.folder if labels else None, archive, outlook
    )
    return backtest, keys, record


def _backtests(
    store: StageStore, backtest: Backtest, keys: dict[str, Any], plan: Plan, variant: Variant
) -> Iterator[Stage]:
    for name in plan.methods:
        kind = METHODS.get(name, Baseline)
        settings = variant.settings_for(kind)
        snapshots, inputs = backtest.snapshots.under(settings), [keys, settings]
        if name in METHODS:
            is_latent = issubclass(kind, LatentSpace)
            graphs = graphs_stage(store, snapshots, settings) if is_latent else None
            method = METHODS[name](snapshots, graphs.folder if graphs else None)
        else:
            assert backtest.archive
            model = BASELINES[name](plan.tuning, settings.seed)
            method = Baseline(snapshots, model, backtest.archive)
            inputs.append(getattr(plan.tuning, name.replace("-", "_")))
        yield store.stage(name, inputs, partial(write_backtest, backtest, name, method))
