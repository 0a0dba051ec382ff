"""Which rows of a table repeat each other.

A copy of a row tells nothing new, so it must neither be validated on nor count as evidence. But where the same
points are measured again and again, as doses are, equal outcomes arise by chance, and every row counts.
"""

from dataclasses import dataclass

import numpy as np

from sosreg.regression.tables.table import Table

REPLICATED = 1.5  # different outcomes a point, on average, from which the points count as measured repeatedly


def _ranks(column: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct values."""
    return np.unique(column, return_inverse=True)[1]


def _refine(labels: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Labels from 0 up that tell rows apart by their old label, and then by the column."""
    if labels.max() + 1 == len(labels):
        return labels
    ranks = _ranks(column)
    return _ranks(labels * (ranks.max() + 1) + ranks)


@dataclass(frozen=True)
class Repeats:
    """Labels for the rows that follow their sorted values, and so do not depend on the rows' order."""

    points: np.ndarray  # (n_rows,), equal where the numbers in X are
    outcomes: np.ndarray  # (n_rows,), equal where the levels and y are too

    @classmethod
    def of(cls, table: Table) -> "Repeats":
        assert table.y is not None
        points = _ranks(table.numbers[0])
        for column in table.numbers[1:]:
            points = _refine(points, column)
        outcomes = points
        for column in [*(factor.codes for factor in table.factors), table.y]:
            outcomes = _refine(outcomes, column)
        return cls(points, outcomes)

    @property
    def n_points(self) -> int:
        return int(self.points.max()) + 1

    @property
    def n_outcomes(self) -> int:
        return int(self.outcomes.max()) + 1

    @property
    def is_replicated(self) -> bool:
        return self.n_outcomes >= REPLICATED * self.n_points

    @property
    def n_observations(self) -> int:
        """The number of rows that carry evidence of their own."""
        return len(self.points) if self.is_replicated else self.n_outcomes
