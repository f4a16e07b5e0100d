"""Runs whose users are too many for the sample, and so go through the executors in blocks."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from invariants import check_run
from pyspark import cloudpickle
from reference import nmi
from rich.console import Console
from toys import as_lines, communities_of, planted_posts, predict, save

import tlsm_spark
from tlsm_spark import pipeline
from tlsm_spark.numeric.arrays import to_bytes
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.storage import user_tables
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.user_tables import Columns, user_table, write_user_table

POSTS = planted_posts(users=150, days=6)
FIRST = [x for x in POSTS if x["created_at"] < "2024-01-06" and x["user_id"] != "u7"]
LAST = [x for x in POSTS if x["created_at"] >= "2024-01-06"]
IN_BLOCKS = {"sample.users": 60, "latent.block_rows": 50}


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    predict(spark, save(folder / "first.jsonl", as_lines(FIRST)), folder / "run", IN_BLOCKS)
    return folder


def assert_planted(run, posts):
    found = communities_of(run)
    assert found.keys() == {one["user_id"] for one in posts}
    assert nmi(list(found.values()), [int(user[1:]) % 3 for user in found]) == pytest.approx(1)
    check_run(run)


def test_blocks_give_what_one_block_of_everyone_does(spark, folder, tmp_path):
    assert_planted(folder / "run", FIRST)
    shutil.copytree(folder / "run", tmp_path / "run")
    predict(spark, folder / "first.jsonl", tmp_path / "run")
    assert (tmp_path / "run/embeddings.parquet").is_file()
    parts = pd.read_parquet(folder / "run/embeddings.parquet")
    assert len(list((folder / "run/embeddings.parquet").glob("part-*"))) > 1
    spread, whole = (tlsm_spark.load(one / "run") for one in (folder, tmp_path))
    assert sorted(parts["user_id"]) == list(whole.embeddings.index)
    cosines = [(one.embeddings @ one.embeddings.T).to_numpy() for one in (spread, whole)]
    assert np.abs(cosines[0] - cosines[1]).mean() < 0.05
    assert spread.members["active_intervals"].equals(whole.members["active_intervals"])
    assert (spread.members["p_active"] - whole.members["p_active"]).abs().mean() < 0.1
    assert list(spread.communities["code"]) == ["C0", "C1", "C2"]


def test_an_update_carries_the_blocks_on(spark, folder, tmp_path, monkeypatch):
    # As on a large run, the driver gets its samples from Spark.
    monkeypatch.setitem(user_tables.DIRECT_BYTES, "local", 0)
    run = shutil.copytree(folder / "run", tmp_path / "run")
    source, quiet = save(tmp_path / "last.jsonl", as_lines(LAST)), Progress(Console(quiet=True))
    record = pipeline.update(spark, str(source), str(run), {}, quiet)
    assert record["updates"][-1]["method"] == "carried on"
    assert_planted(run, FIRST + LAST)
    before, after = (tlsm_spark.load(x).members.set_index("user_id") for x in (folder / "run", run))
    assert after["code"][before.index].equals(before["code"])
    days = pd.DataFrame(FIRST + LAST).groupby("user_id").size()
    assert after["active_intervals"].to_dict() == days.to_dict()


def test_a_file_that_was_put_among_the_embeddings_is_not_deleted(spark, folder, tmp_path):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    notes = save(run / "embeddings.parquet/notes.txt", "mine")
    with pytest.raises(tlsm_spark.UserError, match=r"notes\.txt is not from a run"):
        predict(spark, folder / "first.jsonl", run)
    assert notes.read_text() == "mine"


def test_a_personal_list_and_a_path_read_only_that_users_block(folder, tmp_path):
    run = tlsm_spark.load(shutil.copytree(folder / "run", tmp_path / "run"))
    article = [{"text": POSTS[0]["text"]}, {"text": POSTS[1]["text"]}]
    expected = run.recommend(article, user="u0"), run.explain("u0")
    for stage in ("readers", "communities"):
        _, *others = sorted((tmp_path / "run" / run.record["stages"][stage]).glob("users/part-*"))
        assert others
        for file in others:
            # Only the footer is left, which says who is in the file.
            content = file.read_bytes()
            footer = int.from_bytes(content[-8:-4], "little") + 8
            file.write_bytes(bytes(len(content) - footer) + content[-footer:])
    run = tlsm_spark.load(tmp_path / "run")
    assert str((run.recommend(article, user="u0"), run.explain("u0"))) == str(expected)


class _Echo:
    """Workers cannot import the tests, so this unpickles as a function that is sent whole."""

    def __reduce__(self):
        def echo(user_ids, rows):
            return rows.drop_columns("part"), user_ids.to_pylist()

        return cloudpickle.loads, (cloudpickle.dumps(echo),)


def test_any_ids_reach_their_blocks_in_order(spark, tmp_path):
    ids = pa.array(["", "'); --", "A", "a\\", "z" * 5000, "é", "𝔘", "\uffff", "\0"]).sort()
    root = Location.parse(spark, str(tmp_path))
    write_user_table(root / "in", user_table(ids, {"row": to_bytes(np.arange(9)[:, None])}))

    population, source = Population(ids, root / "in", blocks=4), Columns([root / "in"], ["row"])
    blocks = population.map(_Echo(), [source], "user_id string, row binary", root / "out")
    assert [len(one) for one in blocks] == [2, 2, 2, 3]
    assert [user for one in blocks for user in one] == ids.to_pylist()
    for place in range(len(ids)):
        found = Columns([root / "out"], ["row"]).read(ids[place : place + 1])
        assert found["row"].to_pylist() == [place.to_bytes(8, "little")]
