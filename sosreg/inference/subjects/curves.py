"""The smoother's functions of the features: a Chebyshev basis in the unit coordinates z, or in warps of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from sosreg.inference.subjects.warps import Warp
from sosreg.polynomials import Basis, Box, Logarithms
from sosreg.polynomials.basis import Axes
from sosreg.polynomials.chebyshev import differentiation

DECAYS = (3, 4)  # these priors give a coefficient of degree k a standard deviation of k to minus these

# For a feature, some points in z, and weights of shape (averages, points) that sum to 1. An average over all the
# features takes the product of their weights.
Quadrature = Callable[[int], tuple[np.ndarray, np.ndarray]]


class Part(NamedTuple):
    """A matrix as wide as the design, such as its derivative: the columns that are not zero, and their values."""

    columns: np.ndarray
    values: np.ndarray


def joined(parts: Iterable[Part]) -> Part:
    columns, values = zip(*parts)
    return Part(np.concatenate(columns), np.hstack(values))


@dataclass(frozen=True, eq=False)
class Curves:
    """A basis on the extent of the rows. It gives the columns of a design from `start` on."""

    basis: Basis
    box: Box  # in the polynomial's units
    logarithms: Logarithms
    start: int = 0
    warps: dict[int, Warp] = field(default_factory=dict)

    @property
    def stop(self) -> int:
        return self.start + self.basis.size

    def unit(self, numbers: np.ndarray) -> np.ndarray:
        """z, for rows in the user's units."""
        return self.box.to_unit(self.logarithms.to_logs(numbers))

    def fill(self, design: np.ndarray, numbers: np.ndarray) -> None:
        """Write its columns into a design that is stored column by column."""
        w = self.unit(numbers)
        for axis, warp in self.warps.items():
            w[:, axis] = warp.value(w[:, axis])
        self.basis.design(w, out=design.T[self.start : self.stop])

    def stretch(self, numbers: np.ndarray, axis: int) -> np.ndarray:
        """At each row, the derivative of a feature's z in the feature itself."""
        stretch = np.full(len(numbers), 1 / self.box.scale[axis])
        if axis in self.logarithms.axes:
            stretch /= numbers[:, axis] + self.logarithms.offsets[axis]
        return stretch

    def slopes(self, design: np.ndarray, numbers: np.ndarray, axis: int) -> Part:
        """The derivative along a feature, in the user's units, at rows whose design is at hand."""
        sources, columns, derivative = _compact_derivative(self.basis, axis)
        stretch = self.stretch(numbers, axis)
        if axis in self.warps:
            stretch *= self.warps[axis].first(self.unit(numbers)[:, axis])
        return Part(self.start + columns, (design[:, self.start + sources] @ derivative) * stretch[:, None])

    def averaged(self, quadrature: Quadrature, axes: Axes) -> Part:
        """Averages of a derivative in z."""
        columns = np.flatnonzero(self.basis.exponents[:, list(axes)].all(axis=1))
        exponents = self.basis.exponents[columns]
        values = np.ones((len(quadrature(0)[1]), len(columns)))
        for axis in np.flatnonzero(exponents.any(axis=0)).tolist():
            z, weights = quadrature(axis)
            values *= (weights @ self._factors(axis, z, axes.count(axis)))[:, exponents[:, axis]]
        return Part(self.start + columns, values)

    def _factors(self, axis: int, z: np.ndarray, order: int) -> np.ndarray:
        """A derivative in z of one feature's T_0, T_1, ..., of shape (points, degree + 1)."""
        warp, degree = self.warps.get(axis), self.basis.degree
        step = differentiation(degree).astype(float)
        values = chebvander(warp.value(z) if warp else z, degree)
        if not warp or not order:
            return np.asarray(values @ np.linalg.matrix_power(step, order))
        slopes, first = values @ step, warp.first(z)[:, None]
        if order == 1:
            return np.asarray(first * slopes)
        return np.asarray(first**2 * (slopes @ step) + warp.second(z)[:, None] * slopes)


@lru_cache(maxsize=512)
def _compact_derivative(basis: Basis, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and the columns of the derivative's matrix that are not zero, and that part of it."""
    derivative = basis.derivative((axis,))
    rows, columns = map(np.unique, derivative.nonzero())
    return rows, columns, derivative[rows][:, columns].toarray()


def distinct_values(column: np.ndarray) -> np.ndarray:
    values = np.unique(column).astype(float)
    return np.asarray(values[~np.isnan(values)])


def highest_powers(counts: Sequence[int], degree: int) -> tuple[int, ...]:
    """The powers, up to the degree, that features with so many distinct values can tell. A constant keeps its slope."""
    return tuple(np.clip(np.array(counts) - 1, 1, degree).tolist())


def smooth_priors(basis: Basis, columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """Three priors for basis functions above degree 1: the mean squared Hessian as a penalty, and two decays."""
    curvature = basis.penalty()[np.ix_(columns, columns)]
    degrees = basis.exponents[columns].sum(axis=1).astype(float)
    return np.linalg.inv(np.linalg.cholesky(curvature)).T, *(np.diag(degrees**-decay) for decay in DECAYS)
