"""Checks that the driver has the memory and the jars for a job, made before the work starts."""

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from tlsm_spark.config import Settings, changed
from tlsm_spark.errors import UserError
from tlsm_spark.runtime.internals import jvm
from tlsm_spark.runtime.machine import total_memory
from tlsm_spark.runtime.progress import Progress

_GRAPHFRAMES = "io.graphframes:graphframes-spark4_2.13:0.12.3"
_GIGABYTE = 2**30
# Beside its models and samples, the driver's Python has an id and a few numbers for each user.
_BYTES_PER_USER = 200
_BYTES_PER_EDGE = 100
# Label propagation leaves the driver a graph of groups, with under a tenth of the edges.
_BYTES_PER_PROPAGATED_EDGE = 10


def require_memory_for(users: int, documents: int, settings: Settings) -> None:
    needed = _bytes_needed(users, documents, settings, settings.communities.method != "louvain")
    if needed > (memory := driver_memory(settings)):
        can_spread = _bytes_needed(users, documents, settings, True) <= memory
        holds_all = settings.graph.mode == "join" or settings.communities.needs_graph
        raise UserError(
            f"The driver needs about {needed / _GIGABYTE:.1f} GB for {users:,} users, and has "
            f"{memory / _GIGABYTE:.1f} GB beside Java's heap. Give it more, "
            + ("predict with communities.method=label-propagation, " if can_spread else "")
            + ("keep to the default graph and communities settings, " if holds_all else "")
            + "or leave out the quietest with --min-posts."
        )


def require_jars(settings: Settings) -> None:
    if settings.communities.propagates:
        require_graphframes(SparkSession.active())


def require_graphframes(spark: SparkSession) -> None:
    loader = jvm().Thread.currentThread().getContextClassLoader()
    try:
        loader.loadClass("org.graphframes.GraphFramePythonAPI")
    except Py4JJavaError:
        option = f"--packages {_GRAPHFRAMES}"
        raise UserError(
            f"Label propagation needs the GraphFrames jar. Give spark-submit {option}, or for "
            f"tlsm set PYSPARK_SUBMIT_ARGS='{option} pyspark-shell'."
        ) from None


def fitted_to_driver(
    users: int, documents: int, settings: Settings, progress: Progress
) -> Settings:
    """Refuse too many users, and turn `auto` into label propagation if a graph would not fit.

    `documents` is the most that there can be of a user's posts in an interval, all users together.
    """
    require_memory_for(users, documents, settings)
    needed, memory = _bytes_needed(users, documents, settings, False), driver_memory(settings)
    if settings.communities.method == "auto" and needed > memory:
        progress.note(
            f"With the predicted graph, the driver would need about {needed / _GIGABYTE:.1f} GB of "
            f"its {memory / _GIGABYTE:.1f} GB, so communities are found by label propagation."
        )
        settings = changed(settings, {"communities.method": "label-propagation"})
    require_jars(settings)
    return settings


def _bytes_needed(users: int, documents: int, settings: Settings, propagates: bool) -> int:
    """Join mode and the predicted graph hold every user's vectors on the driver."""
    width, dimensions = settings.topics.width, settings.latent.dimensions
    peaks = [0]
    if settings.graph.mode == "join":
        peaks.append(users * (40 * width + 16 * dimensions) + documents * (10 * width + dimensions))
    if settings.communities.needs_graph:
        per_edge = _BYTES_PER_PROPAGATED_EDGE if propagates else _BYTES_PER_EDGE
        edges = per_edge * settings.communities.neighbours
        peaks.append(users * (16 * dimensions + edges) + documents * 3 * dimensions)
    return users * _BYTES_PER_USER + max(peaks)


def driver_memory(settings: Settings) -> float:
    """What the driver's Python may use. It shares its machine or container with the JVM."""
    if settings.spark.driver_gb:
        return settings.spark.driver_gb * _GIGABYTE
    return max(0, total_memory() - jvm().Runtime.getRuntime().maxMemory())
