"""A polynomial that has the shapes with room to spare. It is written down if it can be, and else solved for."""

from math import inf

import numpy as np

from sosreg.polynomials.basis import Axes
from sosreg.shapes import Shape
from sosreg.sos.constraint import POLYNOMIAL
from sosreg.sos.encoding import Encoding
from sosreg.sos.margin import maximise_margin
from sosreg.sos.presolve import ShapeConflictError, conflict, merged, nearest
from sosreg.sos.proof import constant_proof
from sosreg.sos.repair import Candidate

LEAST_SLACK = 1e-8  # with less room than this, rounding would decide whether the shapes can hold


def _plain_quadratic(encoding: Encoding) -> np.ndarray:
    """A quadratic with each derivative a little inside its bounds, and each too small to upset those below it."""
    n, presolve = encoding.box.n_features, encoding.presolve
    bounds = {axes: merged(limits) for axes, limits in presolve.limits.items()}
    share = 1 / (4 * n) if any(upper - lower < inf for lower, upper in bounds.values()) else 1.0

    def inset(axes: Axes) -> float:
        lower, upper = bounds.get(axes, (-inf, inf))
        most = min(encoding.room(axes), (upper - lower) * encoding.stretch(axes) / 4)
        if len(axes) < 2:
            return most * (share if axes else 1.0)
        if axes[0] == axes[1]:
            return min(most, inset(axes[:1]) / 2)
        return min(most, *(inset((a, a)) / (2 * n) for a in axes))

    derivatives = {}
    for axes, (lower, upper) in bounds.items():
        step = inset(axes) / encoding.stretch(axes)
        derivatives[axes] = nearest(encoding.resting(axes), lower + step, upper - step)
    for inequality in sorted(encoding.inequalities, key=lambda each: each.is_equation):  # equations have the last word
        derivatives |= {(a,): slope for a, slope in inequality.inner_slopes().items()}
    derivatives |= {axes: pin.value for axes in (*derivatives, *presolve.pins) if (pin := presolve.known(axes))}
    return _clear_of_references(encoding, encoding.polynomial(derivatives))


def _clear_of_references(encoding: Encoding, c: np.ndarray) -> np.ndarray:
    """The polynomial, raised or lowered past any that it must stay above or below."""
    for inequality in encoding.inequalities:
        if inequality.reference is not None:
            other = inequality.reference.coefficients
            distance = np.abs(c[1:]).sum() + np.abs(other[1:]).sum() + encoding.unit
            c[0] = other[0] + inequality.signs()[0] * distance
    return c


def _is_interior(encoding: Encoding, candidate: Candidate) -> bool:
    """Whether the open constraints have slack, and the constant ones hold."""
    if not (candidate.slack > LEAST_SLACK).all():
        return False
    for constraint in encoding.constraints:
        if not constraint.parts:
            matrix, c = constraint.matrix, candidate.c
            proof = constant_proof(matrix, constraint.scaling, c)
            if proof.violation and (proof.shortfall(matrix, c) > proof.allowance(matrix, c)).any():
                return False
    return True


def _search(encoding: Encoding) -> Candidate | None:
    candidate = Candidate.measure(encoding, _plain_quadratic(encoding), None)
    if _is_interior(encoding, candidate):
        return candidate
    if not encoding.open:
        return None
    solution = maximise_margin(encoding.cones(encoding.parametrisation))
    c = encoding.parametrisation.coefficients(solution.x[:-1], POLYNOMIAL)
    candidate = Candidate.measure(encoding, c, solution.factors)
    return candidate if _is_interior(encoding, candidate) else None


def interior(encoding: Encoding) -> Candidate:
    """A strictly feasible polynomial, or an error that names the fewest shapes that leave none."""
    if found := _search(encoding):
        return found

    def have_room(shapes: tuple[Shape, ...]) -> bool:
        try:
            return _search(encoding.of_shapes(shapes)) is not None
        except ShapeConflictError:
            return False

    culprits = encoding.shapes
    for shape in encoding.shapes:
        if not have_room(rest := tuple(each for each in culprits if each != shape)):
            culprits = rest
    remedy = "Loosen one, or raise `degree` or `order`"
    if encoding.logarithms.axes:
        remedy += ", or take fewer features in logarithms"
    advice = f"No polynomial of degree {encoding.basis.degree} on this box has them with room to spare. {remedy}."
    raise conflict(map(repr, culprits), advice)
