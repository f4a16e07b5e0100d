"""Real servers and Spark processes for the cluster tests, all on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark
from toys import SMALL

JARS = Path(sys.prefix) / "jars"
SERVERS = Path(sys.prefix) / "servers" / "bin"
# Small as the corpus is, these spread LDA's rounds and eight blocks of users over the executors.
SPREAD = SMALL | {
    "spark.partitions": 3,
    "sample.users": 30,
    "latent.block_rows": 6,
    "latent.dimensions": 3,
    "latent.tolerance": 0,
    "latent.max_rounds": 4,
    "topics.rounds": 10,
}
_PATIENCE_SECONDS = 900


def as_options(changes):
    return [f"--set={key}={value}" for key, value in changes.items()]


def free_ports(count):
    with ExitStack() as sockets:
        opened = [
            sockets.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in opened]


def spark_home(folder, pattern):
    """Return a Spark whose own jars include those of ours that match, as the image's do."""
    installed = Path(pyspark.__file__).parent
    (folder / "jars").mkdir(parents=True)
    for jar in [*installed.glob("jars/*.jar"), *JARS.glob(pattern)]:
        (folder / "jars" / jar.name).symlink_to(jar)
    for name in ("bin", "python"):
        (folder / name).symlink_to(installed / name)
    return folder


def bare_environment(**more):
    """Nothing of the user's, such as cloud credentials or a kubeconfig, reaches a process."""
    kept = {
        name: os.environ[name] for name in ("JAVA_HOME", "JAVA_TOOL_OPTIONS") if name in os.environ
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    fixed = {
        "PATH": path,
        "LANG": "C.UTF-8",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "HOME": "/dev/null/home",
    }
    return {name: str(value) for name, value in (kept | fixed | more).items()}


class Process(subprocess.Popen):
    def __init__(self, command, folder, environment):
        folder.mkdir(parents=True, exist_ok=True)
        self._log = folder / "output.log"
        with self._log.open("w") as log:
            streams = {"stdout": log, "stderr": log, "start_new_session": True}
            # A shell's background job ignores Ctrl-C, and so would its children.
            streams["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
            super().__init__(list(map(str, command)), cwd=folder, env=environment, **streams)

    @property
    def log(self):
        return self._log.read_text()

    def wait_until(self, condition):
        """Return the condition's first true value, which has to come while the process lives."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (value := condition()):
            assert self.poll() is None and time.monotonic() < deadline, self.log[-4000:]
            time.sleep(0.05)
        return value

    def finish(self, status=0):
        assert self.wait(_PATIENCE_SECONDS) == status, self.log[-4000:]
        return self.log


@contextmanager
def running(command, folder, **environment):
    process = Process(command, folder, bare_environment(**environment))
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
