"""The face formula. With c the point clipped to the box and d = x - c, all in the polynomial's units,

    f(x) = p(c) + sum_i s_i d_i + b_i d_i^2 / 2,

where s_i and b_i belong to the face that x_i has passed. The first line that fits a feature gives them:

    the feature's shapes                 s                                        b
    -----------------------------------  ---------------------------------------  ------------------------
    make it linear                       its one slope                            0
    no curvature; Euclidean, or a value  the allowed slope nearest 0              0
    no curvature                         the allowed slope nearest the mean       0
    curvature and Euclidean              closed
    curvature bounded on both sides      closed
    curvature, with y in logarithms      closed
    curvature bounded on one side        the slope's bound over the face          the allowed b nearest 0

The last line makes f the infimal convolution of p with a sum of convex functions of one feature each, which is convex.
Where s log x would bend the wrong way, a logged feature goes on straight in levels, as s (exp(d) - 1).
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from sosreg.polynomials import Logarithms, Polynomial
from sosreg.regression.function.demands import ANYTHING, Demands, Interval, Limits, sources
from sosreg.regression.function.face_slopes import FaceSlopes
from sosreg.regression.function.restriction import SIDES

ROUNDING = 1e-12  # slopes that differ by this share of their size count as equal


@dataclass(frozen=True)
class Face:
    """How the function goes on past one face of the box."""

    slope: float = 0.0
    curvature: float = 0.0
    in_levels: bool = False  # whether a logged feature goes on straight in levels
    flat: bool = False  # whether the rule gives slope 0, whatever the polynomial
    closed_by: tuple[str, ...] = ()  # the shapes that no continuation keeps together


@dataclass(frozen=True)
class FaceRules:
    """The table above, for one polynomial. With `flat`, a feature without curvature always takes the second line."""

    polynomial: Polynomial
    demands: Demands
    logarithms: Logarithms
    flat: bool

    @cached_property
    def slopes(self) -> FaceSlopes:
        return FaceSlopes.of(self.polynomial)

    def is_linear(self, feature: int) -> bool:
        """Whether the shapes make the feature linear, with one slope whatever the other features are."""
        box, limits = self.polynomial.box, self.demands.limits(feature)
        is_constant = box.lower[feature] == box.upper[feature]
        if not (is_constant or limits.slope.lower == limits.slope.upper or limits.curvature == (0, 0)):
            return False
        return bool(self.slopes.spread(feature) <= ROUNDING * abs(self.slopes.mean[0, feature]))

    def closed(self, feature: int, side: int) -> Face:
        return Face(closed_by=sources(self.demands.about(feature, side) + self.demands.reaching(feature, side)))

    def face(self, feature: int, side: int) -> Face:
        limits = self.demands.limits(feature, side)
        curvature = limits.curvature
        if curvature.holds(0) and self.is_linear(feature):
            return Face(limits.slope.nearest(self._mean(feature, side)), flat=limits.slope == (0, 0))
        if curvature == ANYTHING:
            return self._without_curvature(feature, side, limits)
        is_two_sided = curvature.lower > -inf and curvature.upper < inf
        if limits.has_norm or is_two_sided or self.logarithms.log_y:
            return self.closed(feature, side)
        return self._with_curvature(feature, side, limits)

    def _mean(self, feature: int, side: int) -> float:
        return float(self.slopes.mean[SIDES.index(side), feature])

    def _slopes_in_box(self, feature: int) -> Interval:
        """The slopes that the polynomial is known to keep to on the whole box."""
        return self.demands.limits(feature).slope

    def _without_curvature(self, feature: int, side: int, limits: Limits) -> Face:
        seeks_flat = self.flat or limits.has_norm or limits.has_value
        slope = limits.slope.nearest(0.0 if seeks_flat else self._mean(feature, side))
        # Under a Euclidean bound, a slope may shrink but not grow.
        grows = limits.has_norm and slope != self._slopes_in_box(feature).nearest(0.0)
        if grows or not limits.slope.holds(slope):
            return self.closed(feature, side)
        return Face(slope, flat=seeks_flat and slope == 0)

    def _with_curvature(self, feature: int, side: int, limits: Limits) -> Face:
        sign = 1 if limits.curvature.lower > -inf else -1  # convex, or concave
        if sign == side:  # the slope must not fall as x leaves the box
            bound, limit_ahead = self.slopes.greatest, limits.slope.upper
        else:
            bound, limit_ahead = self.slopes.least, limits.slope.lower
        slope = self._slopes_in_box(feature).nearest(float(bound[SIDES.index(side), feature]))
        curvature = limits.curvature.nearest(0.0)
        outgrows_limit = curvature != 0 and abs(limit_ahead) < inf
        if outgrows_limit or not limits.slope.holds(slope):
            return self.closed(feature, side)
        return Face(slope, curvature, in_levels=feature in self.logarithms.axes and sign * slope > 0)


class FaceFormula:
    """The faces of all features, as (lower, upper) pairs, ready for many rows."""

    def __init__(self, faces: list[tuple[Face, Face]]) -> None:
        self._slopes = np.array([[face.slope for face in pair] for pair in faces])
        self._curvatures = np.array([[face.curvature for face in pair] for pair in faces])
        self._in_levels = np.array([[face.in_levels for face in pair] for pair in faces])

    def extend(self, d: np.ndarray, at_box: np.ndarray, order: int) -> np.ndarray:
        """Values (order 0), gradients (1) or Hessians (2) at steps d from the box, given those where they start."""
        terms = self._terms(d, order)
        passed = d != 0
        if order == 0:
            return at_box + terms.sum(axis=1)
        if order == 1:
            return np.where(passed, terms, at_box)
        return np.where(passed[:, :, None] | passed[:, None, :], terms[:, None] * np.eye(d.shape[1]), at_box)

    def _terms(self, d: np.ndarray, order: int) -> np.ndarray:
        """Each feature's term, or its derivative of that order."""
        s = of_passed_face(self._slopes, d)
        b = of_passed_face(self._curvatures, d)
        if order == 0:
            terms = d * (s + b * d / 2)
        elif order == 1:
            terms = s + b * d
        else:
            terms = b
        if self._in_levels.any():
            straight = of_passed_face(self._in_levels, d)
            terms[straight] = s[straight] * (np.exp if order else np.expm1)(d[straight])
        return terms


def of_passed_face(table: np.ndarray, d: np.ndarray) -> np.ndarray:
    """From a table of shape (n_features, 2), the entry of the face that each step d has passed."""
    return np.where(d > 0, table[:, 1], table[:, 0])
