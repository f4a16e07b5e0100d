from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from tlsm_spark.evaluation.turnout import _past_documents, word_hits
from tlsm_spark.forecast import words
from tlsm_spark.forecast.activity import Activity
from tlsm_spark.profiles.terms import TermCounts
from tlsm_spark.sources.checks import Numbered

TERMS = ["everyday", "lasting", "stale", "private", "theirs", "#ours"]
USERS, DAYS = 200, 12


def leading():
    users, days = np.divmod(np.arange(USERS * DAYS), DAYS)
    is_ours = users % 2 == 0
    rates = [0.8 + 0 * days, 0.25 * is_ours, 0.9 * is_ours * (days < 8), users == 0]
    rates += [0.3 * ~is_ours, 0.2 * is_ours]
    wrote = np.random.default_rng(0).random((len(users), len(TERMS))) < np.transpose(rates)
    block = TermCounts(pa.array(np.arange(USERS)), users, days, sparse.csr_array(wrote * 3.0))
    activity = Activity.of(Numbered.among(days), USERS, users, days)
    kinds, read = np.array([0, 0, 0, 0, 0, 1]), partial(_past_documents, block, DAYS)
    return words.forecast_terms(read, kinds, activity.presence, np.arange(USERS) % 2, seed=0)


def test_what_everyone_or_one_member_writes_is_left_out_and_old_news_fades():
    found = leading()
    assert [[TERMS[term] for term in one.terms] for one in found["words"]] == [
        ["lasting", "stale"],
        ["theirs"],
    ]
    assert found["words"][0].shares[1] < 0.01
    assert found["hashtags"][0].shares == pytest.approx([0.2], abs=0.04)


def test_a_sample_stands_for_a_large_community(monkeypatch):
    monkeypatch.setattr(words, "_SAMPLED_USERS", 10)
    assert leading()["words"][1].shares == pytest.approx([0.3], abs=0.06)


def test_a_hit_takes_two_members_and_twice_the_share_of_the_others():
    counts = sparse.csr_array([[5, 1, 1], [1, 1, 0], [0, 1, 0], [1, 1, 0], [0, 0, 0], [0, 0, 0]])
    communities, named = np.array([0, 0, 1, 1, 1, -1]), [np.arange(3), np.arange(0)]
    assert word_hits(named, counts, communities) == pytest.approx(2 / 8 * 2 / 5)
