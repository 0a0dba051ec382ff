"""A row as least squares sees it:  a = (basis at z, linear columns - origin, y - origin)."""

from dataclasses import dataclass

import numpy as np

from sosreg.polynomials import Basis, Box
from sosreg.regression.tables.table import Table


@dataclass(frozen=True)
class Design:
    box: Box  # the polynomial's
    basis: Basis
    origin: np.ndarray  # near the means of the linear columns and y, so that their squares do not cancel

    @classmethod
    def around(cls, table: Table, box: Box, basis: Basis) -> "Design":
        """The design with its origin at these rows' means."""
        assert table.y is not None
        centred = [*table.numbers[box.n_features :], table.y]
        return cls(box, basis, np.array([_centre(column, table.weights) for column in centred]))

    @property
    def width(self) -> int:
        """The length of a."""
        return self.basis.size + len(self.origin)

    def vectors(self, table: Table, part: slice) -> np.ndarray:
        """The vectors a of some rows, as columns."""
        assert table.y is not None
        block = table.block(part)
        n, size = self.box.n_features, self.basis.size
        vectors = np.empty((self.width, len(block)))
        self.basis.design(self.box.to_unit(block[:, :n]), out=vectors[:size])
        vectors[size:-1] = block[:, n:].T
        vectors[-1] = table.y[part]
        vectors[size:] -= self.origin[:, None]
        return vectors

    def combination(self, c: np.ndarray) -> np.ndarray:
        """The v for which v'a is a row's fitted value less its y. The coefficients c end with the slopes."""
        v = np.append(c, -1.0)
        v[0] -= self.origin[-1]
        return v


def _centre(column: np.ndarray, weights: np.ndarray | None) -> float:
    """The mean; for a constant column, exactly its value."""
    mean = column.mean(dtype=float) if weights is None else weights @ column / weights.sum()
    return min(max(float(mean), float(column.min())), float(column.max()))
