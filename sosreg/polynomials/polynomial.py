"""A polynomial on a box:  p(x) = sum_e c_e T_e(z),  with z the box mapped to [-1, 1]^n."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.polynomials import bernstein, chebyshev
from sosreg.polynomials.box import Box, Feature
from sosreg.polynomials.monomials import along_axes, basis_size, monomial_basis

if TYPE_CHECKING:
    import sympy


def change_of_box(degree: int, old: Box, new: Box, exact: bool = False) -> list[np.ndarray | None]:
    """For each feature, the map from Chebyshev coefficients on one box to those on another (None: the same)."""
    maps: list[np.ndarray | None] = []
    for (center, scale), (new_center, new_scale) in zip(old.exact_map(), new.exact_map()):
        if (center, scale) == (new_center, new_scale):
            maps.append(None)
        else:
            matrix = chebyshev.substitution(degree, (new_center - center) / scale, new_scale / scale)
            maps.append(matrix if exact else matrix.astype(float))
    return maps


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Polynomial:
    """A polynomial with its box. It is callable on rows, in the user's units.

    Parameters
    ----------
    coefficients : array-like of shape (comb(n_features + degree, degree),)
        One for each product of Chebyshev polynomials on the box, in the order of `monomial_basis`.
    box : Box
    """

    coefficients: np.ndarray
    box: Box

    def __init__(self, coefficients: ArrayLike, box: Box) -> None:
        values = np.array(coefficients, dtype=float, ndmin=1)
        values.flags.writeable = False
        self.__dict__.update(coefficients=values, box=box)
        if values.shape != (basis_size(box.n_features, self.degree),) or not np.isfinite(values).all():
            raise ValueError(
                f"A polynomial in {box.n_features} features needs comb({box.n_features} + degree, degree) finite "
                f"coefficients; got shape {values.shape} with {np.count_nonzero(~np.isfinite(values))} not finite."
            )

    @classmethod
    def from_sympy(cls, expr: "sympy.Expr", ranges: Mapping["sympy.Symbol", tuple[float, float]]) -> "Polynomial":
        """Convert a sympy expression, given each symbol's (low, high). The features follow the order of `ranges`."""
        from sosreg.polynomials.symbolic import from_expression

        return cls(*from_expression(expr, ranges))

    def to_sympy(self, symbols: Sequence["sympy.Symbol"] | None = None) -> "sympy.Expr":
        """The polynomial in powers of the user's features, for display: far from the origin its terms cancel."""
        from sosreg.polynomials.symbolic import to_expression

        return to_expression(self.coefficients, self.degree, self.box, symbols)

    def __repr__(self) -> str:
        return f"<Polynomial of degree {self.degree} on {self.box}>"

    @property
    def n_features(self) -> int:
        return self.box.n_features

    @cached_property
    def degree(self) -> int:
        """The total degree of the basis."""
        degree = 0
        while basis_size(self.n_features, degree) < len(self.coefficients):
            degree += 1
        return degree

    @property
    def exponents(self) -> np.ndarray:
        """The index e of each coefficient, of shape (N, n_features)."""
        return monomial_basis(self.n_features, self.degree)

    def __call__(self, X: Any) -> np.ndarray:
        """Values, of shape (n_rows,)."""
        return self.evaluate(self.box.rows(X))

    def gradient(self, X: Any) -> np.ndarray:
        """First derivatives, of shape (n_rows, n_features)."""
        return self.evaluate(self.box.rows(X), 1)

    def hessian(self, X: Any) -> np.ndarray:
        """Second derivatives, of shape (n_rows, n_features, n_features)."""
        return self.evaluate(self.box.rows(X), 2)

    def evaluate(self, rows: np.ndarray, order: int = 0) -> np.ndarray:
        """Values (order 0), gradients (1) or Hessians (2) at rows that are already checked floats."""
        table = self.coefficients if order == 0 else self._gradient_table if order == 1 else self._hessian_table
        result = np.empty((len(rows), *table.shape[1:]))
        for part in chebyshev.chunks(len(rows), len(table)):
            Z = self.box.to_unit(np.asfortranarray(rows[part]))
            result[part] = chebyshev.design(Z, max(self.degree - order, 0)).T @ table
        return result.reshape((len(rows),) + (self.n_features,) * order)

    def _differentiate(self, table: np.ndarray, order: int) -> np.ndarray:
        """From columns of derivatives of one order less, the columns of all derivatives of this order."""
        n, degree = self.n_features, max(self.degree - order + 1, 0)
        parts = [chebyshev.derivative_map(n, degree, (i,)) @ table / self.box.scale[i] for i in range(n)]
        return np.column_stack(parts)[: basis_size(n, max(degree - 1, 0))]

    @cached_property
    def _gradient_table(self) -> np.ndarray:
        return self._differentiate(self.coefficients, 1)

    @cached_property
    def _hessian_table(self) -> np.ndarray:
        table = self._differentiate(self._gradient_table, 2).reshape(-1, self.n_features, self.n_features)
        return ((table + table.swapaxes(1, 2)) / 2).reshape(len(table), -1)

    def derivative(self, feature: Feature) -> "Polynomial":
        """The partial derivative along a feature, in the user's units."""
        return Polynomial(self._gradient_table[:, self.box.index(feature)], self.box)

    def on(self, box: Box) -> "Polynomial":
        """The same function, expanded on another box."""
        return Polynomial(along_axes(self.coefficients, self.degree, change_of_box(self.degree, self.box, box)), box)

    def enclosure(self) -> tuple[float, float]:
        """Quick lower and upper bounds on the box; `sosreg.bounds` gives tight ones."""
        low, high = bernstein.enclosure(self.coefficients, self.n_features, self.degree)
        return float(low), float(high)
