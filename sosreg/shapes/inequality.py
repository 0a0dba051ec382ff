"""The inequalities that shapes stand for. Everything downstream reads these, never a shape's class."""

from dataclasses import dataclass, field
from math import inf
from typing import Literal

from sosreg.polynomials import Box

Kind = Literal["value", "slope", "mixed", "curvature", "norm"]
Axes = tuple[int, ...]  # a derivative, as the sorted features that it is taken along


@dataclass(frozen=True)
class Inequality:
    """lower <= quantity <= upper on a box, in the user's units. An absent bound is infinite.

    The quantity is the value ("value"), one partial derivative ("slope"), one mixed second derivative ("mixed"),
    each eigenvalue of a block of the Hessian ("curvature"), or the Euclidean length of part of the gradient ("norm").
    """

    kind: Kind
    features: Axes
    lower: float
    upper: float
    box: Box
    source: str = field(default="", compare=False)  # the shape that asked for it, for messages
    # The faces (feature, -1 or 1) past which a shape with `within` was asked to hold; None if it holds everywhere.
    faces: frozenset[tuple[int, int]] | None = field(default=None, compare=False)

    def ranges(self) -> list[tuple[Axes, float, float]]:
        """The bounds (derivative, lower, upper) that this implies for single derivatives."""
        if self.kind == "curvature":
            return [((a, a), self.lower, self.upper) for a in self.features]
        if self.kind == "norm":
            return [((a,), -self.upper, self.upper) for a in self.features]
        return [(self.features, self.lower, self.upper)]

    def signs(self) -> list[int]:
        """1 if there is a lower bound, then -1 if there is an upper one."""
        return [sign for sign, bound in ((1, self.lower), (-1, self.upper)) if abs(bound) < inf]

    def __str__(self) -> str:
        names = ", ".join(self.box.labels[a] for a in self.features)
        quantity = {
            "value": "value",
            "slope": f"slope in {names}",
            "mixed": f"mixed derivative in ({names})",
            "curvature": f"eigenvalues of the Hessian in ({names})",
            "norm": f"length of the gradient in ({names})",
        }[self.kind]
        if len(self.signs()) == 2:
            return f"{self.lower:.6g} <= {quantity} <= {self.upper:.6g}"
        return f"{quantity} >= {self.lower:.6g}" if self.upper == inf else f"{quantity} <= {self.upper:.6g}"
