"""Two executor processes, which get the package as a zip and have no home."""

import json
import shutil

import numpy as np
import psutil
from machines import SPREAD, as_options, running, spark_home
from toys import ROOT, communities_of, positions_of

import tlsm_spark


def events(folder, kind):
    """Return the whole lines of one kind that Spark's event log has so far."""
    lines = [line for log in folder.glob("*") for line in log.read_text().split("\n")[:-1]]
    return [
        json.loads(line) for line in lines if line.startswith(f'{{"Event":"SparkListener{kind}"')
    ]


def executors_in(stage, run, log):
    """Return the executors that finished tasks while a stage was being built."""
    [folder] = run.glob(f"stages/{stage}-*")
    end, seconds = (folder / "_tlsm-stage.json").stat().st_mtime, record_of(run)["seconds"][stage]
    return {
        task["Task Info"]["Executor ID"]
        for task in events(log, "TaskEnd")
        if task["Task End Reason"]["Reason"] == "Success"
        and end - seconds < task["Task Info"]["Finish Time"] / 1000 < end
    }


def record_of(run):
    return json.loads((run / "run.json").read_text())


def kill_an_executor_in(stage, job, run, log):
    """Kill one in LDA's rounds, or else while a stage's blocks are being written."""
    [unfinished] = job.wait_until(lambda: list(run.glob(f"stages/{stage}-*/_tlsm-unfinished")))
    if stage == "topics":
        before = len(events(log, "JobStart"))
        job.wait_until(lambda: len(events(log, "JobStart")) >= before + 8)
    else:
        job.wait_until(lambda: list(unfinished.parent.glob("users/_temporary/*/*")))
    processes = (
        x for x in psutil.Process(job.pid).children() if x.status() != psutil.STATUS_ZOMBIE
    )
    next(one for one in processes if "--executor-id" in one.cmdline()).kill()
    assert unfinished.exists()
    job.wait_until(lambda: not unfinished.exists())


def test_executors_give_the_local_result_though_they_are_killed(source, local_run, tmp_path):
    deadly_stages = ("topics", "latent", "communities")
    home, run, log = (
        spark_home(tmp_path / "spark", "graphframes-*"),
        tmp_path / "run",
        tmp_path / "log",
    )
    log.mkdir()
    package = shutil.make_archive(tmp_path / "tlsm_spark", "zip", ROOT, "tlsm_spark")
    properties = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.master.rest.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.eventLog.dir": log,
    }
    command = [
        *(home / "bin/spark-submit", "--master=local-cluster[2,1,1024]", f"--py-files={package}"),
        *(f"--conf={name}={value}" for name, value in properties.items()),
        *(ROOT / "jobs/predict.py", f"--input={source}", f"--output={run}"),
        *as_options(SPREAD),
    ]
    with running(command, tmp_path / "driver", SPARK_HOME=home, SPARK_SCALA_VERSION="2.13") as job:
        for stage in deadly_stages:
            kill_an_executor_in(stage, job, run, log)
        job.finish()

    assert communities_of(run) == communities_of(local_run)
    np.testing.assert_array_equal(positions_of(run), positions_of(local_run))
    assert len(events(log, "ExecutorAdded")) == 2 + len(deadly_stages)
    assert all(executors_in(stage, run, log) - {"driver"} for stage in deadly_stages)
    for table in ("members", "moves", "history"):
        assert tlsm_spark.load(run).table(table).equals(tlsm_spark.load(local_run).table(table))
    # Only code that came from the zip is cached in an executor's working folder.
    assert list(home.glob("work/*/*/.cache/numba/**/*.nbi"))
