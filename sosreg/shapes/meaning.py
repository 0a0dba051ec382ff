"""What a list of shapes asks of a polynomial, once they are read together."""

from collections.abc import Iterable
from dataclasses import replace
from math import inf, isclose

import numpy as np

from sosreg.polynomials import Box
from sosreg.polynomials.logarithms import LEVELS, Logarithms
from sosreg.shapes.inequality import Inequality
from sosreg.shapes.kinds import SlopeBound
from sosreg.shapes.logarithmic import ElasticitySum, LevelCurvature
from sosreg.shapes.shape import Shape

SAME_RETURNS = 1e-15  # a degree of homogeneity this close to 1 / power, relatively, is that number rounded


def inequalities(shapes: Iterable[Shape], box: Box, logarithms: Logarithms = LEVELS) -> tuple[Inequality, ...]:
    """The inequalities of all the shapes, in order, for a polynomial on the box (which is in its own units)."""
    stated = [inequality for shape in shapes for inequality in shape.inequalities(box, logarithms)]
    if not logarithms.log_y:
        return tuple(stated)
    kept: list[Inequality] = []
    for each in stated:
        if each.implied and isinstance(each, SlopeBound):
            _require_not_falling(each, stated)
        if isinstance(each, LevelCurvature):
            each = _given_homogeneity(each, stated)
        if not (each.implied and _is_redundant(each, stated, kept)):
            kept.append(each)
    return tuple(kept)


def deciding_face(inequality: Inequality, sign: int, others: Iterable[Inequality]) -> tuple[int, int] | None:
    """The face on which a slope comes nearest to its bound, if a curvature tells.

    A convex function's slope in a feature is least where that feature is least. So the bound need only be proved on
    that face, which has one feature fewer.
    """
    a, region = inequality.slope_axis, inequality.box
    if a is None or region.lower[a] == region.upper[a]:
        return None
    for other in others:
        bend = other.bend(a, inequality.bound(sign))
        if bend and (other.box == region or other.box.contains(np.array([region.lower, region.upper])).all()):
            return a, -sign * bend
    return None


def _require_not_falling(rising: Inequality, stated: list[Inequality]) -> None:
    for other in stated:
        if isinstance(other, SlopeBound) and other.features == rising.features and other.upper < inf:
            name = rising.box.labels[rising.features[0]]
            raise ValueError(
                f"{rising.source} and {other.source} cannot both hold with y and {name!r} in logarithms: a function "
                "that stays positive and concave cannot fall. Drop one of them, or a logarithm."
            )


def _given_homogeneity(curvature: LevelCurvature, stated: list[Inequality]) -> LevelCurvature:
    """The concavity without the row that homogeneity makes redundant, if there is one."""
    for other in stated:
        if not (isinstance(other, ElasticitySum) and other.is_equation):
            continue
        if not set(other.features) <= set(curvature.features):
            continue
        if isclose(other.upper, curvature.returns, rel_tol=SAME_RETURNS):
            if other.features == curvature.features:
                return replace(curvature, dropped=curvature.features[-1])
            raise ValueError(
                f"{other.source} and {curvature.source} together leave no effect to the features that are concave but "
                "not homogeneous. Give both shapes the same features."
            )
        if other.upper > curvature.returns:
            raise ValueError(
                f"{other.source} and {curvature.source} are at odds: that concavity allows a degree of at most "
                f"{curvature.returns:g}. Lower the degree, or give Concave a `power` of {1 / other.upper:g}."
            )
    return curvature


def _is_redundant(implied: Inequality, stated: list[Inequality], kept: list[Inequality]) -> bool:
    """Whether another inequality already says what a concavity implies."""
    if implied in kept:
        return True
    alike = [each for each in stated if type(each) is type(implied) and each.features == implied.features]
    return any(not each.implied and each.faces is None for each in alike)
