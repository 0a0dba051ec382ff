"""The smoother's polynomial: richer than the model's, so that what the model misses widens the intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sosreg.polynomials import Basis, Box, Logarithms
from sosreg.polynomials.basis import Axes

DECAYS = (3, 5)  # two of the priors give a coefficient of degree k a standard deviation of k to minus these
HIGHEST_DEGREE = 20
MOST_COEFFICIENTS = 130  # enough for smooth truths in three features, and quick
LOW_DEGREE = 5  # many features need more coefficients to reach even this degree; they get them if rows abound
MOST_LOW_COEFFICIENTS = 500
ROWS_PER_COEFFICIENT = 4  # for those, and for the higher powers of single features
SINGLE_DEGREE = 12  # each feature alone gets up to this degree, however many there are


class Part(NamedTuple):
    """A matrix as wide as the design, such as its derivative: the columns that are not zero, and their values."""

    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Curves:
    """A basis on the extent of the rows. It gives the first columns of a design."""

    basis: Basis
    box: Box  # in the polynomial's units
    logarithms: Logarithms

    def unit(self, numbers: np.ndarray) -> np.ndarray:
        """Rows in the user's units, mapped to the basis's."""
        return self.box.to_unit(self.logarithms.to_logs(numbers))

    def design(self, numbers: np.ndarray, size: int) -> np.ndarray:
        """An array of shape (rows, size), whose later columns are left to be filled."""
        design = np.empty((size, len(numbers)))
        self.basis.design(self.unit(numbers), out=design[: self.basis.size])
        return design.T

    def stretch(self, numbers: np.ndarray, axis: int) -> np.ndarray:
        """At each row, the derivative of a feature's unit coordinate in the feature itself."""
        stretch = np.full(len(numbers), 1 / self.box.scale[axis])
        if axis in self.logarithms.axes:
            stretch /= numbers[:, axis] + self.logarithms.offsets[axis]
        return stretch

    def slopes(self, design: np.ndarray, numbers: np.ndarray, axis: int) -> Part:
        """The derivative along a feature, in the user's units, at rows whose design is at hand."""
        columns, values = self.derivative(design, (axis,))
        return Part(columns, values * self.stretch(numbers, axis)[:, None])

    def derivative(self, design: np.ndarray, axes: Axes) -> Part:
        """A derivative in the unit box, from the basis's values or from averages of them."""
        sources, columns, derivative = _compact_derivative(self.basis, axes)
        return Part(columns, design[:, sources] @ derivative)


@lru_cache(maxsize=512)
def _compact_derivative(basis: Basis, axes: Axes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and the columns of the derivative's matrix that are not zero, and that part of it."""
    derivative = basis.derivative(axes)
    rows, columns = map(np.unique, derivative.nonzero())
    return rows, columns, derivative[rows][:, columns].toarray()


def highest_powers(columns: Sequence[np.ndarray], degree: int) -> tuple[int, ...]:
    """The power of each feature that its distinct values can tell, up to the degree. A constant keeps its slope."""
    counts = [np.count_nonzero(~np.isnan(np.unique(column))) for column in columns]
    return tuple(np.clip(np.array(counts) - 1, 1, degree).tolist())


def joint_basis(columns: Sequence[np.ndarray], least_degree: int) -> Basis:
    """All products of the features up to the degree that the rows afford, and higher powers of each alone."""
    n, n_rows = len(columns), len(columns[0])
    top = max(HIGHEST_DEGREE, least_degree)
    caps = highest_powers(columns, top)
    degree = max(2, least_degree)
    while degree < top and _count(caps, degree + 1) <= _room(n_rows, degree + 1):
        degree += 1
    singles = [((axis,), min(SINGLE_DEGREE, n_rows // (ROWS_PER_COEFFICIENT * n))) for axis in range(n)]
    return Basis.of_terms(n, [(range(n), degree), *singles], caps if min(caps) < top else None)


def _room(n_rows: int, degree: int) -> int:
    room = min(n_rows, MOST_COEFFICIENTS)
    if degree <= LOW_DEGREE:
        room = max(room, min(n_rows // ROWS_PER_COEFFICIENT, MOST_LOW_COEFFICIENTS))
    return room


def _count(caps: Sequence[int], degree: int) -> float:
    """The number of exponents within the caps, up to a total degree."""
    by_degree = np.ones(1)
    for cap in caps:
        by_degree = np.convolve(by_degree, np.ones(cap + 1))[: degree + 1]
    return float(by_degree.sum())


def smooth_priors(basis: Basis, columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """Three priors for basis functions above degree 1: the mean squared Hessian as a penalty, and two decays."""
    curvature = basis.penalty()[np.ix_(columns, columns)]
    degrees = basis.exponents[columns].sum(axis=1).astype(float)
    return np.linalg.inv(np.linalg.cholesky(curvature)).T, *(np.diag(degrees**-decay) for decay in DECAYS)
