"""Polynomials on cells  z = center + radius * u,  u in [-1, 1]^n,  of the unit box.

In Chebyshev polynomials of u, a polynomial is a quadratic q(u) plus terms that sum to at most the absolute sum of
their coefficients, which falls as radius^3. At any v in the cube, with G = grad q(v) and d = u - v,

    q(u) = q(v) + G'd + d'H d / 2.

Where v_i is at an end and G_i points outwards, G_i d_i <= -|G_i| d_i^2 / 2, which only lowers H. So when v is a local
maximum and the lowered H is negative semidefinite, q(v) is the maximum; otherwise its top eigenvalue bounds the rest.

Coefficients have shape (N, m), one column for each of m cells; centers and radii have shape (m, n).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import Basis, Box, chebyshev
from sosreg.polynomials.monomials import basis_size, monomial_basis

ROUNDING = 16 * np.finfo(float).eps  # allowed for each unit of a polynomial's size in powers of z
POWER_GROWTH = 1 + np.sqrt(2)  # the coefficients of T_k in powers of z sum, absolutely, to at most this to the k
ASCENT_ROUNDS = 3  # of a sweep and a Newton step; the bound holds however rough the maximiser is
NEWTON_RIDGE = 1e-12  # keeps the step finite along directions without curvature


@lru_cache(maxsize=32)
def unit_box(n: int) -> Box:
    return Box(-np.ones(n), np.ones(n))


class Cells(NamedTuple):
    """Boxes inside the unit box."""

    center: np.ndarray
    radius: np.ndarray

    @classmethod
    def whole(cls, box: Box, copies: int = 1) -> "Cells":
        """The unit box itself. A constant feature has no width."""
        return cls(np.zeros((copies, box.n_features)), np.tile(1.0 * (box.upper > box.lower), (copies, 1)))

    @classmethod
    def grid(cls, n: int, cuts: int) -> "Cells":
        """The unit box, in `cuts` equal parts along each axis."""
        centers = (2 * np.indices((cuts,) * n).reshape(n, -1).T + 1) / cuts - 1
        return cls(centers, np.full_like(centers, 1 / cuts))

    def take(self, which: np.ndarray | slice) -> "Cells":
        return Cells(self.center[which], self.radius[which])

    def halves(self, axis: np.ndarray) -> "Cells":
        """Each cell cut across its axis: all the lower halves, then all the upper ones."""
        step = self.radius / 2 * (axis[:, None] == np.arange(self.radius.shape[1]))
        return Cells(np.vstack([self.center - step, self.center + step]), np.tile(self.radius - step, (2, 1)))


def rounding(coefficients: np.ndarray, n: int, degree: int) -> np.ndarray:
    """An allowance for the rounding error in a bound on each column."""
    return ROUNDING * POWER_GROWTH ** monomial_basis(n, degree).sum(axis=1) @ np.abs(coefficients)


@lru_cache(maxsize=32)
def _maps(n: int, degree: int) -> tuple[sp.csr_array, list[sp.csr_array], sp.csr_array]:
    """The map to powers, the derivatives of powers, and the map back."""
    basis = Basis.full(n, degree)
    forth = back = sp.eye_array(basis.size, format="csr")
    for axis in range(n):
        forth = basis.axis_map(axis, chebyshev.to_powers(degree)) @ forth
        back = basis.axis_map(axis, chebyshev.from_powers(degree)) @ back
    differentiation = np.diag(np.arange(1, degree + 1), 1)
    return forth, [basis.axis_map(axis, differentiation) for axis in range(n)], back


def shrinkage(radius: np.ndarray, degree: int) -> np.ndarray:
    """radius^e for each exponent e, of shape (N, m)."""
    exponents = monomial_basis(radius.shape[1], degree)
    powers = radius.T[:, None, :] ** np.arange(degree + 1)[:, None]
    result = np.ones((len(exponents), len(radius)))
    for table, e in zip(powers, exponents.T):
        result *= table[e]
    return result


def localize(coefficients: np.ndarray, degree: int, cells: Cells) -> np.ndarray:
    """The coefficients in u of each column on its cell."""
    forth, derivatives, back = _maps(cells.center.shape[1], degree)
    powers = forth @ coefficients
    for D, shift in zip(derivatives, cells.center.T):
        shifted = powers
        for k in range(degree, 0, -1):  # Taylor's series by Horner's rule
            shifted = powers + (D @ shifted) * (shift / k)
        powers = shifted
    return back @ (powers * shrinkage(cells.radius, degree))


def most_curved_axis(sizes: np.ndarray, degree: int, radius: np.ndarray) -> np.ndarray:
    """For each cell, the axis with most weight in the nonlinear terms of these sizes; the widest if there are none."""
    n = radius.shape[1]
    weight = np.abs(sizes[n + 1 :]).T @ monomial_basis(n, degree)[n + 1 :]
    return np.where(weight.any(axis=1), weight.argmax(axis=1), radius.argmax(axis=1))


def _quadratic_peak(g: np.ndarray, H: np.ndarray) -> np.ndarray:
    """A local maximiser of g'u + u'H u / 2 on the cube, for stacks of shapes (m, n) and (m, n, n)."""
    v = np.zeros_like(g)
    eye = np.eye(g.shape[1])
    ridge = NEWTON_RIDGE * (np.abs(H).max(axis=(1, 2)) + np.abs(g).max(axis=1))
    ridge[ridge == 0] = 1.0
    for _ in range(ASCENT_ROUNDS):
        for i, bend in enumerate(-np.einsum("mii->im", H)):
            slope = g[:, i] + np.einsum("mj,mj->m", H[:, i], v) + bend * v[:, i]
            v[:, i] = np.divide(slope, bend, out=np.where(slope < 0, -1.0, 1.0), where=np.abs(slope) < bend)
        G = g + np.einsum("mij,mj->mi", H, v)
        free = np.abs(v) < 1
        system = ridge[:, None, None] * eye - H * (free[:, :, None] & free[:, None, :])
        d = np.clip(v + np.linalg.solve(system, (G * free)[..., None])[..., 0], -1, 1) - v
        better = np.einsum("mi,mi->m", d, G + np.einsum("mij,mj->mi", H, d) / 2) > 0
        v[better] += d[better]
    return v


def quadratic_hessian(local: np.ndarray, n: int) -> np.ndarray:
    """The Hessian H of each column's terms of degree 2, of shape (m, n, n)."""
    a, b = np.triu_indices(n)
    entries = local[n + 1 : basis_size(n, 2)].T * np.where(a == b, 4, 1)  # T_2(u) = 2 u^2 - 1
    H = np.empty((local.shape[1], n, n))
    H[:, a, b] = entries
    H[:, b, a] = entries
    return H


def greatest_rise(G: np.ndarray, H: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A bound on  G'd + d'H d / 2  over the steps d that lead from v into the cube."""
    held = (np.abs(v) == 1) & (G * v > 0)
    lowered = H - (np.abs(G) * held)[:, :, None] * np.eye(v.shape[1])
    bend = np.maximum(np.linalg.eigvalsh(lowered)[:, -1], 0)
    return (np.abs(G) - G * v).sum(axis=1) + bend * ((1 + np.abs(v)) ** 2).sum(axis=1) / 2


def cube_maximum(local: np.ndarray, n: int, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """An upper bound on each column over the cube, of shape (m,), and a point where it is high, of shape (m, n)."""
    crude = local[0] + np.abs(local[1:]).sum(axis=0)
    g = local[1 : n + 1].T if degree else np.zeros((local.shape[1], n))
    if degree < 2:
        return crude, np.sign(g)
    H = quadratic_hessian(local, n)
    v = _quadratic_peak(g, H)
    G = g + np.einsum("mij,mj->mi", H, v)
    value = local[0] - np.einsum("mii->m", H) / 4 + np.einsum("mi,mi->m", v, g + G) / 2
    higher_terms = np.abs(local[basis_size(n, 2) :]).sum(axis=0)
    return np.minimum(crude, value + greatest_rise(G, H, v) + higher_terms), v
