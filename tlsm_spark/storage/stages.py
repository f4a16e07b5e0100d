"""The run folder: stages that are committed whole, and outputs that are replaced together."""

import hashlib
import json
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import chain
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pydantic_core import to_jsonable_python
from rich.console import Console

from tlsm_spark.errors import UserError
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.runtime.session import spark_jobs_beside
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.lock import claimed
from tlsm_spark.storage.migrations import FORMAT_VERSION
from tlsm_spark.storage.publishing import Publisher
from tlsm_spark.storage.record import all_stages, require_known_version

_FINISHED, _UNFINISHED, _OUTGOING = "_tlsm-stage.json", "_tlsm-unfinished", "_tlsm-outgoing"


@dataclass(frozen=True)
class Kind:
    """What a command keeps in its folder. `outputs` are patterns that cover all it can publish."""

    record: str
    stages: str
    outputs: tuple[str, ...]


PREDICTION = Kind("run.json", "stages", ("{communities,embeddings,topics}.parquet", "report.html"))
EVALUATION = Kind(
    "evaluation.json",
    "stages/evaluation",
    ("scores.csv", "{scores,sizes,sweep}.png", "trec/{*.run,qrels.txt,links.parquet}"),
)


Build = Callable[[Location], dict[str, Any]]


@dataclass(frozen=True)
class Stage:
    name: str
    folder: Location
    summary: dict[str, Any]
    seconds: float
    reused: bool

    @property
    def key(self) -> str:
        """What stands for this stage among the inputs of a later one."""
        return self.folder.name


class StageStore:
    """Stages live in `stages/<name>-<digest>-<attempt>`, where nothing is ever overwritten."""

    def __init__(self, root: Location, kind: Kind, progress: Progress) -> None:
        self.stages: list[Stage] = []
        self.root, self.progress, self._kind = root, progress, kind
        self._stages_folder = root / kind.stages
        self._updated: Mapping[str, Any] = {"stages": {}}
        self.keeps_models = self._carries_on = False
        self._earlier: dict[str, list[str]] = {}

    def stage(self, name: str, inputs: Any, build: Build) -> Stage:
        """Return the stage for these `inputs`, calling `build(folder)` unless it is stored."""
        described = to_jsonable_python([_code_digest(), name, inputs])
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:16]
        started, prefix = time.perf_counter(), f"{name}-{digest}"
        with self.progress.working_on(name):
            stored = self._find(f"{prefix}-*")
            folder, summary = stored or self._build(f"{prefix}-{uuid.uuid4().hex[:6]}", build)
        stage = Stage(name, folder, summary, time.perf_counter() - started, bool(stored))
        self.stages.append(stage)
        self.progress.finished(name, stage.seconds, summary, stage.reused)
        return stage

    def model_stage(self, name: str, inputs: Any, build: Build) -> Stage:
        """A stage that fits a model. An update keeps the run's own, unless it refits."""
        return self.keep(name) if self.keeps_models else self.stage(name, inputs, build)

    def growing_stage(self, name: str, inputs: Any, build: Build) -> Stage:
        """A stage of some intervals. When an update carries on, those before it stay too."""
        if self._carries_on:
            self._earlier[name] = all_stages(self._updated, name)
        return self.stage(name, inputs, build)

    @contextmanager
    def beside[Result](self, work: Callable[[StageStore], Result]) -> Iterator[Future[Result]]:
        """Run other stages in a thread, so that the executors work while the driver fits a model.

        Their result is ready when the block ends, and they are told of only then.
        """
        other = copy(self)
        other.stages, other.progress = [], Progress(Console(quiet=True))
        with spark_jobs_beside(self.root.spark, partial(work, other)) as result:
            yield result
            with nullcontext() if result.done() else self.progress.working_on("waiting"):
                result.result()
        self.stages += other.stages
        for stage in (one for one in other.stages if one.seconds):
            self.progress.finished(stage.name, stage.seconds, stage.summary, stage.reused)

    def start_update(self, record: Mapping[str, Any], keeps_models: bool) -> None:
        """Build on the published run that `record` describes."""
        self._updated, self.keeps_models = record, keeps_models

    def carry_on(self) -> None:
        """Let the stages from here on start at the run's last interval, and not at its first."""
        self._carries_on = True

    def published(self, name: str) -> Stage | None:
        """In an update, return the run's stage of this name, whichever code made it."""
        if not (path := self._updated["stages"].get(name)):
            return None
        if not (stored := self._find((self.root / path).name)):
            raise UserError(
                f"{self.root / path} is missing or damaged. "
                + (
                    "Predict into another folder."
                    if name == "posts"
                    else "Try tlsm update --refit."
                )
            )
        return Stage(name, *stored, seconds=0, reused=True)

    def finished(self, path: str) -> Location | None:
        """Return the folder at this path within the run's, if it holds a whole stage."""
        stored = self._find((self.root / path).name)
        return stored[0] if stored else None

    def previous(self, name: str) -> Stage | None:
        """Return the stage to carry on from, or None when starting at the first interval."""
        return self.published(name) if self._carries_on else None

    def keep(self, name: str) -> Stage:
        """Make a published stage a part of the new result."""
        if not (stage := self.published(name)):
            raise UserError(f"The run in {self.root} has no {name} stage. Try tlsm update --refit.")
        self.stages.append(stage)
        return stage

    def keep_earlier(self, name: str, paths: list[str]) -> None:
        """Keep the stages of this name that hold the intervals before those of the current one."""
        self._earlier[name] = paths

    def summary_of(self, *names: str) -> dict[str, Any]:
        """Return what the current stages of these names, if any, say of themselves."""
        return {k: v for one in self.stages if one.name in names for k, v in one.summary.items()}

    def folders(self) -> dict[str, str]:
        """Return the path of each current stage within the run's folder."""
        return {stage.name: f"{self._kind.stages}/{stage.key}" for stage in self.stages}

    def publish(self, outputs: Mapping[str, Stage], record: Mapping[str, Any]) -> dict[str, Any]:
        """Put each output, from its stage, at the top with the record; then drop older stages."""
        seconds: dict[str, float] = defaultdict(float)
        for stage in self.stages:
            seconds[stage.name] = round(seconds[stage.name] + stage.seconds, 2)
        whole = {
            "format_version": FORMAT_VERSION,
            **record,
            "outputs": list(outputs),
            "seconds": seconds,
            "reused": [stage.name for stage in self.stages if stage.reused],
            "stages": self.folders(),
            "earlier_stages": self._earlier,
        }
        files = {name: stage.folder / name for name, stage in outputs.items()}
        _publisher(self.root, self._kind).publish(whole, files)
        paths = chain(self.folders().values(), *self._earlier.values())
        in_use = {stage.folder.uri for stage in self.stages}
        in_use |= {(self.root / path).uri for path in paths}
        for marker in self._stages_folder.glob(f"*/{_FINISHED}"):
            if marker.location.parent.uri not in in_use:
                _remove_finished(marker.location.parent)
        return whole

    def _find(self, pattern: str) -> tuple[Location, dict[str, Any]] | None:
        for marker in self._stages_folder.glob(f"{pattern}/{_FINISHED}"):
            folder = marker.location.parent
            with suppress(ValueError):
                manifest = marker.location.read_json()
                if manifest["files"].items() <= _sizes(folder).items():
                    return folder, manifest["summary"]
        return None

    def _build(self, name: str, build: Build) -> tuple[Location, dict[str, Any]]:
        folder = self._stages_folder / name
        (folder / _UNFINISHED).touch()
        summary = build(folder)
        # Arrow would keep what the stage freed, which NumPy cannot use in the next.
        pa.default_memory_pool().release_unused()
        sizes = _sizes(folder)
        del sizes[_UNFINISHED]
        (folder / _FINISHED).write_json({"summary": summary, "files": sizes})
        (folder / _UNFINISHED).delete()
        return folder, summary

    def _tidy(self) -> None:
        _publisher(self.root, self._kind).finish()
        for marker in self._stages_folder.glob(f"*/{_UNFINISHED}"):
            if (marker.location.parent / _FINISHED).exists():
                marker.location.delete()
            else:
                marker.location.parent.delete(recursive=True)


@contextmanager
def open_store(root: Location, kind: Kind, progress: Progress) -> Iterator[StageStore]:
    """Claim the folder for one job. A failure leaves the result, and each stage that finished."""
    require_ours(root, kind)
    store = StageStore(root, kind, progress)
    with claimed(root / kind.stages):
        store._tidy()
        try:
            yield store
        except BaseException:
            # What failed may have been Spark or the disk, and the next job tidies too.
            with suppress(OSError, Py4JError):
                store._tidy()
            raise


def require_ours(root: Location, kind: Kind) -> None:
    if (record := root / kind.record).exists():
        with suppress(ValueError, TypeError, KeyError):
            require_known_version(root, int(record.read_json()["format_version"]))
    _publisher(root, kind).require_ours()


def _publisher(root: Location, kind: Kind) -> Publisher:
    found = (entry.location.uri for pattern in kind.outputs for entry in root.glob(pattern))
    present = {uri.removeprefix((root / "").uri) for uri in found}
    return Publisher(root / kind.record, root / kind.stages / _OUTGOING, present)


def _sizes(folder: Location, prefix: str = "") -> dict[str, int]:
    sizes: dict[str, int] = {}
    for entry in folder.children():
        name = prefix + entry.location.name
        sizes |= _sizes(entry.location, f"{name}/") if entry.is_folder else {name: entry.size}
    return sizes


def _remove_finished(folder: Location) -> None:
    """Delete the files that the stage wrote, and only the folders that this leaves empty."""
    with suppress(ValueError):
        for name in [*(folder / _FINISHED).read_json()["files"], _FINISHED]:
            (folder / name).delete()
    _remove_if_empty(folder)


def _remove_if_empty(folder: Location) -> None:
    for entry in folder.children():
        if entry.is_folder:
            _remove_if_empty(entry.location)
    if not folder.children():
        folder.delete()


@cache
def _code_digest() -> str:
    """Other code may give other results, so it is an input of every stage."""

    def sources(folder: Traversable) -> Iterator[bytes]:
        for item in sorted(folder.iterdir(), key=lambda item: item.name):
            if item.is_dir():
                yield from sources(item)
            elif item.name.endswith(".py"):
                yield item.read_bytes()

    return hashlib.sha256(b"".join(sources(files("tlsm_spark")))).hexdigest()
