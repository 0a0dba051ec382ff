"""What a fitted model predicts with. In the polynomial's scale it is

    eta = P(u) + slopes' (linear columns) + intercepts,        u = log(x + offset) for a logged feature, or else x,

where P is the polynomial, continued outside its box. The prediction is eta, or exp(eta) with y in logarithms. With
w = du/dx, and g and H the gradient and Hessian of P, the chain rule gives

    d eta / dx = g w,        d^2 eta / dx^2 = (H - diag(g, over the logged features)) w w'.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from sosreg.limits import require_memory
from sosreg.polynomials import Box, Logarithms, Polynomial
from sosreg.polynomials.chebyshev import FEWEST_CHUNK_ROWS
from sosreg.regression.function.continuation import CONTINUED, Continuation
from sosreg.regression.tables.levels import Level
from sosreg.regression.tables.table import Columns, Table
from sosreg.shapes import Shape, inequalities

WORKING_COPIES = 4  # of a chunk's results, that are alive at once
LARGEST_EXPONENT = np.log(np.finfo(float).max)


@dataclass(frozen=True, eq=False)
class Predictor:
    """`box` is in the user's units, and the polynomial's own is its image."""

    columns: Columns
    polynomial: Polynomial
    shapes: tuple[Shape, ...]
    slopes: np.ndarray
    intercepts: tuple[dict[Level, float], ...]
    logarithms: Logarithms
    box: Box

    def __getstate__(self) -> dict[str, object]:
        """The fields alone. A continuation's tables can be many times their size, and are quickly made again."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _continuations(self) -> dict[str, Continuation]:
        return {}

    def continued(self, extrapolation: str) -> Continuation:
        """The polynomial with its continuation, for "shape" or "faces"."""
        if extrapolation not in self._continuations:
            stated = inequalities(self.shapes, self.polynomial.box, self.logarithms)
            self._continuations[extrapolation] = Continuation(self.polynomial, stated, self.logarithms, extrapolation)
        return self._continuations[extrapolation]

    def beyond(self, extrapolation: str) -> list[tuple[str, str]]:
        """For each feature, in words: how the function goes on below the box, and above it."""
        return [self.continued(extrapolation).describe(feature) for feature in range(self.polynomial.n_features)]

    def linear_predictor(self, table: Table, extrapolation: str, roughly: bool = False) -> np.ndarray:
        """eta at each row. Taken `roughly`, it is near enough for a score outside the box, and cheap."""
        n = self.polynomial.n_features
        eta = np.zeros(len(table))
        for i in range(len(self.intercepts)):
            eta += self._effects(table, i)
        for part, block in table.blocks(WORKING_COPIES):
            u = self._in_polynomial_units(block[:, :n], extrapolation)
            eta[part] += self._continued_polynomial(u, 0, extrapolation, roughly)
            if self.columns.linear:
                eta[part] += block[:, n:] @ self.slopes
        return eta

    def evaluate(self, table: Table, order: int, extrapolation: str) -> np.ndarray:
        """Predictions (order 0), or their gradients (1) or Hessians (2) with an entry for every column of X."""
        if order > 0:
            return self._derivatives(table, order, extrapolation)
        eta = self.linear_predictor(table, extrapolation)
        if not self.logarithms.log_y:
            return eta
        if eta.max(initial=0) > LARGEST_EXPONENT:
            raise ValueError(
                f"Row {eta.argmax()} lies so far from the fitted rows that its prediction, exp({eta.max():.6g}), "
                "overflows. Check that row's values."
            )
        return np.exp(eta, out=eta)

    def _derivatives(self, table: Table, order: int, extrapolation: str) -> np.ndarray:
        n, count = self.polynomial.n_features, self.columns.count
        held_rows = len(table) + WORKING_COPIES * min(len(table), FEWEST_CHUNK_ROWS)
        what = f"{'Gradients' if order == 1 else 'Hessians'} in {count:,} columns at {len(table):,} rows"
        require_memory(8.0 * held_rows * count**order, what, "Pass fewer rows at a time")
        for i in range(len(self.intercepts)):
            self._effects(table, i)  # an unseen level has no prediction, and so no derivative
        predictions = self.evaluate(table, 0, extrapolation) if self.logarithms.log_y else None

        result = np.empty((len(table),) + (count,) * order)
        for part, block in table.blocks(WORKING_COPIES * count**order):
            u = self._in_polynomial_units(block[:, :n], extrapolation)
            result[part] = self._derivatives_of_eta(u, order, extrapolation)
            if predictions is not None and order == 1:
                result[part] *= predictions[part, None]
            elif predictions is not None:
                gradients = self._derivatives_of_eta(u, 1, extrapolation)
                result[part] += gradients[:, :, None] * gradients[:, None, :]
                result[part] *= predictions[part, None, None]
        return result

    def _derivatives_of_eta(self, u: np.ndarray, order: int, extrapolation: str) -> np.ndarray:
        """Gradients (order 1) or Hessians (2) in the columns of X."""
        own = self._continued_polynomial(u, order, extrapolation)
        if logged := list(self.logarithms.axes):
            w = np.ones_like(u)
            w[:, logged] = np.exp(-u[:, logged])
            if order == 1:
                own *= w
            else:
                own[:, logged, logged] -= self._continued_polynomial(u, 1, extrapolation)[:, logged]
                own *= w[:, :, None] * w[:, None, :]
        columns = self.columns
        if columns.count == u.shape[1]:
            return own
        result = np.zeros((len(u),) + (columns.count,) * order)
        result[np.ix_(np.arange(len(u)), *[np.array(columns.polynomial)] * order)] = own
        if order == 1:
            result[:, columns.linear] = self.slopes
        return result

    def _continued_polynomial(self, u: np.ndarray, order: int, extrapolation: str, roughly: bool = False) -> np.ndarray:
        if extrapolation in CONTINUED and not self.polynomial.box.contains(u).all():
            return self.continued(extrapolation).evaluate(u, order, roughly)
        return self.polynomial.evaluate(u, order)

    def _in_polynomial_units(self, rows: np.ndarray, extrapolation: str) -> np.ndarray:
        """u, for rows of the polynomial's features."""
        if extrapolation == "raise":
            self.box.require_inside(rows, "Widen `box`, or set extrapolation='shape'.")
        u = self.logarithms.to_logs(rows)
        box = self.polynomial.box
        for axis, offset in self.logarithms.pairs:
            x, logs = rows[:, axis], u[:, axis]
            if logs.min() == -np.inf:
                key = self.columns.key(self.columns.polynomial[axis])
                raise ValueError(
                    f"Column {box.labels[axis]!r} has the value {x.min():g}, but the model takes the logarithm of "
                    f"{f'that plus {offset:g}' if offset else 'it'}. To predict there, fit with "
                    f"log_x={{{key!r}: offset}} and an offset above {0 - x.min():g}."
                )
            # Rounding in a logarithm must not carry a row out of the box.
            inside = (self.box.lower[axis] <= x) & (x <= self.box.upper[axis])
            np.clip(logs, box.lower[axis], box.upper[axis], out=logs, where=inside)
        return u

    def _effects(self, table: Table, i: int) -> np.ndarray:
        factor, known = table.factors[i], self.intercepts[i]
        if unseen := [level for level in factor.levels if level not in known]:
            raise ValueError(
                f"Column {self.columns.label(self.columns.fixed[i])!r} has levels that the fit has not seen, such as "
                f"{unseen[:5]}; it has seen such as {list(known)[:3]}. Fit with rows of those levels, or drop them."
            )
        return np.array([known[level] for level in factor.levels])[factor.codes]
