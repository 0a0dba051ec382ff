"""The bounds that a model's shapes state for its values and slopes. Intervals are clipped to them."""

from collections.abc import Iterator

import numpy as np

from sosreg.inference.subjects.subject import Rows, Subject
from sosreg.polynomials.basis import Axes
from sosreg.polynomials.chebyshev import chunks


def _bounds(subject: Subject, rows: Rows, axes: Axes) -> Iterator[tuple[slice, np.ndarray, float, float]]:
    """Each bound on one derivative, with the rows of a chunk at which it holds."""
    logarithms, n = subject.curves.logarithms, len(subject.features)
    for inequality in subject.stated:
        for bounded, lower, upper in inequality.ranges():
            if bounded != axes:
                continue
            if inequality.faces is None:
                yield slice(None), np.ones(len(rows), dtype=bool), lower, upper
                continue
            for part in chunks(len(rows), n):
                points = logarithms.to_logs(subject.numbers(rows, part)[:, :n])
                yield part, inequality.box.contains(points), lower, upper


def clip(subject: Subject, rows: Rows, axes: Axes, *ends: np.ndarray) -> None:
    """Clip, in place, the ends for eta (no axes) or for one slope of `gradient`.

    Wherever a logarithm or a link comes between a slope of the polynomial and the user's, only its sign is bounded.
    """
    for part, holds, lower, upper in _bounds(subject, rows, axes):
        for end in ends:
            np.clip(end[part], lower, upper, out=end[part], where=holds)


def slope_signs(subject: Subject, axis: int) -> tuple[float, float]:
    """The range, from 0 or an infinity to 0 or an infinity, of a slope over the whole box."""
    low, high = -np.inf, np.inf
    for inequality in subject.stated:
        for bounded, lower, upper in inequality.ranges():
            if bounded == (axis,) and inequality.faces is None:
                low = 0.0 if lower >= 0 else low
                high = 0.0 if upper <= 0 else high
    return low, high
