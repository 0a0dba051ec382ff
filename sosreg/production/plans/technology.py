"""Output f as an increasing function of something that is proved concave in the inputs x, its index F.

With p the polynomial, and f_0 and p_0 their values at a reference point,

    F = p - p_0,               f = f_0 + F,             without `log_y`;
    F = exp(t (p - p_0)),      f = f_0 F^(1/t),         with it, where f^t is concave and t <= 1.

Derivatives are taken in d, for x + step * d, where a unit of d is locally half the polynomial's box. That keeps them
of one size for inputs that span orders of magnitude.
"""

from dataclasses import dataclass

import numpy as np

from sosreg.additive.estimators.regressor import SOSAdditiveRegressor
from sosreg.polynomials import Box, Polynomial
from sosreg.sections import Section
from sosreg.shapes import CurvatureBound, ElasticitySum, LevelCurvature


@dataclass(frozen=True)
class Point:
    """F at x, with its derivatives in d. Errors in F are measured against `size`."""

    x: np.ndarray
    step: np.ndarray
    index: float
    gradient: np.ndarray
    hessian: np.ndarray
    size: float


class Technology:
    """The index of a section of a model, on the `box` that holds every best choice of inputs."""

    def __init__(self, section: Section) -> None:
        fitted = section.fitted
        self._section = section
        self._axes = fitted.axes(section.free)
        self._logarithms = section.logarithms
        self.box, self.power = _concave_region(section)

        self.middle = self.box.clip(self._logarithms.from_logs(self._logarithms.box(self.box).center))
        values = {**section.held, **dict(zip(section.free, self.middle))}
        row = fitted.box.rows([[values[position] for position in fitted.features]])
        fitted.box.require_inside(row, "Hold it at a value in the box, or fit with a wider `box`.")
        self._row = fitted.logarithms.to_logs(row)

        # On the box the model is its polynomial plus a constant, which would only cost digits.
        p = fitted.polynomial
        self._polynomial = Polynomial(np.append(0.0, p.coefficients[1:]), p.box, p.basis)
        self._range = float(np.ptp(self._polynomial.enclosure())) or 1.0
        self._p0 = float(self._polynomial.evaluate(self._row)[0])
        self._f0 = float(section(self.middle[None])[0])

    def output(self, index: float) -> float:
        """f, given F."""
        if self._logarithms.log_y:
            return float(self._f0 * index ** (1 / self.power))
        return self._f0 + index

    def index(self, output: float) -> float:
        """F, given f."""
        if self._logarithms.log_y:
            return float((max(output, 0.0) / self._f0) ** self.power)
        return output - self._f0

    def output_slope(self, low: float, high: float) -> float:
        """The slope of f's chord between two values of F."""
        if self.power == 1:
            return self._f0 if self._logarithms.log_y else 1.0
        return (self.output(high) - self.output(low)) / (high - low)

    def at(self, x: np.ndarray) -> Point:
        axes, logged = self._axes, list(self._logarithms.axes)
        row = self._row.copy()
        row[0, axes] = self._logarithms.to_logs(x)
        half = self._polynomial.box.scale[axes]
        value = float(self._polynomial.evaluate(row)[0]) - self._p0
        gradient = self._polynomial.evaluate(row, 1)[0, axes] * half
        hessian = self._polynomial.evaluate(row, 2)[0][np.ix_(axes, axes)] * np.outer(half, half)
        hessian[logged, logged] -= (gradient * half)[logged]  # a logarithm's own curvature
        step = self._section.fitted.steps(self._section.free, x)
        if not self._logarithms.log_y:
            return Point(x, step, value, gradient, hessian, size=self._range)
        t = self.power
        index = float(np.exp(t * value))
        hessian += t * np.outer(gradient, gradient)
        return Point(x, step, index, t * index * gradient, t * index * hessian, size=index)


def _concave_region(section: Section) -> tuple[Box, float]:
    """The box to search, and a power t <= 1 for which f^t is concave there."""
    fitted, logarithms = section.fitted, section.logarithms
    if isinstance(fitted.model, SOSAdditiveRegressor):
        raise ValueError("Inputs are chosen only for one polynomial. Fit an SOSRegressor or an SOSRegressorCV.")
    all_logged = len(logarithms.axes) == len(section.free)
    if fitted.polynomial.degree > 1 or (logarithms.log_y and not all_logged):
        return section.box, _proved_power(section)

    # A plane, or a Cobb-Douglas function. An input that lowers output is best at its least, and in the others the
    # function is concave, or its root is.
    plane, box = fitted.polynomial, section.box
    slopes = plane.evaluate(plane.box.center[None], 1)[0, fitted.axes(section.free)]
    useful = Box(box.lower, np.where(slopes > 0, box.upper, box.lower), box.names)
    returns = slopes[slopes > 0].sum() if logarithms.log_y else 1.0
    return useful, 1 / max(returns, 1.0)


def _proved_power(section: Section) -> float:
    fitted = section.fitted
    free = set(fitted.axes(section.free))
    certificate = getattr(fitted.model, "certificate_", None)
    everywhere = [each for each in certificate.inequalities if each.box == fitted.polynomial.box] if certificate else []
    curvatures = [each for each in everywhere if isinstance(each, CurvatureBound | LevelCurvature)]
    powers = [each.power for each in curvatures if each.upper <= 0 and free <= set(each.features)]
    if not powers:
        names = ", ".join(map(repr, map(fitted.columns.key, section.free)))
        raise ValueError(
            f"The model is not proved concave in {section.labels} on its whole box, so an optimum might only be "
            f"local. Fit it with Concave({names}) among its shapes; with `log_y`, any `power` will do."
        )
    # With convex isoquants, a function that is homogeneous of degree r has a concave r-th root.
    for each in everywhere:
        if isinstance(each, ElasticitySum) and each.is_equation and each.upper > 0 and set(each.features) == free:
            powers.append(1 / each.upper)
    return min(max(powers), 1.0)
