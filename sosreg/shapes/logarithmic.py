"""The kinds of inequality that state a shape in levels for a polynomial p in logarithms.

With g and H the gradient and Hessian of p, and G = diag(g) over the logged features (0 for the others), the Hessian of
the user's function is, up to positive factors on its rows and columns,

    H - G                  if f = p,
    H - G + t g g'         for f^t, if f = exp(p).

So by Schur's complement f^t is concave exactly when [[G - H, g], [g', 1/t]] is positive semidefinite.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sosreg.polynomials.basis import Axes
from sosreg.polynomials.logarithms import Logarithms
from sosreg.shapes.inequality import Entry, Inequality, Number, Range, like


@dataclass(frozen=True)
class LevelCurvature(Inequality):
    """The sign of the curvature, in levels. Its finite bounds are 0; with `log_y` it has only the upper one."""

    logged: Axes = ()
    log_y: bool = False
    power: float = 1.0
    # A function that is homogeneous of degree 1/t is straight along rays, which would leave M no interior. It is
    # concave if it is so with one feature held, and that feature gets no row.
    dropped: int | None = None

    is_divisible = False

    @property
    def returns(self) -> float:
        """The greatest returns to scale that the concavity allows."""
        return 1 / self.power

    @property
    def _rows(self) -> list[int]:
        return [a for a in self.features if a != self.dropped]

    def quantity(self, names: str) -> str:
        function = "in levels" if self.power == 1 else f"of the power {self.power:g}, in levels,"
        return f"eigenvalues of the Hessian {function} in ({names})"

    def entries(self, sign: int, h: Sequence[Number]) -> list[Entry]:
        rows, entries = self._rows, []
        for i, a in enumerate(rows):
            slope = ((-sign * h[a], (a,)),) if a in self.logged else ()
            entries.append(Entry(((sign, (a, a)), *slope)))
            entries += [Entry(((sign, (a, b)),)) for b in rows[i + 1 :]]
            if self.log_y:
                entries.append(Entry(((1, (a,)),)))
        if self.log_y:
            entries.append(Entry(constant=1 / like(h, self.power)))
        return entries

    def ranges(self) -> list[Range]:
        return [Range((a, a), self.lower, self.upper) for a in self._rows if a not in self.logged]

    def couplings(self, axes: Axes) -> list[Axes]:
        a = axes[0]
        mixed: list[Axes] = [(min(a, b), max(a, b)) for b in self._rows if b != a]
        return [*mixed, (a,)] if self.log_y else mixed

    def bend(self, feature: int, bound: float) -> int:
        if feature not in self.features or bound != 0:  # only its sign does a slope share with the one in levels
            return 0
        return 1 if self.lower == 0 else -1

    def row_sizes(self, h: Sequence[float]) -> list[float] | None:
        if not self.log_y or self.logged != self.features:
            return None
        # With this room, the M of a Cobb-Douglas function with `inner_slopes` is diagonally dominant.
        room = 1 + 1 / (2 * len(self.features))
        return [self.returns * (h[a] / room) ** 2 for a in self._rows] + [self.returns]

    def inner_slopes(self) -> dict[int, float]:
        return dict.fromkeys(self.logged, self.returns / (2 * len(self.features))) if self.log_y else {}

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        return [self]


class ElasticitySum(Inequality):
    """Bounds on the sum of some slopes of p. With those features and y in logarithms, it is the returns to scale."""

    def quantity(self, names: str) -> str:
        return f"sum of the elasticities in ({names})"

    def entries(self, sign: int, h: Sequence[Number]) -> list[Entry]:
        return [Entry(tuple((sign / h[a], (a,)) for a in self.features), -sign * like(h, self.bound(sign)))]

    @property
    def is_equation(self) -> bool:
        return self.lower == self.upper

    def inner_slopes(self) -> dict[int, float]:
        return dict.fromkeys(self.features, self.upper / len(self.features)) if self.is_equation else {}

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        offsets, labels = logarithms.offsets, self.box.labels
        if not logarithms.log_y or not set(self.features) <= set(offsets):
            names = [labels[a] for a in self.features]
            raise self.refusal(f"needs log_y=True, and {names} in `log_x`: only in logarithms is it linear.")
        if shifted := [labels[a] for a in self.features if offsets[a]]:
            raise self.refusal(f"cannot hold with an offset in `log_x` for {shifted}. Drop the offset, or the shape.")
        return [self]
