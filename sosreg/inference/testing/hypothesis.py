"""The contrasts of a list of shapes, for one model and its rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sosreg.inference.subjects.subject import Ordering, Subject, at_most
from sosreg.inference.testing.contrasts import Contrasts, Matrix, along, directions
from sosreg.inference.testing.kernels import SHARPNESSES, Kernels
from sosreg.shapes import Inequality

CENTRES_PER_FEATURE = 25
MOST_CENTRES = 75
MOST_CONTRASTS = 3000  # of one inequality; with many directions there are fewer centres
FEWEST_CENTRES = 5
CANDIDATE_ROWS = 2000  # the centres are picked among this many rows
CENTRAL_SHARE = 0.9  # where this share of the rows fills under half of a range, that part gets kernels of its own


class Hypothesis:
    """`theta` is the estimate, with the smoother's origin added to its constant."""

    def __init__(self, subject: Subject, theta: np.ndarray) -> None:
        self._subject, self._curves, self._theta = subject, subject.curves, theta
        self._rows = subject.rows.take(at_most(len(subject.rows), CANDIDATE_ROWS))
        self._points = self._curves.unit(subject.numbers(self._rows, slice(None))[:, : self._curves.box.n_features])
        self._known: dict[tuple[bytes, int, int], Kernels] = {}

    def contrasts(self, inequalities: Sequence[Inequality], orderings: Sequence[Ordering]) -> Iterator[Contrasts]:
        yield from map(_steps, orderings)
        for inequality in inequalities:
            for region in self._regions(inequality):
                for sign in inequality.signs():
                    yield self._contrasts(inequality, sign, region)

    def _regions(self, inequality: Inequality) -> list[np.ndarray]:
        """The ends, in the unit box, of the part of its region that the rows span, and perhaps of its crowded part."""
        box = self._curves.box
        stated = np.array([inequality.box.lower, inequality.box.upper])
        if (stated[0] > box.upper).any() or (stated[1] < box.lower).any():
            raise ValueError(f"{inequality.source} concerns a place beyond the rows, so they cannot test it.")
        region = box.to_unit(box.clip(stated))
        tail = (1 - CENTRAL_SHARE) / 2
        central = np.clip(np.quantile(self._points, [tail, 1 - tail], axis=0), *region)
        widths = central[1] - central[0]
        is_crowded = (widths > 0) & (widths < (region[1] - region[0]) / 2)
        return [region, np.where(is_crowded, central, region)] if is_crowded.any() else [region]

    def _contrasts(self, inequality: Inequality, sign: int, region: np.ndarray) -> Contrasts:
        half_widths = self._curves.box.scale
        matrix = Matrix.of(inequality, sign, half_widths)
        # In logarithms, equal steps lead along a ray, where concavity limits the returns to scale.
        logged = self._curves.logarithms.axes
        together = np.array([1 / half_widths[a] if a in logged else 1.0 for a in inequality.features])
        inner = directions(matrix.n_inner, together)
        affordable = max(MOST_CONTRASTS // (len(inner) * len(SHARPNESSES)), FEWEST_CENTRES)
        kernels = self._kernels(region, matrix.order, affordable)

        derivatives = {axes for entry in matrix.entries.values() for _, axes in entry.terms}
        means = {
            axes: self._subject.averaged(self._rows, kernels.sources, kernels.quadrature, axes) for axes in derivatives
        }
        columns = np.unique(np.concatenate([each.columns for each in means.values()]))
        entries = np.zeros((len(matrix.entries), len(kernels.sources), len(columns) + 1))
        for values, entry in zip(entries, matrix.entries.values()):
            values[:, -1] = entry.constant
            for weight, axes in entry.terms:
                values[:, np.searchsorted(columns, means[axes].columns)] += weight * means[axes].values

        rows = along(matrix, entries, inner, np.append(self._theta[columns], 1.0)).reshape(-1, len(columns) + 1)
        where = self._locator(kernels, inequality, columns)
        return Contrasts(columns, rows[:, :-1], rows[:, -1], inequality.source, where)

    def _locator(
        self, kernels: Kernels, inequality: Inequality, columns: np.ndarray
    ) -> Callable[[int], dict[str, Any]]:
        """The place of each contrast, in the features that it depends on."""
        curves = self._curves
        places = curves.logarithms.from_logs(curves.box.from_unit(kernels.places()))
        matters = np.zeros(curves.box.n_features, dtype=bool)
        matters[list(inequality.features)] = True
        for family in self._subject.families:
            own = columns[(family.start <= columns) & (columns < family.stop)]
            matters |= family.basis.exponents[own - family.start].any(axis=0)

        def where(line: int) -> dict[str, Any]:
            return {
                curves.box.labels[axis]: float(places[line % len(places), axis]) for axis in np.flatnonzero(matters)
            }

        return where

    def _kernels(self, region: np.ndarray, order: int, affordable: int) -> Kernels:
        """Kernels at rows that spread over the region. Inequalities share them where they can."""
        count = min(CENTRES_PER_FEATURE * region.shape[1], MOST_CENTRES, affordable)
        key = region.tobytes(), order, count
        if key not in self._known:
            chosen = _spread_out(np.clip(self._points, *region), count)
            self._known[key] = Kernels.around(self._points, chosen, region, order)
        return self._known[key]


def _steps(ordering: Ordering) -> Contrasts:
    """The rise from each level to the later ones that are 1, 2, 4, ... steps on, and to the last."""
    count = len(ordering.levels)
    strides = 2 ** np.arange(count.bit_length())
    pairs = sorted({(low, min(low + stride, count - 1)) for low in range(count - 1) for stride in strides.tolist()})
    columns, heights = ordering.heights
    rises = np.array([heights[high] - heights[low] for low, high in pairs]).reshape(len(pairs), len(columns))

    def where(line: int) -> dict[str, Any]:
        return {ordering.label: tuple(ordering.levels[i] for i in pairs[line])}

    return Contrasts(columns, rises, np.zeros(len(pairs)), ordering.source, where)


def _spread_out(points: np.ndarray, count: int) -> np.ndarray:
    """Rows at even ranks of the first feature, which in the other features are as good as drawn at random."""
    order = np.lexsort(points.T[::-1])
    return np.unique(order[np.linspace(0, len(points) - 1, count).round().astype(int)])
