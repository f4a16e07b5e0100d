"""Giving communities the identities that they had in an earlier result."""

import numpy as np
from scipy import sparse

from tlsm_spark.numeric.arrays import unit_rows

# The share of the smaller of two communities that they must have in common to be the same one.
_LEAST_OVERLAP = 0.25
_SAME_CENTRE = 0.95


def inherit(
    new: np.ndarray, old: np.ndarray, centres: np.ndarray, old_centres: np.ndarray
) -> np.ndarray:
    """Return an identity for each of the `centres`, the greatest overlaps choosing first.

    `new` and `old` are the same users' communities and former identities, negative for none.
    Louvain may drop a community and find it again, so one with no forerunner takes a spare
    identity that had the same centre, and only failing that a fresh one.
    """
    count, unused = len(centres), len(old_centres)
    in_both = (new >= 0) & (old >= 0)
    pairs = new[in_both], old[in_both]
    common = sparse.coo_array((np.ones(in_both.sum()), pairs), (count, unused))
    common.sum_duplicates()
    sizes = np.bincount(pairs[0])[common.row], np.bincount(pairs[1])[common.col]
    jaccard = common.data / (sizes[0] + sizes[1] - common.data)
    order = np.argsort(-jaccard, kind="stable")
    order = order[(common.data >= _LEAST_OVERLAP * np.minimum(*sizes))[order]]
    cosines = unit_rows(centres) @ unit_rows(old_centres).T
    twins = np.argwhere(cosines > _SAME_CENTRE)[np.argsort(-cosines[cosines > _SAME_CENTRE])]
    identities, taken = np.full(count, -1, np.int32), set()
    for community, identity in [*zip(common.row[order], common.col[order], strict=True), *twins]:
        if identities[community] < 0 and identity not in taken:
            identities[community] = identity
            taken.add(identity)
    is_fresh = identities < 0
    identities[is_fresh] = unused + np.arange(is_fresh.sum())
    return identities


def reordered(rows: np.ndarray, names: np.ndarray, count: int) -> np.ndarray:
    """Move each code's row to the place of its name among `count` rows; the others are zero."""
    moved = np.zeros((count, *rows.shape[1:]), rows.dtype)
    moved[names] = rows
    return moved
