"""What a model's inequalities demand of the function outside its box."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from sosreg.shapes import CurvatureBound, FixedValue, Inequality, LevelCurvature, NormBound, SlopeBound, ValueBound

CURVATURES = (CurvatureBound, LevelCurvature)


class Interval(NamedTuple):
    lower: float
    upper: float

    @classmethod
    def allowed_by(cls, inequalities: Iterable[Inequality]) -> "Interval":
        lower, upper = -inf, inf
        for each in inequalities:
            lower = max(lower, each.lower)
            upper = min(upper, each.upper)
        return cls(lower, upper)

    def holds(self, value: float) -> bool:
        return self.lower <= value <= self.upper

    def nearest(self, value: float) -> float:
        return min(max(value, self.lower), self.upper)


ANYTHING = Interval(-inf, inf)
CONVEXITY = {1: Interval(0, inf), -1: Interval(-inf, 0)}  # the curvatures of a convex function, and of a concave one


def sources(inequalities: Iterable[Inequality]) -> tuple[str, ...]:
    """The distinct shapes that asked for them."""
    return tuple(dict.fromkeys(each.source for each in inequalities))


def is_free(fixed_value: Inequality, feature: int) -> bool:
    """Whether a value is fixed whatever this feature is."""
    return bool(fixed_value.box.lower[feature] < fixed_value.box.upper[feature])


class Limits(NamedTuple):
    """What some inequalities allow of one feature."""

    slope: Interval
    curvature: Interval
    has_norm: bool  # whether it is under a Euclidean Lipschitz bound
    has_value: bool  # whether the value is bounded, or fixed along it

    @classmethod
    def of(cls, feature: int, concerned: list[Inequality]) -> "Limits":
        fixed_along = any(isinstance(each, FixedValue) and is_free(each, feature) for each in concerned)
        return cls(
            slope=Interval.allowed_by(each for each in concerned if isinstance(each, SlopeBound)),
            curvature=Interval.allowed_by(each for each in concerned if isinstance(each, CURVATURES)),
            has_norm=any(isinstance(each, NormBound) for each in concerned),
            has_value=fixed_along or any(isinstance(each, ValueBound) for each in concerned),
        )


class Demands:
    """The inequalities that hold everywhere, and those whose `within` reaches past a face. Others end at the box."""

    def __init__(self, inequalities: Iterable[Inequality]) -> None:
        self.all = [each for each in inequalities if each.faces is None or each.faces]
        self.everywhere = [each for each in self.all if each.faces is None]
        self.partial = [each for each in self.all if each.faces]
        self._on_values = [each for each in self.everywhere if not each.features]
        self._by_feature: dict[int, list[Inequality]] = defaultdict(list)
        for each in self.everywhere:
            for feature in each.features:
                self._by_feature[feature].append(each)

    def of_kind(self, kind: type[Inequality] | tuple[type[Inequality], ...]) -> list[Inequality]:
        """Those of a kind that hold everywhere."""
        return [each for each in self.everywhere if isinstance(each, kind)]

    def touching(self, features: Iterable[int]) -> list[Inequality]:
        """Those that hold everywhere, and bound a derivative in one of the features."""
        return [each for feature in features for each in self._by_feature.get(feature, ())]

    def reaching(self, feature: int, side: int) -> list[Inequality]:
        """Those whose `within` reaches past this face."""
        return [each for each in self.partial if (feature, side) in (each.faces or ())]

    def about(self, feature: int, side: int | None = None) -> list[Inequality]:
        """Those on this feature or on the value: that hold everywhere, and with a side, also past that face."""
        found = self.touching([feature]) + self._on_values
        if side is not None:
            found += [each for each in self.reaching(feature, side) if feature in each.features or not each.features]
        return found

    def limits(self, feature: int, side: int | None = None) -> Limits:
        return Limits.of(feature, self.about(feature, side))
