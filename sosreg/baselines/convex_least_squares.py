"""The piecewise affine estimator of convex regression."""

from typing import Any

import numpy as np

from sosreg.baselines.base import Baseline
from sosreg.baselines.planes import SlopeLimits, fit_planes
from sosreg.limits import require_memory
from sosreg.polynomials import Box
from sosreg.polynomials.chebyshev import chunks
from sosreg.shapes import CurvatureBound, NormBound, SlopeBound, as_shapes, inequalities

BYTES_PER_PAIR = 64  # a few tables over all pairs of rows, and the solver's factor, which can fill in as much
ROUNDING = 1e-12  # a slope bound that only touches a Lipschitz bound is not at odds with it


class ConvexLeastSquares(Baseline):
    """Least squares over all convex, or all concave, functions.

    The fit is the maximum (for a concave fit, the minimum) of one plane for each distinct row, so it has its shape
    everywhere. Where the data leave a plane's slope free, it takes the least. The work grows faster than the square
    of the number of rows: it suits up to a thousand or two.

    Parameters
    ----------
    shape : shape or list of shapes, default="convex"
        `Convex` or `Concave` in all features, with any of `Increasing`, `Decreasing`, `Slope` and `Lipschitz`.
        None of them may have `within`.

    Attributes
    ----------
    points_ : ndarray of shape (n_planes, n_features)
        The distinct rows of positive weight.
    values_ : ndarray of shape (n_planes,)
        The fit at each point.
    slopes_ : ndarray of shape (n_planes, n_features)
        The slope of the plane through each point, in the user's units.
    convex_ : bool
        Whether the fit is the maximum of the planes; otherwise it is their minimum.
    n_iter_ : int
        The number of quadratic programs solved. Each adds the constraints that the last one violated.
    """

    points_: np.ndarray
    values_: np.ndarray
    slopes_: np.ndarray
    convex_: bool

    def __init__(self, shape: Any = "convex") -> None:
        self.shape = shape

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, labels: list[str]) -> dict[str, Any]:
        points, group = np.unique(X, axis=0, return_inverse=True)
        require_memory(
            BYTES_PER_PAIR * len(points) ** 2,
            f"Convex least squares on {len(points):,} distinct rows",
            "Fit a sample of the rows, use SOSRegressor",
        )
        w = np.bincount(group.ravel(), weights)
        means = np.bincount(group.ravel(), weights * (y - y[0])) / w
        center = w @ means
        spread = np.sqrt(w @ (means - center) ** 2) or 1.0
        box = Box(points.min(axis=0), points.max(axis=0), labels)
        sign, limits = _read_shapes(self.shape, box, box.scale / spread)
        standardised = sign * (means - center) / spread
        t, s, rounds = fit_planes(box.to_unit(points), standardised, w, limits)
        values = y[0] + center + sign * spread * t
        slopes = sign * spread * s / box.scale
        return {"points_": points, "values_": values, "slopes_": slopes, "convex_": sign > 0, "n_iter_": rounds}

    def _predict(self, X: np.ndarray, labels: list[str]) -> np.ndarray:
        origin = self.points_[0]  # measured from zero, data far from it would lose digits
        offsets = self.values_ - ((self.points_ - origin) * self.slopes_).sum(axis=1)
        envelope = np.max if self.convex_ else np.min
        parts = chunks(len(X), len(offsets))
        return np.concatenate([envelope(offsets + (X[part] - origin) @ self.slopes_.T, axis=1) for part in parts])


def _read_shapes(shape: Any, box: Box, unit: np.ndarray) -> tuple[int, SlopeLimits]:
    """The sign that makes the fit convex, and the limits on the slopes of that convex fit times `unit`."""
    n = box.n_features
    shapes = as_shapes(shape)
    signs = set()
    balls = []
    lower, upper = np.full(n, -np.inf), np.full(n, np.inf)
    for one in shapes:
        if one.within:
            raise ValueError(f"ConvexLeastSquares keeps its shapes everywhere; remove `within` from {one!r}.")
        for rule in inequalities((one,), box):
            features = list(rule.features)
            is_one_sign = rule.is_sign and len(rule.signs()) == 1
            if isinstance(rule, CurvatureBound) and is_one_sign and len(features) == n:
                signs.add(1 if rule.lower == 0 else -1)
            elif isinstance(rule, SlopeBound):
                lower[features] = np.maximum(lower[features], rule.lower)
                upper[features] = np.minimum(upper[features], rule.upper)
            elif isinstance(rule, NormBound):
                balls.append(np.isin(np.arange(n), features) / (unit * rule.upper))
            else:
                raise ValueError(
                    f"ConvexLeastSquares cannot keep {one!r}. It takes Convex or Concave in all features, with "
                    "Increasing, Decreasing, Slope and Lipschitz; SOSRegressor takes every shape."
                )
    if len(signs) != 1:
        raise ValueError(f"ConvexLeastSquares needs exactly one of 'convex' and 'concave'; got {list(shapes)}.")
    sign = signs.pop()
    low, high = (lower, upper) if sign > 0 else (-upper, -lower)
    limits = SlopeLimits(low * unit, high * unit, np.reshape(balls, (-1, n)))
    flattest = np.clip(0.0, limits.lower, limits.upper)
    if (low > high).any() or limits.excess(flattest) > 1 + ROUNDING:
        raise ValueError(f"No function has all of the shapes {list(shapes)}; loosen the bounds on its slopes.")
    return sign, limits
