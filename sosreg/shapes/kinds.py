"""The kinds of inequality that bound the polynomial's own derivatives.

value, slope, mixed    M = sign (d p - bound prod h)
curvature              M_ab = sign (d_a d_b p - bound h_a^2 [a = b])
norm                   M = [[1, g'], [g, I]],   g_a = d_a p / (bound h_a)
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import inf, log, nextafter, prod

from sosreg.polynomials.basis import Axes
from sosreg.polynomials.logarithms import Logarithms
from sosreg.shapes.inequality import Entry, Inequality, Number, Range, like
from sosreg.shapes.logarithmic import ElasticitySum, LevelCurvature


def _require_levels(inequality: Inequality, logarithms: Logarithms) -> None:
    """Refuse a numerical bound on a derivative that a logarithm would make other than polynomial."""
    if logarithms.log_y:
        raise inequality.refusal("cannot be proved with y in logarithms (`log_y`, or a logarithmic link). Drop one.")
    if logged := [inequality.box.labels[a] for a in inequality.features if a in logarithms.axes]:
        raise inequality.refusal(f"cannot be proved in {logged}, which `log_x` takes in logarithms. Drop one.")


class DerivativeBound(Inequality):
    """Bounds on the one derivative that is taken along `features`."""

    def entries(self, sign: int, h: Sequence[Number]) -> list[Entry]:
        stretch = prod(h[a] for a in self.features)
        return [Entry(((sign, self.features),), -sign * like(h, self.bound(sign)) * stretch)]

    def ranges(self) -> list[Range]:
        return [Range(self.features, self.lower, self.upper)]


class ValueBound(DerivativeBound):
    def quantity(self, names: str) -> str:
        return "value"

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        if not logarithms.log_y:
            return [self]
        if self.upper <= 0:
            raise self.refusal("cannot hold with y in logarithms, where every prediction is positive.")
        lower = log(self.lower) if self.lower > 0 else -inf
        upper = log(self.upper)
        if lower < upper:  # round inwards, so that the bounds hold in levels
            lower = nextafter(lower, upper) if lower > -inf else lower
            upper = nextafter(upper, lower) if upper < inf else upper
        bounded = replace(self, lower=lower, upper=upper)
        return [bounded] if bounded.signs() else []


class FixedValue(DerivativeBound):
    """The value on a region that has no width in some features. Both bounds are that value."""

    def quantity(self, names: str) -> str:
        return "value"

    def ranges(self) -> list[Range]:
        return []

    @property
    def is_equation(self) -> bool:
        return True

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        if not logarithms.log_y:
            return [self]
        if self.lower <= 0:
            raise self.refusal("cannot hold with y in logarithms, where every prediction is positive.")
        return [replace(self, lower=log(self.lower), upper=log(self.lower))]


class SlopeBound(DerivativeBound):
    def quantity(self, names: str) -> str:
        return f"slope in {names}"

    @property
    def slope_axis(self) -> int:
        return self.features[0]

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        if not self.is_sign:
            _require_levels(self, logarithms)
        return [self]


class MixedBound(DerivativeBound):
    def quantity(self, names: str) -> str:
        return f"mixed derivative in ({names})"

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        if logarithms.log_y:
            _require_levels(self, logarithms)
        return [self]


@dataclass(frozen=True)
class CurvatureBound(Inequality):
    """Bounds on each eigenvalue of a block of the Hessian: of the function, or of a `power` of it."""

    power: float = 1.0

    def quantity(self, names: str) -> str:
        return f"eigenvalues of the Hessian in ({names})"

    def entries(self, sign: int, h: Sequence[Number]) -> list[Entry]:
        bound = like(h, self.bound(sign))
        pairs = combinations_with_replacement(self.features, 2)
        return [Entry(((sign, (a, b)),), -sign * bound * (h[a] * h[b]) if a == b else 0) for a, b in pairs]

    def ranges(self) -> list[Range]:
        return [Range((a, a), self.lower, self.upper) for a in self.features]

    def couplings(self, axes: Axes) -> list[Axes]:
        """A semidefinite matrix with a zero on its diagonal is zero along that row."""
        a = axes[0]
        return [(min(a, b), max(a, b)) for b in self.features if b != a]

    def bend(self, feature: int, bound: float) -> int:
        if feature not in self.features:
            return 0
        return 1 if self.lower >= 0 else -1 if self.upper <= 0 else 0

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        if self.power != 1 and not logarithms.log_y:
            raise self.refusal("needs log_y=True: only in logarithms is a power's concavity a polynomial inequality.")
        logged = tuple(a for a in self.features if a in logarithms.axes)
        if not logged and not logarithms.log_y:
            return [self]
        if not self.is_sign or (logarithms.log_y and self.lower == 0):
            _require_levels(self, logarithms)
        where = self.box, self.source, self.faces
        curvature = LevelCurvature(
            self.features, self.lower, self.upper, *where, logged=logged, log_y=logarithms.log_y, power=self.power
        )
        if not logarithms.log_y or not logged or self.faces is not None:
            return [curvature]
        # Every function that is positive and concave on the whole orthant has these, and the continuation needs them.
        rising = [SlopeBound((a,), 0.0, inf, *where, implied=True) for a in logged]
        return [curvature, *rising, ElasticitySum(logged, -inf, curvature.returns, *where, implied=True)]


class NormBound(Inequality):
    """An upper bound on the Euclidean length of part of the gradient."""

    is_divisible = False

    def quantity(self, names: str) -> str:
        return f"length of the gradient in ({names})"

    def entries(self, sign: int, h: Sequence[Number]) -> list[Entry]:
        bound = like(h, self.upper)
        gradient = [Entry(((1 / (bound * h[a]), (a,)),)) for a in self.features]
        identity = [Entry(constant=int(a == b)) for a, b in combinations_with_replacement(self.features, 2)]
        return [Entry(constant=1), *gradient, *identity]

    def ranges(self) -> list[Range]:
        return [Range((a,), -self.upper, self.upper) for a in self.features]

    def in_logarithms(self, logarithms: Logarithms) -> list[Inequality]:
        _require_levels(self, logarithms)
        return [self]
