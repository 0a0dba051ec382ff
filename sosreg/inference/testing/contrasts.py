"""Linear functions of the smoother's coefficients that are at least 0 if an inequality holds.

An inequality says that a matrix M(x), affine in the coefficients, is positive semidefinite. Then so is any average of
it, and v' (average of M) v >= 0 for any v. The directions v are the axes, the diagonals of each pair, and the one along
which all features grow together.

A nonlinear shape, such as concavity under `log_y`, borders M with rows whose own block C is constant. For those rows v
takes the worst value, -inverse(C) (border) v, at the estimate. The error of that choice is of second order.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from sosreg.shapes import Inequality
from sosreg.shapes.inequality import Entry


@dataclass(frozen=True)
class Contrasts:
    """rows @ theta[columns] + constants >= 0."""

    columns: np.ndarray
    rows: np.ndarray
    constants: np.ndarray
    source: str
    where: Callable[[int], dict[str, Any]]  # the place at which each one looks


@dataclass(frozen=True)
class Matrix:
    """The entries of M on and above its diagonal, and how many of its rows precede the border."""

    entries: dict[tuple[int, int], Entry]
    side: int
    n_inner: int

    @classmethod
    def of(cls, inequality: Inequality, sign: int, half_widths: np.ndarray) -> "Matrix":
        listed = inequality.entries(sign, half_widths.tolist())
        side = int(np.sqrt(2 * len(listed)))
        entries = dict(zip(combinations_with_replacement(range(side), 2), listed))
        last_varying = max(i for (i, _), entry in entries.items() if entry.terms)
        return cls(entries, side, last_varying + 1)

    @property
    def order(self) -> int:
        """That of the highest derivative."""
        return max(len(axes) for entry in self.entries.values() for _, axes in entry.terms)


def directions(n_inner: int, together: np.ndarray) -> np.ndarray:
    """The inner part of each v, one a row."""
    axes = np.eye(n_inner)
    if n_inner == 1:
        return axes
    diagonals = [axes[a] + sign * axes[b] for a, b in combinations(range(n_inner), 2) for sign in (1, -1)]
    return np.vstack([axes, *diagonals, together])


def along(matrix: Matrix, averages: np.ndarray, inner: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """v' (average of M) v as rows of shape (directions, kernels, len(theta)).

    `averages` has shape (entries, kernels, len(theta)). Constants go in a last column, for which theta ends in 1.
    """
    first, second = np.array(list(matrix.entries)).T
    n_kernels, k = averages.shape[1], matrix.n_inner
    v = np.broadcast_to(inner.T, (n_kernels, *inner.T.shape))
    if k < matrix.side:
        estimate = np.empty((n_kernels, matrix.side, matrix.side))
        estimate[:, first, second] = estimate[:, second, first] = (averages @ theta).T
        border = -np.linalg.solve(estimate[:, k:, k:], estimate[:, k:, :k] @ v)
        v = np.concatenate([v, border], axis=1)
    weights = v[:, first] * v[:, second] * np.where(first == second, 1.0, 2.0)[:, None]
    return np.asarray((weights.swapaxes(1, 2) @ averages.swapaxes(0, 1)).swapaxes(0, 1))
