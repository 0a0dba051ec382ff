"""The shapes. Each takes features by name or position (none means all) and `within={feature: (low, high)}`."""

from collections.abc import Iterable
from itertools import combinations
from math import inf
from numbers import Real
from typing import Any

from sosreg.polynomials.box import Feature
from sosreg.shapes.inequality import Axes
from sosreg.shapes.shape import RangeShape, Shape, Statement, Within


class Convex(Shape):
    """Jointly convex in the features: that block of the Hessian is positive semidefinite."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("curvature", axes, 0.0, inf)]


class Concave(Shape):
    """Jointly concave in the features: that block of the Hessian is negative semidefinite."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("curvature", axes, -inf, 0.0)]


class Curvature(RangeShape):
    """Every eigenvalue of the features' block of the Hessian lies between `lower` and `upper`."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("curvature", axes, *self._range)]


class Increasing(Shape):
    """Never falling as one of the features rises."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("slope", (a,), 0.0, inf) for a in axes]


class Decreasing(Shape):
    """Never rising as one of the features rises."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("slope", (a,), -inf, 0.0) for a in axes]


class Slope(RangeShape):
    """The partial derivative along each feature lies between `lower` and `upper`."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("slope", (a,), *self._range) for a in axes]


class Lipschitz(Shape):
    """``abs(f(x) - f(x')) <= constant * norm(x - x')`` as the features vary, for `norm` 2 or 1."""

    constant: float
    norm: int

    def __init__(self, *features: Feature, constant: float, norm: int = 2, within: Within = None) -> None:
        super().__init__(*features, within=within)
        if not isinstance(constant, Real) or not 0 <= float(constant) < inf:
            raise ValueError(f"A Lipschitz constant must be a finite number, 0 or more; got {constant!r}.")
        if norm not in (1, 2):
            raise ValueError(f"A Lipschitz norm must be 1 or 2; got {norm!r}.")
        self.__dict__.update(constant=float(constant), norm=int(norm))

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        if self.norm == 1 or len(axes) == 1 or self.constant == 0:
            return [("slope", (a,), -self.constant, self.constant) for a in axes]
        return [("norm", axes, -inf, self.constant)]


class Bounded(RangeShape):
    """The value lies between `lower` and `upper`."""

    def __init__(self, *, lower: float | None = None, upper: float | None = None, within: Within = None) -> None:
        super().__init__(lower=lower, upper=upper, within=within)

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("value", (), *self._range)]


def _pairs(shape: Shape, axes: Axes) -> Iterable[Axes]:
    if shape.features and len(axes) < 2:
        raise ValueError(f"{shape!r} is about pairs of features; name two or more.")
    return combinations(axes, 2)


class Supermodular(Shape):
    """The features are complements: each mixed second derivative is 0 or more."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("mixed", pair, 0.0, inf) for pair in _pairs(self, axes)]


class Submodular(Shape):
    """The features are substitutes: each mixed second derivative is 0 or less."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [("mixed", pair, -inf, 0.0) for pair in _pairs(self, axes)]


_WITHOUT_NUMBERS: list[type[Shape]] = [Convex, Concave, Increasing, Decreasing, Supermodular, Submodular]
_BY_WORD = {shape.__name__.lower(): shape for shape in _WITHOUT_NUMBERS}
_WITH_NUMBERS: list[type[Shape]] = [Curvature, Slope, Lipschitz, Bounded]
SHAPES = {shape.__name__: shape for shape in _WITHOUT_NUMBERS + _WITH_NUMBERS}


def as_shapes(shape: Any) -> tuple[Shape, ...]:
    """The distinct shapes in a `shape` argument: one shape or word, or a list of them."""
    given = shape if isinstance(shape, list | tuple) else [] if shape is None else [shape]
    for item in given:
        if not isinstance(item, Shape) and not (isinstance(item, str) and item in _BY_WORD):
            raise ValueError(
                f"Unknown shape {item!r}. Give one of the words {list(_BY_WORD)}, or an object such as "
                "Convex('price') or Lipschitz(constant=2), or a list of them."
            )
    return tuple(dict.fromkeys(_BY_WORD[item]() if isinstance(item, str) else item for item in given))
