"""A fitted model: the function that it predicts with, its certificate, and how the fit went."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosreg.polynomials import Polynomial
from sosreg.regression.function.continuation import Continuation
from sosreg.regression.tables.table import Columns, Level, Table
from sosreg.shapes import Shape, inequalities
from sosreg.sos.certificate import Certificate


@dataclass(frozen=True, eq=False)
class Predictor:
    """The continued polynomial, plus a slope for each linear column and an intercept for each level."""

    columns: Columns
    polynomial: Polynomial
    shapes: tuple[Shape, ...]
    slopes: np.ndarray
    intercepts: tuple[dict[Level, float], ...]

    @cached_property
    def continuation(self) -> Continuation:
        return Continuation(self.polynomial, inequalities(self.shapes, self.polynomial.box))

    def _polynomial_part(self, rows: np.ndarray, order: int, extrapolation: str) -> np.ndarray:
        box = self.polynomial.box
        if extrapolation == "raise":
            box.require_inside(rows, "Widen `box`, or set extrapolation='shape'.")
        if extrapolation != "shape":
            return self.polynomial.evaluate(rows, order)
        clipped = box.clip(rows)
        result = self.polynomial.evaluate(clipped, order)
        outside = np.flatnonzero((clipped != rows).any(axis=1))
        if len(outside):
            result[outside] = self.continuation.extend(rows[outside], result[outside], order)
        return result

    def evaluate(self, table: Table, order: int, extrapolation: str) -> np.ndarray:
        """Predictions (order 0), or their gradients (1) or Hessians (2) with an entry for every column of X."""
        columns, n = self.columns, self.polynomial.n_features
        effects = [self._effects(table, i) for i in range(len(self.intercepts))]
        result = np.zeros((len(table),) + (columns.count,) * order)
        axes = (slice(None),) * order if n == columns.count else np.ix_(*[columns.polynomial] * order)
        for part, block in table.blocks(4 * n**order):
            result[(part, *axes)] = self._polynomial_part(block[:, :n], order, extrapolation)
            if order == 0 and columns.linear:
                result[part] += block[:, n:] @ self.slopes
        if order == 0:
            for values in effects:
                result += values
        elif order == 1:
            result[:, columns.linear] = self.slopes
        return result

    def _effects(self, table: Table, i: int) -> np.ndarray:
        factor, known = table.factors[i], self.intercepts[i]
        if unseen := [level for level in factor.levels if level not in known]:
            raise ValueError(
                f"Column {self.columns.label(self.columns.fixed[i])!r} has levels that the fit has not seen, such as "
                f"{unseen[:5]}. Fit with rows of those levels, or drop them."
            )
        return np.array([known[level] for level in factor.levels])[factor.codes]


@dataclass(frozen=True)
class Diagnostics:
    n_rows: int
    alpha: float
    loss: str
    quantile: float | None
    training_loss: float
    solver: str
    n_iter: int
    gap: float  # to the optimum, relative to the objective
    binding: tuple[bool, ...]  # for each proof of the certificate


@dataclass(frozen=True, eq=False)
class Model:
    predictor: Predictor
    certificate: Certificate
    diagnostics: Diagnostics
