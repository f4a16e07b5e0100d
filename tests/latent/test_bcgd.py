import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import dense_gradient, dense_loss, projected_gradient, unit
from scipy import sparse
from toys import planted_vectors

from tlsm_spark.config import LatentSettings
from tlsm_spark.graphs.snapshots import ExactGraph, JoinedGraph, Moments, spread
from tlsm_spark.latent.blocks import solve_in_blocks

MODES = ["exact", "join"]


def random_rows(random, users, width):
    return unit(random.random((users, width)) ** 3 + 1e-6).astype(np.float32)


def graph_of(mode, preferences, dimensions):
    """Return the graph as the solver has it, and as a dense matrix."""
    cosines = preferences @ preferences.T
    if mode == "exact":
        nobody = Moments.of(preferences[:0], np.zeros((0, dimensions)))
        return ExactGraph(preferences, nobody), cosines
    np.fill_diagonal(cosines, 0)
    nearest = np.where(cosines >= np.quantile(cosines, 0.7, axis=1)[:, None], cosines, 0)
    dense = np.maximum(nearest, nearest.T) + np.eye(len(nearest))
    return JoinedGraph.from_neighbours(sparse.csr_array(nearest.astype(np.float32))), dense


def problem(seed, mode, users=30, dimensions=4):
    random = np.random.default_rng(seed)
    graph, dense = graph_of(mode, random_rows(random, users, 6), dimensions)
    start, previous = (random_rows(random, users, dimensions) for _ in range(2))
    previous[::3] = 0
    return graph, dense, start, previous


def solve(graph, start, previous, context=None, **settings):
    return solve_in_blocks(context, graph, start, previous, LatentSettings(**settings))


@given(st.integers(0, 10**6), st.sampled_from(MODES))
def test_factored_loss_and_gradient_equal_the_dense_ones(seed, mode):
    graph, dense, positions, previous = problem(seed, mode)
    fit = graph.fit(positions)
    attraction = graph.rows @ fit.factor if mode == "exact" else fit.factor
    gradient = 4 * (positions @ fit.gram - attraction) - 0.7 * previous
    np.testing.assert_allclose(gradient, dense_gradient(dense, positions, previous, 0.7), atol=1e-4)
    loss = solve(graph, positions, previous, smoothness=0.7, max_rounds=1).losses[0]
    assert loss == pytest.approx(dense_loss(dense, positions, previous, 0.7), rel=1e-4)


def test_the_reference_gradient_is_that_of_the_loss():
    _, dense, positions, previous = problem(0, "exact")
    positions, nudge = positions.astype(float), np.random.default_rng(0).normal(0, 1e-6, (30, 4))
    up, down = (dense_loss(dense, positions + way * nudge, previous, 0.7) for way in (1, -1))
    slope = np.vdot(dense_gradient(dense, positions, previous, 0.7), nudge)
    assert (up - down) / 2 == pytest.approx(slope, rel=1e-4)


@given(st.integers(0, 10**6))
def test_fixed_users_count_as_if_they_were_in_the_graph(seed):
    random = np.random.default_rng(seed)
    preferences, positions = random_rows(random, 20, 6), random_rows(random, 20, 4)
    fit = ExactGraph(preferences[:8], Moments.of(preferences[8:], positions[8:])).fit(positions[:8])
    dense = preferences @ preferences.T
    assert fit.error == pytest.approx(np.square(dense - positions @ positions.T).sum(), rel=1e-4)
    np.testing.assert_allclose(preferences[:8] @ fit.factor, (dense @ positions)[:8], atol=1e-4)


@given(st.integers(0, 10**6), st.sampled_from(MODES), st.sampled_from([0, 0.01, 5]))
def test_the_objective_falls_and_positions_stay_feasible(seed, mode, smoothness):
    graph, dense, start, previous = problem(seed, mode)
    solution = solve(graph, start, previous, smoothness=smoothness)
    assert (np.diff(solution.losses) <= 0).all()
    reached = dense_loss(dense, solution.positions, previous, smoothness)
    assert reached < 0.9 * dense_loss(dense, start, previous, smoothness)
    assert solution.positions.min() >= 0
    np.testing.assert_allclose(np.linalg.norm(solution.positions, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("mode", MODES)
def test_it_gets_as_low_as_a_thousand_plain_steps(mode):
    graph, dense, start, previous = problem(1, mode, users=60)
    ours = solve(graph, start, previous, tolerance=1e-5).positions
    plain = projected_gradient(dense, start, previous, 0.01, 1000)
    assert dense_loss(dense, ours, previous, 0.01) <= 1.01 * dense_loss(
        dense, plain, previous, 0.01
    )


@pytest.mark.parametrize("mode", MODES)
def test_planted_groups_come_together(mode):
    preferences, labels = planted_vectors(60, 3, 9)
    start = random_rows(np.random.default_rng(0), 60, 3)
    positions = solve(graph_of(mode, preferences, 3)[0], start, 0 * start).positions
    cosines, together = positions @ positions.T, labels[:, None] == labels
    assert cosines[together].min() > 0.9
    assert cosines[~together].max() < 0.4


def test_great_smoothness_holds_users_where_they_were():
    graph, _, start, previous = problem(0, "exact")
    positions = solve(graph, start, previous, smoothness=1e5, tolerance=1e-6).positions
    np.testing.assert_allclose(positions[1::3], previous[1::3], atol=0.01)


@pytest.mark.parametrize("mode", MODES)
def test_seven_blocks_on_spark_get_about_as_low_as_one(spark, mode):
    graph, _, start, previous = problem(2, mode, users=700)
    whole = solve(graph, start, previous, max_rounds=8, tolerance=0).losses
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup
    before = max(jobs(), default=-1)
    settings = {"max_rounds": 8, "tolerance": 0, "block_rows": 100}
    blocked = solve(graph, start, previous, spark.sparkContext, **settings).losses
    assert max(jobs()) >= before + 4
    assert blocked[0] - blocked[-1] > 0.97 * (whole[0] - whole[-1])


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3]))
def test_spreading_is_the_product_with_the_values_that_are_large_enough(seed, least):
    graph, _, positions, previous = problem(seed, "join")
    rows, moves, factor = graph.rows[::3], (positions - previous)[1::3], positions.copy()
    spread(rows.indptr, rows.indices, rows.data, moves, least, factor)
    np.testing.assert_allclose(
        factor, positions + rows.T @ (moves * (np.abs(moves) > least)), atol=1e-5
    )
