"""With y in logarithms: the groups of features that concavity or homogeneity ties together, and their faces.

A group is scaled back toward the box, which needs all of these. Otherwise its faces are closed.

    Every concavity and homogeneity that touches it has exactly its features.
    They are all in logarithms.
    Its sign shapes, if it has any, make all its features increasing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sosreg.regression.function.demands import ANYTHING, Interval, sources
from sosreg.regression.function.faces import Face, FaceFormula, FaceRules
from sosreg.regression.function.growth import Growth
from sosreg.regression.function.rays import Rays
from sosreg.regression.function.scaling import Scaling
from sosreg.shapes import ElasticitySum, Inequality, LevelCurvature

INCREASING = Interval(0, np.inf)
# Faces that keep this share of the returns to scale forecast better than rays, which go on straight.
ENOUGH_GROWTH = 0.9


class Group(NamedTuple):
    faces: dict[int, tuple[Face, Face]]  # by feature
    scaling: Scaling | None


def find_groups(rules: FaceRules, least_returns: bool) -> Iterator[Group]:
    """With `least_returns`, a concave group falls below the box as slowly as can be proved."""
    if not rules.logarithms.log_y:
        return
    ties = [each for each in rules.demands.of_kind((LevelCurvature, ElasticitySum)) if not each.implied]
    for features in dict.fromkeys(_varying(each, rules) for each in ties):
        if not features:
            continue
        touching = [each for each in ties if set(each.features) & set(features)]
        if _can_scale(features, touching, rules):
            yield _scaled_group(features, touching, rules, least_returns)
        else:
            closed = Face(closed_by=sources(rules.demands.touching(features)))
            yield Group(dict.fromkeys(features, (closed, closed)), None)


def find_rays(groups: list[Group], rules: FaceRules) -> Rays | None:
    """Growth along rays, if a concave group's faces are too flat. It would break the shapes of a second group."""
    if len(groups) != 1:
        return None
    faces, scaling = groups[0]
    if scaling is None or scaling.homogeneous:
        return None
    polynomial = rules.polynomial
    largest = polynomial.box.center.copy()
    largest[scaling.group] = polynomial.box.upper[scaling.group]
    returns = polynomial.evaluate(largest[None], 1)[0, scaling.group].sum()
    if sum(above.slope for _, above in faces.values()) >= ENOUGH_GROWTH * returns:
        return None
    formula = FaceFormula([faces.get(i, (Face(), Face())) for i in range(polynomial.n_features)])
    return Rays(polynomial, scaling, formula)


def _varying(tie: Inequality, rules: FaceRules) -> tuple[int, ...]:
    box = rules.polynomial.box
    return tuple(i for i in tie.features if box.lower[i] < box.upper[i])


def _can_scale(features: tuple[int, ...], ties: list[Inequality], rules: FaceRules) -> bool:
    homogeneous = {each.features for each in ties if each.is_equation}
    if len(homogeneous) > 1 or any(_varying(each, rules) != features for each in ties):
        return False
    scaled = next(iter(homogeneous), features)
    slopes = {rules.demands.limits(i).slope for i in scaled}
    return set(scaled) <= set(rules.logarithms.axes) and slopes in ({ANYTHING}, {INCREASING})


def _scaled_group(varying: tuple[int, ...], ties: list[Inequality], rules: FaceRules, least_returns: bool) -> Group:
    homogeneity = next((each for each in ties if each.is_equation), None)
    returns = [each.returns for each in ties if isinstance(each, LevelCurvature)]
    features = list(homogeneity.features if homogeneity else varying)  # a constant feature counts in homogeneity
    degree = homogeneity.upper if homogeneity else min(returns)
    polynomial = rules.polynomial

    if polynomial.degree <= 1:  # a Cobb-Douglas function has its shapes everywhere
        faces = [Face(float(slope)) for slope in rules.slopes.mean[0, features]]
        return Group({i: (face, face) for i, face in zip(features, faces)}, None)

    above = np.zeros(polynomial.n_features)
    growth = Growth.of(polynomial, list(varying), degree) if returns else None
    if returns and len(varying) > 1:
        above[list(varying)] = growth.elasticities_above() if growth else 0.0
    elif rules.demands.limits(features[0]).slope == INCREASING:
        above = rules.slopes.least[1].clip(min=0)
    else:
        above = rules.slopes.mean[1]
    below = degree
    if least_returns and growth and not homogeneity:
        below = growth.returns_below(above[features])
    scaling = Scaling(features, below, homogeneous=homogeneity is not None, returns=degree)
    return Group({i: (Face(), Face(float(above[i]))) for i in features}, scaling)
