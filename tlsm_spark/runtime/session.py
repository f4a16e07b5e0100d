"""Starting Spark, under `spark-submit` or on our own."""

import locale
import logging
import os
import shlex
import signal
import subprocess
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext, inheritable_thread_target
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession
from threadpoolctl import threadpool_limits

from tlsm_spark.errors import UserError
from tlsm_spark.runtime import internals
from tlsm_spark.runtime.machine import ending_new_processes_on_failure, total_memory

# We hand Spark only Arrow data, but its Arrow calls check pandas' version all the same.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")

_MEGABYTE = 2**20
_HEAP_MEGABYTES_PER_TASK = 500

# Java's optimising compiler would spend a core on Spark's planner, which a job soon leaves. At
# twenty times the usual thresholds, it takes up only the loops over the data.
JAVA_OPTIONS = (
    "-XX:+UseParallelGC",
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=800000",
)
_DEFAULTS = {
    "spark.app.name": "tlsm",
    # Recording the Python line behind every column expression triples the calls to the JVM.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # Nothing crosses a network, and the results of rounds are arrays of tens of megabytes.
    "spark.broadcast.compress": "false",
    "spark.driver.maxResultSize": "0",
    # Out of memory, Spark would end the JVM before we could say what happened.
    "spark.executor.killOnFatalError.depth": "0",
    "spark.python.daemon.module": "tlsm_spark.runtime.worker_daemon",
    "spark.executorEnv.PYTHONPATH": str(Path(__file__).parents[2]),
    # Spark SQL sets this for its workers; with it set for all, SQL and RDDs share one pool.
    "spark.executorEnv.SPARK_SIMPLIFIED_TRACEBACK": "1",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
    # Hadoop's usual local file system litters checksum files and rejects colons in names.
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    # S3's uploads can wait on disk only through the usual one, so they wait in memory, in parts.
    "spark.hadoop.fs.s3a.fast.upload.buffer": "array",
    "spark.hadoop.fs.s3a.multipart.size": "16M",
}
# Results depend on these, so they hold whatever the cluster's defaults are.
_SQL_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "100000",
}
_CONNECT_VARIABLES = {"SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED"}
# Held while a session of ours runs, so that no other thread takes it for the caller's.
_OWN_SESSION = threading.RLock()


@contextmanager
def lent_or_own(spark: SparkSession | None = None, verbose: bool = False) -> Iterator[SparkSession]:
    """Work on the caller's Spark and leave it as it is, or else start one and stop it after."""
    with _OWN_SESSION:
        if not (spark := callers_session(spark)):
            with spark_session(verbose) as own:
                yield own
            return
    with internals.staying_active(spark), threadpool_limits(1, "blas"):
        yield separate_session(spark)


def callers_session(spark: SparkSession | None = None) -> SparkSession | None:
    """Return the session that is given, or else one that any thread of the caller's started."""
    is_connect = type(spark).__module__.startswith("pyspark.sql.connect")
    if is_connect or (not spark and _CONNECT_VARIABLES & os.environ.keys()):
        raise UserError(
            "tlsm cannot run on Spark Connect, because it needs RDDs and the driver's JVM. Use a "
            "classic session (no .remote() and no SPARK_REMOTE), or give spark-submit the jobs in "
            "jobs/."
        )
    with _OWN_SESSION:
        if spark or not internals.has_running_context():
            return spark
        return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


@contextmanager
def spark_session(verbose: bool = False) -> Iterator[SparkSession]:
    """Start Spark with our defaults under whatever the user configured, and stop it after."""
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        internals.connect_to_jvm()
    elif internals.jvm() is None:
        _launch_local_jvm(verbose)
    conf = SparkConf()
    is_local = conf.get("spark.master", "local[*]").split("[")[0] == "local"
    if is_local:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        _fit_threads_to_heap(conf)
    for key, value in (_DEFAULTS | (_LOCAL_DEFAULTS if is_local else {})).items():
        conf.setIfMissing(key, value)
    conf.set("spark.ui.showConsoleProgress", str(verbose).lower())
    if not verbose:
        # A local failure reaches us as an exception; on a cluster the log is all there is.
        _set_log_level("OFF" if is_local else "WARN")
    on_interrupt = signal.getsignal(signal.SIGINT)
    SparkContext.getOrCreate(conf)
    if threading.current_thread() is threading.main_thread() and on_interrupt is not None:
        # PySpark's own handler calls the JVM in the middle of another call, and outlives Spark.
        signal.signal(signal.SIGINT, on_interrupt)
    spark = SparkSession.builder.config(map=dict(_SQL_SETTINGS)).getOrCreate()
    if is_local:
        threading.Thread(target=_start_workers, args=[spark], daemon=True).start()
    try:
        # The driver's products are thin. Threads gain little on them, and where the cores are
        # shared or rationed, their waiting on each other costs ten times the work.
        with threadpool_limits(1, "blas"):
            yield spark
    finally:
        spark.stop()


def separate_session(spark: SparkSession) -> SparkSession:
    """Return a session on the same Spark, with our SQL settings, that may be configured freely."""
    session = spark.newSession()
    # Hadoop's keys, such as an object store's credentials, may have been set on the session.
    hadoop_keys = {
        key: value for key, value in spark.conf.getAll.items() if not key.startswith("spark.")
    }
    for key, value in (hadoop_keys | _SQL_SETTINGS).items():
        session.conf.set(key, value)
    return session


@contextmanager
def spark_jobs_beside[Result](
    spark: SparkSession, work: Callable[[], Result]
) -> Iterator[Future[Result]]:
    """Run `work` in a thread. If the block is left before it ends, its Spark jobs are cancelled."""
    context, tag = spark.sparkContext, f"tlsm-{uuid.uuid4().hex}"

    def tagged() -> Result:
        context.addJobTag(tag)
        return work()

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(inheritable_thread_target(spark)(tagged))
        try:
            yield result
        finally:
            while wait([result], timeout=0.1).not_done:
                # What failed may have been Spark itself.
                with suppress(Py4JError, OSError):
                    context.cancelJobsWithTag(tag)


def _start_workers(spark: SparkSession) -> None:
    """Python workers take seconds to start, which can pass while the first query is planned."""
    with suppress(Exception):
        spark.sparkContext.parallelize([], 1).count()


def _launch_local_jvm(verbose: bool) -> None:
    wanted = 1024 + _HEAP_MEGABYTES_PER_TASK * (os.cpu_count() or 1)
    affordable = max(1024, total_memory() // _MEGABYTE // 3)
    conf = SparkConf()
    conf.set("spark.driver.memory", os.getenv("SPARK_DRIVER_MEMORY", f"{min(wanted, affordable)}m"))
    conf.set("spark.driver.defaultJavaOptions", " ".join([*JAVA_OPTIONS, *_class_archive()]))
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    try:
        # An interrupted launch would leave Java running, with nothing to tell it to stop.
        with ending_new_processes_on_failure(), _utf8_locale():
            streams = dict.fromkeys(("stdout", "stderr"), None if verbose else subprocess.DEVNULL)
            internals.launch_jvm(conf, streams)
    except PySparkRuntimeError:
        raise UserError(
            "Spark did not start. It needs Java 25 or later, on PATH or at JAVA_HOME; "
            "--verbose shows what Java said."
        ) from None


def _class_archive() -> list[str]:
    """Loading Spark's classes is most of a small job. Java saves them at its first exit."""
    cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "tlsm-spark"
    try:
        cache.mkdir(parents=True, exist_ok=True)
    except OSError:
        return []
    file = shlex.quote(f"-XX:SharedArchiveFile={cache / 'spark-classes.jsa'}")
    return ["-XX:+AutoCreateSharedArchive", file, "-Xlog:cds*=off"]


@contextmanager
def _utf8_locale() -> Iterator[None]:
    """In the C locale, Python takes file names as UTF-8, and Java would take them as ASCII."""
    before = os.environ.get("LC_ALL")
    if sys.getfilesystemencoding() == "utf-8" and "ANSI_X3.4" in locale.getencoding():
        os.environ["LC_ALL"] = "C.UTF-8"
    try:
        yield
    finally:
        os.environ.pop("LC_ALL", None)
        os.environ.update({} if before is None else {"LC_ALL": before})


def _fit_threads_to_heap(conf: SparkConf) -> None:
    """`spark-submit` fixes the heap before our code runs, so use no more cores than it feeds."""
    if conf.get("spark.master", "local[*]") == "local[*]":
        runtime = internals.jvm().Runtime.getRuntime()
        fed = round(runtime.maxMemory() / _MEGABYTE / _HEAP_MEGABYTES_PER_TASK)
        conf.setMaster(f"local[{max(1, min(runtime.availableProcessors(), fed))}]")


def _set_log_level(level: str) -> None:
    jvm = internals.jvm()
    utils = getattr(getattr(jvm, "org.apache.spark.util.Utils$"), "MODULE$")
    # `spark-submit` resets the log for the job, and its first use would undo the level.
    utils.initializeLogIfNecessary(False, True)
    utils.setLogLevel(jvm.org.apache.logging.log4j.Level.toLevel(level))
    for logger in ("py4j", "SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(logger).disabled = True
