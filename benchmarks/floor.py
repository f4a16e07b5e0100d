"""A job's floor, from Spark's event log: how long it would take with so many cores.

    python benchmarks/floor.py EVENT_LOG [--cores 32]

The floor is the time in which no task ran, plus for each stage its longest task or its work over
the cores, whichever is more. Log the job with `spark.default.parallelism` set to those cores.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

LOGGING = {
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}


@dataclass(frozen=True)
class Floor:
    """`tasks` has the (start, end) of each task of each stage, in seconds from the job's start."""

    seconds: float
    tasks: dict

    @classmethod
    def read(cls, log):
        times, tasks = {}, defaultdict(list)
        for event in map(json.loads, Path(log).read_text().splitlines()):
            times[event["Event"]] = event.get("Timestamp")
            if event["Event"] == "SparkListenerTaskEnd":
                ends = (event["Task Info"][end] for end in ("Launch Time", "Finish Time"))
                start = times["SparkListenerApplicationStart"]
                tasks[event["Stage ID"]].append(tuple((one - start) / 1000 for one in ends))
        return cls((times["SparkListenerApplicationEnd"] - start) / 1000, tasks)

    @property
    def idle(self):
        idle = busy_until = 0
        for start, end in sorted(task for stage in self.tasks.values() for task in stage):
            idle, busy_until = idle + max(0, start - busy_until), max(busy_until, end)
        return idle + self.seconds - busy_until

    def at(self, cores):
        stages = ([end - start for start, end in stage] for stage in self.tasks.values())
        return self.idle + sum(max(*lengths, sum(lengths) / cores) for lengths in stages)

    def describe(self, cores):
        work, floor = self.at(1), self.at(cores)
        return (
            f"No task ran for {self.idle:.0f} s of {self.seconds:.0f}. All work takes {work:.0f} s "
            f"and the floor at {cores} cores is {floor:.0f} s, a ratio of {work / floor:.1f}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="a plain event log, neither compressed nor rolled")
    parser.add_argument("--cores", type=int, default=32)
    arguments = parser.parse_args()
    print(Floor.read(arguments.log).describe(arguments.cores))
