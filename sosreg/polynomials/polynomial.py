"""A polynomial on a box:  p(x) = sum_e c_e T_e(z),  with z the box mapped to [-1, 1]^n."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.polynomials import bernstein, chebyshev
from sosreg.polynomials.basis import Basis, Term
from sosreg.polynomials.box import Box, Feature
from sosreg.polynomials.factors import Factors
from sosreg.polynomials.monomials import basis_size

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
    basis : Basis, optional
        Only for a sum of terms, whose coefficients follow `exponents`.
    """

    coefficients: np.ndarray
    box: Box
    basis: Basis

    def __init__(self, coefficients: ArrayLike, box: Box, basis: Basis | None = None) -> None:
        values = np.array(coefficients, dtype=float, ndmin=1)
        values.flags.writeable = False
        if basis is None:
            degree = 0
            while basis_size(box.n_features, degree) < len(values):
                degree += 1
            basis = Basis.full(box.n_features, degree)
        if values.shape != (basis.size,) or not np.isfinite(values).all():
            raise ValueError(
                f"A polynomial in {box.n_features} features needs comb({box.n_features} + degree, degree) finite "
                f"coefficients; got shape {values.shape} with {np.count_nonzero(~np.isfinite(values))} not finite."
            )
        self.__dict__.update(coefficients=values, box=box, basis=basis)

    @classmethod
    def from_sympy(cls, expr: "sympy.Expr", ranges: Mapping["sympy.Symbol", tuple[float, float]]) -> "Polynomial":
        """Convert a sympy expression, given each symbol's (low, high). The features follow the order of `ranges`."""
        from sosreg.polynomials.symbolic import from_expression

        return cls(*from_expression(expr, ranges))

    def to_sympy(self, symbols: Sequence["sympy.Symbol"] | None = None) -> "sympy.Expr":
        """The polynomial in a form that keeps its digits: in plain powers, or else around the middle of the box."""
        from sosreg.polynomials.expressions import box_symbols

        if symbols is not None and len(symbols) != self.n_features:
            raise ValueError(f"Give one symbol for each of the features {list(self.box.labels)}; got {len(symbols)}.")
        return self.in_variables(box_symbols(self.box) if symbols is None else symbols)

    def in_variables(self, variables: Sequence["sympy.Expr"]) -> "sympy.Expr":
        import sympy

        from sosreg.polynomials.expressions import to_expression

        parts = []
        for (features, degree), own in self.split():
            exact, basis = np.array(list(map(Fraction, own.tolist()))), Basis.full(len(features), degree)
            parts.append(to_expression(exact, basis, self.box.select(features), [variables[a] for a in features]))
        return sympy.Add(*parts)

    def __repr__(self) -> str:
        return f"<Polynomial of degree {self.degree} on {self.box}>"

    @property
    def n_features(self) -> int:
        return self.box.n_features

    @property
    def degree(self) -> int:
        """The total degree of the basis."""
        return self.basis.degree

    @property
    def exponents(self) -> np.ndarray:
        """The index e of each coefficient, of shape (N, n_features)."""
        return self.basis.exponents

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
        if order == 0:
            return self._column(rows)[:, 0]
        return (self._column.gradient(rows) if order == 1 else self._column.hessian(rows))[..., 0]

    @cached_property
    def _column(self) -> Factors:
        return Factors(self.coefficients[:, None], self.basis, self.box)

    def derivative(self, feature: Feature) -> "Polynomial":
        """The partial derivative along a feature, in the user's units."""
        slopes = self._column.derivatives
        return Polynomial(slopes.coefficients[:, self.box.index(feature)], self.box, slopes.basis)

    def on(self, box: Box) -> "Polynomial":
        """The same function, expanded on another box."""
        moved = self.basis.transform(self.coefficients, change_of_box(self.degree, self.box, box))
        return Polynomial(moved, box, self.basis)

    def split(self) -> list[tuple[Term, np.ndarray]]:
        """Summands, as each term's coefficients in its own features. What terms share goes to the first."""
        left = np.append(self.coefficients, 0.0)  # the last stands for exponents that the basis lacks
        summands = []
        for term in self.basis.terms:
            places = self.basis.places(self.basis.term_exponents(term))
            summands.append((term, left[places]))
            left[places] = 0.0
        return summands

    def enclosure(self) -> tuple[float, float]:
        """Quick lower and upper bounds on the box; `sosreg.bounds` gives tight ones."""
        ends = [bernstein.enclosure(own, len(term.features), term.degree) for term, own in self.split()]
        low, high = np.sum(ends, axis=0).tolist()
        # At a high degree, Bernstein's bounds can be billions of times too wide.
        middle, reach = float(self.coefficients[0]), float(np.abs(self.coefficients[1:]).sum())
        return max(low, middle - reach), min(high, middle + reach)
