"""Planted changes, from each interval's topic counts to the events."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import nmi
from worlds import CHANGE, World

from tlsm_spark.communities.identities import inherit
from tlsm_spark.communities.stored_changes import community_columns, read_names, unpack_changes
from tlsm_spark.history.bursts import find_bursts
from tlsm_spark.storage.location import Location


@pytest.fixture
def folder(tmp_path):
    return Location.parse(None, str(tmp_path))


def read(folder, name):
    return (folder / f"{name}.parquet").read_table().to_pandas()


def changes_in(folder):
    stored = community_columns(folder / "partition", "changes").read()
    names = read_names(folder / "partition")
    changes = unpack_changes(stored, np.arange(len(stored)), names).to_pandas()
    return changes.rename(columns={"row": "user_id"})


def members_of(folder, interval):
    rows = changes_in(folder).query(f"interval <= {interval}")
    return (
        rows.drop_duplicates("user_id", keep="last").set_index("user_id")["identity"].sort_index()
    )


@pytest.mark.parametrize("shape", [{}, {"users": 100}, {"users": 1000, "posts": 0.5}])
def test_a_world_with_no_change_has_no_news(folder, shape):
    evolution = World("still", **shape).trace(folder)
    assert (evolution["events"], evolution["bursts"]) == ([], [])


@pytest.mark.parametrize(
    ("script", "kinds"),
    [
        ("split", {"split"}),
        ("merge", {"merge"}),
        ("birth", {"birth"}),
        ("arrival", {"birth"}),
        ("scatter", {"death"}),
        ("silence", {"silence"}),
        ("defect", {"growth", "shrinkage"}),
    ],
)
def test_a_planted_event_is_found_and_dated(folder, script, kinds):
    events = World(script, posts=6, days=CHANGE + 3).trace(folder)["events"]
    assert kinds <= {event["kind"] for event in events} <= kinds | {"growth"}
    assert all(CHANGE <= event["interval"] <= CHANGE + 2 for event in events)


@pytest.mark.parametrize("script", ["still", "split", "merge"])
def test_users_who_follow_a_sample_have_the_history_that_everyone_has(folder, script):
    worlds = (World(script, users=1200, posts=4, days=CHANGE + 5, share=x) for x in (1, 0.3))
    whole, sampled = (one.trace(folder / str(one.share))["events"] for one in worlds)
    turns = [[x["kind"] for x in one if x["kind"] != "growth"] for one in (whole, sampled)]
    assert turns[0] == turns[1] == [script] * (script != "still")
    assert nmi(*(members_of(folder / x, CHANGE + 4).to_numpy(int) for x in ("1", "0.3"))) > 0.97


def test_a_split_names_its_parent_and_its_movers(folder):
    world = World("split", users=200, posts=4)
    (event,) = world.trace(folder)["events"]
    leavers = set(np.flatnonzero(world.first != world.last))
    before, after = (members_of(folder, day) for day in (CHANGE - 1, 17))
    assert Counter(before[before.index.isin(leavers)]).most_common(1)[0][0] in event["others"]
    assert set(after[after == event["identity"]].index) <= leavers
    members = changes_in(folder)
    movers = set(members[members["is_firm"]]["user_id"])
    assert len(movers & leavers) >= 0.8 * len(movers | leavers)


def test_daily_updates_give_the_history_of_one_run(folder):
    world = World("birth", days=13, posts=6, changes={"evolution.intervals": 8})
    daily, whole = world.trace_daily(folder, start=7), world.trace(folder / "whole")
    assert [event["kind"] for event in daily["events"]] == ["birth"]
    assert (daily["recent"], len(daily["labels"])) == (list(range(5, 13)), 13)
    assert members_of(folder / "13", 5).equals(members_of(folder / "7", 5))
    assert daily["bursts"] == whole["bursts"] != []

    # Only the codes' numbers differ, since a first run numbers them by their final sizes.
    one, other = (changes_in(folder / name) for name in ("13", "whole"))
    assert one[["interval", "user_id"]].equals(other[["interval", "user_id"]])
    assert len(set(zip(one["identity"], other["identity"], strict=True))) == daily["identities"]
    one, other = (read(folder / name, "partition/users") for name in ("13", "whole"))
    np.testing.assert_allclose(one["p_move"], other["p_move"], atol=1e-4)
    assert one["intervals"].tolist() == world.counts.any(axis=2).sum(axis=0).tolist()


def test_the_past_does_not_depend_on_what_came_later_or_on_how_much_is_shown(folder):
    short = World("split", users=200, posts=4, changes={"evolution.intervals": 2})
    events = short.trace(folder / "short")["events"]
    assert events == World("split", users=200, posts=4).trace(folder / "long")["events"] != []
    short.trace(folder / "then", days=CHANGE + 1)
    then, later = (members_of(folder / name, CHANGE) for name in ("then", "long"))
    assert len(set(zip(then, later, strict=True))) == then.nunique() == later.nunique()


@given(st.permutations(range(6)), st.integers(0, 100))
def test_identities_survive_renumbering_and_some_churn(order, seed):
    random = np.random.default_rng(seed)
    old = np.arange(300) % 6
    new = np.where(random.random(300) < 0.2, random.integers(7, size=300), np.array(order)[old])
    identities = inherit(new, old, np.eye(13)[6:], np.eye(13)[:6])
    assert identities.tolist() == [*np.argsort(order), 6]


def test_a_burst_is_told_once_at_its_start_and_chance_is_not():
    random, shares = np.random.default_rng(0), np.full((60, 10), 0.1)
    shares[30:33] = [0.55, *[0.05] * 9]
    users = np.where(np.arange(60) % 7, 300, 4)
    (burst,) = find_bursts(random.multinomial(users, shares).astype(float))
    assert (burst.step, burst.topic) == (30, 0)
    assert (burst.share, burst.usual) == pytest.approx((0.55, 0.1), abs=0.06)
