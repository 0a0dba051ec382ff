"""Shapes measured from a function's values alone, in the user's units."""

from itertools import combinations

import numpy as np

from sosreg.shapes import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Homogeneous,
    Increasing,
    Lipschitz,
    Slope,
    Submodular,
    Supermodular,
    Value,
)

SIGNS = {
    Convex: (0, None),
    Increasing: (0, None),
    Supermodular: (0, None),
    Concave: (None, 0),
    Decreasing: (None, 0),
    Submodular: (None, 0),
}


def _excess(quantity, unit, lower, upper):
    """How far `quantity` leaves [lower * unit, upper * unit]."""
    below = -np.inf if lower is None else np.max(lower * unit - quantity)
    above = -np.inf if upper is None else np.max(quantity - upper * unit)
    return max(below, above)


def _pairs(low, high, logged, rng, count):
    """Pairs of points, far apart and close together. Logged features are spread evenly in logarithms."""
    logged = list(logged)
    ends = np.array([low, high])
    ends[:, logged] = np.log(ends[:, logged])
    A = rng.uniform(*ends, (count, len(low)))
    B = A + (rng.uniform(*ends, A.shape) - A) * rng.choice([1, 0.05], (count, 1))
    for points in A, B:
        points[:, logged] = np.exp(points[:, logged])
    return np.clip(A, low, high), np.clip(B, low, high)


def breach(predict, shape, low, high, rng, count=60, logged=()):
    """The worst breach of a shape between random points of [low, high], as a share of the values seen.

    The features in `logged` must be positive, and are sampled at every scale. A breach of `Homogeneous` is relative.
    """
    low, high, seen = np.array(low, float), np.array(high, float), []
    for feature, (a, b) in shape.within:
        low[feature], high[feature] = max(low[feature], a), min(high[feature], b)
    features = list(shape.features or range(len(low)))
    lower, upper = SIGNS.get(type(shape)) or (getattr(shape, "lower", None), getattr(shape, "upper", None))
    power = getattr(shape, "power", None) or 1
    A, B = _pairs(low, high, logged, rng, count)

    def f(X):
        seen.append(predict(X) ** power)
        return seen[-1]

    def moved(chosen):
        return np.where(np.isin(np.arange(len(low)), chosen), B, A)

    base, step = f(A), B - A
    if isinstance(shape, Homogeneous):
        # Each point is scaled as far as the range allows, in one direction or the other.
        ends = np.array([(low / A)[:, features].max(axis=1), (high / A)[:, features].min(axis=1)])
        factors = ends[rng.integers(2, size=count), np.arange(count)] ** rng.random(count)
        scaled = A.copy()
        scaled[:, features] *= factors[:, None]
        return np.abs(f(np.clip(scaled, low, high)) / (factors**shape.degree * base) - 1).max()
    if isinstance(shape, Value):
        for feature, number in shape.at:
            A[:, feature] = number
        worst = np.abs(f(A) - shape.equals).max()
    elif isinstance(shape, Bounded):
        worst = _excess(base, 1, lower, upper)
    elif isinstance(shape, Lipschitz):
        groups = [features] + [[i] for i in features]
        worst = max(
            np.max(np.abs(f(moved(g)) - base) - shape.constant * np.linalg.norm(step[:, g], shape.norm, axis=1))
            for g in groups
        )
    elif isinstance(shape, Convex | Concave | Curvature):
        bend = base + f(moved(features)) - 2 * f((A + moved(features)) / 2)
        worst = _excess(bend, (step[:, features] ** 2).sum(axis=1) / 4, lower, upper)
    elif isinstance(shape, Increasing | Decreasing | Slope):
        worst = max(
            _excess((f(moved([i])) - base) * np.sign(step[:, i]), np.abs(step[:, i]), lower, upper) for i in features
        )
    else:
        worst = -np.inf
        for i, j in combinations(features, 2):
            cross = f(moved([i, j])) - f(moved([i])) - f(moved([j])) + base
            worst = max(worst, _excess(cross * np.sign(step[:, i] * step[:, j]), 1, lower, upper))
    # A step can be no finer than the rounding of the values themselves.
    return worst / (np.ptp(seen) + 1e-5 * np.abs(seen).max() or 1.0)
