"""A run in format 1: release 0.1.0 predicted and updated it on `planted_posts(users=30, days=6)`.

The archive holds the run, without its report, and each table as that release exported it.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from invariants import check_run
from toys import as_lines, planted_posts, save
from typer.testing import CliRunner

import tlsm_spark
from tlsm_spark.circles.io.run_profiles import leaves_in_run
from tlsm_spark.cli import app
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.queries.results import RunResults
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.migrations import FORMAT_VERSION
from tlsm_spark.synthetic.themes import THEMES


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), tmp_path)
    return tmp_path


def test_it_keeps_its_tables_and_answers_every_question(folder):
    run = tlsm_spark.load(folder / "run")
    assert run.record["format_version"] == 1 and len(list(folder.glob("tables/*"))) == 7
    for stored in folder.glob("tables/*"):
        then, now = map(pd.read_csv, (stored, run.export(folder / stored.name, table=stored.stem)))
        pd.testing.assert_frame_equal(now[then.columns], then)

    assert run.explain("@handle3")["community"] == run.explain("u0")["community"]
    ranked = run.recommend([THEMES[2], THEMES[0]], user="u0")["articles"]
    assert THEMES[0].startswith(ranked[0]["title"][:20])
    assert {int(one["user_id"][1:]) % 3 for one in run.audience(THEMES[2], top=5)["users"]} == {1}
    for interval in (None, "2024-01-05"):
        assert "Handle3" in run.export(folder / f"{interval}.gexf", interval=interval).read_text()
    assert "Handle3" not in run.report(pseudonyms=True).read_text()
    run.report()
    check_run(folder / "run")


def test_its_users_topics_are_there_for_their_circles(spark, folder):
    run = RunResults.open(Location.parse(spark, str(folder / "run")))
    posts = Posts.load(run.root / run.record["stages"]["posts"], run.settings)
    leaves = list(leaves_in_run(run, posts, posts.user_ids))
    assert {user for user, _ in leaves} == set(posts.user_ids.to_pylist())
    for user, leaf in leaves:
        assert any(word in str(leaf) for word in THEMES[2 * (int(user[1:]) % 3)].split())


def test_its_first_update_refits_from_its_own_posts_and_says_so(spark, folder):
    before = tlsm_spark.load(folder / "run").members.set_index("user_id")["code"]
    stored = tlsm_spark.load(folder / "run").record["posts"]
    week = planted_posts(users=30, days=7)
    new = [one | {"id": -one["id"]} for one in week if one["created_at"] >= "2024-01-07"]
    source = save(folder / "new.jsonl", as_lines(new))
    result = CliRunner().invoke(app, ["update", f"--input={source}", f"--output={folder}/run"])
    assert f"Refitted the models to all {stored + len(new)} posts" in result.output
    run = tlsm_spark.load(folder / "run")
    assert run.record["format_version"] == FORMAT_VERSION
    assert run.members.set_index("user_id")["code"].equals(before)
    check_run(folder / "run")
