"""The bounds that a model's shapes state for its values and slopes. Intervals are clipped to them."""

import numpy as np
from numpy.typing import ArrayLike

from sosreg.inference.subjects.subject import Rows, Subject
from sosreg.polynomials import Box
from sosreg.polynomials.basis import Axes
from sosreg.polynomials.chebyshev import chunks


def _bounds(subject: Subject, rows: Rows, axes: Axes) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that one derivative may be at each row."""
    least, most = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
    for inequality in subject.stated:
        for bounded, lower, upper in inequality.ranges():
            if bounded == axes:
                holds = True if inequality.faces is None else _in_region(subject, rows, inequality.box)
                np.maximum(least, lower, out=least, where=holds)
                np.minimum(most, upper, out=most, where=holds)
    return least, most


def _in_region(subject: Subject, rows: Rows, region: Box) -> np.ndarray:
    logarithms, n = subject.curves.logarithms, region.n_features
    points = (logarithms.to_logs(subject.numbers(rows, part)[:, :n]) for part in chunks(len(rows), n))
    return np.concatenate([region.contains(some) for some in points])


def confined(lower: np.ndarray, upper: np.ndarray, least: ArrayLike, most: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Intervals within the bounds. One whose middle lies beyond a bound keeps its half width from that bound.

    Plain clipping would leave it little or no width, and so claim certainty just where the rows doubt the shape.
    """
    half = (upper - lower) / 2
    half = np.where(np.isfinite(half), half, 0.0)
    return np.maximum(np.minimum(lower, most - half), least), np.minimum(np.maximum(upper, least + half), most)


def clip(subject: Subject, rows: Rows, axes: Axes, lower: np.ndarray, upper: np.ndarray) -> None:
    """Confine, in place, the intervals for eta (no axes) or for one slope of `gradient`.

    Wherever a logarithm or a link comes between a slope of the polynomial and the user's, only its sign is bounded.
    """
    lower[:], upper[:] = confined(lower, upper, *_bounds(subject, rows, axes))


def slope_signs(subject: Subject, axis: int) -> tuple[float, float]:
    """The range, from 0 or an infinity to 0 or an infinity, of a slope over the whole box."""
    low, high = -np.inf, np.inf
    for inequality in subject.stated:
        for bounded, lower, upper in inequality.ranges():
            if bounded == (axis,) and inequality.faces is None:
                low = 0.0 if lower >= 0 else low
                high = 0.0 if upper <= 0 else high
    return low, high
