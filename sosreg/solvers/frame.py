"""A quadratic in the coordinates that Newton's method works in, and how far a Lagrangian can still fall.

Where P has full rank, the coordinates are x itself, which keeps the cones' operators sparse. Otherwise they lie along
P's eigenvectors, where directions that the data leave free are exactly free, so that answers repeat.

For fixed multipliers, the Lagrangian is the quadratic plus a linear term. If its gradient at x is r, its least value,
which bounds the optimum from below, lies under its value at x by

    r' P^-1 r / 2.

A free direction has no curvature but the ridge. There the optimum is taken to be no further off than x is large.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import blas

from sosreg.solvers.objective import RIDGE, Quadratic


class Frame:
    """x = axes @ coordinates, where `axes` is None if the coordinates are x itself."""

    def __init__(self, objective: Quadratic) -> None:
        self.objective = objective
        self.stiffness = float(objective.P.diagonal().max(initial=1.0))  # the largest curvature, and at least 1
        self.axes: np.ndarray | None = None
        self.inverse: np.ndarray | None = None
        self.q = objective.q
        self.free = objective.P.diagonal() == 0  # the coordinates without curvature
        factor = objective.curved_factor
        if factor is None:
            spectrum = objective.spectrum
            self.axes = spectrum.axes
            self.inverse = spectrum.inverse
            self.q = spectrum.linear
            self.free = spectrum.curvatures <= RIDGE
            factor = np.diag(np.sqrt(spectrum.curvatures[~self.free])).T
        self.factor = factor  # of P, in the other coordinates

    @cached_property
    def P(self) -> np.ndarray:
        """With the ridge."""
        if self.axes is None:
            return self.objective.P + RIDGE * np.eye(len(self.q))
        return np.diag(self.objective.spectrum.curvatures)

    def to_x(self, coordinates: np.ndarray) -> np.ndarray:
        return coordinates if self.axes is None else self.axes @ coordinates

    def from_x(self, x: np.ndarray) -> np.ndarray:
        return x if self.inverse is None else self.inverse @ x

    def in_coordinates(self, operator: np.ndarray) -> np.ndarray:
        """An operator on x, or a gradient, as one on the coordinates."""
        return operator if self.axes is None else operator @ self.axes

    def fall(self, gradient: np.ndarray, coordinates: np.ndarray) -> float:
        """How far the Lagrangian can fall from a point where it has this gradient."""
        if len(self.factor) == len(gradient):
            return self._curved_fall(gradient)
        fall = linear_fall(gradient[self.free], coordinates[self.free])
        return fall + self._curved_fall(gradient[~self.free]) if len(self.factor) else fall

    def _curved_fall(self, gradient: np.ndarray) -> float:
        whitened = blas.dtrsv(self.factor, gradient, lower=1)
        return float(whitened @ whitened) / 2


def linear_fall(gradient: np.ndarray, x: np.ndarray) -> float:
    """How far a linear function can fall over a move as large as x, or as a vector of absolute sum 1."""
    return float(np.abs(gradient) @ (np.abs(x) + 1 / len(x)))
