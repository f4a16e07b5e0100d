"""The run object."""

# Annotations stay text, so that `inspect` and notebooks can show the signatures.
from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import deepcopy
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tlsm_spark.errors import UserError
from tlsm_spark.queries.edited import Edited
from tlsm_spark.queries.edits import Edits
from tlsm_spark.queries.tables import TABLES
from tlsm_spark.storage.location import Location, new_file
from tlsm_spark.storage.migrations import needs_refit
from tlsm_spark.storage.record import read_record

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go
    from pyspark.sql import SparkSession

FilePath = str | PathLike[str]
type GivenArticles = FilePath | pd.DataFrame | Iterable[str | Mapping[str, Any]]


class Run:
    """A finished run. Each method imports what it needs, so that a question is answered at once."""

    def __init__(self, root: Location) -> None:
        self._opened = Edited.open(root)

    @property
    def _stored(self) -> Edited:
        """The folder's present result, which an update may have replaced since it was opened."""
        root = self._opened.root
        record = read_record(root)
        if (record, Edits.read(root, record)) != (self._opened.record, self._opened.edits):
            self._opened = Edited(root, record)
        return self._opened

    def __repr__(self) -> str:
        users, communities = self.record["users"], len(self._stored.communities)
        return f"<Run {self.folder}: {users:,} users in {communities:,} communities>"

    def _repr_html_(self) -> str:
        from tlsm_spark.report.page import render_for_notebook

        return render_for_notebook(self._stored)

    @property
    def folder(self) -> str:
        return str(self._stored.root)

    @property
    def record(self) -> Mapping[str, Any]:
        """What `run.json` holds."""
        return deepcopy(self._stored.record)

    @property
    def communities(self) -> pd.DataFrame:
        """A row for each predicted community, the largest first."""
        return self.table("communities")

    @property
    def members(self) -> pd.DataFrame:
        """A row for each user, with the predicted community."""
        return self.table("members")

    @property
    def embeddings(self) -> pd.DataFrame:
        """The predicted positions, indexed by `user_id`."""
        import pandas as pd

        stored = self._stored
        positions, user_ids = stored.positions, stored.users["user_id"].to_pandas()
        return pd.DataFrame(positions, pd.Index(user_ids, name="user_id"))[positions.any(axis=1)]

    def table(self, name: str) -> pd.DataFrame:
        """One of the tables that `tlsm export` writes, such as members, history or events."""
        import pandas as pd
        import pyarrow as pa

        whole_numbers = {pa.int32(): pd.Int32Dtype()}
        return TABLES[_known_table(name)](self._stored).to_pandas(types_mapper=whole_numbers.get)

    def explain(self, user: str | int, *, top: int = 10) -> dict[str, Any]:
        """A user's community and why, the nearest users, and the path over time."""
        from tlsm_spark.queries.explain import explain_user

        return explain_user(self._stored, str(user), top)

    def recommend(
        self,
        articles: GivenArticles,
        *,
        user: str | int | None = None,
        community: str | int | None = None,
        top: int = 10,
    ) -> dict[str, Any]:
        """Rank articles, from a file, a data frame or a list, for a user or a community."""
        from tlsm_spark.queries.articles import given_articles
        from tlsm_spark.queries.matching import recommend_articles

        reader = None if user is None else str(user)
        return recommend_articles(self._stored, given_articles(articles), reader, community, top)

    def recommend_all(
        self,
        articles: GivenArticles,
        output: FilePath,
        *,
        top: int = 10,
        spark: SparkSession | None = None,
        overwrite: bool = False,
    ) -> dict[str, Any]:
        """Write every user's list as `.parquet` or `.csv`, on `spark`'s executors if given."""
        from tlsm_spark.queries.articles import given_articles
        from tlsm_spark.queries.lists import SCHEMA, lists_for_everyone
        from tlsm_spark.storage.exports import TABLE_ENDINGS, write_rows

        ending, target = _ending(output, TABLE_ENDINGS), Location.parse(spark, fspath(output))
        with new_file(target, overwrite) as path:
            lists, summary = lists_for_everyone(self._stored, given_articles(articles), top, spark)
            write_rows(lists, SCHEMA, ending, path)
        return {"output": str(target), **summary}

    def audience(
        self,
        text: str,
        *,
        top: int = 10,
        author: str | int | None = None,
        channel: str | None = None,
    ) -> dict[str, Any]:
        """The users, and their communities, most likely to take up a text."""
        self._stored.read_ahead()
        from tlsm_spark.queries.articles import Article
        from tlsm_spark.queries.matching import find_audience

        name = None if author is None else str(author)
        return find_audience(self._stored, Article(_whole(text), author=name, channel=channel), top)

    def plot(self, chart: str = "map", *, date: str | None = None) -> go.Figure:
        """The `map` of the forecast or of a `date`, the `flows`, or the `topics` over time."""
        from tlsm_spark.report.figures import figure

        return figure(self._stored, chart, date)

    def posts(
        self, community: str | int, kind: str = "typical", *, date: str | None = None, top: int = 20
    ) -> pd.DataFrame:
        """A community's `typical` or `recent` posts: of late, or of a `date`."""
        from tlsm_spark.queries.member_posts import community_posts

        return community_posts(self._stored, community, kind, date, top).to_pandas()

    def split(self, community: str | int, *, count: int | None = None) -> pd.DataFrame:
        """A row for each sub-community, with its label and members. The run does not change."""
        from tlsm_spark.queries.subcommunities import subcommunities

        return subcommunities(self._stored, community, count).to_pandas()

    def place(self, texts: str | Iterable[str], *, top: int = 10) -> dict[str, Any]:
        """The `community`, `confidence` and `nearest_users` of a newcomer who wrote these texts."""
        from tlsm_spark.queries.newcomers import place_newcomer

        written = [texts] if isinstance(texts, str) else texts
        return place_newcomer(self._stored, [_whole(str(one)) for one in written], top)

    def rename(self, community: str | int, name: str | None) -> Self:
        """Give a community a name that lasts through updates. None brings its label back."""
        run = self._stored
        run.edits.renaming(run.find_identity(community), name).write(run.root, run.record)
        return self._redrawn()

    def merge(self, *communities: str | int | Iterable[str | int]) -> Self:
        """Make several communities one, under the first's code, at every date and after updates."""
        run = self._stored
        if needs_refit(run.record):
            raise UserError("A run of format 1 cannot merge. Run tlsm update --refit first.")
        lists = (
            one if isinstance(one, Iterable) and not isinstance(one, str) else [one]
            for one in communities
        )
        found = [run.communities[run.find_community(x)]["identity"] for one in lists for x in one]
        if len(set(found)) < 2:
            raise UserError("Give two or more different communities to merge.")
        run.edits.merging(found[0], set(found) - {found[0]}).write(run.root, run.record)
        return self._redrawn()

    def _redrawn(self) -> Self:
        if self._stored.root.is_local:
            self.report()
        return self

    def report(
        self,
        output: FilePath | None = None,
        *,
        evaluation: FilePath | None = None,
        metadata: FilePath | None = None,
        pseudonyms: bool = False,
        overwrite: bool = False,
    ) -> Path:
        """Write the report, with the backtest in the run's folder or in `evaluation`.

        `metadata` is a table of facts about the users, which a pseudonymous report leaves out.
        An earlier report is replaced, and any other file only with `overwrite`.
        """
        from tlsm_spark.report.backtest import read_backtest
        from tlsm_spark.report.map_frames import MapFrames
        from tlsm_spark.report.metadata import Metadata
        from tlsm_spark.report.page import is_report, render
        from tlsm_spark.storage.tables import TableFile

        root = self._stored.root
        if output is None:
            name = "report-pseudonyms.html" if pseudonyms else "report.html"
            output = str(root / name) if root.is_local else name
        folder = root if evaluation is None else Location.parse(None, str(evaluation))
        backtest = read_backtest(folder, self._stored)
        if evaluation is not None and backtest is None:
            raise UserError(f"{evaluation} holds no backtest. Make one with tlsm evaluate.")
        facts = None
        if metadata is not None and not pseudonyms:
            facts = Metadata.read(TableFile.read(Location.parse(None, str(metadata))), self._stored)
        target, shown = Path(output).expanduser(), self._shown(pseudonyms)
        with new_file(Location.of(target), overwrite or is_report(target)) as path:
            page = render(shown, MapFrames.of(shown), backtest, evaluation is not None, facts)
            path.write_text(page, "utf-8")
        return target

    def export(
        self,
        output: FilePath,
        *,
        table: str | None = None,
        interval: str | None = None,
        pseudonyms: bool = False,
        overwrite: bool = False,
    ) -> Path:
        """Write a `table` to a `.csv` or `.parquet` file, or a graph to a `.gexf` one.

        The defaults are the members, and the predicted graph rather than an `interval`'s snapshot.
        """
        from tlsm_spark.queries.gexf import write_gexf
        from tlsm_spark.storage.exports import TABLE_ENDINGS, write_rows

        target, ending = Path(output).expanduser(), _ending(output, (*TABLE_ENDINGS, ".gexf"))
        if table if ending == ".gexf" else interval:
            raise UserError(
                "A table goes in a .csv or .parquet file, and an interval's graph in a .gexf file."
            )
        with new_file(Location.of(target), overwrite) as path:
            if ending == ".gexf":
                write_gexf(self._shown(pseudonyms), interval, path)
            else:
                rows = TABLES[_known_table(table or "members")](self._shown(pseudonyms))
                write_rows([rows], rows.schema, ending, path)
        return target

    def _shown(self, pseudonyms: bool) -> Edited:
        from tlsm_spark.queries.pseudonyms import Pseudonymous

        return Pseudonymous(self._stored.root, self.record) if pseudonyms else self._stored


def _known_table(name: str) -> str:
    if name.lower() not in TABLES:
        raise UserError(f"There is no table '{name}'. Choose from {', '.join(TABLES)}.")
    return name.lower()


def _ending(file: FilePath, known: tuple[str, ...]) -> str:
    if (ending := Path(file).suffix.lower()) not in known:
        raise UserError(f"Cannot tell the format of {file}. End its name in {' or '.join(known)}.")
    return ending


def _whole(text: str) -> str:
    """Half of a surrogate pair cannot go into Arrow."""
    return text.encode(errors="replace").decode()
