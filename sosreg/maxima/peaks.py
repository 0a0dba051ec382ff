"""Plain polynomials for the branch and bound, with Newton's method to finish each cell.

On a cell, a polynomial's Hessian is at most H + diag(E). H belongs to its terms of degree 2, and E_i sums Markov's
bounds on the second derivatives of its higher terms, along row i. So, from the local maximum v that Newton's method
finds, with gradient G,

    h(v + d) <= h(v) + G'd + d'(H + diag(E)) d / 2.

That closes a cell as soon as it is small enough to be concave. Along a ridge no cell is, and the budget ends the
search; by then every cell on the ridge has given its own local maximum.
"""

from functools import lru_cache

import numpy as np

from sosreg.maxima.ascent import ascend
from sosreg.maxima.branching import Findings
from sosreg.maxima.cells import (
    Cells,
    cube_maximum,
    greatest_rise,
    localize,
    most_curved_axis,
    quadratic_hessian,
    rounding,
    unit_box,
)
from sosreg.polynomials import Basis, monomial_basis


@lru_cache(maxsize=32)
def _markov_bounds(n: int, degree: int) -> np.ndarray:
    """What each basis function adds to E for each unit of its coefficient, of shape (N, n)."""
    exponents = monomial_basis(n, degree)
    first = exponents**2.0  # |T_k'| <= k^2
    second = first * (first - 1) / 3  # |T_k''| <= k^2 (k^2 - 1) / 3
    row_sums = second + first * (first.sum(axis=1, keepdims=True) - first)
    return row_sums * (exponents.sum(axis=1, keepdims=True) > 2)


class Peaks:
    """The columns of h, of size at most 1 and degree 2 or more, on the unit box. Only values over `floor` matter."""

    def __init__(self, h: np.ndarray, basis: Basis, floor: np.ndarray) -> None:
        self.h = h
        self.basis = basis
        self.floor = floor
        self.box = unit_box(basis.n_features)
        self.slack = rounding(h, basis.n_features, basis.degree)
        self.width = basis.size * basis.n_features

    def examine(self, owner: np.ndarray, cells: Cells) -> Findings:
        n, degree = self.basis.n_features, self.basis.degree
        local = localize(self.h[:, owner], degree, cells)
        axis = most_curved_axis(local, degree, cells.radius)
        upper, u = cube_maximum(local, n, degree)
        value = np.full(len(owner), -np.inf)

        hopeful = upper > self.floor[owner]
        if hopeful.any():
            local = local[:, hopeful]
            v, peak = ascend(local, self.basis, u[hopeful])
            E = np.abs(local).T @ _markov_bounds(n, degree)
            rise = greatest_rise(peak.gradient, quadratic_hessian(local, n) + E[:, :, None] * np.eye(n), v)
            upper[hopeful] = np.minimum(upper[hopeful], peak.value + rise)
            value[hopeful] = peak.value
            u[hopeful] = v
        return Findings(upper, value, cells.center + cells.radius * u, axis)
