"""The package's one path class. Local paths need no JVM; any other URI goes through Hadoop."""

import fnmatch
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tlsm_spark.errors import SECRET_IN_URI, UserError
from tlsm_spark.storage.local_files import LocalFiles, Status, local_path
from tlsm_spark.storage.uris import is_remote

if TYPE_CHECKING:
    from pyspark.sql import DataFrameReader, SparkSession

    from tlsm_spark.storage.hadoop_files import HadoopFiles

# Each thread that decodes a column keeps the memory that it frees, so a large table takes one.
_LARGE_ROWS = 10**6
_FOLDER_AND_PATTERN = re.compile(r"([^*?\[{]*/)(.*[*?\[{].*)")


def literal_reader(spark: SparkSession) -> DataFrameReader:
    """Spark's readers would take a name such as `posts[1].csv` for a pattern."""
    return spark.read.option("__globPaths__", "false")


@dataclass(frozen=True)
class Entry:
    location: Location
    is_folder: bool
    size: int
    modified_ms: int


class Location:
    """A file or folder, with the few operations of `pathlib.Path` that a run needs."""

    def __init__(self, spark: SparkSession | None, uri: str) -> None:
        self._spark, self.uri = spark, uri

    @classmethod
    def of(cls, path: Path) -> Location:
        return cls(None, f"file:{path.absolute()}")

    @classmethod
    def parse(cls, spark: SparkSession | None, text: str) -> Location:
        """Resolve what a user typed against Spark's default file system and the working folder."""
        if "://" in text and SECRET_IN_URI.search(text):
            raise UserError(
                f"{SECRET_IN_URI.sub('***', text)} holds a secret, which would be copied into logs "
                "and records. Give it in the environment or in Hadoop's configuration."
            )
        typed = cls(spark, str(Path(text).expanduser()) if text.startswith("~") else text)
        if is_remote(text) or (spark and not (typed.is_local or typed._hadoop.is_default_local())):
            return cls(spark, typed._hadoop.qualified(typed.uri))
        path = Path(re.sub("^file:(//(localhost)?(?=/))?", "", typed.uri)).absolute()
        return cls(spark, f"file:{os.path.normpath(path)}")

    def __truediv__(self, name: str) -> Location:
        return Location(self._spark, f"{self.uri.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.uri.removeprefix("file:")

    @property
    def name(self) -> str:
        return self.uri.rsplit("/", 1)[-1]

    @property
    def parent(self) -> Location:
        above = self.uri.rsplit("/", 1)[0]
        is_root = bool(re.fullmatch("[^/]*(//[^/]*)?", above))
        return Location(self._spark, above + "/" * is_root)

    @property
    def is_local(self) -> bool:
        return self.uri.startswith("file:")

    @property
    def has_spark(self) -> bool:
        return self._spark is not None

    @property
    def spark(self) -> SparkSession:
        if self._spark is None:
            raise UserError(f"{self} is not on this machine, so it is read through Spark.")
        return self._spark

    @cached_property
    def _hadoop(self) -> HadoopFiles:
        from tlsm_spark.storage.hadoop_files import HadoopFiles

        return HadoopFiles(self.spark)

    @property
    def _files(self) -> LocalFiles | HadoopFiles:
        return LocalFiles() if self.is_local else self._hadoop

    def _entry(self, status: Status) -> Entry:
        return Entry(Location(self._spark, status[0]), *status[1:])

    def exists(self) -> bool:
        return self._files.exists(self.uri)

    def is_folder(self) -> bool:
        return self.exists() and self.entry().is_folder

    def is_same(self, other: Location) -> bool:
        if self.is_local and other.is_local:
            return local_path(self.uri).resolve() == local_path(other.uri).resolve()
        return self.uri == other.uri

    def entry(self) -> Entry:
        return self._entry(self._files.status(self.uri))

    def children(self, pattern: str = "*") -> list[Entry]:
        """Return the entries in this folder, if it exists, whose names match."""
        statuses = self._files.children(self.uri, re.compile(_as_regex(pattern)).match)
        return [self._entry(status) for status in sorted(statuses)]

    def matches(self) -> list[Entry]:
        """Return the entries that match this location as a pattern."""
        parts = _FOLDER_AND_PATTERN.fullmatch(self.uri)
        return Location(self._spark, parts[1]).glob(parts[2]) if parts else []

    def glob(self, pattern: str) -> list[Entry]:
        """Return the entries under this folder that match; `**` stands for any depth.

        Hadoop's own search has no `**`, and fails on a name with a colon, such as a time of day.
        """
        name, _, rest = pattern.partition("/")
        entries = self.children(name)
        if not rest:
            return entries
        folders = [entry.location for entry in entries if entry.is_folder]
        if name == "**":
            return self.glob(rest) + [entry for folder in folders for entry in folder.glob(pattern)]
        return [entry for folder in folders for entry in folder.glob(rest)]

    def delete(self, recursive: bool = False) -> None:
        self._files.delete(self.uri, recursive)

    def move_to(self, target: Location) -> None:
        self._files.move(self.uri, target.uri)

    def copy_to(self, target: Location) -> None:
        (target if self.is_local else self)._files.copy(self.uri, target.uri)

    def open(self) -> Any:
        """Return a Java stream of the stored bytes."""
        return self._hadoop.open(self.uri)

    def create(self) -> Any:
        """Return a Java stream that writes the file."""
        return self._hadoop.create(self.uri)

    def touch(self) -> None:
        """Make this an empty file, modified now."""
        with self.writing() as path:
            path.write_bytes(b"")

    def read_bytes(self, start: int = 0, size: int | None = None) -> bytes:
        if size is not None:
            return self._files.read(self.uri, start, size)
        with self.reading() as path:
            return path.read_bytes()[start:]

    def read_json(self) -> Any:
        return json.loads(self.read_bytes().decode())

    def write_json(self, value: Any) -> None:
        """Write the file whole or not at all, so that it can mark other work as finished."""
        with self.replacing() as path:
            path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", "utf-8")

    def read_table(self, columns: list[str] | None = None) -> pa.Table:
        with self.reading() as path:
            if path.is_dir():
                return pq.read_table(path, columns=columns, partitioning=None)
            # `read_table` would first import the machinery for data sets, and pandas with it.
            with pq.ParquetFile(path) as file:
                return file.read(columns, use_threads=file.metadata.num_rows < _LARGE_ROWS)

    def read_batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        with self.reading() as path, pq.ParquetFile(path) as file:
            yield from file.iter_batches(columns=columns)

    def write_table(self, table: pa.Table) -> None:
        with self.writing() as path:
            pq.write_table(table, path)

    # Bytes cross from Python to the JVM as Base64 text, so bulk data goes by a local file.
    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Yield a local path that has this file's content."""
        if self.is_local:
            yield local_path(self.uri)
            return
        with tempfile.TemporaryDirectory() as folder:
            self.copy_to(Location(None, f"file:{folder}/copy"))
            yield Path(folder, "copy")

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a local path, whose content becomes this file's."""
        if self.is_local:
            local_path(self.uri).parent.mkdir(parents=True, exist_ok=True)
            yield local_path(self.uri)
            return
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "copy")
            Location(None, f"file:{folder}/copy").copy_to(self)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """As `writing`, but the file changes only once the new content is whole."""
        partial = self.parent / f"tlsm-{uuid.uuid4().hex}.partial"
        try:
            with partial.writing() as path:
                yield path
            partial.move_to(self)
        except BaseException:
            partial.delete()
            raise


def new_file(target: Location, overwrite: bool) -> AbstractContextManager[Path]:
    """Give a path for writing a file that the user named."""
    if target.is_folder():
        raise UserError(f"{target} is a folder. Give the name of a file.")
    if target.exists() and not overwrite:
        raise UserError(
            f"{target} exists already. Choose another name, or allow it with --overwrite."
        )
    return target.replacing()


def _as_regex(pattern: str) -> str:
    """Translate Hadoop's patterns: the shell's, with `{a,b}`, `[^a]` and backslash escapes."""
    if choice := re.fullmatch(r"(.*)(?<!\\)\{([^{}]*)\}(.*)", pattern):
        return "|".join(_as_regex(choice[1] + one + choice[3]) for one in choice[2].split(","))
    escaped = re.sub(r"\\(.)", lambda one: f"[{one[1]}]" if one[1] in "*?[" else one[1], pattern)
    return fnmatch.translate(escaped.replace("[^", "[!"))
