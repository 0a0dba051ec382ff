"""A polynomial surplus on a pair of boxes.

With T(x) and T(y) the Chebyshev bases of the two boxes, and C of shape (N_x, N_y),

    Phi(x, y) = T(x)' C T(y) = sum_k a_k(x) b_k(y).

The first two products are 1 * beta(y) and alpha(x) * 1. The others are the interaction, which alone decides who is
matched with what. A table of values is the one matrix product a(X) b(Y)'.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sosreg.limits import require_memory
from sosreg.polynomials import Basis, Box, Polynomial
from sosreg.polynomials.box import Feature
from sosreg.polynomials.factors import Factors
from sosreg.polynomials.monomials import basis_size, monomial_basis, positions
from sosreg.yconvex.arguments import rows_in
from sosreg.yconvex.functions import constants
from sosreg.yconvex.sources import with_given

if TYPE_CHECKING:
    import sympy

Side = Literal["x", "y"]
INTERACTION = slice(2, None)  # the factors after the two that depend on one side only


def _trimmed(C: np.ndarray, box: Box) -> tuple[np.ndarray, Basis]:
    """The rows of C up to the least degree that holds all its nonzero ones, and the basis of that degree."""
    last, degree = np.flatnonzero(C.any(axis=1)).max(initial=0), 0
    while basis_size(box.n_features, degree) <= last:
        degree += 1
    return C[: basis_size(box.n_features, degree)], Basis.full(box.n_features, degree)


def _affine(box: Box, origin: np.ndarray | float = 0.0) -> np.ndarray:
    """The coefficients of each x_i - origin_i, of shape (n + 1, n)."""
    return np.vstack([box.center - origin, np.diag(box.scale)])


def quadratic_surplus(
    x_box: Box,
    y_box: Box,
    weight: float,
    x_bend: np.ndarray | float = 0.0,
    y_bend: np.ndarray | float = 0.0,
    x_origin: np.ndarray | float = 0.0,
    y_origin: np.ndarray | float = 0.0,
) -> "Surplus":
    """sum_i weight x_i y_i - x_bend_i x_i^2 - y_bend_i y_i^2, with x and y measured from their origins."""
    n = x_box.n_features
    size = basis_size(n, 2 if np.any(x_bend) or np.any(y_bend) else 1)
    require_memory(16 * size**2, f"A quadratic surplus in {n} features", "Use fewer features, or an inner product")
    C = np.zeros((size, size))
    C[: n + 1, : n + 1] = weight * _affine(x_box, x_origin) @ _affine(y_box, y_origin).T
    for terms, box, bend, origin in (C[:, 0], x_box, x_bend, x_origin), (C[0], y_box, y_bend, y_origin):
        if np.any(bend):  # (c + s z)^2 = c^2 + s^2 / 2 + 2 c s T_1(z) + s^2 T_2(z) / 2
            c, s = box.center - origin, box.scale
            terms[0] -= np.sum(bend * (c**2 + s**2 / 2))
            terms[1 : n + 1] -= bend * 2 * c * s
            terms[positions(2 * np.eye(n, dtype=int))] -= bend * s**2 / 2
    return Surplus(C, x_box, y_box)


def _paired_boxes(x_box: Box, y_box: Box) -> tuple[Box, Box]:
    """Two boxes of equal size. If they have the same names, the second takes the order of the first."""
    if not (isinstance(x_box, Box) and isinstance(y_box, Box)):
        raise ValueError("Give x_box and y_box as Box(lower, upper).")
    if x_box.n_features != y_box.n_features:
        raise ValueError(f"The boxes must have equally many features; got {x_box.n_features} and {y_box.n_features}.")
    if x_box.names and y_box.names and set(x_box.names) == set(y_box.names):
        return x_box, y_box.select([y_box.index(name) for name in x_box.names])
    return x_box, y_box


@dataclass(frozen=True, eq=False, repr=False)
class Surplus:
    """The value Phi(x, y) of pairing an x with a y: a polynomial on a pair of boxes.

    Build one with `from_polynomial`, `from_sympy`, `inner_product` or `negative_squared_distance`.

    Attributes
    ----------
    coefficients : ndarray of shape (N_x, N_y)
        One for each product of a Chebyshev basis function of x and one of y.
    x_box, y_box : Box
        Where each side lives. A row outside its box is an error.
    """

    coefficients: np.ndarray
    x_box: Box
    y_box: Box

    @classmethod
    def from_polynomial(
        cls, polynomial: Any, x: Sequence[Feature], y: Sequence[Feature], given: Mapping[Feature, Any] | None = None
    ) -> "Surplus":
        """Split the features of a polynomial into two sides.

        Parameters
        ----------
        polynomial : Polynomial or fitted model
        x, y : sequence of str or int
            The features of each side, by name or position. Every feature belongs to exactly one, or to `given`.
        given : dict, optional
            `{column: value}` for the columns that are held fixed. A model's `linear` columns and `fixed_effects` must
            all be here, so that the surplus equals its predictions.
        """
        source = with_given(polynomial, given)
        p = source.polynomial
        left, right = ([source.axis(f) for f in ([side] if isinstance(side, str | int) else side)] for side in (x, y))
        if not left or not right or sorted(left + right) != list(range(p.n_features)):
            raise ValueError(
                f"x and y must share out the features {list(p.box.labels)}, each exactly once and at least one a "
                f"side; got x={x!r}, y={y!r}."
            )
        C = np.zeros((basis_size(len(left), p.degree), basis_size(len(right), p.degree)))
        C[positions(p.exponents[:, left]), positions(p.exponents[:, right])] = p.coefficients
        return cls(C, p.box.select(left), p.box.select(right))

    @classmethod
    def from_sympy(
        cls,
        expr: "sympy.Expr",
        x: Mapping["sympy.Symbol", tuple[float, float]],
        y: Mapping["sympy.Symbol", tuple[float, float]],
    ) -> "Surplus":
        """Convert a sympy polynomial, given `{symbol: (low, high)}` for each side."""
        if not (isinstance(x, Mapping) and isinstance(y, Mapping)) or set(x) & set(y):
            raise ValueError(f"Give x and y as {{symbol: (low, high)}} with no symbol in both; got {x!r}, {y!r}.")
        polynomial = Polynomial.from_sympy(expr, {**x, **y})
        return cls.from_polynomial(polynomial, range(len(x)), range(len(x), polynomial.n_features))

    @classmethod
    def inner_product(cls, x_box: Box, y_box: Box) -> "Surplus":
        """Phi = x . y, for which Y-convex means convex with slopes in `y_box`."""
        return quadratic_surplus(*_paired_boxes(x_box, y_box), 1.0)

    @classmethod
    def negative_squared_distance(cls, x_box: Box, y_box: Box) -> "Surplus":
        """Phi = -|x - y|^2."""
        x_box, y_box = _paired_boxes(x_box, y_box)
        return quadratic_surplus(x_box, y_box, 2.0, 1.0, 1.0, x_box.center, x_box.center)

    def __repr__(self) -> str:
        return f"<Surplus between {self.x_box} and {self.y_box}>"

    @cached_property
    def factors(self) -> tuple[Factors, Factors]:
        """The polynomials a and b for which Phi(x, y) = sum_k a_k(x) b_k(y)."""
        C, x_basis = _trimmed(self.coefficients, self.x_box)
        transposed, y_basis = _trimmed(C.T, self.y_box)
        C = transposed.T
        rows, columns = (1 + np.flatnonzero(C[1:, 1:].any(axis=axis)) for axis in (1, 0))
        a, b = (np.zeros((size, 2 + min(len(rows), len(columns)))) for size in C.shape)
        a[0, 0], b[:, 0], a[1:, 1], b[0, 1] = 1.0, C[0], C[1:, 0], 1.0
        if len(rows) <= len(columns):
            a[rows, INTERACTION], b[1:, INTERACTION] = np.eye(len(rows)), C[rows, 1:].T
        else:
            a[1:, INTERACTION], b[columns, INTERACTION] = C[1:, columns], np.eye(len(columns))
        return Factors(a, x_basis, self.x_box), Factors(b, y_basis, self.y_box)

    @cached_property
    def polynomial(self) -> Polynomial:
        """Phi as one polynomial, in the features of x and then those of y."""
        x, y = self.x_box, self.y_box
        i, j = np.nonzero(self.coefficients)
        left, right = (side.basis.exponents for side in self.factors)
        exponents = np.hstack([left[i], right[j]])
        coefficients = np.zeros(len(monomial_basis(exponents.shape[1], exponents.sum(axis=1).max(initial=0))))
        coefficients[positions(exponents)] = self.coefficients[i, j]
        return Polynomial(coefficients, Box(np.r_[x.lower, y.lower], np.r_[x.upper, y.upper]))

    def _table_rows(self, X: Any, Y: Any, depth: int = 1) -> tuple[np.ndarray, np.ndarray]:
        X, Y = rows_in(self.x_box, X, "X"), rows_in(self.y_box, Y, "Y")
        require_memory(8 * len(X) * len(Y) * depth, f"A table of {len(X):,} by {len(Y):,}", "Pass fewer rows at a time")
        return X, Y

    def _features(self, wrt: Side) -> range:
        if wrt not in ("x", "y"):
            raise ValueError(f"wrt must be 'x' or 'y'; got {wrt!r}.")
        n = self.x_box.n_features
        return range(n) if wrt == "x" else range(n, n + self.y_box.n_features)

    def __call__(self, X: Any, Y: Any) -> np.ndarray:
        """The surplus of every pair, of shape (len(X), len(Y))."""
        (X, Y), (a, b) = self._table_rows(X, Y), self.factors
        return a(X) @ b(Y).T

    def gradient(self, X: Any, Y: Any, wrt: Side = "x") -> np.ndarray:
        """The gradient in one side for every pair, of shape (len(X), len(Y), that side's features)."""
        (X, Y), (a, b) = self._table_rows(X, Y, len(self._features(wrt))), self.factors
        if wrt == "x":
            return np.tensordot(a.gradient(X), b(Y), (2, 1)).swapaxes(1, 2)
        return np.tensordot(a(X), b.gradient(Y), (1, 2))

    def swapped(self) -> "Surplus":
        """The same surplus with the roles of x and y exchanged."""
        return Surplus(self.coefficients.T, self.y_box, self.x_box)

    def lipschitz(self, wrt: Side = "x") -> float:
        """A proved bound, over both boxes, on the Euclidean norm of the gradient in one side."""
        return constants.lipschitz(self.polynomial, self._features(wrt))

    def semiconvexity(self, wrt: Side = "x") -> float:
        """A proved K for which Phi + K |x|^2 / 2 is convex in x at every y (or the reverse, for `wrt="y"`)."""
        return float(constants.semiconvexity(self.polynomial, self._features(wrt)).max())

    def sections(self, points: np.ndarray) -> Factors:
        """The polynomials Phi(., y) in x, one for each checked row y."""
        a, b = self.factors
        size = len(a.coefficients) * len(points)
        require_memory(32 * size, f"The surplus at {len(points):,} points", "Pass fewer points at a time")
        return Factors(a.coefficients @ b(points).T, a.basis, self.x_box)
