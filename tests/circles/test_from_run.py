"""A user's network and circles, from a finished run."""

import csv
import json
from collections import Counter
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from planted_egos import planted_network, ring_of_circles
from toys import as_lines, planted_posts, predict, save

from tlsm_spark.circles import Leaf, Network, find_circles
from tlsm_spark.circles.explanation import leading_features
from tlsm_spark.circles.io.from_run import RunEgos, choose_friends
from tlsm_spark.circles.io.run_ties import contacts, counts_around, edge_weights
from tlsm_spark.circles.job import Request, find_all
from tlsm_spark.circles.settings import CircleSettings, circle_settings
from tlsm_spark.errors import UserError
from tlsm_spark.posts.handles import Directory
from tlsm_spark.storage.tables import TableFile
from tlsm_spark.synthetic.themes import THEMES

QUICK = circle_settings({"starts": 4}, in_run=True)


@pytest.fixture(scope="module")
def run(spark, tmp_path_factory):
    """Three teams mention u0 and themselves, and u25 mentions u0 just once."""
    posts = planted_posts(users=26, days=2)
    posts += [one | {"id": 1000 + n, "text": "again " + one["text"]} for n, one in enumerate(posts)]
    for one in posts:
        user = int(one["user_id"][1:])
        group = [f"@name{n}" for n in range(user % 3 or 3, 25, 3)]
        mentions = [*group, "@NAME0"] if user else ["@outsider", "@lonely"]
        mentions += ["@Outsider"] * (user % 3 == 1)
        one["handle"] = f"Name{user}"
        one["text"] += f" #Team{user % 3} {' '.join(mentions * (user < 25))}"
    next(one for one in posts if one["user_id"] == "u25")["text"] += " @name0"
    folder = tmp_path_factory.mktemp("circles")
    predict(spark, save(folder / "posts.jsonl", as_lines(posts)), folder / "run")
    return folder / "run"


def test_circles_come_from_ties_and_are_described_by_terms_topics_and_metadata(
    spark, run, tmp_path
):
    lines = "".join(f"Person {n},@NAME{n},{'ABC'[n % 3]}\n" for n in range(24))
    extras = {"profiles": str(save(tmp_path / "users.csv", "name,screen_name,desk\n" + lines))}
    request = Request(str(out := tmp_path / "out"), None, str(run), "u0", extras, settings=QUICK)
    [ego] = find_all(request, spark)["egos"]
    assert (ego["handle"], ego["friends"], ego["directed"]) == ("Name0", 25, True)
    assert ego["notes"][0].startswith("Left out 1 ")

    rows = list(csv.DictReader((out / "u0.members.csv").read_text("utf-8-sig").splitlines()))
    assert {row["handle"] for row in rows} == {f"Name{n}" for n in range(1, 25)}
    found = {frozenset(x.split("\t")[1:]) for x in (out / "u0.circles").read_text().splitlines()}
    groups = [{f"u{n}" for n in range(first, 25, 3)} for first in (1, 2, 3)]
    assert found == set(map(frozenset, groups))
    [team] = [one for one in ego["circles"] if "#team1" in one["features"]]
    assert {int(name.removeprefix("Name")) % 3 for name in team["leaders"]} == {1}

    egos = RunEgos(spark, str(run))
    table = TableFile("users.csv", (tmp_path / "users.csv").read_bytes())
    edges, profiles = egos.ego("@name0", QUICK, {"profiles": table}).network.parts()
    assert (("u1", "@outsider") in edges, "@lonely" in profiles) == (True, False)
    leaves = profiles["u1"]
    assert {Leaf("desk", "b"), Leaf("#", "#team1"), Leaf("@", "@outsider")} <= set(leaves)
    assert "name" not in {leaf.category for leaf in leaves}
    for kind in ("word", "topic"):
        words = {word for leaf in leaves if leaf.category == kind for word in leaf.value.split()}
        assert len(words & set(THEMES[2].split())) >= 3
    with pytest.raises(UserError, match="has none of the friends"):
        egos.ego("u0", QUICK, {"profiles": TableFile("other.csv", b"id,desk\nzed,A\n")})
    with pytest.raises(UserError, match="has the id or the handle 'nobody'"):
        egos.ego("nobody", QUICK, {})
    with pytest.raises(UserError, match="holds no finished run"):
        RunEgos(spark, str(out))


def test_a_run_of_format_1_still_has_hashtags(spark, run):
    whole = (run / "run.json").read_text()
    record = json.loads(whole)
    record["stages"]["preferences"], record["format_version"] = record["stages"].pop("terms"), 1
    save(run / "run.json", json.dumps(record))
    egos = RunEgos(spark, str(run))
    save(run / "run.json", whole)
    leaves = egos.ego("u0", QUICK, {}).network.parts()[1]["u1"]
    assert [str(leaf) for leaf in leaves if leaf.category != "topic"] == ["#team1"]


def test_a_post_that_names_nobody_answers_the_one_before_it_in_its_thread(spark):
    posts = [
        ("ann", "t", []),
        ("bob", "t", []),
        ("cy", "other", None),
        ("ann", "t", None),
        ("ann", "t", []),
        ("di", "t", ["Cy"]),
        ("ed", None, []),
        ("ann", None, []),
    ]
    rows = [(str(n), datetime(2020, 1, 1, n), *post) for n, post in enumerate(posts)]
    schema = "post_id string, created_at timestamp, user_id string, thread string, mentions "
    table = spark.createDataFrame(rows[::-1], schema + "array<string>")
    users = pa.array(["ann", "bob", "cy", "di", "ed"])
    found = contacts(table, Directory(users, users))
    assert counts_around(found, "ann") == {("bob", "ann"): 1, ("ann", "bob"): 1}
    assert counts_around(found, "cy") == {("di", "cy"): 1}


def test_mutual_and_repeated_ties_outrank_single_ones():
    around = Counter({(f"fan{n}", "me"): 2 for n in range(10)})
    around.update({("me", "pal"): 1, ("pal", "me"): 1, ("often", "me"): 5, ("once", "me"): 1})
    assert set(choose_friends(around, "me", CircleSettings(), [])) == {
        *("pal", "often"),
        *(f"fan{n}" for n in range(10)),
    }
    notes = []
    assert choose_friends(around, "me", CircleSettings(max_friends=2), notes) == ["pal", "often"]
    assert "2 strongest of 12" in notes[1]
    assert "once" in choose_friends(around, "me", CircleSettings(min_tie=1), [])
    assert choose_friends(Counter({("once", "me"): 1}), "me", CircleSettings(), []) == ["once"]
    counts = Counter({("a", "b"): 9, ("b", "a"): 1, ("c", "a"): 9})
    assert edge_weights(counts) == {("a", "b"): 3, ("b", "a"): 2, ("c", "a"): 1}


def test_weights_show_circles_that_the_bare_edges_hide():
    edges = {(str(x), str(y)): 1 + 2 * (x % 2 == y % 2) for x in range(20) for y in range(20)}
    network = Network.of(edges, {}, directed=True)
    assert (network.edge_count, network.trials) == (380, 6)
    found = find_circles(network, starts=4).members.values()
    assert set(found) == {tuple(map(str, range(first, 20, 2))) for first in (0, 1)}


def test_nearly_everyone_and_near_copies_are_left_out_but_never_a_seeded_circle():
    network = planted_network(np.arange(60) < np.array([[52]]), inside=0.8)
    assert max(map(len, find_circles(network, starts=4).members.values())) >= 50
    limited = find_circles(network, starts=4, max_share=0.8)
    assert max(map(len, limited.members.values()), default=0) <= 48
    seeded = find_circles(network, seeds={"all": range(50)}, starts=4, max_share=0.8)
    assert len(seeded.members["all"]) >= 50

    overlapping = planted_network(ring_of_circles(100, 4, overlap=0.3))
    assert len(find_circles(overlapping, starts=4).names) == 4
    assert len(find_circles(overlapping, starts=4, max_likeness=0.1).names) == 2


def test_a_circle_inside_another_is_explained_by_what_the_other_lacks():
    profiles = {
        str(n): [Leaf("party", "d")] * (n < 30) + [Leaf("state", "ca")] * (n < 8) for n in range(90)
    }
    circles = np.arange(90) < np.array([[30], [22], [0]])
    circles[2, 60:] = True
    reasons = leading_features(Network.of([], profiles), circles, np.zeros((3, 2)))
    assert [[one.feature for one in some] for some in reasons] == [
        ["party: d", "state: ca"],
        ["state: ca", "party: d"],
        [],
    ]
