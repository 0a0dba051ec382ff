"""What keeps quantile curves in order.

Inside the box, each curve p is proved to lie above, or below, its inner neighbour q. Such a proof needs room between q
and the other shapes. So under `Bounded`, each curve keeps a hair further from the bound than the next one out. Under
`Value` all curves meet, and p may pass q by a hair.

Outside the box, and for that hair, the curves are sorted: by a running minimum from the top, which keeps them concave,
or a running maximum from the bottom, which keeps them convex. Both keep values, slopes and homogeneity as stated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf, log

import numpy as np
from numpy.typing import NDArray

from sosreg.polynomials import Polynomial
from sosreg.shapes import (
    Above,
    Below,
    Bounded,
    CurvatureBound,
    Inequality,
    LevelCurvature,
    MixedBound,
    Shape,
    Value,
)

# A share of y's spread. With much less room, making an answer exact moves it off the optimum.
HAIR = 3e-4


def spread_of(y: NDArray[np.float64], weights: NDArray[np.float64] | None) -> float:
    """The standard deviation, unless outliers have made it larger than the range of the middle 80%."""
    lowest_decile, highest_decile = np.quantile(y, [0.1, 0.9], weights=weights, method="inverted_cdf")
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    measures = (float(np.sqrt(variance)), float(highest_decile - lowest_decile))
    return min((each for each in measures if each > 0), default=1.0)


@dataclass(frozen=True)
class Stack:
    """The shapes of `count` curves, ranked from the bottom."""

    shapes: tuple[Shape, ...]
    count: int
    middle: int  # the rank of the curve that is fitted first
    spread: float  # of y, or of log y with `log_y`
    log_y: bool

    @property
    def is_pinned(self) -> bool:
        return any(isinstance(shape, Value) for shape in self.shapes)

    def shapes_of(self, rank: int, inner: Polynomial | None) -> list[Shape]:
        """The shapes of one curve, given the polynomial of its inner neighbour if it has one."""
        shapes = [self._with_room(shape, rank) for shape in self.shapes]
        if inner is None:
            return shapes
        side = 1 if rank > self.middle else -1
        if self.is_pinned:
            coefficients = inner.coefficients.copy()
            coefficients[0] -= side * HAIR * self.spread
            inner = Polynomial(coefficients, inner.box)
        return [*shapes, Above(polynomial=inner) if side > 0 else Below(polynomial=inner)]

    def _with_room(self, shape: Shape, rank: int) -> Shape:
        if not isinstance(shape, Bounded) or self.is_pinned:
            return shape
        to_fit_below = rank if rank <= self.middle else 0
        to_fit_above = self.count - 1 - rank if rank >= self.middle else 0
        hair = HAIR * min(self.spread, self._width(shape))
        return Bounded(
            lower=self._moved(shape.lower, hair * to_fit_below),
            upper=self._moved(shape.upper, -hair * to_fit_above),
            within=dict(shape.within),
        )

    def _width(self, shape: Bounded) -> float:
        """The distance between the bounds, on the scale of `spread`."""
        if shape.lower is None or shape.upper is None or (self.log_y and shape.lower <= 0):
            return inf
        return log(shape.upper / shape.lower) if self.log_y else shape.upper - shape.lower

    def _moved(self, bound: float | None, step: float) -> float | None:
        if bound is None:
            return None
        return bound * exp(step) if self.log_y else bound + step


@dataclass(frozen=True)
class Sorting:
    """The shapes that a minimum of curves would break, and those that a maximum would."""

    against_minimum: tuple[str, ...]
    against_maximum: tuple[str, ...]

    @classmethod
    def of(cls, inequalities: Sequence[Inequality]) -> "Sorting":
        curvatures = [each for each in inequalities if isinstance(each, CurvatureBound | LevelCurvature)]
        mixed = [each.source for each in inequalities if isinstance(each, MixedBound)]
        bounded_below = [each.source for each in curvatures if each.lower > -inf]
        bounded_above = [each.source for each in curvatures if each.upper < inf]
        return cls(tuple(bounded_below + mixed), tuple(bounded_above + mixed))

    @property
    def obstacle(self) -> str:
        """The shapes that neither rule keeps together, or "" if one does."""
        if not (self.against_minimum and self.against_maximum):
            return ""
        return " and ".join(dict.fromkeys(self.against_minimum + self.against_maximum))

    def apply(self, curves: NDArray[np.float64]) -> NDArray[np.float64]:
        """Curves in order, from columns that are meant to rise from left to right."""
        if self.against_minimum:
            return np.maximum.accumulate(curves, axis=1)
        return np.minimum.accumulate(curves[:, ::-1], axis=1)[:, ::-1]
