"""What all shapes share: features, a region, and behaviour as immutable values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np

from sosreg.polynomials.box import Box, Feature, interval
from sosreg.shapes.inequality import Axes, Inequality, Kind

Within = Mapping[Any, tuple[float, float]] | None
Statement = tuple[Kind, Axes, float, float]  # an inequality without its box


def _checked(feature: object) -> Feature:
    if isinstance(feature, str):
        return str(feature)
    if isinstance(feature, Integral) and not isinstance(feature, bool):
        return int(feature)
    raise ValueError(f"A feature is a column's name or position, each given as its own argument; got {feature!r}.")


class Shape(ABC):
    """A property to impose on a polynomial. Shapes are immutable and hashable.

    Parameters
    ----------
    *features : str or int
        Columns, by name or by position in X. None means every feature of the polynomial.
    within : {feature: (low, high)}, optional
        The shape is to hold on this part of the box only.
    """

    features: tuple[Feature, ...]
    within: tuple[tuple[Feature, tuple[float, float]], ...]

    def __init__(self, *features: Feature, within: Within = None) -> None:
        if within is not None and not isinstance(within, Mapping):
            raise ValueError(f"within must be {{feature: (low, high)}}; got {within!r}.")
        ranges = [(_checked(feature), interval(feature, ends)) for feature, ends in (within or {}).items()]
        self.__dict__.update(features=tuple(map(_checked, features)), within=tuple(sorted(ranges, key=repr)))

    @abstractmethod
    def _statements(self, axes: Axes) -> Iterable[Statement]:
        """What the shape says about the features at these positions."""

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments, apart from `within`, that were given."""
        return {k: v for k, v in self.__dict__.items() if k not in ("features", "within") and v is not None}

    def renamed(self, rename: Callable[[Feature], Feature]) -> Self:
        """The same shape, with each feature replaced."""
        within = {rename(feature): ends for feature, ends in self.within}
        return type(self)(*map(rename, self.features), within=within, **self.options)

    def inequalities(self, box: Box) -> list[Inequality]:
        """What the shape means for a polynomial on the box."""
        axes = tuple(sorted(set(map(box.index, self.features)))) or tuple(range(box.n_features))
        region, faces = self._region(box) if self.within else (box, None)
        source = repr(self)
        return [Inequality(*statement, region, source, faces) for statement in self._statements(axes)]

    def _region(self, box: Box) -> tuple[Box, frozenset[tuple[int, int]]]:
        lower, upper, faces = box.lower.copy(), box.upper.copy(), set()
        for feature, (low, high) in self.within:
            i = box.index(feature)
            lower[i], upper[i] = max(low, lower[i]), min(high, upper[i])
            if lower[i] > upper[i] or (lower[i] == upper[i] and box.lower[i] < box.upper[i]):
                raise ValueError(
                    f"The region of {self!r} holds no stretch of the box, where {box.labels[i]!r} lies in "
                    f"[{box.lower[i]:.6g}, {box.upper[i]:.6g}]. Change `within`, or widen `box`."
                )
            faces |= {(i, side) for side, past in ((-1, low < box.lower[i]), (1, high > box.upper[i])) if past}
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


class RangeShape(Shape):
    """A shape with a `lower` bound, an `upper` bound, or both."""

    lower: float | None
    upper: float | None

    def __init__(
        self, *features: Feature, lower: float | None = None, upper: float | None = None, within: Within = None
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


def inequalities(shapes: Iterable[Shape], box: Box) -> tuple[Inequality, ...]:
    """The inequalities of all the shapes, in order."""
    return tuple(inequality for shape in shapes for inequality in shape.inequalities(box))
