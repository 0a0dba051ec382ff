"""A quadratic in the coordinates that Newton's method works in, and how far a Lagrangian can still fall.

Where P has full rank, the coordinates are x itself, which keeps the cones' operators sparse. Otherwise they lie along
P's eigenvectors, where directions that the data leave free are exactly free, so that answers repeat.

For fixed multipliers, the Lagrangian is the quadratic plus a linear term. If its gradient at x is r, its least value,
which bounds the optimum from below, lies under its value at x by

    r' P^-1 r / 2.

A free direction has no curvature but the ridge. There the optimum is taken to be no further off than x is large.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from sosreg.solvers.objective import RIDGE, Quadratic


@dataclass(frozen=True)
class Frame:
    P: np.ndarray  # with the ridge
    q: np.ndarray
    axes: np.ndarray | None  # x = axes @ coordinates; None if the coordinates are x
    inverse: np.ndarray | None  # of the axes
    free: np.ndarray  # a mask of the coordinates without curvature
    factor: np.ndarray  # the Cholesky factor of P in the other coordinates
    stiffness: float  # the largest curvature along one variable of x, and at least 1

    @classmethod
    def of(cls, objective: Quadratic) -> "Frame":
        stiffness = float(objective.P.diagonal().max(initial=1.0))
        factor = objective.curved_factor
        if factor is not None:
            P = objective.P + RIDGE * np.eye(len(objective.q))
            return cls(P, objective.q, None, None, objective.P.diagonal() == 0, factor, stiffness)
        spectrum = objective.spectrum
        free = spectrum.curvatures <= RIDGE
        factor = np.diag(np.sqrt(spectrum.curvatures[~free])).T
        P = np.diag(spectrum.curvatures)
        return cls(P, spectrum.linear, spectrum.axes, spectrum.inverse, free, factor, stiffness)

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
