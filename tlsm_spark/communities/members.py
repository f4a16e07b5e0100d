"""Counts and sums over each community's members, and how firmly each member belongs."""

import numpy as np

from tlsm_spark.numeric.arrays import groups, summing_matrix, unit_rows

NO_COMMUNITY = -1
_LEAST_SAMPLE = 50


def community_sizes(communities: np.ndarray, count: int = 0) -> np.ndarray:
    """Count the members of at least `count` communities; a user with -1 is in none."""
    return np.bincount(communities + 1, minlength=count + 1)[1:]


def community_sums(communities: np.ndarray, vectors: np.ndarray, count: int = 0) -> np.ndarray:
    """Sum the members' vectors, in the same way."""
    rows = communities.max(initial=count - 1) + 2
    return (summing_matrix(communities + 1, rows) @ vectors)[1:]


def sample_members(
    is_eligible: np.ndarray, communities: np.ndarray, seed: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw about so many users, as many from a small community as from a large one.

    Return them in ascending order, and how many of the eligible users each stands for.
    """
    most, drawn, weights = max(_LEAST_SAMPLE, size // max(1, communities.max() + 1)), [], []
    eligible = np.flatnonzero(is_eligible).astype(np.int32)
    for users in [eligible[:0], *(eligible[places] for _, places in groups(communities[eligible]))]:
        drawn.append(np.random.default_rng(seed).permutation(users)[:most].copy())
        weights.append(np.full(len(drawn[-1]), len(users) / max(1, len(drawn[-1]))))
    order = np.argsort(users := np.concatenate(drawn))
    return users[order], np.concatenate(weights)[order]


def strengths(communities: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the cosine of each member with its community's centre, and NaN for the others."""
    centres = unit_rows(community_sums(communities, positions))
    centres = np.vstack([centres, np.full((1, positions.shape[1]), np.nan, np.float32)])
    return np.einsum("ij,ij->i", positions, centres[communities]).clip(max=1)
