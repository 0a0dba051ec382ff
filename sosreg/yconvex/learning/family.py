"""The pieces that a regression may use, free of units.

Let s be the spread of the targets, once the surplus's term in x alone is taken from them. In units of s, a piece is

    p(x) = u(x)' b(v) + c,

where u holds the factors of the surplus's interaction in x, less their means, and c is a free level. The position v is
the point y, scaled so that moving any coordinate by 1 changes the piece by about 1. A set of k pieces is an array of
shape (k, m + 1), whose rows are (v, c).
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from sosreg.maxima.branching import to_rows
from sosreg.polynomials import Box
from sosreg.yconvex.envelopes.transforms import spread_rows
from sosreg.yconvex.functions.finite import FiniteYConvex
from sosreg.yconvex.functions.surplus import INTERACTION, Surplus
from sosreg.yconvex.learning.observations import Observations

N_STARTS = 256  # points spread over the box of y: a piece's error can have several local minima there


class Rows(NamedTuple):
    """Training rows: u(x) and a 1, of shape (R + 1, n); the targets; and weights that sum to one."""

    factors: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def take(self, which: np.ndarray, weights: np.ndarray) -> "Rows":
        return Rows(self.factors[:, which], self.targets[which], weights / weights.sum())


class Family(ABC):
    """The pieces of one surplus, and the training rows in their units."""

    limits: np.ndarray  # on the size of each entry of (v, c)
    starts: np.ndarray  # pieces from which a local fit may start

    def __init__(self, data: Observations, factors: np.ndarray, targets: np.ndarray) -> None:
        self.data, weights = data, data.weights
        # Measured from the first row, a constant column is exactly zero.
        self.mean_factors = factors[0] + weights @ (factors - factors[0])
        self.mean_target = targets[0] + weights @ (targets - targets[0])
        self.unit = np.sqrt(weights @ (targets - self.mean_target) ** 2) or 1.0
        self.rows = Rows(self._centered(factors), (targets - self.mean_target) / self.unit, weights)

    def _centered(self, factors: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.vstack([(factors - self.mean_factors).T, np.ones(len(factors))]))

    @abstractmethod
    def factors_at(self, X: np.ndarray) -> np.ndarray:
        """u(x) and a 1 at other rows, of shape (R + 1, n)."""

    @abstractmethod
    def loadings(self, pieces: np.ndarray) -> np.ndarray:
        """(b(v), c) for each piece, of shape (k, R + 1)."""

    @abstractmethod
    def jacobian(self, pieces: np.ndarray) -> np.ndarray:
        """The derivatives of the loadings in (v, c), of shape (k, m + 1, R + 1)."""

    @abstractmethod
    def function(self, pieces: np.ndarray) -> FiniteYConvex:
        """The maximum of the pieces, in the user's units."""

    def values(self, pieces: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Each piece at each row, of shape (k, n)."""
        return self.loadings(pieces) @ factors

    def _levels(self, pieces: np.ndarray) -> np.ndarray:
        """Each piece's mean over the rows, in the user's units."""
        return self.mean_target + self.unit * pieces[:, -1]


class Planes(Family):
    """The surplus x . y with no bound on the slopes y, so that b(v) is v over the features' spreads."""

    def __init__(self, box: Box, data: Observations) -> None:
        super().__init__(data, data.X, data.y)
        self.box = box
        spread = np.sqrt(self.rows.factors[:-1] ** 2 @ data.weights)
        self.spread = np.where(spread > 0, spread, 1.0)
        self.rows.factors[:-1] /= self.spread[:, None]
        self.limits = np.full(box.n_features + 1, np.inf)
        self.starts = np.zeros((1, box.n_features + 1))

    def factors_at(self, X: np.ndarray) -> np.ndarray:
        return self._centered(X) / np.append(self.spread, 1.0)[:, None]

    def loadings(self, pieces: np.ndarray) -> np.ndarray:
        return pieces

    def jacobian(self, pieces: np.ndarray) -> np.ndarray:
        return np.repeat(np.eye(pieces.shape[1])[None], len(pieces), axis=0)

    def function(self, pieces: np.ndarray) -> FiniteYConvex:
        slopes = self.unit * pieces[:, :-1] / self.spread
        phi = Surplus.inner_product(self.box, Box(slopes.min(axis=0), slopes.max(axis=0), self.box.names))
        return FiniteYConvex(phi, slopes, slopes @ self.mean_factors - self._levels(pieces))


class Sections(Family):
    """The sections Phi(., y) of a polynomial surplus, for y in its box."""

    def __init__(self, phi: Surplus, data: Observations) -> None:
        a, self.b = phi.factors
        factors = a(data.X)
        super().__init__(data, factors[:, INTERACTION], data.y - factors[:, 1])
        self.phi, box = phi, phi.y_box

        points = spread_rows(box, N_STARTS)
        u = self.rows.factors[:-1]
        slopes = self.b.gradient(points)[..., INTERACTION] * box.scale[:, None] / self.unit
        covariance = (u * data.weights) @ u.T
        variances = ((slopes @ covariance) * slopes).sum(axis=2)
        effect = np.sqrt(np.maximum(variances.mean(axis=0), 0))
        self.stretch = np.where(effect > 0, effect, 1.0)  # v is y in the unit box, times this
        self.limits = np.append(self.stretch * (box.upper > box.lower), np.inf)
        self.starts = np.column_stack([box.to_unit(points) * self.stretch, np.zeros(N_STARTS)])

    def factors_at(self, X: np.ndarray) -> np.ndarray:
        return self._centered(self.phi.factors[0](X)[:, INTERACTION])

    def _points(self, pieces: np.ndarray) -> np.ndarray:
        return to_rows(self.phi.y_box, pieces[:, :-1] / self.stretch)

    def loadings(self, pieces: np.ndarray) -> np.ndarray:
        return np.column_stack([self.b(self._points(pieces))[:, INTERACTION] / self.unit, pieces[:, -1]])

    def jacobian(self, pieces: np.ndarray) -> np.ndarray:
        slopes = self.b.gradient(self._points(pieces))[..., INTERACTION]
        result = np.zeros((len(pieces), pieces.shape[1], slopes.shape[2] + 1))
        result[:, :-1, :-1] = slopes * (self.phi.y_box.scale / self.stretch / self.unit)[:, None]
        result[:, -1, -1] = 1.0
        return result

    def function(self, pieces: np.ndarray) -> FiniteYConvex:
        points = self._points(pieces)
        b = self.b(points)
        return FiniteYConvex(self.phi, points, b[:, 0] + b[:, INTERACTION] @ self.mean_factors - self._levels(pieces))
