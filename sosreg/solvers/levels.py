"""Intercepts by level, eliminated from a least squares problem.

With D the sparse matrix of indicators, the normal matrix D'WD is diagonal within each factor. The largest factor is
eliminated by division, so its size costs almost nothing; the others share one dense Cholesky factor.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve

from sosreg.limits import require_memory

TIE_BREAK = 1e-11  # two factors can trade a constant; this ridge, relative to each level's weight, picks one answer


@dataclass(frozen=True)
class Levels:
    codes: np.ndarray  # (n_rows, n_factors), each from 0
    sizes: tuple[int, ...]

    @cached_property
    def columns(self) -> np.ndarray:
        """The codes, as places among all levels."""
        return self.codes + np.cumsum([0, *self.sizes[:-1]])

    @cached_property
    def indicators(self) -> sp.csr_array:
        """D, of shape (n_rows, all levels)."""
        n_rows, n_factors = self.codes.shape
        columns = self.columns.ravel()
        starts = np.arange(n_rows + 1) * n_factors
        return sp.csr_array((np.ones(len(columns)), columns, starts), shape=(n_rows, sum(self.sizes)))

    def weighted(self, weights: np.ndarray) -> sp.csr_array:
        """D'W."""
        return (self.indicators.T * weights).tocsr()


def level_solver(normal: sp.csr_array, sizes: Sequence[int]) -> Callable[[np.ndarray], np.ndarray]:
    """A function that solves (D'WD) effects = totals, for totals of shape (all levels, columns)."""
    diagonal = normal.diagonal()
    if len(sizes) == 1:
        return lambda totals: totals / diagonal[:, None]
    is_largest = np.repeat(np.arange(len(sizes)), sizes) == np.argmax(sizes)
    others = ~is_largest
    n_others = int(others.sum())
    require_memory(
        32 * n_others**2,
        f"Fixed effects with {n_others:,} levels outside their largest column",
        "Use fewer levels or columns",
    )
    cross = normal[others][:, is_largest]
    share = cross / diagonal[is_largest]
    schur = (normal[others][:, others] - share @ cross.T).toarray() + np.diag(TIE_BREAK * diagonal[others])
    factor = cho_factor(schur, overwrite_a=True, check_finite=False)

    def solve(totals: np.ndarray) -> np.ndarray:
        effects = np.empty_like(totals)
        effects[others] = cho_solve(factor, totals[others] - share @ totals[is_largest], check_finite=False)
        effects[is_largest] = (totals[is_largest] - cross.T @ effects[others]) / diagonal[is_largest, None]
        return effects

    return solve
