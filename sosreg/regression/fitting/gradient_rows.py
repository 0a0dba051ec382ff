"""Observed gradients, as more rows of the least squares problem.

An observed slope g along feature j is the row  a = (d basis / d x_j, 0, g),  and one along a linear column
is  a = (0, e_j, g).  The rows of y and those of each column's slopes are separate equations. Each is weighed by the
inverse of its residual variance, in a fit of the same degree without shapes or penalty.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sosreg.limits import require_memory
from sosreg.polynomials import chebyshev
from sosreg.regression.fitting.design import Design
from sosreg.regression.fitting.moments import RESOLUTION, triangular_root
from sosreg.regression.tables.table import Table

ROUNDS = 8  # of fitting, and measuring the variances again
LEAST_VARIANCE = 1e-8  # of an equation's mean square: exact observations count as this noisy, and drown nothing


@dataclass(frozen=True)
class GradientRows:
    """The observed slopes along one column."""

    count: int
    total_weight: float
    root: np.ndarray  # of sum w a a'

    @classmethod
    def of(cls, table: Table, design: Design) -> dict[int, "GradientRows"]:
        """For each numeric column along which any slope is observed."""
        if table.gradients is None:
            return {}
        observed = ~np.isnan(table.gradients)
        columns = np.flatnonzero(observed.any(axis=0)).tolist()
        require_memory(
            40 * len(columns) * design.width**2,
            f"Observed gradients along {len(columns)} columns, with {design.width - 1:,} coefficients,",
            "Lower `degree`",
        )
        found = {}
        for column in columns:
            rows = table.take(np.flatnonzero(observed[:, column]))
            total_weight = len(rows) if rows.weights is None else float(rows.weights.sum())
            root = triangular_root(_weighted_blocks(rows, design, column), design.width)
            found[column] = cls(len(rows), total_weight, root)
        return found

    def __add__(self, other: "GradientRows") -> "GradientRows":
        root = triangular_root([self.root, other.root], len(self.root))
        return GradientRows(self.count + other.count, self.total_weight + other.total_weight, root)


def _weighted_blocks(table: Table, design: Design, column: int) -> Iterator[np.ndarray]:
    assert table.gradients is not None
    n, size = design.box.n_features, design.basis.size
    for part in chebyshev.chunks(len(table), design.width):
        slopes = table.gradients[part, column]
        vectors = np.zeros((design.width, len(slopes)))
        if column < n:
            derivative = design.basis.derivative((column,)) / design.box.scale[column]
            vectors[:size] = derivative.T @ design.vectors(table, part)[:size]
        else:
            vectors[size + column - n] = 1.0
        vectors[-1] = slopes
        if table.weights is not None:
            vectors *= np.sqrt(table.weights[part])
        yield vectors.T


def equation_weights(roots: Sequence[np.ndarray], counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The first equation's residual variance over each equation's.

    Equation k has counts[k] rows, whose weights sum to totals[k], and its weighted sum of squares is |roots[k] v|^2.
    """
    stacked = np.concatenate(roots)
    equation = np.repeat(np.arange(len(roots)), [len(root) for root in roots])
    mean_squares = np.bincount(equation, stacked[:, -1] ** 2) / totals
    # Observations that are all 0 have no size of their own. They take the one that coefficients of y's size give them.
    reaches = np.bincount(equation, (stacked[:, :-1] ** 2).sum(axis=1)) / totals
    typical = (mean_squares[0] or 1.0) * np.where(reaches > 0, reaches / reaches[0], 1.0)
    mean_squares = np.where(mean_squares > 0, mean_squares, typical)

    variances = mean_squares
    for _ in range(ROUNDS):
        weighted = stacked / np.sqrt(variances)[equation, None]
        span = _orthonormal_span(weighted[:, :-1])
        residuals = weighted[:, -1] - span @ (span.T @ weighted[:, -1])
        squares = counts * variances * np.bincount(equation, residuals**2) / totals
        spare_rows = np.maximum(counts - np.bincount(equation, (span**2).sum(axis=1)), 0.0)
        # The last variance counts as one more row, so that an equation with no row to spare keeps it.
        variances = np.maximum((squares + variances) / (spare_rows + 1), LEAST_VARIANCE * mean_squares)
    return np.asarray(variances[0] / variances)


def _orthonormal_span(columns: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(columns, axis=0)
    span, strengths, _ = np.linalg.svd(columns / np.where(lengths > 0, lengths, 1.0), full_matrices=False)
    return np.asarray(span[:, strengths > RESOLUTION])
