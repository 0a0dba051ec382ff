"""Elasticities outside the box that provably keep f = exp(p) concave, where p is a polynomial in logarithms.

Past the upper faces of a set S of a group's features, f is its value on those faces times  prod_S (x_i / upper_i)^a_i.
With 0 <= a_i <= the least elasticity on face i, f rises, and its kinks are concave. Between the kinks, with g and H
the gradient and Hessian of p in the group's other features, f^(1/r) is concave exactly where

    [[diag(g) - H, g], [g', r - sum_S a_i]] >= 0.

That is linear in p, so it holds on the faces if it holds for each Bernstein coefficient there. Each set S thus caps
the sum of its a_i, and the least elasticities are lowered to fit. a = 0 always holds, by the fit's certificate.

Below the box, f is homogeneous of some degree rho <= r (scaling.py). Its kinks are concave if rho >= sum(g) on the
lower faces. Between them, f^(1/rho), and so f^(1/r), is concave if it is so on each lower face. That is the condition
above, with rho for r and without that face's feature. rho = r always holds, and the least rho follows the fit best.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sosreg.polynomials import Polynomial, bernstein
from sosreg.polynomials.factors import padded
from sosreg.polynomials.monomials import basis_size

MOST_CHECKS = 2**17  # Bernstein coefficients times sets S; past this, a = 0 and rho = r
ELEVATED_DEGREE = 10  # Bernstein coefficients lie nearer to the values in proportion to their degree
ROUNDING = 1e-13  # in an eigenvalue of diag(g) - H, whose entries are elasticities


def _bernstein_degree(polynomial: Polynomial, group_size: int) -> int | None:
    """The highest degree that is worth its cost, or None if even the gradient's own costs too much."""
    if not polynomial.basis.is_full:
        return None
    own = polynomial.degree - 1
    wanted = own if own == 1 else max(own, ELEVATED_DEGREE)  # a linear gradient is bounded exactly
    for degree in range(wanted, own - 1, -1):
        if (degree + 1) ** polynomial.n_features * 2**group_size <= MOST_CHECKS:
            return degree
    return None


def _coefficients(polynomials: list[Polynomial], degree: int) -> np.ndarray:
    """Bernstein coefficients, with an axis for each feature and a last one for the polynomials."""
    n = polynomials[0].n_features
    columns = padded(np.column_stack([each.coefficients for each in polynomials]), basis_size(n, degree))
    return np.moveaxis(bernstein.tensor(columns.T, n, degree), 0, -1)


def _on_faces(coefficients: np.ndarray, upper: list[int], lower: int | None = None) -> np.ndarray:
    """The Bernstein coefficients that lie on the upper faces of some axes, and the lower face of one; one a row."""
    ends = dict.fromkeys(upper, -1) | ({} if lower is None else {lower: 0})
    index = tuple(ends.get(axis, slice(None)) for axis in range(coefficients.ndim - 1))
    return coefficients[index].reshape(-1, coefficients.shape[-1])


def _least_corner(g: np.ndarray, H: np.ndarray) -> float:
    """The least number in the corner that makes every [[diag(g) - H, g], [g', corner]] semidefinite."""
    eigenvalues, vectors = np.linalg.eigh(g[:, :, None] * np.eye(g.shape[1]) - H)
    eigenvalues += ROUNDING
    if eigenvalues.min() <= 0:
        return np.inf
    return float((np.einsum("mij,mi->mj", vectors, g) ** 2 / eigenvalues).sum(axis=1).max())


@dataclass(frozen=True)
class Growth:
    """The Bernstein coefficients of g and H. Features are counted by their place in the group."""

    group: list[int]
    r: float
    g: np.ndarray
    H: np.ndarray

    @classmethod
    def of(cls, polynomial: Polynomial, group: list[int], r: float) -> "Growth | None":
        """For a polynomial of degree 2 or more; None if the checks would cost too much."""
        degree = _bernstein_degree(polynomial, len(group))
        if degree is None:
            return None
        slopes = [polynomial.derivative(axis) for axis in group]
        curvatures = [slope.derivative(axis) for slope in slopes for axis in group]
        return cls(group, r, _coefficients(slopes, degree), _coefficients(curvatures, degree))

    def _corner(self, passed: list[int], below: int | None = None) -> float:
        """The least corner on the upper faces of `passed` and the lower face of `below`, in the other features."""
        k = len(self.group)
        rest = [i for i in range(k) if i not in passed and i != below]
        upper = [self.group[i] for i in passed]
        lower = None if below is None else self.group[below]
        g = _on_faces(self.g, upper, lower)
        H = _on_faces(self.H, upper, lower).reshape(-1, k, k)
        return _least_corner(g[:, rest], H[:, rest][:, :, rest])

    def elasticities_above(self) -> np.ndarray:
        """a, for each feature of the group."""
        k = len(self.group)
        least = np.array([_on_faces(self.g, [axis])[:, i].min() for i, axis in enumerate(self.group)]).clip(min=0)
        shares = np.ones(k)
        for size in range(1, k):  # with every face passed, sum(a) <= sum(g) <= r is enough
            for passed in map(list, combinations(range(k), size)):
                wanted = least[passed].sum()
                if wanted > 0:
                    room = max(self.r - self._corner(passed), 0.0)
                    shares[passed] = np.minimum(shares[passed], room / wanted)
        return shares * least

    def returns_below(self, a: np.ndarray) -> float:
        """The least rho that can be proved, given the elasticities above the box."""
        k = len(self.group)
        rho = max(float(_on_faces(self.g, [], axis).sum(axis=1).max()) for axis in self.group)
        for below in range(k):
            rising = [i for i in range(k) if i != below and a[i] > 0]  # a flat face asks nothing more
            for size in range(k - 1):  # with every other face passed, sum(a) <= sum(g) <= rho is enough
                for passed in map(list, combinations(rising, size)):
                    rho = max(rho, float(a[passed].sum()) + self._corner(passed, below))
                    if rho >= self.r:
                        return self.r
        return min(max(rho, 0.0), self.r)
