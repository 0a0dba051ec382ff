"""The least convex function that agrees with a convex polynomial p on its box, which is the best of its tangent planes:

    f(x) = max over c in the box of  p(c) + grad p(c)'(x - c).

f leaves each face at p's own slope. Its gradient is p's at the point of contact c, so it keeps every bound on the
gradient. With H the Hessian of p at c, h the expression above as a function of c, and F the coordinates of c that
no face holds, c moves with x so that h stays stationary, which gives

    Hessian of f = H[:, F] (-h''[F, F])^-1 H[F, :].

A concave polynomial is handled through its negative.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sosreg.maxima.ascent import expand
from sosreg.maxima.cells import unit_box
from sosreg.polynomials import Basis, Polynomial
from sosreg.polynomials.factors import blocks
from sosreg.regression.function.contact import ContactSearch
from sosreg.regression.function.restriction import restriction

MOST_FEATURES = 4  # with more, the global search costs too much for each row
SEARCH_WIDTH = 128  # about how many numbers the search holds for each row
GRID_POINTS = {1: 2, 2: 17, 3: 7, 4: 5}  # along each axis of the rough grid, by the number of features
FLAT = 1e-10  # a direction along which h curves by less than this share of its greatest curvature is a ridge


@lru_cache(maxsize=MOST_FEATURES)
def _boundary_grid(n: int) -> np.ndarray:
    """Evenly spaced points on the faces of the unit box."""
    count = GRID_POINTS[n]
    points = np.linspace(-1, 1, count)[np.indices((count,) * n).reshape(n, -1).T]
    return points[(np.abs(points) == 1).any(axis=1)]


@dataclass(frozen=True)
class TangentPlanes:
    polynomial: Polynomial
    group: list[int]  # every feature that is not constant
    sign: int  # 1 if convex, -1 if concave

    label = "best tangent plane"

    @cached_property
    def _search(self) -> ContactSearch:
        polynomial = self.polynomial
        n = polynomial.n_features
        coefficients = self.sign * polynomial.coefficients
        coefficients[0] = 0.0  # a constant moves no point of contact, and would cost digits
        for axis in reversed(range(n)):
            if axis not in self.group:
                coefficients = restriction(n, polynomial.degree, axis, 0.0) @ coefficients
                n -= 1
        return ContactSearch(coefficients, Basis.full(n, polynomial.degree))

    @property
    def _needs_search(self) -> bool:
        """If not, the plane at the nearest point of the box is the best."""
        return len(self.group) > 1 and self.polynomial.degree > 1

    def evaluate(self, rows: np.ndarray, order: int, roughly: bool) -> np.ndarray:
        """Values (order 0), gradients (1) or Hessians (2) at rows outside the box, with constant features clipped."""
        if roughly and order == 0:
            return self._estimate(rows)
        parts = [self._evaluate(rows[part], order) for part in blocks(len(rows), SEARCH_WIDTH)]
        return np.concatenate(parts)

    def _evaluate(self, rows: np.ndarray, order: int) -> np.ndarray:
        box = self.polynomial.box
        z = box.to_unit(rows)
        contacts = np.clip(z, -1, 1)
        if self._needs_search:
            contacts[:, self.group] = self._search(z[:, self.group])
        if order == 0:
            return self._heights(contacts, z)
        if order == 1:
            return self._unit.evaluate(contacts, 1) / box.scale
        if not self._needs_search:
            return np.zeros((len(rows), box.n_features, box.n_features))
        return self._hessians(contacts, z) / np.outer(box.scale, box.scale)

    @cached_property
    def _unit(self) -> Polynomial:
        """The polynomial in z, where a point of contact loses no digits to the box's distance from the origin."""
        return Polynomial(self.polynomial.coefficients, unit_box(self.polynomial.n_features))

    def _heights(self, contacts: np.ndarray, z: np.ndarray) -> np.ndarray:
        rises = self._unit.evaluate(contacts, 1) * (z - contacts)
        return self._unit.evaluate(contacts) + rises[:, self.group].sum(axis=1)

    def _hessians(self, contacts: np.ndarray, z: np.ndarray) -> np.ndarray:
        c = contacts[:, self.group]
        lifted = np.column_stack([np.ones(len(z)), z[:, self.group]])
        h = expand(self._search.table @ lifted.T, self._search.basis, c)
        free = np.abs(c) < 1
        stiffness = -h.hessian * (free[:, :, None] & free[:, None, :])
        H = self._unit.evaluate(contacts, 2)[:, :, self.group] * free[:, None, :]
        return self.sign * H @ np.linalg.pinv(stiffness, FLAT, hermitian=True) @ H.mT

    def _estimate(self, rows: np.ndarray) -> np.ndarray:
        """Nearly the values, at little cost: the best of a grid of planes and the plane at the nearest point."""
        z = self.polynomial.box.to_unit(rows)
        heights = self._heights(np.clip(z, -1, 1), z)
        if not self._needs_search:
            return heights
        grid = _boundary_grid(len(self.group))
        points = np.zeros((len(grid), z.shape[1]))
        points[:, self.group] = grid
        slopes = self.sign * self._unit.evaluate(points, 1)[:, self.group]
        intercepts = self.sign * self._unit.evaluate(points) - (slopes * grid).sum(axis=1)
        best = self.sign * heights
        for part in blocks(len(rows), len(grid)):
            best[part] = np.maximum(best[part], (z[part, self.group] @ slopes.T + intercepts).max(axis=1))
        return self.sign * best
