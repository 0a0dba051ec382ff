"""Shapes that hold a polynomial above or below another one, as quantiles that must not cross need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import ClassVar

from sosreg.polynomials import Box, Logarithms, Polynomial
from sosreg.polynomials.basis import Axes
from sosreg.shapes.inequality import Entry, Inequality, Number
from sosreg.shapes.shape import Shape, Statement, Within


@dataclass(frozen=True)
class Difference(Inequality):
    """The sign of the polynomial less its `reference`, on the box only."""

    other: Polynomial = field(kw_only=True)

    @property
    def reference(self) -> Polynomial:
        return self.other

    def quantity(self, names: str) -> str:
        return "difference from the other fit"

    def entries(self, sign: int, h: Sequence[Number]) -> list[Entry]:
        return [Entry(((sign, ()),))]

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        return [self]


class Comparison(Shape):
    """`polynomial` is on the same box and in the same units as the one that gets the shape, and of no higher degree."""

    polynomial: Polynomial
    _ends: ClassVar[tuple[float, float]]

    def __init__(self, *, polynomial: Polynomial, within: Within = None) -> None:
        super().__init__()
        self.__dict__.update(polynomial=polynomial)

    def _statements(self, axes: Axes) -> Iterable[Statement]:
        return []

    def _stated(self, box: Box, logarithms: Logarithms) -> list[Inequality]:
        if self.polynomial.box != box:
            raise ValueError(f"{self!r} needs both polynomials on one box; this one's is {box}.")
        return [Difference((), *self._ends, box, repr(self), frozenset(), other=self.polynomial)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(another fit)"


class Above(Comparison):
    _ends = 0.0, inf


class Below(Comparison):
    _ends = -inf, 0.0
