"""Find the derivatives that the inequalities force to be constant, and the inequalities that contradict each other.

An inequality that holds with equality on an open set leaves a solver no interior. Every such case here pins one
derivative of the polynomial to a constant, everywhere. A pin fixes the coefficient of that derivative and zeroes all
coefficients above it, so it needs no linear algebra, and a zero holds without rounding.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from sosreg.polynomials import Basis, Box
from sosreg.polynomials.basis import Axes
from sosreg.shapes import Inequality, NormBound

SAME_LENGTH = 1e-14  # a gradient's least length counts as the Lipschitz constant when this close, relatively


class ShapeConflictError(ValueError):
    """No polynomial of the degree has all the shapes, with room to prove it."""


class Pin(NamedTuple):
    value: float
    causes: tuple[str, ...]


class Limit(NamedTuple):
    """Bounds on a derivative, and the inequality that they come from."""

    lower: float
    upper: float
    inequality: Inequality


def conflict(causes: Iterable[str], advice: str = "Drop or loosen one of them.") -> ShapeConflictError:
    return ShapeConflictError(f"These are at odds: {' and '.join(dict.fromkeys(causes))}. {advice}")


def merged(limits: Iterable[Limit]) -> tuple[float, float]:
    """The tightest lower and upper bounds."""
    lower, upper = -inf, inf
    for each in limits:
        lower, upper = max(lower, each.lower), min(upper, each.upper)
    return lower, upper


def nearest(value: float, lower: float, upper: float) -> float:
    return min(max(value, lower), upper)


def below(axes: Axes) -> list[Axes]:
    """The derivatives that `axes` is a derivative of."""
    return [part for count in range(len(axes)) for part in combinations(axes, count)]


class Presolve:
    """The pins that some inequalities imply, for polynomials in a basis on a box."""

    def __init__(self, inequalities: Sequence[Inequality], box: Box, basis: Basis) -> None:
        self.box, self.basis = box, basis
        self.limits: dict[Axes, list[Limit]] = defaultdict(list)
        for inequality in inequalities:
            for axes, lower, upper in inequality.ranges():
                self.limits[axes].append(Limit(lower, upper, inequality))
        self.pins: dict[Axes, Pin] = {}
        self._survives: dict[Axes, bool] = {}
        self._beyond_degree = Pin(0.0, (f"degree={basis.degree}",))
        self._pin_constant_columns(inequalities)

        count = -1
        while count < len(self.pins):  # one pin may force others
            count = len(self.pins)
            for axes, limits in self.limits.items():
                self._compare(axes, limits)
            for inequality in inequalities:
                self._flatten_rows(inequality)
                if isinstance(inequality, NormBound):
                    self._exhaust_norm(inequality)

    def known(self, axes: Axes) -> Pin | None:
        """The derivative's value, if it is forced to be one constant."""
        if axes not in self._survives:
            self._survives[axes] = self.basis.survives(axes)
        if not self._survives[axes]:
            return self._beyond_degree
        if not self.pins:
            return None
        for lower in below(axes):
            if lower in self.pins:
                return Pin(0.0, self.pins[lower].causes)
        return self.pins.get(axes)

    def _pin_constant_columns(self, inequalities: Sequence[Inequality]) -> None:
        """No row tells such a column's slope. It is 0, unless an equation tells, as for a price that is the unit."""
        constant = np.flatnonzero(self.box.lower == self.box.upper).tolist()
        for equation in inequalities:
            if equation.is_equation and (told := [a for a in constant if a in equation.features]):
                constant.remove(told[-1])
        for a in constant:
            if self.basis.survives((a,)):
                slope = nearest(0.0, *merged(self.limits.get((a,), [])))
                self.pins[a,] = Pin(slope, (f"the constant column {self.box.labels[a]!r} (give it a range in `box`)",))

    def _pin(self, axes: Axes, value: float, causes: tuple[str, ...]) -> None:
        known = self.known(axes)
        if known is None:
            self.pins[axes] = Pin(value, causes)
        elif known.value != value:
            raise conflict(causes + known.causes)

    def _compare(self, axes: Axes, limits: list[Limit]) -> None:
        """Set each lower bound on a derivative against each upper bound."""
        if known := self.known(axes):
            for each in limits:
                if not each.lower <= known.value <= each.upper:
                    raise conflict((each.inequality.source, *known.causes))
            return
        for above, under in product(limits, repeat=2):
            if above.lower < under.upper:
                continue
            causes: tuple[str, ...] = (above.inequality.source, under.inequality.source)
            overlap = self._overlap(above.inequality.box, under.inequality.box)
            if overlap >= 0 and above.lower > under.upper:
                raise conflict(causes)
            if overlap <= 0:
                if not self._is_constant(axes):
                    continue
                causes += self._beyond_degree.causes
            if above.lower > under.upper:
                raise conflict(causes)
            self._pin(axes, above.lower, causes)

    def _overlap(self, first: Box, second: Box) -> float:
        """Positive if the regions share an open set, 0 if they only touch, negative if they lie apart."""
        common = np.minimum(first.upper, second.upper) - np.maximum(first.lower, second.lower)
        return common[self.box.lower < self.box.upper].min(initial=1.0)

    def _is_constant(self, axes: Axes) -> bool:
        higher = (self.known(tuple(sorted((*axes, a)))) for a in range(self.box.n_features))
        return all(pin is not None and pin.value == 0 for pin in higher)

    def _flatten_rows(self, inequality: Inequality) -> None:
        """Pin to 0 the rest of each row whose diagonal sits at its bound."""
        for axes, lower, upper in inequality.ranges():
            known = self.known(axes)
            if known and known.value in (lower, upper):
                for coupled in inequality.couplings(axes):
                    self._pin(coupled, 0.0, (inequality.source, *known.causes))

    def _exhaust_norm(self, inequality: NormBound) -> None:
        """If the slopes' own bounds use up the whole Lipschitz constant, each slope sits at its bound."""
        least, causes = {}, [inequality.source]
        for a in inequality.features:
            everywhere = [each for each in self.limits[a,] if each.inequality.box in (self.box, inequality.box)]
            known = self.known((a,))
            least[a] = known.value if known else nearest(0.0, *merged(everywhere))
            if least[a]:
                causes += known.causes if known else [each.inequality.source for each in everywhere]
        excess = hypot(*least.values()) / inequality.upper - 1
        if excess > SAME_LENGTH:
            raise conflict(causes)
        if excess >= -SAME_LENGTH:
            for a, slope in least.items():
                self._pin((a,), slope, tuple(causes))
