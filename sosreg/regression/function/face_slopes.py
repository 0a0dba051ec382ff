"""Bounds on a polynomial's slope across each face of its box, from Bernstein coefficients.

A sum of terms adds its terms' bounds, so the cost follows the terms.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import Basis, Polynomial, bernstein, chebyshev
from sosreg.regression.function.restriction import SIDES, restriction


class FaceSlopes(NamedTuple):
    """Each has shape (2, n_features): the lower faces, then the upper ones."""

    least: np.ndarray
    mean: np.ndarray
    greatest: np.ndarray

    @classmethod
    def of(cls, polynomial: Polynomial) -> "FaceSlopes":
        total = np.zeros((3, len(SIDES), polynomial.n_features))
        for term, coefficients in polynomial.split():
            total[:, :, term.features] += _term_slopes(coefficients, len(term.features), term.degree)
        return cls(*total / polynomial.box.scale)

    def spread(self, feature: int) -> float:
        """How far the slopes across a feature's two faces can differ."""
        return float(self.greatest[:, feature].max() - self.least[:, feature].min())


@lru_cache(maxsize=32)
def _face_map(n: int, degree: int) -> sp.csr_array:
    """The map from a polynomial's coefficients to those of its derivative across each face, on that face."""
    basis = Basis.full(n, degree)
    lowered = basis.lowered()
    maps = [
        restriction(n, lowered.degree, axis, side) @ basis.derivative((axis,))[: lowered.size]
        for side, axis in product(SIDES, range(n))
    ]
    return sp.vstack(maps, format="csr")


def _term_slopes(coefficients: np.ndarray, n: int, degree: int) -> np.ndarray:
    """The least, mean and greatest slope in z across each face, of shape (3, 2, n)."""
    on_faces = (_face_map(n, degree) @ coefficients).reshape(len(SIDES), n, -1)
    lowered = max(degree - 1, 0)
    least, greatest = bernstein.enclosure(on_faces, n - 1, lowered)
    return np.array([least, on_faces @ chebyshev.means(n - 1, lowered), greatest])
