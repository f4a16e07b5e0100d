"""Whole jobs of other shapes, through both interfaces, start-up included."""

import json
import os
import tempfile
from pathlib import Path

import pyspark
from corpora import generated, with_bots
from floor import LOGGING, Floor
from measure import ROOT, measure_job

from tlsm_spark.runtime.session import JAVA_OPTIONS

LAPTOP = [f"--properties-file={ROOT / 'conf/laptop.conf'}"]

# Each shape's job, the maker of its input, and its options.
SHAPES = {
    "demo": ("predict", lambda work: generated(work, "demo"), []),
    "tenth": ("predict", lambda work: generated(work, "tenth"), []),
    "paper": ("predict", lambda work: generated(work, "paper"), []),
    "tenfold": ("predict", lambda work: generated(work, "tenfold"), []),
    "800k-users": ("predict", lambda work: generated(work, "paper", users=800_000), []),
    "10M-users": (
        "predict",
        lambda work: generated(work, "tenfold", users=10_000_000, posts=50_000_000),
        ["--set", "spark.driver_gb=2"],
    ),
    "join-mode": ("predict", lambda work: generated(work, "paper"), ["--set", "graph.mode=join"]),
    "5000-intervals": (
        "predict",
        lambda work: generated(work, "tenth", days=209),
        ["--interval", "1h"],
    ),
    "long-documents": ("predict", lambda work: with_bots(work, "paper", 3), []),
    "200-topics": ("predict", lambda work: generated(work, "paper"), ["--set", "topics.count=200"]),
    "evaluate": ("evaluate", lambda work: generated(work, "paper"), ["--days", "14"]),
}


def time_shape(name, work, interface):
    job, make_input, options = SHAPES[name]
    with tempfile.TemporaryDirectory(dir=work) as output:
        time_job(name, interface, job, make_input(work), Path(output), options)


def time_floor(name, work, cores):
    """Run a shape as if for so many cores, and work its floor out from the event log."""
    job, make_input, options = SHAPES[name]
    with tempfile.TemporaryDirectory(dir=work) as output, tempfile.TemporaryDirectory() as logs:
        properties = LOGGING | {"spark.eventLog.dir": logs, "spark.default.parallelism": cores}
        submit = [*LAPTOP, *(f"--conf={key}={value}" for key, value in properties.items())]
        time_job(name, "spark-submit", job, make_input(work), Path(output), options, submit)
        print(" ", Floor.read(next(Path(logs).iterdir())).describe(cores))


def time_executors(name, work):
    """Run a shape on one executor process of one core, and on two."""
    job, make_input, options = SHAPES[name]
    os.environ |= {"SPARK_HOME": str(Path(pyspark.__file__).parent), "SPARK_SCALA_VERSION": "2.13"}
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    java = " ".join(JAVA_OPTIONS)
    seconds = []
    for count in (1, 2):
        submit = [*LAPTOP, f"--master=local-cluster[{count},1,2048]", "--executor-memory=2g"]
        properties = {"spark.executor.defaultJavaOptions": java, "spark.ui.enabled": "false"}
        properties["spark.scheduler.minRegisteredResourcesRatio"] = 1
        properties |= {"spark.cores.max": count, "spark.master.rest.enabled": "false"}
        submit += [f"--conf={key}={value}" for key, value in properties.items()]
        with tempfile.TemporaryDirectory(dir=work) as output:
            posts, label = make_input(work), f"{name} on {count} executor(s)"
            seconds.append(
                time_job(label, "spark-submit", job, posts, Path(output), options, submit).seconds
            )
    print(f"Two executors are {seconds[0] / seconds[1]:.2f} times as fast as one")


def time_job(name, interface, job, posts, output, options=(), submit=()):
    cost = measure_job(
        interface, job, "--input", posts, "--output", output, *options, submit=submit
    )
    record = json.loads(next(output.glob("*.json")).read_text())
    print(
        f"{name} through {interface}: {cost}; {record['posts']:,} posts, {record['users']:,} users"
    )
    print(
        "  " + ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in record["seconds"].items())
    )
    return cost
