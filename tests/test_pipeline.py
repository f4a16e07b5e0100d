"""Whole runs on planted posts."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from reference import nmi
from toys import (
    as_lines,
    communities_of,
    planted_posts,
    positions_of,
    post,
    predict,
    save,
)

from tlsm_spark.errors import UserError
from tlsm_spark.synthetic.themes import THEMES

ODD_POSTS = [
    post("past", "u0", "1970-01-02T00:00:00Z", "goal"),
    post("future", "traveller", "2099-01-01T00:00:00Z", "goal"),
    *(post(f"link{n}", f"linker{n}", text="and the https://a.example/1") for n in range(5)),
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return save(
        tmp_path_factory.mktemp("in") / "posts.jsonl", as_lines(planted_posts() + ODD_POSTS)
    )


@pytest.fixture(scope="module")
def finished(spark, source, tmp_path_factory):
    run = tmp_path_factory.mktemp("out") / "run [1] at 9:30"
    predict(spark, source, run, {"spark.partitions": 1})
    return run


@pytest.fixture
def run(finished, tmp_path):
    """A copy of the finished run, whose stages a test may reuse."""
    return shutil.copytree(finished, tmp_path / "run")


def assert_planted(run):
    found = communities_of(run)
    assert nmi([found[f"u{n}"] for n in range(48)], np.arange(48) % 3) == pytest.approx(1)
    positions = positions_of(run)
    assert positions.min() >= 0
    np.testing.assert_allclose(np.linalg.norm(positions, axis=1), 1, atol=1e-5)


def test_planted_communities_are_found_and_described(finished):
    assert_planted(finished)
    record, found = json.loads((finished / "run.json").read_text()), communities_of(finished)
    for user in range(3):
        words = record["communities"][found[f"u{user}"]]["words"]
        assert set(words) <= set(THEMES[2 * user].split())


def test_the_outputs_keep_to_their_schemas(finished):
    schemas = {
        name: {
            field.name: str(field.type) for field in pq.read_schema(finished / f"{name}.parquet")
        }
        for name in ("communities", "embeddings", "topics")
    }
    floats = "list<element: float>"
    assert schemas["communities"] == {
        "user_id": "string",
        "community": "int32",
        "strength": "float",
        "confidence": "float",
    }
    assert schemas["embeddings"] == {"user_id": "string", "vector": floats}
    assert (schemas["topics"]["words"], schemas["topics"]["weights"]) == (
        "list<element: string>",
        floats,
    )


def test_stray_dates_and_wordless_users_shape_nothing(finished):
    record, found = json.loads((finished / "run.json").read_text()), communities_of(finished)
    assert record["skipped"] == {"stray date": 2}
    assert (record["posts"], record["users"]) == (len(planted_posts()) + 5, 53)
    assert record["predicted_interval"]["start"] == "2024-01-05T00:00:00+00:00"
    assert {user for user, one in found.items() if one is None} == {f"linker{n}" for n in range(5)}


def test_one_partition_and_seven_give_the_same_result(spark, source, finished, tmp_path):
    record = predict(spark, source, tmp_path, {"spark.partitions": 7})
    assert len(list((tmp_path / record["stages"]["posts"]).glob("posts/*.parquet"))) == 7
    assert communities_of(tmp_path) == communities_of(finished)
    np.testing.assert_array_equal(positions_of(tmp_path), positions_of(finished))


def test_another_seed_gives_other_positions_and_the_same_communities(spark, source, finished, run):
    assert predict(spark, source, run, {"seed": 1})["reused"] == ["posts"]
    assert not np.allclose(positions_of(run), positions_of(finished), atol=0.01)
    assert_planted(run)


def test_join_mode_keeps_every_graph_and_runs_in_shards_and_blocks(spark, source, run, broadcasts):
    changes = {"graph.mode": "join", "latent.max_rounds": 2}
    small = {"graph.shard_rows": 12, "latent.block_rows": 12}
    record = predict(spark, source, run, changes | small)
    assert broadcasts["join.py"] and broadcasts["blocks.py"]
    assert_planted(run)
    graphs = sorted((run / record["stages"]["graphs"]).glob("*.parquet"))
    assert [file.stem for file in graphs] == [f"2024-01-0{day}" for day in range(1, 5)]
    for edge in pq.read_table(graphs[-1]).to_pylist():
        is_within_a_group = int(edge["source"][1:]) % 3 == int(edge["target"][1:]) % 3
        assert is_within_a_group == (edge["weight"] > 0.3)


def test_the_paper_preset_runs_in_blocks(spark, source, run, broadcasts):
    # With a dimension for each topic, the start would fit, and no round would be needed.
    changes = {"topics.engagement": 0, "latent.block_rows": 20, "latent.dimensions": 3}
    changes |= {"latent.max_rounds": 2}
    # With no memory, a day's chance words can split a group whose theme took two topics.
    predict(spark, source, run, changes | {"communities.count": 3}, config="paper")
    assert broadcasts["blocks.py"] >= 2
    assert_planted(run)


def test_the_other_engines(spark, source, run):
    engines = {"topics.engine": "mllib", "communities.engine": "python-louvain"}
    predict(spark, source, run, engines | {"topics.count": 8, "topics.rounds": 10})
    assert_planted(run)


def test_a_new_resolution_reruns_only_the_last_stages(spark, source, run):
    record = predict(spark, source, run, {"communities.count": 2})
    assert record["stages"].keys() - record["reused"] == {"communities", "answers", "report"}
    assert set(communities_of(run).values()) == {0, 1, None}


def test_one_user_in_one_interval_of_a_changed_input(spark, tmp_path):
    source, run = save(tmp_path / "a.jsonl", as_lines([post(text="and the")])), tmp_path / "run"
    with pytest.raises(UserError, match="No word is left"):
        predict(spark, source, run)
    assert not (run / "run.json").exists()
    save(source, as_lines([post(text="zebra crossing")]))
    record = predict(spark, source, run, {"interval": "1w", "graph.mode": "join"})
    assert (communities_of(run), record["communities"]) == ({"ann": None}, [])
    assert record["predicted_interval"]["start"] == "2024-01-08T00:00:00+00:00"
    assert "to the week from 2024-01-01" in (run / "report.html").read_text()

    save(source, as_lines([post(user_id="bob"), post(2, "cat", "2024-03-01")]))
    assert not predict(spark, source, run, {"interval": "1w", "graph.mode": "join"})["reused"]
    assert communities_of(run) == {"bob": 0, "cat": 0}
