"""Bounds on the value, outside the box. A row that crosses one is clamped if that keeps every shape, or refused."""

from typing import NamedTuple

import numpy as np

from sosreg.polynomials import Polynomial
from sosreg.regression.function.demands import CURVATURES, Demands, is_free
from sosreg.regression.function.faces import of_passed_face
from sosreg.regression.function.restriction import SIDES
from sosreg.shapes import FixedValue, Inequality, MixedBound, ValueBound

ROUNDING = 1e-12  # a value crosses a bound if it does so by more than this share of the polynomial's size


class Crossing(NamedTuple):
    row: int
    source: str


def _survives_clamp(inequality: Inequality, sign: int) -> bool:
    """Whether max(f, a constant), for sign 1, or min(f, a constant) keeps the inequality."""
    allows_constants = inequality.lower <= 0 <= inequality.upper
    if isinstance(inequality, ValueBound | FixedValue):
        return True
    if isinstance(inequality, MixedBound):
        return False
    if isinstance(inequality, CURVATURES):
        return allows_constants and inequality.signs() == [sign]
    return allows_constants


class ValueBounds:
    def __init__(self, polynomial: Polynomial, demands: Demands) -> None:
        self.box = polynomial.box
        self.allowance = ROUNDING * np.abs(polynomial.coefficients).sum()
        features = range(polynomial.n_features)
        # A value that is fixed at a single point says nothing outside the box.
        slices = [each for each in demands.of_kind(FixedValue) if any(is_free(each, i) for i in features)]
        bounds = [each for each in demands.all if isinstance(each, ValueBound)]
        self.clamped: list[tuple[Inequality, int]] = []
        self.checked: list[tuple[Inequality, int]] = [(each, sign) for each in slices for sign in each.signs()]
        for bound in bounds:
            for sign in bound.signs():
                if bound.faces is None and all(_survives_clamp(each, sign) for each in demands.all):
                    self.clamped.append((bound, sign))
                else:
                    self.checked.append((bound, sign))

    def __bool__(self) -> bool:
        return bool(self.clamped or self.checked)

    def clamp(self, values: np.ndarray) -> np.ndarray:
        for bound, sign in self.clamped:
            values = np.maximum(values, bound.lower) if sign > 0 else np.minimum(values, bound.upper)
        return values

    def crossing(self, rows: np.ndarray, values: np.ndarray) -> Crossing | None:
        """A row whose clamped value still crosses a bound, if there is one."""
        for bound, sign in self.checked:
            excess = np.where(self._concerns(bound, rows), sign * (bound.bound(sign) - values), 0.0)
            if excess.max() > self.allowance:
                return Crossing(int(excess.argmax()), bound.source)
        return None

    def _concerns(self, bound: Inequality, rows: np.ndarray) -> np.ndarray:
        """Whether the bound was asked for at each row."""
        features = range(self.box.n_features)
        if isinstance(bound, FixedValue):
            fixed = [i for i in features if not is_free(bound, i)]
            return bound.box.select(fixed).contains(rows[:, fixed])
        if bound.faces is None:
            return np.ones(len(rows), dtype=bool)
        clipped = self.box.clip(rows)
        d = rows - clipped
        reached = np.array([[(i, side) in bound.faces for side in SIDES] for i in features])
        return bound.box.contains(clipped) & ((d == 0) | of_passed_face(reached, d)).all(axis=1)
