"""A convex or concave model inside a CVXPY problem, exactly."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from sosreg.export.formula import Formula
from sosreg.export.moments import least_mean
from sosreg.export.section import Section
from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.box import Feature
from sosreg.symmetric import psd_factors

Written = tuple[cp.Expression, list[cp.Constraint]]


def to_cvxpy(formula: Formula, x: Any, given: Mapping[Feature, Any] | None) -> Written:
    values, constant = formula.read_given(given)
    free = [position for position in range(formula.columns.count) if position not in values]
    _require_exact(formula, free)
    vector = _vector(formula, x, free)
    u: dict[int, Any] = {}
    value: cp.Expression = cp.Constant(constant)
    constraints: list[cp.Constraint] = []

    if places := [i for i, position in enumerate(free) if position in formula.axes]:
        section = Section.of(formula, values)
        polynomial, constraints = _section(section, vector[places])
        value += polynomial
        u = dict(enumerate(section.point)) | {axis: vector[i] for axis, i in zip(section.axes, places)}
    else:
        row = np.array([[values[position] for position in formula.axes] or formula.box.center])
        point = formula.certificate.logarithms.to_logs(row)
        value += formula.certificate.polynomial.evaluate(point)[0]
        u = dict(enumerate(point[0]))

    for position, slope in formula.slopes.items():
        value += slope * (values[position] if position in values else vector[free.index(position)])
    for lookup in formula.lookups:
        entry = float(lookup.table[tuple(values[position] for position in lookup.positions)])
        value += entry if lookup.axis is None else entry * (u[lookup.axis] - lookup.origin)
    return value, constraints


def _require_exact(formula: Formula, free: list[int]) -> None:
    logarithms = formula.certificate.logarithms
    if labels := formula.names(position for position in free if position in formula.levels):
        raise ValueError(f"The columns {labels} hold labels; choose a level for each with given={{column: level}}.")
    if logarithms.log_y:
        raise ValueError(
            "A model of the logarithm of y (`log_y`, or a logarithmic link) cannot be written exactly in CVXPY. "
            "Fit it in levels."
        )
    if logged := formula.names(position for position in free if formula.axes.get(position) in logarithms.axes):
        raise ValueError(
            f"The model takes {logged} in logarithms, which cannot be written exactly in CVXPY. Fit without `log_x` "
            "there, or fix those columns with `given`."
        )


def _vector(formula: Formula, x: Any, free: list[int]) -> cp.Expression:
    """x as a vector with an entry for each free column."""
    if isinstance(x, Mapping):
        by_position = {formula.columns.locate(column): entry for column, entry in x.items()}
        x = [by_position[position] for position in free] if sorted(by_position) == free else None
    if isinstance(x, list | tuple) and x:
        x = cp.hstack([cp.vec(entry, order="C") for entry in x])
    if not isinstance(x, cp.Expression) or x.size != len(free) or max(x.shape, default=1) != x.size:
        raise ValueError(
            f"x must be a CVXPY vector, a list or a dictionary with one entry for each of {formula.names(free)}. "
            "Fix any other columns with given={column: value}."
        )
    if not x.is_affine():
        raise ValueError("x must be affine. Make a new variable for it, and tie the two with a constraint.")
    return cp.vec(x, order="C")


def _section(section: Section, x: cp.Expression) -> Written:
    polynomial, box = section.polynomial, section.polynomial.box
    sign, cliques = section.curvature()
    # A variable of its own keeps the rest of the program free of the user's units.
    z = cp.Variable(box.n_features)
    constraints = [cp.multiply(1 / box.scale, x) - box.center / box.scale == z, cp.abs(z) <= (box.upper > box.lower)]
    size = np.abs(polynomial.coefficients[1:]).sum() or 1.0
    c = sign * polynomial.coefficients / size
    c[0] = 0.0
    convex = Polynomial(c, Box(-np.ones(box.n_features), np.ones(box.n_features)), polynomial.basis)

    if not c[convex.exponents.sum(axis=1) > 2].any():
        value = _quadratic(convex, z)
    else:
        mean, more = least_mean(c, convex.basis, cliques, z)
        # The bound never binds. It tells CVXPY that the value is convex, so that it refuses to push it upwards.
        value, constraints = cp.maximum(mean, convex.enclosure()[0] - 1), constraints + more
    return polynomial.coefficients[0] + sign * size * value, constraints


def _quadratic(convex: Polynomial, z: cp.Expression) -> cp.Expression:
    origin = np.zeros((1, convex.n_features))
    value, gradient, hessian = (convex.evaluate(origin, order)[0] for order in range(3))
    plane = value + gradient @ z
    return plane + cp.sum_squares(psd_factors(hessian).T @ z) / 2 if hessian.any() else plane
