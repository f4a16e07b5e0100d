"""The report's data on random histories, and a report that cannot be drawn."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invariants import check_flows, check_run

import tlsm_spark
from tlsm_spark.config import Settings
from tlsm_spark.errors import UserError
from tlsm_spark.posts.intervals import checksums
from tlsm_spark.report import charts, stage


def random_history(seed, users, days, communities):
    """Users arrive and move at random. Some days regroup everyone unrecorded, as updates do."""
    random, where = np.random.default_rng(seed), np.full(users, -1)
    members, counts = [], []
    for day in range(days):
        if random.random() < 0.2:
            where = np.where(where < 0, -1, random.integers(communities, size=users))
        for user in np.flatnonzero(random.random(users) < 0.6).tolist():
            before, where[user] = where[user], random.integers(communities)
            members.append((day, user, where[user], None if before < 0 else before))
        counts += [(day, x, int((where == x).sum())) for x in range(communities)]
    kinds = [pa.int64(), pa.int64(), pa.int32(), pa.int32()]
    columns = [pa.array([row[n] for row in members], kind) for n, kind in enumerate(kinds)]
    tables = {
        "counts": pa.table(list(zip(*counts, strict=True)), ["interval", "identity", "sizes"]),
    }
    recent = list(range(days))[-random.integers(1, 30) :]
    return SimpleNamespace(
        table=tables.get,
        changes=lambda: [pa.table(columns, ["interval", "row", "identity", "came_from"])],
        labels=range(communities),
        label_of=str,
        evolution={"recent": recent, "labels": range(days), "events": [], "predicted": str(days)},
        communities=[{"identity": x, "size": size} for _, x, size in counts[-communities:] if size],
    )


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 25), st.integers(1, 30))
def test_the_flows_agree_with_any_history(seed, users, days, communities):
    run = random_history(seed, users, days, communities)
    history = run.table("counts").to_pandas().astype({"interval": str})
    history = history.rename(columns={"identity": "code", "sizes": "size"})
    predicted = {one["identity"]: one["size"] for one in run.communities}
    check_flows(charts.flows(run), range(communities), predicted, history)


def random_vectors(seed, users=40, days=12):
    random = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"2024-03-{day + 1:02}", random.dirichlet(np.full(6, 0.1)))
        for day in range(days)
        for user in np.flatnonzero(random.random(users) < random.random())
    ]
    return pd.DataFrame(rows, columns=["user_id", "interval", "vector"])


@pytest.mark.parametrize("seed", range(3))
def test_the_report_of_a_chaotic_run_agrees_with_its_tables(spark, tmp_path, seed):
    changes = {"graph.decay": seed / 3, "latent.dimensions": 4}
    tlsm_spark.predict_from_vectors(random_vectors(seed), tmp_path, spark=spark, settings=changes)
    check_run(tmp_path)


def test_vectors_outside_the_dates_are_not_seen(spark, tmp_path):
    vectors, dates = random_vectors(0), {"start": "2024-03-03", "end": "2024-03-06"}
    within = vectors[vectors["interval"].between(*dates.values())]
    runs = [
        tlsm_spark.predict_from_vectors(x, tmp_path / str(len(x)), spark=spark, **dates)
        for x in (vectors, within)
    ]
    assert runs[0].record["predicted_interval"]["start"].startswith("2024-03-07")
    assert runs[0].embeddings.equals(runs[1].embeddings)
    with pytest.raises(UserError, match="numbered"):
        tlsm_spark.predict_from_vectors(vectors.assign(interval=1), tmp_path, spark=spark, **dates)


def test_a_report_that_cannot_be_drawn_leaves_the_forecast(spark, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stage, "render", lambda *_: [].index(-1))
        run = tlsm_spark.predict_from_vectors(random_vectors(0), tmp_path, spark=spark)
    assert "not in list" in run.record["report_fault"] and len(run.communities)
    assert "The forecast is saved" in (tmp_path / "report.html").read_text()
    assert "Communities forecast" in run.report().read_text()


@pytest.mark.parametrize(
    ("other", "mismatch"),
    [
        ({}, None),
        ({"checksums": {"2024-01-01": 1}}, "on other posts"),
        ({"settings": {}}, "with other settings (topics.count is 50 there, and 6 here)"),
    ],
)
def test_only_the_runs_own_backtest_is_shown(answered, tmp_path, other, mismatch):
    run = tlsm_spark.load(folder := shutil.copytree(answered, tmp_path / "run"))
    activity = pq.read_table(folder / run.record["stages"]["posts"] / "activity.parquet")
    settings = run.record["settings"]
    own = {"settings": settings, "checksums": checksums(activity, Settings(**settings))}
    scores = {"days": ["2024-01-08"], "swept": None, "scores": [{"method": "telling-name"}]}
    (folder / "evaluation.json").write_text(json.dumps(scores | own | other))
    page = run.report().read_text()
    assert ("telling-name" in page) == (not mismatch)
    assert ("does not measure this forecast" in page) == bool(mismatch) and (mismatch or "") in page
