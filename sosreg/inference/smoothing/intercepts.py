"""Fixed effects, taken out of the design.

With D the levels' indicators and N = D' W D, the intercepts that fit the design B and the target z best are
F = inverse(N) D' W B and a = inverse(N) D' W z. A row with the indicators d then has

    eta = (b - d' F) theta + d' a,

and the error of d' a, whose variance is proportional to d' inverse(N) d, is uncorrelated with that of theta.
"""

from functools import cached_property

import numpy as np

from sosreg.limits import require_memory
from sosreg.solvers.levels import Levels, level_solver


class Intercepts:
    """F and a, from each level's sums of W B and, in a last column, W z. Without levels, both are zero."""

    def __init__(self, levels: Levels | None, weights: np.ndarray, totals: np.ndarray) -> None:
        self.levels = levels
        self.fits = totals
        self.count = 0
        if levels is not None:
            self._normal = levels.weighted(weights) @ levels.indicators
            self.level_weights = self._normal.diagonal()
            self.solve = level_solver(self._normal, levels.sizes)
            self.fits = self.solve(totals)
            self.count = round(float(weights @ self.variances(levels.columns)))

    def take_out(self, design: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The rows b - d' F."""
        for column in places.T:
            design = design - self.fits[column, :-1]
        return design

    def offsets(self, places: np.ndarray) -> np.ndarray:
        """Each row's d' a."""
        return np.asarray(self.fits[places, -1].sum(axis=1))

    def variances(self, places: np.ndarray) -> np.ndarray:
        """Each row's d' inverse(N) d."""
        if self.levels is None:
            return np.zeros(len(places))
        largest = int(np.argmax(self.levels.sizes))
        diagonal, columns, column_of = self._inverse
        own = places[:, largest]
        others = np.delete(places, largest, axis=1).T
        variances = diagonal[own]
        for first in others:
            variances += 2 * columns[own, column_of[first]]
            for second in others:
                variances += columns[second, column_of[first]]
        return np.maximum(variances, 0.0)

    @cached_property
    def _inverse(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of inverse(N): the diagonal, for the largest factor; the columns of the other levels; and which is whose."""
        assert self.levels is not None
        sizes = self.levels.sizes
        others = np.flatnonzero(np.repeat(np.arange(len(sizes)), sizes) != np.argmax(sizes))
        require_memory(
            40 * sum(sizes) * len(others),
            f"Inference with fixed effects of {' and '.join(f'{size:,}' for size in sizes)} levels",
            "Use fewer levels",
        )
        column_of = np.zeros(sum(sizes), dtype=int)
        column_of[others] = np.arange(len(others))
        units = np.zeros((sum(sizes), len(others)))
        units[others, column_of[others]] = 1.0
        columns = self.solve(units)
        # This is the diagonal of N inverse(N) = I, since N is diagonal within a factor.
        shared = (self._normal[:, others].toarray() * columns).sum(axis=1)
        return (1 - shared) / self.level_weights, columns, column_of
