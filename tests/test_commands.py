"""The commands, each in a process of its own."""

import ipaddress
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from toys import ROOT, SMALL, communities_of, planted_posts, positions_of, predict
from typer.testing import CliRunner

from tlsm_spark.cli import app
from tlsm_spark.runtime.progress import Progress

PROGRAMS = Path(sys.executable).parent
CHANGES = SMALL | {"graph.mode": "join"}
OPTIONS = [word for key, value in CHANGES.items() for word in ("--set", f"{key}={value}")]


def start(*command):
    # Starting Spark in this process left a variable that `spark-submit` must not lean on.
    environment = {key: value for key, value in os.environ.items() if key != "SPARK_LOCAL_IP"}
    environment["PATH"] = f"{PROGRAMS}{os.pathsep}{environment['PATH']}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen(list(map(str, command)), env=environment, start_new_session=True, **pipes)


@pytest.fixture(scope="module")
def unbroken(spark, source, tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    predict(spark, source, run, CHANGES)
    return run


def assert_same_result(run, other):
    assert communities_of(run) == communities_of(other)
    np.testing.assert_array_equal(positions_of(run), positions_of(other))


def test_a_job_stopped_in_every_stage_resumes_to_the_same_result(
    spark, source, unbroken, tmp_path, monkeypatch
):
    stages, stopped = list(json.loads((unbroken / "run.json").read_text())["stages"]), []
    finished = Progress.finished

    def stop_after_new_work(progress, name, seconds, summary, reused):
        finished(progress, name, seconds, summary, reused)
        if not reused:
            stopped.append(name)
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "finished", stop_after_new_work)
    in_turn = [name for name in stages if name not in ("activity", "ranker", "readers")]
    while "report" not in stopped:
        with pytest.raises(KeyboardInterrupt):
            predict(spark, source, tmp_path, CHANGES)
    assert [name for name in stopped if name in in_turn] == in_turn
    assert predict(spark, source, tmp_path, CHANGES)["reused"] == stages
    assert_same_result(tmp_path, unbroken)


def listening_addresses(job):
    with suppress(psutil.NoSuchProcess):
        for process in [job, *job.children(recursive=True)]:
            for connection in process.net_connections():
                if connection.status == psutil.CONN_LISTEN:
                    address = ipaddress.ip_address(connection.laddr.ip)
                    yield getattr(address, "ipv4_mapped", None) or address


def test_spark_submit_is_quiet_stays_on_loopback_and_agrees(source, unbroken, tmp_path):
    arguments = ["--input", source, "--output", tmp_path, *OPTIONS]
    job, addresses = start("spark-submit", ROOT / "jobs/predict.py", *arguments), set()
    while job.poll() is None:
        addresses.update(listening_addresses(job))
        time.sleep(0.5)
    output, log = job.communicate()
    assert job.returncode == 0, output + log
    assert "Predicted communities for 2024-01-05" in output
    assert json.loads((tmp_path / "run.json").read_text())["communities"][0]["words"][0] in output
    assert " INFO " not in log
    assert {address.is_loopback for address in addresses} == {True}
    assert_same_result(tmp_path, unbroken)


def test_inspect_shows_the_reading_and_the_activity(source):
    output = start("tlsm", "inspect", "--input", source, "--interval", "12h").communicate()[0]
    assert "table (JSON Lines), 1 file" in output
    assert f"{len(planted_posts())} posts by 48 users" in output
    assert "2024-01-01T00 to 2024-01-04T12: 8 of 8 intervals have posts" in output


def test_a_missing_input_gets_one_line_and_no_folder(tmp_path):
    job = start("tlsm", "predict", "--input", tmp_path / "no.csv", "--output", tmp_path / "run")
    assert job.communicate() == ("", f"Error: The input {tmp_path}/no.csv does not exist.\n")
    assert (job.returncode, list(tmp_path.iterdir())) == (1, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "graph.mdoe=join"], "Did you mean 'graph.mode'?"),
        (["--set", "seed"], "--set takes NAME=VALUE"),
        (["--start", "soon"], "Bad setting 'input.start'"),
    ],
)
def test_a_mistake_in_the_options_is_named(options, message):
    result = CliRunner().invoke(app, ["predict", "--input", "a", "--output", "b", *options])
    assert (result.exit_code, message in result.output) == (1, True)
