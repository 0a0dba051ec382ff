"""The shapes. Each takes features by name or position (none means all) and `within={feature: (low, high)}`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from math import inf
from numbers import Real
from typing import Any, Self

import numpy as np

from sosreg.polynomials import Box, Logarithms
from sosreg.polynomials.basis import Axes
from sosreg.polynomials.box import Feature
from sosreg.shapes.comparison import Above, Below
from sosreg.shapes.inequality import Inequality
from sosreg.shapes.kinds import CurvatureBound, FixedValue, MixedBound, NormBound, SlopeBound, ValueBound
from sosreg.shapes.logarithmic import ElasticitySum
from sosreg.shapes.shape import Features, RangeShape, Shape, Statement, Within, checked_feature, finite, user_range

LOGARITHM_ROUNDING = 1e-15  # two machines' logarithms of one number may differ by this share


class Convex(Shape):
    """Jointly convex in the features: that block of the Hessian is positive semidefinite."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(CurvatureBound, axes, 0.0, inf)]


class Concave(Shape):
    """Jointly concave in the features: that block of the Hessian is negative semidefinite.

    With `power`, which needs y in logarithms, it is the function to that power that is concave. A power of 0.5 keeps
    isoquants convex, and allows returns to scale of up to 2.
    """

    power: float | None

    def __init__(self, *features: Features, power: float | None = None, within: Within = None) -> None:
        super().__init__(*features, within=within)
        if power is not None and finite("power", power) <= 0:
            raise ValueError(f"power must be above 0; got {power!r}.")
        self.__dict__.update(power=None if power in (None, 1) else finite("power", power))

    def _stated(self, box: Box, logarithms: Logarithms) -> list[Inequality]:
        (plain,) = super()._stated(box, logarithms)
        assert isinstance(plain, CurvatureBound)
        return [replace(plain, power=self.power) if self.power else plain]

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(CurvatureBound, axes, -inf, 0.0)]


class Curvature(RangeShape):
    """Every eigenvalue of the features' block of the Hessian lies between `lower` and `upper`."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(CurvatureBound, axes, *self._range)]


class Increasing(Shape):
    """Never falling as one of the features rises."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(SlopeBound, (a,), 0.0, inf) for a in axes]


class Decreasing(Shape):
    """Never rising as one of the features rises."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(SlopeBound, (a,), -inf, 0.0) for a in axes]


class Slope(RangeShape):
    """The partial derivative along each feature lies between `lower` and `upper`."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(SlopeBound, (a,), *self._range) for a in axes]


class Lipschitz(Shape):
    """``abs(f(x) - f(x')) <= constant * norm(x - x')`` as the features vary, for `norm` 2 or 1."""

    constant: float
    norm: int

    def __init__(self, *features: Features, constant: float, norm: int = 2, within: Within = None) -> None:
        super().__init__(*features, within=within)
        if not isinstance(constant, Real) or not 0 <= float(constant) < inf:
            raise ValueError(f"A Lipschitz constant must be a finite number, 0 or more; got {constant!r}.")
        if norm not in (1, 2):
            raise ValueError(f"A Lipschitz norm must be 1 or 2; got {norm!r}.")
        self.__dict__.update(constant=float(constant), norm=int(norm))

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        if self.norm == 1 or len(axes) == 1 or self.constant == 0:
            return [(SlopeBound, (a,), -self.constant, self.constant) for a in axes]
        return [(NormBound, axes, -inf, self.constant)]


class Bounded(RangeShape):
    """The value lies between `lower` and `upper`."""

    def __init__(self, *, lower: float | None = None, upper: float | None = None, within: Within = None) -> None:
        super().__init__(lower=lower, upper=upper, within=within)

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(ValueBound, (), *self._range)]


def _pairs(shape: Shape, axes: Axes) -> Iterable[Axes]:
    if shape.features and len(axes) < 2:
        raise ValueError(f"{shape!r} is about pairs of features; name two or more.")
    return combinations(axes, 2)


class Supermodular(Shape):
    """The features are complements: each mixed second derivative is 0 or more."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(MixedBound, pair, 0.0, inf) for pair in _pairs(self, axes)]


class Submodular(Shape):
    """The features are substitutes: each mixed second derivative is 0 or less."""

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(MixedBound, pair, -inf, 0.0) for pair in _pairs(self, axes)]


class Homogeneous(Shape):
    """Scaling the features by s scales the function by ``s ** degree``. They and y must be in logarithms."""

    degree: float

    def __init__(self, *features: Features, degree: float = 1, within: Within = None) -> None:
        if within:
            raise ValueError("Homogeneous takes no `within`: a polynomial that is so anywhere is so everywhere.")
        super().__init__(*features)
        self.__dict__.update(degree=finite("degree", degree))

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(ElasticitySum, axes, self.degree, self.degree)]


class Value(Shape):
    """The function `equals` a number `at` a point ``{feature: number}``, whatever the features not named are."""

    at: tuple[tuple[Feature, float], ...]
    equals: float

    def __init__(self, at: Mapping[Any, float], equals: float, *, within: Within = None) -> None:
        if not isinstance(at, Mapping) or not at or within:
            raise ValueError(f"Value needs at={{feature: number}}, and takes no `within`; got at={at!r}.")
        super().__init__()
        point = [(checked_feature(feature), finite(f"at[{feature!r}]", number)) for feature, number in at.items()]
        self.__dict__.update(at=tuple(sorted(point, key=repr)), equals=finite("equals", equals))

    @property
    def options(self) -> dict[str, Any]:
        return {"at": dict(self.at), "equals": self.equals}

    def renamed(self, rename: Callable[[Feature], Feature]) -> Self:
        return type(self)({rename(feature): number for feature, number in self.at}, self.equals)

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return [(FixedValue, (), self.equals, self.equals)]

    def _stated(self, box: Box, logarithms: Logarithms) -> list[Inequality]:
        point = {}
        for feature, number in self.at:
            i = box.index(feature)
            wanted = logarithms.to_logs(np.full(box.n_features, number))
            inside = float(box.clip(wanted)[i])
            if abs(wanted[i] - inside) > LOGARITHM_ROUNDING * abs(inside):
                raise ValueError(f"{self!r} is outside the box, where {user_range(box, logarithms, i)}. Widen `box`.")
            point[i] = (inside, inside)
        return [replace(each, box=box.replace(point)) for each in super()._stated(box, logarithms)]


_ALL = Convex, Concave, Curvature, Increasing, Decreasing, Slope, Lipschitz, Bounded, Supermodular, Submodular
SHAPES: dict[str, type[Shape]] = {shape.__name__: shape for shape in (*_ALL, Homogeneous, Value, Above, Below)}
