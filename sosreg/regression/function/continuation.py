"""The fitted function outside its box. The rule: a stated shape holds wherever `predict` answers.

With c the point clipped to the box and d = x - c,

    f(x) = p(c) + sum_i s_i d_i + b_i d_i^2 / 2,

where s_i and b_i belong to the face that x_i has passed. For a convex feature, s_i bounds the partial derivative
over that face, from above on the upper face and from below on the lower one; f is then the infimal convolution of p
with a support function, which is convex. A face past which no such choice keeps every shape is closed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import inf

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import Polynomial, bernstein, chebyshev
from sosreg.polynomials.monomials import monomial_basis, positions
from sosreg.regression.function.envelope import Envelope
from sosreg.shapes import Inequality
from sosreg.sos.presolve import nearest

SIDES = (-1, 1)
ROUNDING = 1e-12  # numbers that differ by this share of their size count as equal


@dataclass(frozen=True)
class Face:
    """How the function goes on past one face of the box."""

    slope: float = 0.0
    curvature: float = 0.0
    closed_by: tuple[str, ...] = ()  # the shapes that no continuation keeps together
    flat: bool = False  # whether the rule gives slope 0, whatever the polynomial


def _bounds(inequalities: Sequence[Inequality], kind: str, feature: int | None = None) -> tuple[float, float]:
    chosen = [each for each in inequalities if each.kind == kind and (feature is None or feature in each.features)]
    return max((each.lower for each in chosen), default=-inf), min((each.upper for each in chosen), default=inf)


@lru_cache(maxsize=32)
def _face_map(n: int, degree: int) -> sp.csr_array:
    """The map from a polynomial's coefficients to those of its derivative across each face, on that face."""
    exponents = monomial_basis(n, max(degree - 1, 0))
    size, blocks = len(exponents), []
    for side, i in product(SIDES, range(n)):
        places = positions(np.delete(exponents, i, axis=1))
        restrict = sp.csr_array((float(side) ** exponents[:, i], (places, np.arange(size))))
        blocks.append(restrict @ chebyshev.derivative_map(n, degree, (i,))[:size])
    return sp.vstack(blocks, format="csr")


class Continuation:
    def __init__(self, polynomial: Polynomial, inequalities: Sequence[Inequality]) -> None:
        self.polynomial, self.box = polynomial, polynomial.box
        self.everywhere = [each for each in inequalities if each.faces is None]
        self.partial = [each for each in inequalities if each.faces]  # `within` regions that pass the box
        self.value_bounds = [each for each in self.everywhere + self.partial if each.kind == "value"]
        self.envelope = self._find_envelope()
        self.faces = [[self._face(i, side) for i in range(self.box.n_features)] for side in SIDES]
        self._slopes = np.array([[face.slope for face in row] for row in self.faces])
        self._curvatures = np.array([[face.curvature for face in row] for row in self.faces])
        self._closed = np.array([[bool(face.closed_by) for face in row] for row in self.faces])

    @cached_property
    def _face_slopes(self) -> np.ndarray:
        """The least, mean and greatest slope across each face, of shape (3, 2, n)."""
        n, degree = self.box.n_features, max(self.polynomial.degree - 1, 0)
        on_faces = (_face_map(n, self.polynomial.degree) @ self.polynomial.coefficients).reshape(2, n, -1)
        on_faces /= self.box.scale[:, None]
        low, high = bernstein.enclosure(on_faces, n - 1, degree)
        return np.array([low, on_faces @ chebyshev.means(n - 1, degree), high])

    def _is_linear(self, i: int) -> bool:
        """Whether the shapes make feature i linear, with one slope whatever the other features are."""
        slopes = _bounds(self.everywhere, "slope", i)
        pinned = self.box.lower[i] == self.box.upper[i] or slopes[0] == slopes[1]
        if not pinned and _bounds(self.everywhere, "curvature", i) != (0, 0):
            return False
        return bool(np.ptp(self._face_slopes[:, :, i]) <= ROUNDING * abs(self._face_slopes[1, 0, i]))

    def _find_envelope(self) -> Envelope | None:
        """The continuation of a convex or concave block of features that has a Euclidean Lipschitz bound."""
        curved = [each for each in self.everywhere if each.kind == "curvature"]
        for norm in (each for each in self.everywhere if each.kind == "norm"):
            group = [a for a in norm.features if not self._is_linear(a)]
            touching = [each for each in self.everywhere if set(each.features) & set(group)]
            norms = [each for each in touching if each.kind == "norm"]
            for sign, wanted in (1, (0, inf)), (-1, (-inf, 0)):
                if (
                    any(each.features == norm.features and (each.lower, each.upper) == wanted for each in curved)
                    and all(set(each.features) <= set(norm.features) for each in touching)
                    and all(_bounds(curved, "curvature", a) == wanted for a in group)
                    and all(each.features == norm.features for each in norms)
                    and not any(each.kind == "mixed" for each in touching)
                    and group
                ):
                    used = self._face_slopes[1, 0, [a for a in norm.features if a not in group]]
                    slopes = np.array([_bounds(self.everywhere, "slope", a) for a in group]).T
                    radius = np.sqrt(max(min(each.upper for each in norms) ** 2 - used @ used, 0))
                    return Envelope(self.polynomial, group, sign, radius, slopes)
        return None

    def _face(self, i: int, side: int) -> Face:
        extended = [each for each in self.partial if (i, side) in (each.faces or ())]
        stated = self.everywhere + extended
        closed = Face(closed_by=tuple(dict.fromkeys(e.source for e in stated if i in e.features or e.kind == "value")))
        if self.envelope and i in self.envelope.group:
            return closed if extended else Face()
        low, mean, high = self._face_slopes[:, SIDES.index(side), i].tolist()
        least, most = _bounds(stated, "curvature", i)
        limits, own_limits = _bounds(stated, "slope", i), _bounds(self.everywhere, "slope", i)
        has_norm, has_bounds = _bounds(stated, "norm", i)[1] < inf, _bounds(stated, "value") != (-inf, inf)
        if least <= 0 <= most and self._is_linear(i):
            return Face(nearest(mean, *limits), flat=limits == (0, 0))
        if (least, most) == (-inf, inf):
            slope = nearest(0.0 if has_norm or has_bounds else mean, *limits)
            # Under a Euclidean bound, a slope may shrink but not grow.
            kept = limits[0] <= limits[1] and not (has_norm and slope != nearest(0.0, *own_limits))
            return Face(slope, flat=has_bounds and slope == 0) if kept else closed
        if has_norm or (least > -inf and most < inf):
            return closed
        rising = (least > -inf) == (side > 0)  # whether the slope must not fall as x leaves the box
        slope, curvature = nearest(high if rising else low, *own_limits), nearest(0.0, least, most)
        if not limits[0] <= slope <= limits[1] or (curvature and abs(limits[rising]) < inf):
            return closed
        return Face(slope, curvature)

    def can_clamp(self, sign: int) -> bool:
        """Whether max(f, lower), for sign 1, or min(f, upper) keeps every shape."""

        def keeps(each: Inequality) -> bool:
            if each.kind == "curvature":
                return each.lower <= 0 <= each.upper and each.signs() == [sign]
            return each.kind == "value" or (each.kind != "mixed" and each.lower <= 0 <= each.upper)

        return all(map(keeps, self.everywhere + self.partial))

    @property
    def is_total(self) -> bool:
        """Whether every row gets an answer."""
        clamped = all(
            each.faces is None and self.can_clamp(sign) for each in self.value_bounds for sign in each.signs()
        )
        return not self._closed.any() and (clamped or all(face.flat for row in self.faces for face in row))

    def extend(self, rows: np.ndarray, at_box: np.ndarray, order: int) -> np.ndarray:
        """Values (order 0), gradients (1) or Hessians (2) at rows outside the box, given p's at the clipped rows."""
        d = rows - self.box.clip(rows)
        result = self._unbounded(rows, d, at_box, order)
        if self.value_bounds:
            values = self._unbounded(rows, d, self.polynomial.evaluate(self.box.clip(rows)), 0) if order else result
            for each in sorted(self.value_bounds, key=lambda each: each.faces is not None):
                self._keep_bounds(each, rows, d, values, result)
        return result

    def _unbounded(self, rows: np.ndarray, d: np.ndarray, at_box: np.ndarray, order: int) -> np.ndarray:
        passed, above = d != 0, d > 0
        if self._closed.any() and (refused := passed & np.where(above, *self._closed[::-1])).any():
            row, i = np.argwhere(refused)[0]
            shapes = " and ".join(self.faces[int(above[row, i])][i].closed_by)
            self.box.select([i]).require_inside(
                rows[[row]][:, [i]], f"No continuation keeps {shapes} there; widen `box`."
            )
        result = at_box.copy()
        if self.envelope:
            searched = passed[:, self.envelope.group].any(axis=1)
            result[searched] = self.envelope.evaluate(rows[searched], order)
            passed[:, self.envelope.group] = False
        slopes, curvatures = np.where(above, *self._slopes[::-1]), np.where(above, *self._curvatures[::-1])
        if order == 0:
            return result + (d * (slopes + curvatures * d / 2)).sum(axis=1)
        if order == 1:
            return np.where(passed, slopes + curvatures * d, result)
        return np.where(passed[:, :, None] | passed[:, None, :], curvatures[:, None] * np.eye(d.shape[1]), result)

    def _keep_bounds(
        self, bound: Inequality, rows: np.ndarray, d: np.ndarray, values: np.ndarray, result: np.ndarray
    ) -> None:
        """Clamp, in place, the rows that cross a bound on the value; or refuse them."""
        concerned = np.ones(len(rows), dtype=bool)
        if bound.faces is not None:
            left_out = np.array([[(i, side) not in bound.faces for i in range(d.shape[1])] for side in SIDES])
            concerned = bound.box.contains(self.box.clip(rows)) & ~((d != 0) & np.where(d > 0, *left_out[::-1])).any(
                axis=1
            )
        for sign in bound.signs():
            limit = bound.lower if sign > 0 else bound.upper
            excess = sign * (limit - values) * concerned
            if bound.faces is None and self.can_clamp(sign):
                result[excess > 0] = 0.0
                values[excess > 0] = limit
            elif excess.max() > ROUNDING * np.abs(self.polynomial.coefficients).sum():
                raise ValueError(
                    f"At {rows[excess.argmax()].tolist()}, outside the box, the other shapes force the fit across the "
                    f"bound of {bound.source}. Widen `box` to cover such rows."
                )
