"""Every use of PySpark's private attributes, so that a new Spark release has one file to check."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pyspark import RDD, SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame, SparkSession


def jvm() -> Any:
    """Return the view of this process's JVM, or None before it has one."""
    return SparkContext._jvm


@cache
def java_class(view: Any, name: str) -> Any:
    """Look a class up once; spelt out as attributes, every dot is a call to the JVM."""
    return getattr(view, name)


def connect_to_jvm() -> None:
    """Attach to the JVM that `spark-submit` started."""
    SparkContext._ensure_initialized()


def launch_jvm(conf: SparkConf, popen_options: dict[str, Any]) -> None:
    SparkContext._ensure_initialized(gateway=launch_gateway(conf, popen_options))


def has_running_context() -> bool:
    """Whether any thread of this process has started Spark."""
    return SparkContext._active_spark_context is not None


def running_steps() -> list[tuple[int, int, float]]:
    """Return each running Spark stage's tasks, how many are done, and its Unix time of starting."""
    if not (context := SparkContext._active_spark_context):
        return []
    tracker = context._jsc.statusTracker()
    stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
    return [(x.numTasks(), x.numCompletedTasks(), x.submissionTime() / 1000) for x in stages]


@contextmanager
def staying_active(spark: SparkSession) -> Iterator[None]:
    """Make `spark` the active session again afterwards: a query makes its own session active."""
    try:
        yield
    finally:
        jvm().SparkSession.setActiveSession(spark._jsparkSession)
        SparkSession._activeSession = SparkSession._instantiatedSession = spark


def hadoop_conf(spark: SparkSession) -> Any:
    """Return Hadoop's configuration as Spark's readers see it, with the session's own keys."""
    return spark._jsparkSession.sessionState().newHadoopConf()


def binary_rdd(frame: DataFrame) -> RDD[bytes]:
    """Return a frame's one binary column. `DataFrame.rdd` would convert each byte and back."""
    encoder = java_class(jvm(), "org.apache.spark.sql.Encoders").BINARY()
    values = getattr(frame._jdf, "as")(encoder).javaRDD()
    return RDD(values, frame.sparkSession.sparkContext, NoOpSerializer())
