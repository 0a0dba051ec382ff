"""What all shapes share: features, a region, and behaviour as immutable values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from sosreg.polynomials.basis import Axes
from sosreg.polynomials.box import Box, Feature, interval
from sosreg.polynomials.logarithms import LEVELS, Logarithms
from sosreg.shapes.inequality import Inequality

Features = Feature | Iterable[Feature]
Within = Mapping[Any, tuple[float, float]] | None
Statement = tuple[type[Inequality], Axes, float, float]  # an inequality without its box
NO_FEATURE: tuple[Any, ...] = ((),)  # the arguments of a shape that was given only empty lists


def checked_feature(feature: object) -> Feature:
    if isinstance(feature, str):
        return str(feature)
    if isinstance(feature, Integral) and not isinstance(feature, bool):
        return int(feature)
    raise ValueError(f"A feature is a column's name or position; got {feature!r}.")


def finite(name: str, value: object) -> float:
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise ValueError(f"{name} must be a finite number; got {value!r}.")
    return float(value)


def _listed(arguments: tuple[Features, ...]) -> tuple[Feature, ...]:
    features: list[object] = []
    for each in arguments:
        if isinstance(each, Iterable) and not isinstance(each, str | bytes | Mapping):
            features.extend(each)
        else:
            features.append(each)
    return NO_FEATURE if arguments and not features else tuple(map(checked_feature, features))


class Shape(ABC):
    """A property to impose on a fitted function. Shapes are immutable and hashable.

    Parameters
    ----------
    *features : str or int, or lists of them
        Columns, by name or by position in X. No argument means every feature of the polynomial; an empty list, none.
    within : {feature: (low, high)}, optional
        The shape is to hold on this part of the box only.
    """

    features: tuple[Feature, ...]
    within: tuple[tuple[Feature, tuple[float, float]], ...]

    def __init__(self, *features: Features, within: Within = None) -> None:
        if within is not None and not isinstance(within, Mapping):
            raise ValueError(f"within must be {{feature: (low, high)}}; got {within!r}.")
        ranges = [(checked_feature(feature), interval(feature, ends)) for feature, ends in (within or {}).items()]
        self.__dict__.update(features=_listed(features), within=tuple(sorted(ranges, key=repr)))

    @abstractmethod
    def _statements(self, axes: Axes) -> Iterable[Statement]:
        """What the shape says about the features at these positions."""

    @property
    def is_empty(self) -> bool:
        """Whether the shape is about no feature."""
        return self.features == NO_FEATURE

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments, apart from `within`, that were given."""
        return {k: v for k, v in self.__dict__.items() if k not in ("features", "within") and v is not None}

    def renamed(self, rename: Callable[[Feature], Feature]) -> Self:
        """The same shape, with each feature replaced."""
        within = {rename(feature): ends for feature, ends in self.within}
        return self if self.is_empty else type(self)(*map(rename, self.features), within=within, **self.options)

    def inequalities(self, box: Box, logarithms: Logarithms = LEVELS) -> list[Inequality]:
        """What the shape means for a polynomial on the box, which is in the polynomial's own units."""
        if self.is_empty:
            return []
        return [each for stated in self._stated(box, logarithms) for each in stated.in_logarithms(logarithms)]

    def _stated(self, box: Box, logarithms: Logarithms) -> list[Inequality]:
        axes = tuple(sorted(set(map(box.index, self.features)))) or tuple(range(box.n_features))
        region, faces = self._region(box, logarithms) if self.within else (box, None)
        source = repr(self)
        statements = self._statements(axes)
        return [kind(features, lower, upper, region, source, faces) for kind, features, lower, upper in statements]

    def _region(self, box: Box, logarithms: Logarithms) -> tuple[Box, frozenset[tuple[int, int]]]:
        """The part of the box that `within` covers, and the faces that it reaches past."""
        lower, upper, faces = box.lower.copy(), box.upper.copy(), set()
        for feature, ends in self.within:
            i = box.index(feature)
            low, high = logarithms.to_logs(np.repeat(np.array(ends)[:, None], box.n_features, axis=1))[:, i]
            lower[i], upper[i] = max(low, lower[i]), min(high, upper[i])
            if lower[i] > upper[i] or (lower[i] == upper[i] and box.lower[i] < box.upper[i]):
                raise ValueError(
                    f"The region of {self!r} holds no stretch of the box, where {user_range(box, logarithms, i)}. "
                    "Change `within`, or widen `box`."
                )
            if low < box.lower[i]:
                faces.add((i, -1))
            if high > box.upper[i]:
                faces.add((i, 1))
        return Box(lower, upper, box.names), frozenset(faces)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Shapes are immutable; make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash((type(self), frozenset(self.__dict__.items())))

    def __repr__(self) -> str:
        options = self.options | ({"within": dict(self.within)} if self.within else {})
        arguments = [*map(repr, self.features), *(f"{name}={value!r}" for name, value in options.items())]
        return f"{type(self).__name__}({', '.join(arguments)})"


def user_range(box: Box, logarithms: Logarithms, axis: int) -> str:
    """A feature's range in the user's units, for a message."""
    low, high = logarithms.from_logs(np.array([box.lower, box.upper]))[:, axis]
    return f"{box.labels[axis]!r} lies in [{low:.6g}, {high:.6g}]"


class RangeShape(Shape):
    """A shape with a `lower` bound, an `upper` bound, or both."""

    lower: float | None
    upper: float | None

    def __init__(
        self, *features: Features, lower: float | None = None, upper: float | None = None, within: Within = None
    ) -> None:
        super().__init__(*features, within=within)
        name = type(self).__name__
        low, high = interval(name, (-np.inf if lower is None else lower, np.inf if upper is None else upper))
        if not (np.isfinite(low) or np.isfinite(high)):
            raise ValueError(f"{name} needs a finite `lower` or `upper`; got lower={lower}, upper={upper}.")
        self.__dict__.update(lower=low if np.isfinite(low) else None, upper=high if np.isfinite(high) else None)

    @property
    def _range(self) -> tuple[float, float]:
        return -np.inf if self.lower is None else self.lower, np.inf if self.upper is None else self.upper
