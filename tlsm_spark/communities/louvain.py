"""Louvain on the driver, and the search for a resolution."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

_MOST_TRIALS = 16
_CLOSE_ENOUGH = 0.1
_LARGEST_JUMP = 8
_SHATTERED_SHARE = 0.05


def louvain(graph: sparse.csr_array, resolution: float, engine: str, seed: int) -> np.ndarray:
    """Label the nodes of a symmetric graph. The diagonal holds twice the weight of a loop."""
    if graph.count_nonzero() == np.count_nonzero(graph.diagonal()):
        return np.arange(graph.shape[0])
    # Each engine takes about a second to import.
    if engine == "python-louvain":
        import networkx
        from community import best_partition

        loops_once = graph - sparse.diags_array(graph.diagonal() / 2)
        network = networkx.from_scipy_sparse_array(loops_once.astype(np.float64))
        labels = best_partition(network, resolution=resolution, random_state=seed)
        return np.array([labels[node] for node in range(graph.shape[0])])

    from sknetwork.clustering import Louvain

    return Louvain(
        resolution,
        modularity="newman",
        shuffle_nodes=True,
        random_state=seed,
        return_probs=False,
        return_aggregate=False,
    ).fit_predict(sparse.csr_matrix(graph))


def search_resolution(labels_at: Callable[[float], np.ndarray], wanted: int, start: float) -> float:
    """Return a resolution that gives `wanted` communities or a few more; else, the most found.

    The labels number the communities from 0, and are negative for a lone user.
    """
    counts: dict[float, int] = {}
    lone: dict[float, float] = {}

    def is_shattered(resolution: float) -> bool:
        """Past some resolution the communities fall apart into lone users, who do not count."""
        return lone[resolution] > min(lone.values()) + _SHATTERED_SHARE

    low, high, resolution = 0.0, math.inf, start
    for _ in range(_MOST_TRIALS):
        labels = labels_at(resolution)
        count = counts[resolution] = labels.max() + 1
        lone[resolution] = float(np.mean(labels < 0))
        if wanted <= count <= wanted * (1 + _CLOSE_ENOUGH) + 1 and not is_shattered(resolution):
            break
        has_peaked = low > 0 and count <= counts[low] and is_shattered(resolution)
        low, high = (resolution, high) if count < wanted and not has_peaked else (low, resolution)
        if low and high < math.inf:
            resolution = math.sqrt(low * high)
        else:
            # The count grows about as the square root of the resolution.
            jump = ((wanted * (1 + _CLOSE_ENOUGH / 2) + 0.5) / max(count, 1)) ** 2
            resolution *= min(max(jump, 1 / _LARGEST_JUMP), _LARGEST_JUMP)
    return min(
        counts,
        key=lambda one: (max(wanted - counts[one], 0), is_shattered(one), counts[one], lone[one]),
    )
