"""Finitely Y-convex functions and their smoothed form. With points y_j and prices r_j,

    f(x) = max_j Phi(x, y_j) - r_j,          f_tau(x) = log(sum_j exp(tau (Phi(x, y_j) - r_j))) / tau.

With w_j(x) the softmax weights and G_j the gradient of Phi(., y_j),

    grad f_tau = sum_j w_j G_j,              Hess f_tau = sum_j w_j Hess Phi(., y_j) + tau Cov_w(G).

Since Phi = sum_k a_k(x) b_k(y), a mean over the pieces needs only the mean of b(y_j).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.checks import whole
from sosreg.limits import require_memory
from sosreg.maxima.branching import FINEST, MAX_CELLS, PieceGaps, maximize
from sosreg.polynomials.factors import Factors, blocks
from sosreg.yconvex.arguments import positive, rows_in, vector
from sosreg.yconvex.functions.surplus import Surplus

UNDERFLOW = -700.0  # exp is slow below this, and the weight is zero for every purpose


def require_surplus(phi: Any) -> None:
    if not isinstance(phi, Surplus):
        raise ValueError(f"phi must be a Surplus; got {type(phi).__name__}. See Surplus.from_polynomial.")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class FiniteYConvex:
    """The function f(x) = max_j phi(x, points[j]) - prices[j]. It is callable on rows of x.

    Parameters
    ----------
    phi : Surplus
    points : array-like or data frame of shape (n_points, n_y_features)
    prices : array-like of shape (n_points,)
    optional : bool, default=False
        Whether x may also take nothing, for a value of 0. That is one more piece, the last, and its `choice` is -1.
    """

    phi: Surplus
    points: np.ndarray
    prices: np.ndarray
    optional: bool

    def __init__(self, phi: Surplus, points: Any, prices: ArrayLike, optional: bool = False) -> None:
        require_surplus(phi)
        points = rows_in(phi.y_box, points, "points", allow_empty=False).copy()
        prices = vector(prices, len(points), "prices")
        points.flags.writeable = prices.flags.writeable = False
        self.__dict__.update(phi=phi, points=points, prices=prices, optional=bool(optional))

    def __repr__(self) -> str:
        return f"<FiniteYConvex with {len(self.points)} points on {self.phi.x_box}>"

    @cached_property
    def _loadings(self) -> np.ndarray:
        """b(y_j), with the price taken from the factor whose a is 1; of shape (n_pieces, R)."""
        loadings = self.phi.factors[1](self.points)
        loadings[:, 0] -= self.prices
        return np.vstack([loadings, np.zeros(loadings.shape[1])]) if self.optional else loadings

    @cached_property
    def pieces(self) -> Factors:
        """The polynomials phi(., points[j]) - prices[j]."""
        a = self.phi.factors[0]
        return Factors(a.coefficients @ self._loadings.T, a.basis, a.box)

    def _rows(self, X: Any) -> np.ndarray:
        return rows_in(self.phi.x_box, X, "X")

    def map_rows(
        self,
        X: Any,
        compute: Callable[[np.ndarray, np.ndarray], np.ndarray],
        shape: tuple[int, ...] = (),
        dtype: type = float,
    ) -> np.ndarray:
        """Stack `compute(rows, values of the pieces)`, of that shape a row, without ever holding the whole table."""
        rows, a = self._rows(X), self.phi.factors[0]
        require_memory(8 * len(rows) * prod(shape), f"The result for {len(rows):,} rows", "Pass fewer at a time")
        result: np.ndarray = np.empty((len(rows), *shape), dtype=dtype)
        k, R = self._loadings.shape
        for outer in blocks(len(rows), R):
            some, features, out = rows[outer], a(rows[outer]), result[outer]
            for part in blocks(len(some), k + R * a.box.n_features ** len(shape)):
                out[part] = compute(some[part], features[part] @ self._loadings.T)
        return result

    def _derivative(self, X: Any, order: int, loadings: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Derivatives of sum_k a_k(x) b_k, where each row's b is `loadings` of the pieces' values."""
        a = self.phi.factors[0]
        derive, shape = a.gradient if order == 1 else a.hessian, (a.box.n_features,) * order
        return self.map_rows(X, lambda rows, table: np.einsum("m...k,mk->m...", derive(rows), loadings(table)), shape)

    def _chosen_loadings(self, table: np.ndarray) -> np.ndarray:
        return self._loadings[table.argmax(axis=1)]

    def __call__(self, X: Any) -> np.ndarray:
        """Values, of shape (n_rows,)."""
        return self.map_rows(X, lambda _, table: table.max(axis=1))

    def choice(self, X: Any) -> np.ndarray:
        """The index of a piece that reaches the maximum, of shape (n_rows,)."""
        chosen = self.map_rows(X, lambda _, table: table.argmax(axis=1), dtype=np.intp)
        if self.optional:
            chosen[chosen == len(self.points)] = -1
        return chosen

    def gradient(self, X: Any) -> np.ndarray:
        """The gradient of the chosen piece, of shape (n_rows, n_features)."""
        return self._derivative(X, 1, self._chosen_loadings)

    def hessian(self, X: Any) -> np.ndarray:
        """The Hessian of the chosen piece, of shape (n_rows, n_features, n_features)."""
        return self._derivative(X, 2, self._chosen_loadings)

    def smoothed(self, tau: float) -> "SmoothedYConvex":
        """The log-sum-exp of the pieces, at most log(n_points) / tau above this function."""
        return SmoothedYConvex(self, positive(tau, "tau"))

    def lean(self, tol: float = 1e-6, max_cells: int = MAX_CELLS) -> "FiniteYConvex":
        """The same function, with each price lowered until its piece reaches the maximum somewhere in the box.

        Parameters
        ----------
        tol : float
            How far a piece may stay below the maximum, as a share of how much the pieces' differences vary over
            the box. It has no units.
        max_cells : int
            The budget of the search for each piece. A tolerance that it cannot meet is an error.
        """
        gaps = PieceGaps(self.phi.sections(self.points), self.pieces)
        half = np.maximum(positive(tol, "tol") * gaps.spread.sum() / 2, FINEST * gaps.slack)
        lowest = maximize(gaps, half, whole("max_cells", max_cells, 1), insist=True).upper
        prices = np.where(lowest < self.prices - half, lowest, self.prices)
        return FiniteYConvex(self.phi, self.points, prices, self.optional)

    def is_lean(self, tol: float = 1e-6, max_cells: int = MAX_CELLS) -> bool:
        """Whether every piece reaches the maximum somewhere in the box: whether `lean` would change nothing."""
        return np.array_equal(self.lean(tol, max_cells).prices, self.prices)


@dataclass(frozen=True, eq=False)
class SmoothedYConvex:
    """The smooth function that `FiniteYConvex.smoothed` returns. It need not be Y-convex itself.

    Attributes
    ----------
    function : FiniteYConvex
    tau : float
        The inverse temperature, in units of one over the surplus.
    """

    function: FiniteYConvex
    tau: float

    def _exponentials(self, table: np.ndarray) -> np.ndarray:
        """exp(tau (value - best value)), in place."""
        table -= table.max(axis=1, keepdims=True)
        with np.errstate(over="ignore"):
            table *= self.tau
        negligible = table < UNDERFLOW
        np.exp(np.maximum(table, UNDERFLOW, out=table), out=table)
        table[negligible] = 0.0
        return table

    def _weights(self, table: np.ndarray) -> np.ndarray:
        terms = self._exponentials(table)
        return terms / terms.sum(axis=1, keepdims=True)

    def __call__(self, X: Any) -> np.ndarray:
        """Values, of shape (n_rows,)."""
        return self.function.map_rows(
            X, lambda _, table: table.max(axis=1) + np.log(self._exponentials(table).sum(axis=1)) / self.tau
        )

    def weights(self, X: Any) -> np.ndarray:
        """The softmax weight of each piece, of shape (n_rows, n_pieces)."""
        return self.function.map_rows(X, lambda _, table: self._weights(table), (len(self.function._loadings),))

    def gradient(self, X: Any) -> np.ndarray:
        """First derivatives, of shape (n_rows, n_features)."""
        return self.function._derivative(X, 1, lambda table: self._weights(table) @ self.function._loadings)

    def hessian(self, X: Any) -> np.ndarray:
        """Second derivatives, of shape (n_rows, n_features, n_features)."""
        a, b = self.function.phi.factors[0], self.function._loadings

        def compute(rows: np.ndarray, table: np.ndarray) -> np.ndarray:
            w, slopes = self._weights(table), a.gradient(rows)
            result = np.einsum("mijk,mk->mij", a.hessian(rows), w @ b)
            for part in blocks(len(rows), len(b) * a.box.n_features):
                G = slopes[part] @ b.T
                # Measured from the best piece, equal gradients leave no rounding for tau to blow up.
                G -= np.take_along_axis(G, w[part].argmax(axis=1)[:, None, None], axis=2)
                G -= G @ w[part, :, None]
                result[part] += self.tau * ((G * w[part, None, :]) @ G.swapaxes(1, 2))
            return result

        return self.function.map_rows(X, compute, (a.box.n_features,) * 2)
