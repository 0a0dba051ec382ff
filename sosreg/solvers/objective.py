"""The two parts of an objective: a convex quadratic, and a quantile loss over rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sosreg.solvers.levels import Levels

RIDGE = 1e-12  # makes the minimiser unique
NOISE = 1e-14  # an eigenvalue under this share of the largest is rounding; a cut at 1e-10 visibly biases a fit
STIFF = 100.0  # a penalty's diagonal is scaled down to this, so that it cannot drown the rest as rounding
WELL_CONDITIONED = 1e-8  # above this reciprocal condition number, a Cholesky factor is as good as the eigenvectors
FLOOR = 1e-6  # gaps are relative to the objective plus this, so that a perfect fit can converge


def relative(gap: float, value: float, typical: float = np.inf) -> float:
    """A gap to the optimum as a share of the objective, or of a typical one if that is less."""
    return gap / min(abs(value) + FLOOR, typical)


@dataclass(frozen=True)
class Spectrum:
    """A quadratic in its eigenbasis, without its rounding noise and with the ridge."""

    axes: np.ndarray  # (N, N): x = axes @ coordinates
    inverse: np.ndarray  # of the axes
    curvatures: np.ndarray
    linear: np.ndarray
    rank: int


@dataclass(frozen=True)
class Quadratic:
    """x'Px / 2 - q'x + constant, with P positive semidefinite and x of order 1."""

    P: np.ndarray
    q: np.ndarray
    constant: float

    def value(self, x: np.ndarray) -> float:
        return float(x @ (self.P @ x / 2 - self.q + RIDGE / 2 * x) + self.constant)

    @cached_property
    def spectrum(self) -> Spectrum:
        scale = np.sqrt(np.maximum(self.P.diagonal() / STIFF, 1.0))[:, None]
        values, vectors = np.linalg.eigh(self.P / scale / scale.T)
        axes = vectors / scale
        kept = values > NOISE * values.max(initial=0)
        return Spectrum(axes, (vectors * scale).T, values * kept + RIDGE, (self.q @ axes) * kept, int(kept.sum()))

    @cached_property
    def _cholesky(self) -> np.ndarray | None:
        if not len(self.q):
            return None
        factor, failed = lapack.dpotrf(self.P.T, lower=True, clean=False)
        if failed or lapack.dpocon(factor, lapack.dlange("1", self.P.T), uplo="L")[0] < WELL_CONDITIONED:
            return None
        return factor

    @property
    def is_well_conditioned(self) -> bool:
        return self._cholesky is not None

    @property
    def is_determined(self) -> bool:
        """Whether the minimiser would be unique without the ridge."""
        return self.is_well_conditioned or self.spectrum.rank == len(self.q)

    @cached_property
    def minimiser(self) -> np.ndarray:
        """The least squares solution of least norm."""
        if self._cholesky is not None:
            return lapack.dpotrs(self._cholesky, self.q, lower=True)[0]
        spectrum = self.spectrum
        without_ridge = np.where(spectrum.curvatures > RIDGE, spectrum.curvatures - RIDGE, 1.0)
        return spectrum.axes @ (spectrum.linear / without_ridge)


@dataclass(frozen=True)
class QuantileRows:
    """sum_i w_i max(tau r_i, (tau - 1) r_i),  with  r = target - design @ x - (the intercepts of each row's levels)."""

    design: np.ndarray  # (n_rows, N)
    target: np.ndarray
    weights: np.ndarray  # positive, with sum 1
    quantile: float
    levels: Levels | None = None

    @cached_property
    def typical_loss(self) -> float:
        """A loss that outliers do not inflate, for tolerances: they add a constant, which says nothing of the fit."""
        return float(np.median(np.abs(self.target - np.median(self.target)))) or np.inf

    def value(self, x: np.ndarray, effects: np.ndarray | None) -> float:
        r = self.target - self.design @ x
        if self.levels is not None and effects is not None:
            r -= self.levels.indicators @ effects
        return float(self.weights @ pinball(r, self.quantile))


def pinball(residuals: np.ndarray, quantile: float) -> np.ndarray:
    return np.maximum(quantile * residuals, (quantile - 1) * residuals)
