"""The two parts of an objective: a convex quadratic, and a quantile loss over rows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sosreg.solvers.levels import Levels

RIDGE = 1e-12  # makes the minimiser unique
NOISE = 1e-14  # an eigenvalue under this share of the largest is rounding; a cut at 1e-10 visibly biases a fit
STIFF = 100.0  # a penalty's diagonal is scaled down to this, so that it cannot drown the rest as rounding
WELL_CONDITIONED = 1e-8  # above this reciprocal condition number, a Cholesky factor is as good as the eigenvectors
FULL_RANK = 1e-11  # above this one, no eigenvalue comes near to being dropped as rounding
PERFECT_FIT = 1e-6  # gaps are relative to the objective plus this, so that a perfect fit can converge
PERFECT_QUANTILES = 1e-5  # and plus this for a quantile loss, which pays for rounding in full and not squared


def relative(gap: float, height: float, typical: float = np.inf) -> float:
    """A gap to the optimum as a share of the objective's height above its floor, or of a typical height if less."""
    return gap / min(abs(height) + PERFECT_FIT, typical)


@dataclass(frozen=True)
class Spectrum:
    """A quadratic in its eigenbasis, without its rounding noise and with the ridge."""

    axes: np.ndarray  # (N, N): x = axes @ coordinates
    inverse: np.ndarray  # of the axes
    curvatures: np.ndarray
    linear: np.ndarray
    rank: int


class _Factors:
    """The factorisations of P, each made when it is first needed."""

    def __init__(self, P: np.ndarray) -> None:
        self.P = P

    @cached_property
    def eigen(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The axes, their inverse, and the curvature along each, which is 0 where it is only rounding."""
        scale = _stiffness(self.P)
        values, vectors = np.linalg.eigh(self.P / scale / scale.T)
        values[values <= NOISE * values.max(initial=0)] = 0.0
        return vectors / scale, (vectors * scale).T, values

    @cached_property
    def cholesky(self) -> np.ndarray | None:
        """The lower factor, or None unless P is well conditioned."""
        return _checked_cholesky(self.P, WELL_CONDITIONED) if len(self.P) else None

    @cached_property
    def curved(self) -> np.ndarray | None:
        if self.cholesky is not None:
            return self.cholesky
        occurs = self.P.diagonal() != 0
        P = self.P[np.ix_(occurs, occurs)]
        if not len(P):
            return P
        scale = _stiffness(P)
        factor = _checked_cholesky(P / scale / scale.T, FULL_RANK)
        return None if factor is None else np.asfortranarray(factor * scale)


def _stiffness(P: np.ndarray) -> np.ndarray:
    """A column of scales, by which rows and columns are divided to bring the diagonal down to STIFF."""
    return np.sqrt(np.maximum(P.diagonal() / STIFF, 1.0))[:, None]


def _checked_cholesky(P: np.ndarray, least_reciprocal_condition: float) -> np.ndarray | None:
    factor, failed = lapack.dpotrf(P.T, lower=True, clean=False)
    if failed:
        return None
    reciprocal_condition, _ = lapack.dpocon(factor, lapack.dlange("1", P.T), uplo="L")
    return factor if reciprocal_condition >= least_reciprocal_condition else None


@dataclass(frozen=True)
class Quadratic:
    """x'Px / 2 - q'x + constant, with P positive semidefinite and x of order 1.

    `floor` is a finite value that the whole objective cannot fall below, such as 0 for a sum of squares. Gaps are
    relative to the height above it.
    """

    P: np.ndarray
    q: np.ndarray
    constant: float
    floor: float = 0.0
    _shared: _Factors | None = field(default=None, repr=False, compare=False)

    def with_linear(self, q: np.ndarray, constant: float, floor: float = 0.0) -> "Quadratic":
        """The quadratic with the same P, which is not factored again."""
        return Quadratic(self.P, q, constant, floor, self._factors)

    def value(self, x: np.ndarray) -> float:
        return float(x @ (self.P @ x / 2 - self.q + RIDGE / 2 * x) + self.constant)

    @cached_property
    def _factors(self) -> _Factors:
        if self._shared is not None and self._shared.P is self.P:
            return self._shared
        return _Factors(self.P)

    @cached_property
    def spectrum(self) -> Spectrum:
        axes, inverse, values = self._factors.eigen
        linear = np.where(values > 0, self.q @ axes, 0.0)
        return Spectrum(axes, inverse, values + RIDGE, linear, int(np.count_nonzero(values)))

    @property
    def curved_factor(self) -> np.ndarray | None:
        """The lower Cholesky factor of P without its rows and columns of zeros, or None if that lacks full rank."""
        return self._factors.curved

    @property
    def is_well_conditioned(self) -> bool:
        return self._factors.cholesky is not None

    @property
    def is_determined(self) -> bool:
        """Whether the minimiser would be unique without the ridge."""
        return self.is_well_conditioned or self.spectrum.rank == len(self.q)

    @cached_property
    def minimiser(self) -> np.ndarray:
        """The least squares solution of least norm."""
        if self._factors.cholesky is not None:
            return lapack.dpotrs(self._factors.cholesky, self.q, lower=True)[0]
        axes, _, values = self._factors.eigen
        return axes @ (self.spectrum.linear / np.where(values > 0, values, 1.0))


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

    @property
    def n_levels(self) -> int:
        return sum(self.levels.sizes) if self.levels else 0

    def residuals(self, x: np.ndarray, effects: np.ndarray | None) -> np.ndarray:
        r = self.target - self.design @ x
        if self.levels is not None and effects is not None:
            r -= self.levels.indicators @ effects
        return r

    def value(self, x: np.ndarray, effects: np.ndarray | None) -> float:
        return float(self.weights @ pinball(self.residuals(x, effects), self.quantile))


def pinball(residuals: np.ndarray, quantile: float) -> np.ndarray:
    return np.maximum(quantile * residuals, (quantile - 1) * residuals)
