"""Local block coordinate gradient descent (Zhu et al., TKDE 2016) on one snapshot.

It minimises  |G - YY'|^2 + lambda sum_u (1 - y_u . y_u(t-1))  over y_u >= 0, |y_u| = 1.
The paper's objective is the sum of these over t; the local method takes the snapshots in turn.
G is (users, users), and the positions Y and Y_(t-1) are (users, dimensions).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tlsm_spark.config import LatentSettings
from tlsm_spark.graphs.snapshots import Fit, Graph, spread
from tlsm_spark.numeric.arrays import slices
from tlsm_spark.numeric.compiled import kernel

# A user is left once the square of a step is this small.
_MOST_STEPS, _SETTLED = 30, 1e-5
_MOST_FOLLOWED_ROUNDS = 3
# Neighbours learn of a smaller move only in the next round.
_FELT_MOVE = 0.01
_TILES, _TILE_ROWS = 16, (64, 1024)
# A round's move is a share of the way to the proposal, and a share of the last move again. Every
# user aimed as if most others stood still, so a bold move can overshoot; then a smaller is tried.
_MOVES = np.array([(1, 0.3), (0.5, 0), (0.125, 0), (0.03, 0)], np.float32)


@dataclass(frozen=True)
class Solution:
    positions: np.ndarray
    losses: list[float]
    fit: Fit


def solve(
    graph: Graph,
    start: np.ndarray,
    previous: np.ndarray,
    propose: Callable[[np.ndarray, Fit], np.ndarray],
    settings: LatentSettings,
) -> Solution:
    """Run rounds until one gains less than the tolerance. A newcomer's `previous` row is zero.

    `propose(positions, fit)` applies `improve_block` to every user, wherever it likes.
    """
    returning = np.count_nonzero(previous.any(axis=1))

    def assess(positions: np.ndarray) -> tuple[Fit, float]:
        fit = graph.fit(positions)
        kept = np.einsum("ij,ij->i", positions, previous).sum(dtype=np.float64)
        return fit, float(fit.error + settings.smoothness * (returning - kept))

    positions = before = start
    fit, loss = assess(positions)
    # No round can gain more than the whole loss.
    losses, gain = [loss], loss
    for _ in range(settings.max_rounds):
        if gain <= settings.tolerance * max(loss, settings.close_fit * fit.graph_norm):
            break
        proposal = propose(positions, fit)
        for share, momentum in _MOVES:
            candidate = _moved(before, positions, proposal, share, momentum)
            candidate_fit, candidate_loss = assess(candidate)
            if candidate_loss < loss:
                before, positions, fit, loss = positions, candidate, candidate_fit, candidate_loss
                break
        gain = losses[-1] - loss
        losses.append(loss)
    return Solution(positions, losses, fit)


def improve_block(
    rows: np.ndarray | sparse.csr_array,
    positions: np.ndarray,
    previous: np.ndarray,
    fit: Fit,
    smoothness: float,
    users: slice = slice(None, None, 1),
) -> np.ndarray:
    """Return a better position for each of a block of `users`, given the graph's `block`.

    Accelerated projected gradient steps along  (GY)_u + (lambda / 4) y_u(t-1) - y_u B,  a tile of
    users at a time. B = Y'Y is (dimensions, dimensions), and `rows` is the block's part of X, or of
    a joined G. Each tile sees the moves before it, or all would rush to the same free room.
    Other blocks are taken to move half as far; taking them to move alike magnifies chance.
    """
    positions, previous, echo = positions[users], previous[users], np.float32((users.step + 1) / 2)
    factor = (fit.factor if isinstance(rows, np.ndarray) else fit.factor[users]).copy()
    gram, improved = fit.gram.copy(), positions.copy()
    identity, size = np.eye(len(gram), dtype=np.float32), len(positions) // _TILES
    for tile in slices(len(positions), int(np.clip(size, *_TILE_ROWS))):
        step, old, new = 1 / np.linalg.eigvalsh(gram)[-1], positions[tile], improved[tile]
        attraction = rows[tile] @ factor if isinstance(rows, np.ndarray) else factor[tile]
        pull = step * (attraction + np.float32(smoothness / 4) * previous[tile])
        _descend(identity - step * gram, pull, new)
        gram += echo * (new.T @ new - old.T @ old)
        if isinstance(rows, np.ndarray):
            factor += echo * (rows[tile].T @ (new - old))
        else:
            starts = rows.indptr[tile.start :]
            spread(starts, rows.indices, rows.data, new - old, _FELT_MOVE, factor)
    return improved


def follow(start: np.ndarray, pull: np.ndarray, gram: np.ndarray, rounds: int) -> np.ndarray:
    """Move users in place from their `start`, while B = `gram` and the others' positions stay.

    `pull` (users, dimensions) is  (GY)_u + (lambda / 4) y_u(t-1).
    """
    if rounds:
        step = 1 / np.linalg.eigvalsh(gram)[-1]
        transition, pull = np.eye(len(gram), dtype=np.float32) - step * gram, step * pull
        # A round more than the sample took makes up for what its sums miss.
        for _ in range(min(rounds + 1, _MOST_FOLLOWED_ROUNDS)):
            _descend(transition, pull, start)
    return start


@kernel
def _descend(transition: np.ndarray, pull: np.ndarray, positions: np.ndarray) -> None:
    """Repeat  y = project(y transition + pull)  for each user, looking ahead along the moves."""
    width = positions.shape[1]
    ahead, moved = np.empty(width, np.float32), np.empty(width, np.float32)
    for user in range(len(positions)):
        position = positions[user]
        for k in range(width):
            ahead[k] = position[k]
        for number in range(_MOST_STEPS):
            for k in range(width):
                moved[k] = pull[user, k]
            for j in range(width):
                weight = ahead[j]
                # Most dimensions of a position are 0.
                if weight:
                    for k in range(width):
                        moved[k] += weight * transition[j, k]
            _project(moved, position)
            momentum, square = np.float32(number / (number + 3)), np.float32(0)
            for k in range(width):
                move = moved[k] - position[k]
                position[k], ahead[k] = moved[k], moved[k] + momentum * move
                square += move * move
            if square < _SETTLED:
                break


@kernel
def _moved(
    before: np.ndarray, now: np.ndarray, proposal: np.ndarray, share: float, momentum: float
) -> np.ndarray:
    moved = now + share * (proposal - now) + momentum * (now - before)
    for user in range(len(moved)):
        _project(moved[user], now[user])
    return moved


@kernel
def _project(point: np.ndarray, fallback: np.ndarray) -> None:
    """Put a point on the non-negative unit sphere. Outside the orthant, it has no direction."""
    zero = square = np.float32(0)
    for k in range(len(point)):
        point[k] = max(point[k], zero)
        square += point[k] * point[k]
    if square > 1e-20:
        inverse = np.float32(1) / np.sqrt(square)
        for k in range(len(point)):
            point[k] *= inverse
    else:
        for k in range(len(point)):
            point[k] = fallback[k]
