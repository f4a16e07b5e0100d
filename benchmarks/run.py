"""The benchmarks: a job beside `peers`, other `shapes`, `floors`, `executors`, `updates`."""

import argparse
import os
import sys
import tempfile
from datetime import date
from pathlib import Path

# The slow references are the tests'.
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import bcgd
import join
import louvain
import topics
import updates
from corpora import generated, spread
from measure import INTERFACES, ROOT, measure
from shapes import SHAPES, time_executors, time_floor, time_job, time_shape
from staged import Staged
from threadpoolctl import threadpool_limits

from tlsm_spark.runtime.session import spark_session

STAGES = {"join": join.compare, "louvain": louvain.compare, "bcgd": bcgd.compare}
ENGINES = ["tomotopy", "mallet", "mllib"]
PARTS = ["script", *ENGINES, *STAGES]


def peers(arguments):
    work, size = arguments.work, arguments.size
    if arguments.spread:
        posts = spread(work, arguments.spread, size)
    else:
        posts = arguments.posts or generated(work, size)
    with tempfile.TemporaryDirectory(dir=work) as output:
        cost = time_job("The whole job", "tlsm", "predict", posts, Path(output))
        if "script" in arguments.only:
            script = measure([sys.executable, ROOT / "benchmarks/bare_clustering.py", posts])
            print(
                f"The bare script: {script}; we take {cost.seconds / script.seconds:.2f} times that"
            )
        with spark_session() as spark:
            run = Staged(spark, Path(output))
            # A session keeps its driver to one thread of BLAS, and the peers deserve both cores.
            threadpool_limits(os.cpu_count())
            if set(ENGINES) & set(arguments.only):
                topics.compare(run, cost.seconds, arguments.only)
            for name in [name for name in STAGES if name in arguments.only]:
                STAGES[name](run)


def shapes(arguments):
    for name in arguments.only:
        for interface in arguments.through:
            time_shape(name, arguments.work, interface)


def floors(arguments):
    for name in arguments.only:
        time_floor(name, arguments.work, arguments.cores)


def executors(arguments):
    time_executors(arguments.shape, arguments.work)


def daily(arguments):
    posts = arguments.posts or generated(arguments.work, "paper")
    updates.compare(posts, arguments.work, arguments.through, arguments.days, arguments.end)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("bench-data"), help="a folder for inputs")
    commands = parser.add_subparsers(required=True)
    stages, jobs = commands.add_parser("peers"), commands.add_parser("shapes")
    stages.set_defaults(command=peers)
    stages.add_argument(
        "--posts", help="a dump (Parquet, for the script), in place of generated posts"
    )
    stages.add_argument("--spread", nargs="+", help="Parquet files of real user_id and text")
    stages.add_argument("--size", choices=["tenth", "paper"], default="paper")
    stages.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    jobs.set_defaults(command=shapes)
    jobs.add_argument(
        "--only", choices=SHAPES, nargs="+", default=[x for x in SHAPES if x != "10M-users"]
    )
    jobs.add_argument("--through", choices=INTERFACES, nargs="+", default=INTERFACES)
    logged, spread_out = commands.add_parser("floors"), commands.add_parser("executors")
    logged.set_defaults(command=floors)
    logged.add_argument("--only", choices=SHAPES, nargs="+", default=["800k-users", "tenfold"])
    logged.add_argument("--cores", type=int, default=32)
    spread_out.set_defaults(command=executors)
    spread_out.add_argument("--shape", choices=SHAPES, default="paper")
    days = commands.add_parser("updates")
    days.set_defaults(command=daily)
    days.add_argument("--posts", help="Parquet with user_id, created_at and text")
    days.add_argument("--days", type=int, default=1, help="how many updates follow each other")
    days.add_argument("--end", type=date.fromisoformat, default=date.max, help="the test day")
    days.add_argument("--through", choices=INTERFACES, default="tlsm")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    arguments.command(arguments)


if __name__ == "__main__":
    main()
