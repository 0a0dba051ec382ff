"""Which features of a convex or concave polynomial are continued together, in place of face by face."""

import numpy as np

from sosreg.regression.function.demands import CONVEXITY, Demands, Interval
from sosreg.regression.function.envelope import Envelope
from sosreg.regression.function.faces import FaceRules
from sosreg.regression.function.tangents import MOST_FEATURES, TangentPlanes
from sosreg.shapes import CurvatureBound, Inequality, MixedBound, NormBound


def _convexity(demands: Demands, features: set[int]) -> int:
    """1 if the shapes make the function jointly convex in the features, -1 if concave, and 0 if neither or both."""
    covering = Interval.allowed_by(each for each in demands.of_kind(CurvatureBound) if features <= set(each.features))
    return next((sign for sign, curvatures in CONVEXITY.items() if covering == curvatures), 0)


def find_tangent_planes(rules: FaceRules) -> TangentPlanes | None:
    """The tangent planes, if they keep every shape and can be afforded. In one feature they are the face formula."""
    polynomial, demands = rules.polynomial, rules.demands
    group = np.flatnonzero(polynomial.box.lower < polynomial.box.upper).tolist()
    if polynomial.n_features == 1 or not 1 <= len(group) <= MOST_FEATURES or not polynomial.basis.is_full:
        return None
    if rules.logarithms or demands.partial or demands.of_kind(MixedBound):
        return None
    if not all(each.is_sign for each in demands.of_kind(CurvatureBound)):
        return None
    if not all(rules.is_linear(i) for i in range(polynomial.n_features) if i not in group):
        return None
    sign = _convexity(demands, set(group))
    return TangentPlanes(polynomial, group, sign) if sign else None


def find_envelope(rules: FaceRules) -> Envelope | None:
    """The envelope of the first convex or concave block of features that has a Euclidean Lipschitz bound."""
    envelopes = (_envelope_under(norm, rules) for norm in rules.demands.of_kind(NormBound))
    return next(filter(None, envelopes), None)


def _envelope_under(norm: Inequality, rules: FaceRules) -> Envelope | None:
    demands = rules.demands
    group = [i for i in norm.features if not rules.is_linear(i)]
    linear = [i for i in norm.features if i not in group]
    if not group:
        return None
    touching = demands.touching(group)
    norms = [each for each in touching if isinstance(each, NormBound)]
    if any(isinstance(each, MixedBound) or not set(each.features) <= set(norm.features) for each in touching):
        return None
    if any(each.features != norm.features for each in norms):
        return None

    limits = [demands.limits(i) for i in group]
    blocks = [(each.lower, each.upper) for each in demands.of_kind(CurvatureBound) if each.features == norm.features]
    for sign, curvatures in CONVEXITY.items():
        if curvatures in blocks and all(each.curvature == curvatures for each in limits):
            used = rules.slopes.mean[0, linear]
            radius = np.sqrt(max(Interval.allowed_by(norms).upper ** 2 - used @ used, 0))
            return Envelope(rules.polynomial, group, sign, radius, np.array([each.slope for each in limits]).T)
    return None


def slack_norms(rules: FaceRules) -> list[Inequality]:
    """The Euclidean bounds that the face formula keeps unasked, because even its steepest slopes are within them.

    That is known for convex or concave features, whose slopes on the box lie between those on their two faces.
    """
    slack = []
    for norm in rules.demands.of_kind(NormBound):
        features = list(norm.features)
        if all(rules.demands.limits(i).curvature in CONVEXITY.values() for i in features):
            steepest = np.maximum(-rules.slopes.least.min(axis=0), rules.slopes.greatest.max(axis=0))
            if np.linalg.norm(steepest[features]) <= norm.upper:
                slack.append(norm)
    return slack
