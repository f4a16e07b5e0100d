"""BCGD with the paper's settings, beside plain projected gradient steps on the explicit graph."""

from itertools import islice

import numpy as np
from measure import timed
from reference import projected_gradient, unit
from scipy import sparse

from tlsm_spark.config import load_settings
from tlsm_spark.graphs.join import neighbour_graph
from tlsm_spark.latent.blocks import solve_in_blocks
from tlsm_spark.latent.tracker import Tracker
from tlsm_spark.profiles.memory import Memory, Profiles
from tlsm_spark.profiles.transition import Transition

SNAPSHOTS, MOST_ROUNDS = 4, 30
MOST_STEPS, MOST_SECONDS, STEPS_BETWEEN_CHECKS = 1000, 12, 2
STRIDES = (1 / 4, 1 / 8)


def compare(run):
    print(
        f"BCGD on snapshot {SNAPSHOTS}. The plain steps start at y(t-1) and get {MOST_SECONDS} s; "
        "both solvers are timed to the higher of their last losses"
    )
    preferences = run.snapshots().preferences()
    for mode, dimensions in (("exact", 70), ("exact", 20), ("join", 70), ("join", 20)):
        changes = {"graph.mode": mode, "latent.dimensions": dimensions}
        settings = load_settings("paper", changes | {"latent.max_rounds": MOST_ROUNDS})
        problem, losses, placing = solve_snapshots(run, preferences.by_interval(), settings)
        graph, start, previous = problem
        traces = plain_traces(graph, previous, settings.latent.smoothness)
        goal = max(losses[-1], min(loss for trace in traces for loss, _ in trace))
        plain = min(spent for trace in traces for loss, spent in trace if loss <= goal)
        rounds = next(number for number, loss in enumerate(losses) if loss <= goal)
        enough = settings.latent.model_copy(update={"max_rounds": rounds})
        _, ours = timed(solve_in_blocks, run.spark.sparkContext, *problem, enough)
        # On a joined graph both start at y(t-1). On the exact one, our start has to be paid for.
        ours += placing if mode == "exact" else 0
        print(
            f"  {mode}, {dimensions} dimensions, {len(start):,} users: loss {goal:,.0f} in "
            f"{ours:.3f} s and {rounds} rounds, going on to {losses[-1]:,.0f}; plain "
            f"{plain:.2f} s ({plain / ours:.1f} times ours)"
        )


def solve_snapshots(run, intervals, settings):
    """Return the last problem, its losses, and the tracker's seconds beside the solver's."""
    user_ids, context, solved = run.posts.user_ids, run.spark.sparkContext, []
    memory, unchanged = Memory(len(user_ids), settings), Transition.blend(settings.topics.count, 0)

    def recording_solver(graph, start, previous, latent):
        solution, seconds = timed(solve_in_blocks, context, graph, start, previous, latent)
        solved.append(((graph, start, previous), solution.losses, seconds))
        return solution

    tracker = Tracker(len(user_ids), settings.topics.count, recording_solver, settings.latent, 0)
    for interval, users, counts, _ in islice(intervals, SNAPSHOTS):
        profiles = Profiles(memory.update(interval, users, counts), settings.topics.count)
        snapshot = unchanged.snapshot(interval, users, profiles)
        edges, graph = None, settings.graph
        if graph.mode == "join":
            edges = neighbour_graph(context, snapshot.preferences, graph.neighbours, graph, 0)
        _, advancing = timed(tracker.advance, snapshot, edges)
    problem, losses, solving = solved[-1]
    return problem, losses, advancing - solving


def plain_traces(graph, previous, smoothness):
    """Return the losses and seconds along the way, for each step size. A joined graph is sparse."""
    explicit = graph.rows if sparse.issparse(graph.rows) else graph.rows @ graph.rows.T.copy()
    fresh = np.random.default_rng(0).random(previous.shape, np.float32)
    is_returning, traces = previous.any(axis=1), []
    for stride in STRIDES:
        current, spent, trace = np.where(is_returning[:, None], previous, unit(fresh)), 0, []
        while spent < MOST_SECONDS and len(trace) * STEPS_BETWEEN_CHECKS < MOST_STEPS:
            arguments = explicit, current, previous, smoothness, STEPS_BETWEEN_CHECKS, stride
            current, took = timed(projected_gradient, *arguments)
            spent, drift = spent + took, is_returning.sum() - np.vdot(current, previous)
            trace.append((graph.fit(current).error + smoothness * drift, spent))
        traces.append(trace)
    return traces
