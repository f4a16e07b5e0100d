"""The posts that a run keeps: a part for its first input, and one for each update."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from tlsm_spark.config import Settings
from tlsm_spark.posts.census import ACTIVITY, Census
from tlsm_spark.posts.clock import instant_of
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.posts.table import POST_COLUMNS
from tlsm_spark.posts.withdrawals import is_notice
from tlsm_spark.runtime.session import separate_session
from tlsm_spark.storage.location import Location, literal_reader
from tlsm_spark.storage.stages import StageStore
from tlsm_spark.storage.user_frames import among

HAS_HANDLES = "has-handles.json"
_NEVER_SPLIT = str(2**40)
_SCHEMA = (
    "post_id string, user_id string, handle string, created_at timestamp, text string, "
    "urls array<string>, hashtags array<string>, mentions array<string>, channel string, "
    "thread string, edited_at timestamp, reposted_id string, reposted_user string, "
    "version timestamp, skipped string, file long"
)


class Part(NamedTuple):
    """A posts stage's folder, by name, and the hours in which its rows count. None is no bound."""

    name: str
    start: int | None
    end: int | None


@dataclass(frozen=True)
class Posts:
    """What the last posts stage says of the whole run.

    `activity` has the hours from the run's first post to its last. Strays are stored too, outside
    that span, until an update's posts reach them.
    """

    folder: Location
    user_ids: pa.Array
    timeline: Timeline
    activity: pa.Table
    is_sample: bool = False

    @classmethod
    def load(cls, folder: Location, settings: Settings) -> Posts:
        user_ids = (folder / "users.parquet").read_table()["user_id"].combine_chunks()
        activity = (folder / "activity.parquet").read_table()
        return cls(folder, user_ids, Timeline.of(activity, settings), activity)

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def size(self) -> tuple[int, int]:
        """The number of users, and the most documents that they can have."""
        return len(self.user_ids), self.timeline.most_documents(len(self.user_ids))

    @property
    def roster(self) -> Location:
        """The file that lists the `user_ids`."""
        return self.folder / "users.parquet"

    @cached_property
    def table(self) -> DataFrame:
        """The posts in use. A partition is one stored file, with a user's posts in one part."""
        return self.since(self.timeline.intervals[0])

    def unprocessed(self, store: StageStore) -> DataFrame:
        """The posts that the stages have to go through: all, unless an update carries on."""
        if not (earlier := store.previous("posts")):
            return self.table
        last_hour = (earlier.folder / "activity.parquet").read_table()["hour"].to_numpy()[-1]
        return self.since(int(self.timeline.calendar.interval_of(last_hour)))

    def since(self, interval: int) -> DataFrame:
        """Return the posts from that interval on, without reading those before it."""
        spark = separate_session(self.folder.spark)
        spark.conf.set("spark.sql.files.maxPartitionBytes", _NEVER_SPLIT)
        spark.conf.set("spark.sql.files.openCostInBytes", _NEVER_SPLIT)
        start = max(self.timeline.calendar.first_hour(interval), self.span[0])
        posts = self.between(spark, start, self.span[1] + 1).select(*POST_COLUMNS)
        return among(posts, "user_id", self.user_ids) if self.is_sample else posts

    def of_sample(self, user_ids: pa.Array) -> Posts:
        """Return the same run with these users' posts alone."""
        if len(user_ids) == len(self.user_ids):
            return self
        return replace(self, user_ids=user_ids, is_sample=True)

    @property
    def span(self) -> tuple[int, int]:
        """The hours of the first and the last post in use."""
        return self.activity["hour"][0].as_py(), self.activity["hour"][-1].as_py()

    @property
    def last_start(self) -> int:
        return self.timeline.calendar.first_hour(self.timeline.last)

    @cached_property
    def parts(self) -> list[Part]:
        return [Part(**row) for row in (self.folder / "parts.parquet").read_table().to_pylist()]

    @cached_property
    def strays(self) -> pa.Table:
        file = self.folder / "strays.parquet"
        return file.read_table() if file.exists() else ACTIVITY.empty_table()

    @cached_property
    def marks(self) -> list[str]:
        """The files that the run has read, as `marks.py` describes them."""
        return (self.folder / "files.parquet").read_table()["mark"].to_pylist()

    def between(self, spark: SparkSession, start: int | None, end: int | None) -> DataFrame:
        """Return the stored posts from one hour up to another, strays included."""
        tables = [
            stored_rows(spark, self.folder.parent / part.name).where(self._is_in(*part[1:]))
            for part in self.parts
            if start is None or part.end is None or part.end > start
        ]
        posts = reduce(DataFrame.union, tables)
        return posts.where(F.col("skipped").isNull() & self._is_in(start, end))

    def notices(self, spark: SparkSession) -> DataFrame:
        """Each part takes over the deletion notices, in case their posts come again."""
        return stored_rows(spark, self.folder).where(is_notice())

    def users(self, spark: SparkSession) -> DataFrame:
        reader = literal_reader(spark).schema("user_id string")
        return reader.parquet(self.roster.uri)

    def _is_in(self, start: int | None, end: int | None) -> Column:
        time, zone = F.col("created_at"), self.timeline.calendar.zone
        is_after = F.lit(True) if start is None else time >= instant_of(start, zone)
        return is_after if end is None else is_after & (time < instant_of(end, zone))


def stored_rows(spark: SparkSession, folder: Location, name: str = "posts") -> DataFrame:
    return literal_reader(spark).schema(_SCHEMA).parquet((folder / name).uri)


def write_index(
    census: Census, users: pa.Array, parts: list[Part], marks: list[str], folder: Location
) -> None:
    """Write what `Posts` knows of the whole run."""
    tables = {
        "parts": pa.Table.from_pylist([part._asdict() for part in parts]),
        "files": pa.table({"mark": pa.array(marks, pa.string())}),
        "activity": census.activity,
        "strays": census.strays,
        "users": pa.table({"user_id": users}),
    }
    for name, table in tables.items():
        (folder / f"{name}.parquet").write_table(table)
