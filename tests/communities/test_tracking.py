"""Consensus, the tracker, confidence and the forecast of moves, on planted positions."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import unit
from scipy import sparse
from toys import planted_vectors

from tlsm_spark.communities.certainty import Certainty
from tlsm_spark.communities.consensus import agreements, find_consensus
from tlsm_spark.communities.movers import MoveForecaster, forecast_moves
from tlsm_spark.communities.tracking import CommunityTracker
from tlsm_spark.config import load_settings
from tlsm_spark.evaluation.metrics import nmi
from tlsm_spark.latent.recording import to_levels


def tracker_of(users, width, **changes):
    ids = pa.array([f"u{user}" for user in range(users)])
    return CommunityTracker(ids, width, load_settings(None, changes))


def consensus_of(positions, **changes):
    unknown = np.full(len(positions), -1)
    return find_consensus(positions, unknown, load_settings(None, changes))[0]


@given(st.integers(0, 1000))
def test_an_edge_weighs_the_share_of_runs_that_keep_it(seed):
    random = np.random.default_rng(seed)
    graph, runs = random.random((8, 8)), random.integers(2, size=(5, 8))
    shares = np.array([[np.mean(runs[:, i] == runs[:, j]) for j in range(8)] for i in range(8)])
    found = agreements(sparse.csr_array(graph), runs, np.full(8, -1))
    np.testing.assert_allclose(found.toarray(), graph * shares * (shares >= 0.5))


def test_large_groups_stay_whole_and_a_small_one_survives():
    positions, groups = planted_vectors(900, 3, 12, noise=0.4)
    small, _ = planted_vectors(20, 1, 4)
    positions = np.block([[positions, np.zeros((900, 4))], [np.zeros((20, 12)), small]])
    found = consensus_of(positions.astype(np.float32))
    assert nmi(found, np.append(groups, [3] * 20)) == pytest.approx(1)
    assert consensus_of(positions.astype(np.float32), **{"communities.count": 7}).max() == 6


def test_a_count_that_louvain_cannot_reach_is_met():
    positions, groups = planted_vectors(100, 4, 8, noise=0.3)
    found = consensus_of(positions, **{"communities.count": 25})
    assert found.max() == 24 and (found >= 0).mean() > 0.9
    assert all(len(set(groups[found == one])) == 1 for one in range(25))


def test_groups_smaller_than_the_lists_of_neighbours_are_found():
    positions, groups = planted_vectors(72, 12, 12, noise=0.05)
    lifted = unit(np.column_stack([positions, np.ones(72)])).astype(np.float32)
    assert nmi(consensus_of(lifted), groups) == pytest.approx(1)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_sizes_and_changes_always_agree_with_the_codes(seed):
    random, tracker = np.random.default_rng(seed), tracker_of(60, 5)
    replayed = np.full(60, -1)
    for _ in range(7):
        active = np.flatnonzero(random.random(60) < random.uniform(0.2, 1))
        positions = unit(random.dirichlet(np.full(5, 0.2), len(active)))
        users, before = tracker.advance(active, to_levels(positions))
        assert (replayed[users] == before).all()
        replayed[users] = tracker.users.codes[users]
        assert (replayed == tracker.users.codes).all()
        sizes = tracker.review.sizes
        assert sizes.tolist() == [(replayed == code).sum() for code in range(len(sizes))]


def test_a_newcomer_alone_regroups_nobody():
    positions, _ = planted_vectors(301, 6, 12, noise=1.5)
    tracker = tracker_of(301, 12)
    for _ in range(6):
        tracker.advance(np.arange(300), to_levels(positions[:300]))
    assert tracker.advance(np.array([300]), to_levels(positions[300:])).users.tolist() == [300]


def test_a_user_between_two_communities_has_less_confidence():
    positions, _ = planted_vectors(200, 2, 8, noise=0.3)
    positions[:4] = unit(positions[10:14] + positions[21:25])
    tracker = tracker_of(200, 8)
    tracker.advance(np.arange(200), to_levels(positions))
    certainty = Certainty.measure(tracker)
    confidence, stability = certainty.confidence(tracker), certainty.stability
    assert confidence[:4].mean() < 0.95 < confidence[4:].min()
    assert stability.min() > 0.9


def test_users_who_drift_to_a_border_are_forecast_to_cross_it():
    random, (home, groups) = np.random.default_rng(0), planted_vectors(400, 4, 12, noise=0.2)
    away, starts = np.roll(home, -1, axis=0), random.uniform(0, 100, 400)
    forecaster = MoveForecaster(tracker := tracker_of(400, 12))
    for step in range(20):
        way = ((step - starts) / 8).clip(0, 1)[:, None]
        tracker.advance(np.arange(400), to_levels(unit((1 - way) * home + way * away)))
        forecaster.watch()
    chances, destinations = forecast_moves(tracker, forecaster.weights())
    is_near, codes = (way[:, 0] > 0.3) & (way[:, 0] < 0.5), tracker.users.codes
    assert chances[is_near].min() > np.quantile(chances[way[:, 0] == 0], 0.99)
    code_of_group = [np.bincount(codes[groups == group]).argmax() for group in range(4)]
    assert (destinations == np.take(code_of_group, (groups + 1) % 4))[is_near].all()
    assert forecaster.backtest()["auc"] > 0.9


def test_a_steady_flow_is_expected_to_go_on():
    positions, groups = planted_vectors(600, 3, 12)
    tracker, everyone = tracker_of(600, 12), np.arange(600)
    forecaster = MoveForecaster(tracker)
    for step in range(14):
        leavers = np.flatnonzero(groups == 0)[: 6 * step]
        positions[leavers] = positions[leavers + 1]
        tracker.advance(everyone, to_levels(positions))
        forecaster.watch()
    changes = 600 * forecaster.expected_gains()[tracker.users.codes[-3:]]
    assert -18 <= changes[0] < -9 and changes[1] == -changes[0] and changes[2] == 0
    tested = forecaster.backtest()
    assert tested["trend_hits"] == tested["trends"] > 0
