"""Groups of rows that transport can treat as one.

At prices r, row i has a best point, its home h, and loses  L_ij = (S_ih - r_h) - (S_ij - r_j)  by moving to j.
The move is *near* if L_ij <= reach[h, j]. Rows with the same home, and the same losses on the same near moves, form a
group: all the rows with no near move but to stay, for one, or rows that are tied between the same points.
"""

from collections.abc import Iterator

import numpy as np

from sosreg.polynomials.factors import blocks

RESOLUTION = 2.0**-44  # numbers closer than this, with the surplus scaled to 1, differ by rounding only


def whole(values: np.ndarray) -> np.ndarray:
    """The values as whole multiples of the resolution."""
    return np.rint(values / RESOLUTION).astype(np.int64)


def scrambled(keys: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each key in its place. Sums of them tell lists of keys apart, but for a chance of 2^-64."""
    mixed = keys.astype(np.uint64) + (places.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):  # the finaliser of SplitMix64
        mixed = (mixed ^ (mixed >> shift)) * np.uint64(factor)
    return mixed ^ (mixed >> 31)


def losses(A: np.ndarray, B: np.ndarray, prices: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Block by block: the rows, their homes, and their losses."""
    for part in blocks(len(A), len(B)):
        table = A[part] @ -B.T
        table += prices
        home = table.argmin(axis=1)
        table -= np.take_along_axis(table, home[:, None], axis=1)
        yield part, home, table


def groups(A: np.ndarray, B: np.ndarray, prices: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The home and the group of each row."""
    homes, hashes = np.empty(len(A), dtype=np.intp), np.empty(len(A), dtype=np.uint64)
    for part, home, table in losses(A, B, prices):
        near = np.flatnonzero(table <= reach[home])
        starts = np.searchsorted(near, np.arange(0, table.size, len(B)))
        moves = np.add.reduceat(scrambled(whole(table.ravel()[near]), near % len(B)), starts)
        homes[part], hashes[part] = home, moves + home.astype(np.uint64)
    return homes, np.unique(hashes, return_inverse=True)[1]


def least_losses(A: np.ndarray, B: np.ndarray, prices: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The least loss of any member, for each group and each point."""
    order = np.argsort(group, kind="stable")
    least = np.full((group.max() + 1, len(B)), np.inf)
    for part, _, table in losses(A[order], B, prices):
        present, starts = np.unique(group[order[part]], return_index=True)
        least[present] = np.minimum(least[present], np.minimum.reduceat(table, starts))
    return least
