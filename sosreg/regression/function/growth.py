"""Elasticities above the box that provably keep f = exp(p) concave, where p is a polynomial in logarithms.

Past the upper faces of a set S of a group's features, f is its value on those faces times  prod_S (x_i / upper_i)^a_i.
With 0 <= a_i <= the least elasticity on face i, f rises, and its kinks are concave. Between the kinks, with g and H
the gradient and Hessian of p in the group's other features, f^(1/r) is concave exactly where

    [[diag(g) - H, g], [g', r - sum_S a_i]] >= 0.

That is linear in p, so it holds on the faces if it holds for each Bernstein coefficient there. Each set S thus caps
the sum of its a_i, and the least elasticities are lowered to fit. a = 0 always holds, by the fit's certificate.
"""

from itertools import combinations

import numpy as np

from sosreg.polynomials import Polynomial, bernstein
from sosreg.polynomials.factors import padded
from sosreg.polynomials.monomials import basis_size

MOST_CHECKS = 2**17  # Bernstein coefficients times sets S; past this, f stays flat above the box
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


def _on_upper_faces(coefficients: np.ndarray, axes: list[int]) -> np.ndarray:
    """The Bernstein coefficients that lie on all those faces, one a row."""
    index = tuple(-1 if axis in axes else slice(None) for axis in range(coefficients.ndim - 1))
    return coefficients[index].reshape(-1, coefficients.shape[-1])


def _least_corner(g: np.ndarray, H: np.ndarray) -> float:
    """The least number in the corner that makes every [[diag(g) - H, g], [g', corner]] semidefinite."""
    eigenvalues, vectors = np.linalg.eigh(g[:, :, None] * np.eye(g.shape[1]) - H)
    eigenvalues += ROUNDING
    if eigenvalues.min() <= 0:
        return np.inf
    return float((np.einsum("mij,mi->mj", vectors, g) ** 2 / eigenvalues).sum(axis=1).max())


def concave_elasticities(polynomial: Polynomial, group: list[int], r: float) -> np.ndarray:
    """a, for the features of the group, from a polynomial of degree 2 or more."""
    k = len(group)
    degree = _bernstein_degree(polynomial, k)
    if degree is None:
        return np.zeros(k)
    slopes = [polynomial.derivative(axis) for axis in group]
    g = _coefficients(slopes, degree)
    H = _coefficients([slope.derivative(axis) for slope in slopes for axis in group], degree)
    least = np.array([_on_upper_faces(g, [axis])[:, i].min() for i, axis in enumerate(group)]).clip(min=0)

    shares = np.ones(k)
    for size in range(1, k):  # with every face passed, sum(a) <= sum(g) <= r is enough
        for passed in map(list, combinations(range(k), size)):
            wanted = least[passed].sum()
            if wanted == 0:
                continue
            axes = [group[i] for i in passed]
            rest = [i for i in range(k) if i not in passed]
            g_rest = _on_upper_faces(g, axes)[:, rest]
            H_rest = _on_upper_faces(H, axes).reshape(-1, k, k)[:, rest][:, :, rest]
            room = max(r - _least_corner(g_rest, H_rest), 0.0)
            shares[passed] = np.minimum(shares[passed], room / wanted)
    return shares * least
