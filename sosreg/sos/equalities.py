"""Equalities that tie coefficients together, and what they leave of the other inequalities.

They come from shapes that are equations (a value, homogeneity), and from opposite shapes on regions that touch, whose
matrix is 0 on the face between them. They are eliminated from the variables. A matrix that they make vanish on a face
of its region would have no interior, so it is divided by the linear factor that vanishes there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from sosreg.solvers.program import dense
from sosreg.sos.constraint import POLYNOMIAL
from sosreg.sos.matrices import MatrixInequality
from sosreg.sos.parametrisation import Parametrisation

NEGLIGIBLE = 1e-10  # what elimination leaves of an operator that it has made 0, as a share of that operator


def vanishing(matrices: Sequence[MatrixInequality]) -> list[MatrixInequality]:
    """The matrices that must be 0."""
    stated = [matrix for matrix in matrices if matrix.inequality.is_equation and matrix.sign > 0]
    regional = [matrix for matrix in matrices if not matrix.is_on_box and not matrix.inequality.is_equation]
    return stated + [border for first, second in combinations(regional, 2) for border in _border(first, second)]


def _border(first: MatrixInequality, second: MatrixInequality) -> Iterator[MatrixInequality]:
    """The first matrix on the face that the two regions share, if they touch and the matrices are opposite."""
    one, other = first.inequality, second.inequality
    if type(one) is not type(other) or one.features != other.features or first.sign == second.sign:
        return
    if one.bound(first.sign) != other.bound(second.sign):
        return
    low, high = np.maximum(one.box.lower, other.box.lower), np.minimum(one.box.upper, other.box.upper)
    touching = np.flatnonzero((low == high) & (first.box.lower < first.box.upper)).tolist()
    if len(touching) == 1 and (low <= high).all():
        (a,) = touching
        yield replace(first, inequality=replace(one, box=one.box.replace({a: (low[a], low[a])})), face=None)


def _affine_map(matrix: MatrixInequality) -> tuple[np.ndarray, np.ndarray]:
    """A and b for which M's coefficients are A c - b."""
    count, basis = len(matrix.entries), matrix.support
    A = dense(matrix.operator(basis, np.arange(count), np.ones(count)))
    return A, -matrix.coefficients(np.zeros(matrix.basis.size), basis).T.ravel()


class Elimination:
    """A parametrisation whose polynomials make some matrices 0:  A c = b."""

    def __init__(self, before: Parametrisation, zeros: Sequence[MatrixInequality]) -> None:
        operators, constants = zip(*map(_affine_map, zeros))
        self.A, self.b = np.concatenate(operators), np.concatenate(constants)
        self.parametrisation = before.constrained(POLYNOMIAL, self.A, self.b)
        self.tied = np.setdiff1d(before.free, self.parametrisation.free)
        lengths = np.linalg.norm(self.A[:, self.tied], axis=1)
        weights = np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        self._solver = np.linalg.pinv(self.A[:, self.tied] * weights[:, None]) * weights

    def restored(self, c: np.ndarray) -> np.ndarray:
        """c with its tied coefficients solved for afresh. Their error is then a rounding of c, not of the offset."""
        result = c.copy()
        result[self.tied] = 0.0
        for _ in range(2):  # the second pass removes the first one's error
            result[self.tied] += self._solver @ (self.b - self.A @ result)
        return result


def is_fixed(matrix: MatrixInequality, parametrisation: Parametrisation, at_zero: bool = False) -> bool:
    """Whether M is the same constant matrix whatever the variables are; or, if `at_zero`, whether it is 0."""
    if not matrix.formula.layers:
        return not at_zero
    A, b = _affine_map(matrix)
    Z, offset = parametrisation.Z, parametrisation.offset
    noise = NEGLIGIBLE * (np.abs(A) @ (np.abs(Z).sum(axis=1) + np.abs(offset)) + np.abs(b)).max()
    left = np.abs(A @ offset - b).reshape(len(matrix.entries), -1)[:, 0 if at_zero else 1 :]
    return bool(np.abs(A @ Z).max(initial=0) <= noise and left.max(initial=0) <= noise)


def divided(
    matrix: MatrixInequality, parametrisation: Parametrisation, zeros: Sequence[MatrixInequality]
) -> MatrixInequality:
    """The matrix, divided by a factor for each face of its region on which it vanishes."""
    region = matrix.inequality.box
    planes = {
        (a, zero.inequality.box.lower[a])
        for zero in zeros
        for a in np.flatnonzero(zero.inequality.box.lower == zero.inequality.box.upper).tolist()
    }
    for a, place in sorted(planes):
        if region.lower[a] == region.upper[a] or place not in (region.lower[a], region.upper[a]):
            continue
        face = a, -1 if place == region.lower[a] else 1
        whole = replace(matrix, face=None)
        if is_fixed(replace(whole, face=face), parametrisation, at_zero=True):
            matrix = replace(whole, divisors=(*matrix.divisors, face))
    return matrix
