"""What every kind of inequality supplies. Everything downstream reads these, never a shape's class.

Each bound of an inequality says that a symmetric matrix M is positive semidefinite on a region. An entry of M is a
linear differential operator applied to the polynomial, plus a constant. Derivatives in entries are taken in z, which is
the polynomial's box mapped to [-1, 1]^n; with h the box's half widths, d/dz_a = h_a d/dx_a.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf
from typing import Any, ClassVar, NamedTuple

from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.basis import Axes
from sosreg.polynomials.logarithms import Logarithms

Number = Any  # a float, or a Fraction where a proof is checked exactly


class Entry(NamedTuple):
    """sum of weight * (derivative along axes) + constant."""

    terms: tuple[tuple[Number, Axes], ...] = ()
    constant: Number = 0


class Range(NamedTuple):
    """Bounds on one derivative, in the polynomial's units."""

    axes: Axes
    lower: float
    upper: float


def like(h: Sequence[Number], value: float) -> Number:
    """A number that is exact if the half widths are."""
    return Fraction(value) if isinstance(h[0], Fraction) else value


@dataclass(frozen=True)
class Inequality(ABC):
    """lower <= quantity <= upper on a box, in the polynomial's units. An absent bound is infinite."""

    features: Axes
    lower: float
    upper: float
    box: Box
    source: str = field(default="", compare=False)  # the shape that asked for it, for messages
    # The faces (feature, -1 or 1) past which a shape with `within` was asked to hold; None if it holds everywhere.
    faces: frozenset[tuple[int, int]] | None = field(default=None, compare=False)
    implied: bool = field(default=False, compare=False)  # whether it only serves the shape outside the box

    is_divisible: ClassVar[bool] = True  # whether it can be shared out among the terms of a sum without much loss

    @abstractmethod
    def quantity(self, names: str) -> str:
        """What is bounded, in words, given its features' names."""

    @abstractmethod
    def entries(self, sign: int, h: Sequence[Number]) -> list[Entry]:
        """M on and above its diagonal, row by row, for the lower bound (sign 1) or the upper one (-1)."""

    @abstractmethod
    def in_logarithms(self, logarithms: Logarithms) -> list["Inequality"]:
        """What this statement about the user's function asks of a polynomial in logarithms."""

    def ranges(self) -> list[Range]:
        """The bounds that this implies for single derivatives."""
        return []

    def couplings(self, axes: Axes) -> list[Axes]:
        """The derivatives that must be 0 if one of `ranges` sits at its bound everywhere."""
        return []

    def bend(self, feature: int, bound: float) -> int:
        """1 or -1 if this makes the slope in the feature cross `bound` only upwards, or only downwards; else 0."""
        return 0

    @property
    def slope_axis(self) -> int | None:
        """The feature whose slope alone this bounds."""
        return None

    def row_sizes(self, h: Sequence[float]) -> list[float] | None:
        """The sizes to expect of M's diagonal, if they do not follow from the spread of y."""
        return None

    def inner_slopes(self) -> dict[int, float]:
        """The slopes of a plane that lies well inside, if `ranges` do not tell."""
        return {}

    @property
    def reference(self) -> Polynomial | None:
        """What is subtracted from the polynomial before M is taken of it."""
        return None

    @property
    def is_equation(self) -> bool:
        """Whether M is 0 in a way that ties coefficients together."""
        return False

    @property
    def is_sign(self) -> bool:
        """Whether every bound is 0, which no change of scale can alter."""
        return all(self.bound(sign) == 0 for sign in self.signs())

    def signs(self) -> list[int]:
        """1 if there is a lower bound, then -1 if there is an upper one."""
        return [sign for sign in (1, -1) if abs(self.bound(sign)) < inf]

    def bound(self, sign: int) -> float:
        return self.lower if sign > 0 else self.upper

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.source} {reason}")

    def __str__(self) -> str:
        quantity = self.quantity(", ".join(self.box.labels[a] for a in self.features))
        if len(self.signs()) == 2:
            return f"{self.lower:.6g} <= {quantity} <= {self.upper:.6g}"
        return f"{quantity} >= {self.lower:.6g}" if self.upper == inf else f"{quantity} <= {self.upper:.6g}"
