"""Running a command as a user would, for its wall time and the peak memory of all its processes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
INTERFACES = ("tlsm", "spark-submit")
# Reading a large JVM's memory map takes tens of milliseconds from the job that is being timed.
SAMPLE_SECONDS = 2


@dataclass(frozen=True)
class Measurement:
    seconds: float
    gigabytes: float
    driver_gigabytes: float

    def __str__(self):
        driver = f"{self.driver_gigabytes:.2f} in the driver's Python"
        return f"{self.seconds:.1f} s, {self.gigabytes:.1f} GB ({driver})"


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def measure_job(interface, job, *options, submit=()):
    """`submit` has options for `spark-submit` itself."""
    if interface == "tlsm":
        return measure([PROGRAMS / "tlsm", job, *options])
    return measure([PROGRAMS / "spark-submit", *submit, ROOT / "jobs" / f"{job}.py", *options])


def measure(command):
    """Memory is the summed proportional set size, so pages that forks share count once."""
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    started, peak, driver = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        while True:
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                status = process.wait(SAMPLE_SECONDS)
                break
            peak, driver = max(peak, _memory(process)), max(driver, _drivers_peak(process))
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            raise SystemExit(log.read())
    return Measurement(seconds, peak / 2**30, driver / 2**30)


def _drivers_peak(process):
    """Linux keeps the most that a process has had resident. Workers run a module, with -m."""
    with suppress(psutil.Error, OSError, StopIteration):
        family = [process, *process.children()]
        driver = next(x for x in family if "python" in x.exe() and "-m" not in x.cmdline())
        return 1024 * int(
            re.search(r"VmHWM:\s*(\d+)|$", Path(f"/proc/{driver.pid}/status").read_text())[1] or 0
        )
    return 0


def _memory(process):
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                memory = member.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
    return total
