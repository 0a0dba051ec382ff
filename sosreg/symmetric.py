"""Symmetric matrices: their entries on and above the diagonal, their blocks, and their factors."""

from functools import cache

import numpy as np


@cache
def entries(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows a and columns b of the entries, and the (side, side) table of each pair's place among them."""
    a, b = np.triu_indices(side)
    place = np.empty((side, side), dtype=np.intp)
    place[a, b] = place[b, a] = np.arange(len(a))
    return a, b, place


def split_blocks(Q: np.ndarray, side: int) -> np.ndarray:
    """From a stack of shape (J, m k, m k), the blocks of the entries as columns: (J k k, E)."""
    a, b, _ = entries(side)
    k = Q.shape[1] // side
    return Q.reshape(len(Q), side, k, side, k).transpose(0, 2, 4, 1, 3)[..., a, b].reshape(-1, len(a))


def psd_factors(Q: np.ndarray) -> np.ndarray:
    """Factors of the nearest positive semidefinite matrices to a stack of symmetric ones."""
    values, vectors = np.linalg.eigh(Q)
    return vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
