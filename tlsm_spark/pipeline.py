"""`predict` and `update`, with a line for each stage. A stage that is stored already is reused."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from tlsm_spark.communities.predicted_graph import predicted_graph_stage
from tlsm_spark.communities.stage import communities_stage
from tlsm_spark.config import Settings
from tlsm_spark.forecast.activity_stage import activity_stage, load_attendance
from tlsm_spark.forecast.ranker_stage import ranker_stage
from tlsm_spark.forecast.readers_stage import readers_stage
from tlsm_spark.forecast.stage import Sources, answers_stage
from tlsm_spark.graphs.stage import graphs_stage
from tlsm_spark.latent.stage import latent_stage
from tlsm_spark.posts.files import list_files
from tlsm_spark.posts.replacing import protect_stored_posts
from tlsm_spark.posts.stage import posts_stage
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.posts.updates import added_posts_stage, describe_update, settings_for_update
from tlsm_spark.profiles.projection_stage import projection_stage
from tlsm_spark.profiles.stage import Snapshots, transition_stage
from tlsm_spark.profiles.term_stage import Terms, terms_stage
from tlsm_spark.report.stage import report_stage
from tlsm_spark.runtime.limits import fitted_to_driver, require_jars
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.migrations import needs_refit
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.record import read_record
from tlsm_spark.storage.stages import PREDICTION, Stage, StageStore, open_store
from tlsm_spark.topics.corpus import Corpus
from tlsm_spark.topics.drift import drift_stage
from tlsm_spark.topics.stage import topics_stage

Record = dict[str, Any]


def predict(
    spark: SparkSession,
    source: str,
    output: str,
    settings: Settings,
    progress: Progress,
    replace: bool = False,
) -> Record:
    """Forecast the interval after a dump's posts, and return what `run.json` records."""
    dump, root = Location.parse(spark, source), Location.parse(spark, output)
    files = list_files(dump, root)
    require_jars(settings)
    with open_store(root, PREDICTION, progress) as store:
        posts, read = posts_stage(store, files, settings)
        set_aside = {} if replace else protect_stored_posts(store, files, posts)
        settings = fitted_to_driver(*posts.size, settings, progress)
        found = posts_to_communities(store, posts, settings)
        record = {"input": str(dump), **read, **set_aside, "updates": []}
        return communities_to_forecast(store, *found, record, settings)


def update(
    spark: SparkSession,
    source: str | None,
    output: str,
    changes: Mapping[str, Any],
    progress: Progress,
    refit: bool = False,
) -> Record:
    """Add posts to a finished run. The stages keep their models, unless it is to `refit`."""
    dump, root = source and Location.parse(spark, source), Location.parse(spark, output)
    files = list_files(dump, root) if dump else []
    with open_store(root, PREDICTION, progress) as store:
        before = read_record(root)
        settings = settings_for_update(before, changes, refit)
        require_jars(settings)
        store.start_update(before, keeps_models=not (refit or needs_refit(before)))
        posts, record = added_posts_stage(store, before, files, settings)
        settings = fitted_to_driver(*posts.size, settings, progress)
        found = posts_to_communities(store, posts, settings)
        record["updates"][-1] |= describe_update(store, before, str(dump) if dump else None)
        return communities_to_forecast(store, *found, record, settings)


def posts_to_communities(
    store: StageStore, posts: Posts, settings: Settings
) -> tuple[Sources, Stage, Stage]:
    """Return what the answers need, and the latent and the communities stage."""
    last = posts.timeline.last
    topics, terms = posts_to_terms(store, posts, last + 1, settings)
    with store.beside(partial(terms_to_sources, terms, topics, settings)) as sources:
        snapshots = terms_to_snapshots(store, terms, last + 1, settings)
        latent = snapshots_to_positions(store, snapshots, settings)
        communities = positions_to_communities(store, terms.population, latent, last, settings)
    return sources.result(), latent, communities


def posts_to_terms(
    store: StageStore, posts: Posts, before: int, settings: Settings
) -> tuple[Stage, Terms]:
    """Fit the topics to the intervals `before` that one, and count every interval's terms."""
    with Corpus(posts.unprocessed(store), posts.timeline, settings.seed) as corpus:
        topics = topics_stage(store, posts, corpus, before, settings)
        terms = terms_stage(store, posts, corpus, topics, settings)
        drift_stage(store, posts, corpus, topics, settings)
    return topics, terms


def terms_to_snapshots(
    store: StageStore, terms: Terms, before: int, settings: Settings
) -> Snapshots:
    projection = projection_stage(store, terms, before, settings)
    snapshots = Snapshots.of_terms(terms, projection.folder if projection else None, settings)
    return transition_stage(store, snapshots, before)


def snapshots_to_positions(store: StageStore, snapshots: Snapshots, settings: Settings) -> Stage:
    if settings.graph.mode == "join":
        # A user's edges go to other users, so the graphs need everyone at once.
        snapshots = snapshots.of_everyone()
    graphs = graphs_stage(store, snapshots, settings)
    return latent_stage(store, snapshots, graphs, settings)


def terms_to_sources(terms: Terms, topics: Stage, settings: Settings, store: StageStore) -> Sources:
    """Gather what the answers need beside the communities."""
    posts, timeline = terms.posts, terms.posts.timeline
    activity = activity_stage(store, terms, settings.seed)
    if settings.forecast.ranker:
        ranker_stage(store, terms, activity, timeline.last + 1, settings.seed)
        readers_stage(store, terms, activity)
    attendance = load_attendance(activity, timeline)
    return Sources(terms.population, timeline, attendance, topics, posts, terms)


def positions_to_communities(
    store: StageStore, population: Population, latent: Stage, last: int, settings: Settings
) -> Stage:
    graph = predicted_graph_stage(store, latent, settings)
    return communities_stage(store, population, latent, graph, last, settings)


def communities_to_forecast(
    store: StageStore,
    sources: Sources,
    latent: Stage,
    communities: Stage,
    record: Record,
    settings: Settings,
) -> Record:
    answers_stage(store, sources, latent, communities, settings)
    record = {
        "origin": communities.key,
        **record,
        **sources.timeline.summary(),
        **store.summary_of("topics", "ranker", "communities", "answers"),
        "settings": settings.model_dump(mode="json"),
    }
    report = report_stage(store, record)
    outputs = {"communities.parquet": communities, "embeddings.parquet": latent}
    outputs |= {"topics.parquet": sources.topics} if sources.topics else {}
    return store.publish(outputs | {"report.html": report}, record | report.summary)
