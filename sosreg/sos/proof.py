"""The proof of one matrix inequality, and its check.

With D a positive diagonal scaling and Q_j = F_j F_j', the remainder is

    E = D M D - sum_j g_j (I kron b_j)' Q_j (I kron b_j),        g_0 = 1,  g_j = 1 - z_j^2.

The sum is positive semidefinite on the box whatever the factors are. E has Chebyshev coefficients E_k, and
|T_k| <= 1, so E is diagonally dominant at every point if each row's slack is at least 0: its diagonal entry of E_0,
less the absolute sum of everything else in the row over all k.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from sosreg.polynomials.monomials import basis_size
from sosreg.sos.gram import PutinarSpace, putinar_space
from sosreg.sos.matrices import MatrixInequality, fractions, multiply
from sosreg.symmetric import entries, split_blocks

# What the check in floats may be off by: this share of the matrix's size, and a few roundings of its constants,
# which can be far larger than the matrix. Certificates keep that much slack, so the exact check passes too.
ROUNDING = 1e-12
CONSTANT_ROUNDING = 8 * np.finfo(float).eps
EXACT_BITS = 100  # the exact check rounds the factors to this many binary places; any factors make a valid proof


@dataclass(frozen=True)
class Proof:
    """D, the order r, and the factors: of shape (1, m k_0, rank) for Q_0, then (n, m k_1, rank) if r > 0.

    It shows that D M D + violation I is positive semidefinite.
    """

    scaling: np.ndarray
    order: int
    factors: tuple[np.ndarray, ...]
    violation: float = 0.0

    def space(self, matrix: MatrixInequality) -> PutinarSpace:
        return putinar_space(matrix.box.n_features, self.order)

    def fits(self, matrix: MatrixInequality) -> bool:
        """Whether the arrays are finite, and of the shapes that a proof for this matrix has."""
        expected = [(count, matrix.side * size) for count, size in self.space(matrix).dimensions]
        return (
            self.scaling.shape == (matrix.side,)
            and bool(((self.scaling > 0) & (self.scaling < np.inf)).all())
            and (not self.factors or [F.shape[:-1] for F in self.factors] == expected)
            and all(np.isfinite(F).all() for F in self.factors)
        )

    def target(self, matrix: MatrixInequality, c: np.ndarray) -> np.ndarray:
        """The coefficients of D M D, of shape (U, E)."""
        a, b, _ = entries(matrix.side)
        d = fractions(self.scaling) if c.dtype == object else self.scaling
        return matrix.coefficients(c, max(matrix.own_degree, 2 * self.order)) * (d[a] * d[b])

    def remainder(self, matrix: MatrixInequality, target: np.ndarray) -> np.ndarray:
        """The coefficients of E, from those of D M D; exact if they are."""
        remainder = target.copy()
        for plain, F in zip(self.space(matrix).plain_maps if self.factors else (), self.factors):
            if target.dtype == object:
                whole = np.frompyfunc(int, 1, 1)(F * 2.0**EXACT_BITS)
                squares = multiply(plain, split_blocks(whole @ whole.mT, matrix.side)) * Fraction(1, 4**EXACT_BITS)
            else:
                squares = plain @ split_blocks(F @ F.mT, matrix.side)
            remainder[: basis_size(matrix.box.n_features, 2 * self.order)] -= squares
        return remainder

    def slack(self, matrix: MatrixInequality, c: np.ndarray) -> np.ndarray:
        """Each row's slack, for the polynomial with coefficients c."""
        return row_slack(self.remainder(matrix, self.target(matrix, c)), matrix.side)

    def safe_slack(self, matrix: MatrixInequality, c: np.ndarray, live: np.ndarray) -> np.ndarray:
        """Each row's slack less what rounding could hide. Rows that are not `live` hold only constants."""
        target = self.target(matrix, c)
        a, b, place = entries(matrix.side)
        weights, constants = (np.abs(part) * self.scaling[a] * self.scaling[b] for part in matrix.terms)
        size = np.abs(target).sum()
        if matrix.inequality.box is not matrix.box:  # M may be small on its region, by cancellation
            size += np.abs(c[1:]).max(initial=0) * weights.min()
        margin = CONSTANT_ROUNDING * constants[place].sum(axis=1) + ROUNDING * size * live
        return row_slack(self.remainder(matrix, target), matrix.side) - margin


def row_slack(remainder: np.ndarray, side: int) -> np.ndarray:
    place = entries(side)[2]
    diagonal = remainder[0, place.diagonal()]
    return diagonal + np.abs(diagonal) - np.abs(remainder).sum(axis=0)[place].sum(axis=1)
