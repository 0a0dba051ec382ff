"""The rows themselves, for a loss that a summary cannot serve."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sosreg.polynomials import chebyshev
from sosreg.regression.fitting.least_squares import LeastSquares
from sosreg.regression.fitting.level_totals import levels_of
from sosreg.regression.fitting.newton import shares_of
from sosreg.regression.tables.table import Table


class Rows:
    """A table, with any logarithms already taken, and the design of its least squares problem."""

    def __init__(self, table: Table, squares: LeastSquares) -> None:
        assert table.y is not None
        self.table, self.squares = table, squares
        self.y = np.asarray(table.y, dtype=float)
        self.levels = levels_of(table)
        self.shares = shares_of(table.weights, len(table))
        self.design = replace(squares.summary.design, basis=squares.summary.basis_of(squares.degree))

    def fitted(self, c: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """Each row's eta."""
        eta = np.empty(len(self.y))
        for part in chebyshev.chunks(len(eta), self.design.width):
            eta[part] = c @ self.design.vectors(self.table, part)[:-1]
        return eta if self.levels is None else eta + self.levels.indicators @ effects

    @cached_property
    def in_variables(self) -> tuple[np.ndarray, np.ndarray]:
        """B and b for which the residuals are b - B x, in units of y's spread."""
        squares = self.squares
        B, b = np.empty((len(self.y), squares.parametrisation.n_variables)), np.empty(len(self.y))
        for part in chebyshev.chunks(len(b), self.design.width):
            vectors = self.design.vectors(self.table, part) / squares.unit
            B[part] = squares.parametrisation.pull(vectors[:-1].T)
            b[part] = -squares.v0 @ vectors
        return B, b
