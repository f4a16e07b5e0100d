"""Updates of a run on planted posts, whose fourth day is seen in two halves."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from invariants import check_run
from reference import nmi
from rich.console import Console
from toys import (
    as_csv,
    as_lines,
    communities_of,
    contents,
    planted_posts,
    positions_of,
    post,
    predict,
    save,
)

import tlsm_spark
from tlsm_spark import pipeline
from tlsm_spark.commands.terminal import show_update
from tlsm_spark.config import Settings
from tlsm_spark.errors import NothingNew, UserError
from tlsm_spark.forecast.activity_stage import sampled_activity
from tlsm_spark.latent.recording import read_vectors
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.profiles.stage import Snapshots
from tlsm_spark.profiles.term_stage import Terms, write_terms
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.record import all_stages
from tlsm_spark.synthetic.themes import THEMES
from tlsm_spark.topics.corpus import Corpus


def on_theme(number, user, day, theme):
    text = " ".join(np.random.default_rng(number).choice(THEMES[theme].split(), 15))
    return post(number, user, f"2024-01-0{day}T20:00:00+00:00", text)


NOON = "2024-01-04T12"
PLANTED = planted_posts(days=6)
FIRST = [one for one in PLANTED if one["created_at"] < NOON]
# u0 has posted on the morning of the fourth, and u00 is a newcomer who sorts among the others.
REST = [one for one in PLANTED if one["created_at"] >= NOON]
REST += [on_theme(1000, "u0", 4, 0), on_theme(1001, "u00", 5, 2), on_theme(1002, "u00", 6, 2)]
MORNING = [one for one in FIRST if one["created_at"] >= "2024-01-04"]


def update(spark, source, run, changes=None, refit=False):
    quiet = Progress(Console(quiet=True))
    return pipeline.update(spark, source and str(source), str(run), changes or {}, quiet, refit)


@pytest.fixture(scope="module")
def updated(spark, tmp_path_factory):
    """The input folder grows by a file that repeats the morning, under other row numbers."""
    folder = tmp_path_factory.mktemp("daily")
    save(folder / "in/first.jsonl", as_lines(FIRST))
    predict(spark, folder / "in", folder / "run")
    repeats = [one | {"id": 2000 + one["id"]} for one in MORNING]
    save(folder / "in/second.csv", as_csv([*repeats, *REST]))
    update(spark, folder / "in", folder / "run")
    return folder / "run"


@pytest.fixture
def run(updated, tmp_path):
    return shutil.copytree(updated, tmp_path / "run")


def test_every_post_is_counted_once_and_the_newcomer_is_placed(updated):
    record, found = json.loads((updated / "run.json").read_text()), communities_of(updated)
    added = record["updates"][0]
    assert (added["posts"], added["newcomers"], added["refit_due"]) == (len(REST), 1, False)
    assert added["skipped"] == record["skipped"] == {"duplicate": len(MORNING)}
    assert (record["posts"], record["users"]) == (len(FIRST) + len(REST), 49)
    assert record["predicted_interval"]["start"].startswith("2024-01-07")
    assert nmi([found[f"u{n}"] for n in range(48)], np.arange(48) % 3) == pytest.approx(1)
    assert found["u00"] == found["u1"]


def test_the_answers_are_carried_on(updated):
    run = tlsm_spark.load(updated)
    history, members = run.table("history"), run.members.set_index("user_id")
    assert history.groupby("interval")["code"].agg(set).tolist() == [{"C0", "C1", "C2"}] * 6
    assert run.table("events").empty and run.table("moves").empty
    days = {(one["user_id"], one["created_at"][:10]) for one in FIRST + REST}
    assert members["active_intervals"].to_dict() == Counter(user for user, _ in days)
    assert [len(run.explain(user)["path"]) for user in members.index] == [1] * 49
    assert "forecast for 2024-01-07" in (updated / "report.html").read_text()


def test_it_ends_where_one_pass_over_all_the_posts_does(spark, updated, tmp_path):
    record, root = (
        json.loads((updated / "run.json").read_text()),
        Location.parse(spark, str(updated)),
    )
    settings = Settings.model_validate(record["settings"])
    folders = {name: root / one for name, one in record["stages"].items()}
    posts, whole = Posts.load(folders["posts"], settings), Location.parse(spark, str(tmp_path))
    stored = posts.table.repartition(1)
    assert sorted(row.text for row in stored.collect()) == sorted(x["text"] for x in FIRST + REST)

    carried_on = Terms.load(folders["terms"], folders["topics"], posts, settings)
    counts, vocabulary = carried_on.read(posts.user_ids), carried_on.vocabulary
    texts = pa.record_batch({"text": [one["text"] for one in FIRST + REST]})
    np.testing.assert_array_equal(counts.counts.sum(axis=0), vocabulary.count(texts).sum(axis=0))
    assert len(counts.users) == len({(x["user_id"], x["created_at"][:10]) for x in FIRST + REST})

    with Corpus(stored, posts.timeline, settings.seed) as corpus:
        own = {"name": whole.name, "since": int(posts.timeline.intervals[0])}
        own["documents"] = write_terms(corpus, vocabulary.terms, whole / "users")
    (whole / "parts.json").write_json([own])
    at_once = Terms.load(whole, folders["topics"], posts, settings)
    snapshots = Snapshots.of_terms(at_once, folders["projection"], settings)
    replay = replace(snapshots, transition=folders["transition"]).replay()
    memories, rows = np.zeros((49, 6)), np.zeros((49, settings.topics.width))
    for one in replay.before(posts.timeline.last + 1):
        memories[one.users], rows[one.users] = one.memories, one.preferences
    shares = replay.affinity.predicted_shares(np.arange(49), posts.timeline.last + 1)
    for name, vectors in (("memories", memories), ("shares", shares)):
        np.testing.assert_array_equal(
            read_vectors(folders["latent"], name, posts.user_ids), vectors
        )
    np.testing.assert_equal(*(vars(sampled_activity(one)) for one in (carried_on, at_once)))
    positions = positions_of(updated)
    assert np.abs(positions @ positions.T - rows @ rows.T).mean() < 0.02


def test_the_same_posts_again_change_nothing(spark, updated, run, tmp_path):
    before = contents(run)
    with pytest.raises(NothingNew, match="has read the 2 input"):
        update(spark, updated.parent / "in", run)
    unnumbered = [{key: one[key] for key in ("user_id", "created_at", "text")} for one in REST]
    with pytest.raises(NothingNew, match=f"{len(REST)} duplicate"):
        update(spark, save(tmp_path / "again.jsonl", as_lines(unnumbered)), run)
    assert contents(run) == before


def test_a_failed_update_leaves_the_run_whole(spark, run, tmp_path):
    before = contents(run)
    source = save(tmp_path / "new.jsonl", as_lines([on_theme(1004, "u0", 7, 0)]))
    with pytest.raises(UserError, match="keeps the run's topics"):
        update(spark, source, run, {"topics.count": 9})
    with pytest.raises(UserError, match="no finished run"):
        update(spark, source, tmp_path / "elsewhere")
    assert contents(run) == before and not (tmp_path / "elsewhere").exists()

    (run / json.loads(before["run.json"])["stages"]["latent"] / "agenda.parquet").unlink()
    with pytest.raises(UserError, match="missing or damaged"):
        update(spark, source, run)


def test_a_second_update_notices_new_words_and_passes_over_stray_dates(spark, run, tmp_path):
    posts = [on_theme(1010 + n, f"u{n}", 7, 7) for n in range(40)]
    posts.append(post(1050, "u0", "2099-01-01T00:00:00Z", "goal"))
    posts.append(post(1051, "u1", "2024-02-01T00:00:00Z", "goal"))
    record = update(spark, save(tmp_path / "new.jsonl", as_lines(posts)), run)
    assert record["predicted_interval"]["start"].startswith("2024-01-08")
    assert record["updates"][1]["skipped"] == {"stray date": 2}
    assert all((run / one).exists() for one in all_stages(record, "posts"))
    assert len(list(run.glob("stages/posts-*"))) == 3 and len(list(run.glob("stages/latent*"))) == 1

    console = Console(record=True, width=200)
    show_update(console, record, "run")
    assert "A refit is due" in console.export_text()
    assert set(record["updates"][1]["unknown_words"]) <= set(THEMES[7].split())


def test_a_late_post_is_taken_in_and_a_loaded_run_follows(spark, run, tmp_path):
    loaded = tlsm_spark.load(run)
    codes = loaded.members.set_index("user_id")["code"]
    late = save(tmp_path / "late.jsonl", as_lines([on_theme(1003, "late", 3, 0)]))
    record = update(spark, late, run)
    assert (record["updates"][-1]["method"], record["posts"]) == ("replayed", len(FIRST + REST) + 1)
    assert loaded.members.set_index("user_id")["code"].to_dict() == {**codes, "late": codes["u0"]}
    check_run(run)


def test_a_run_is_regrouped_from_its_own_posts_and_predict_does_not_undo_it(spark, updated, run):
    with pytest.raises(UserError, match=f"lacks {len(REST)} of its records.*--replace"):
        predict(spark, updated.parent / "in/first.jsonl", run)
    record = update(spark, None, run, {"communities.count": 2})
    assert (len(record["communities"]), record["posts"]) == (2, len(FIRST + REST))
