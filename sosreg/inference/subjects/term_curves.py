"""The smoother's polynomial for a sum of terms: its basis, its blocks, and each term's part of it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from sosreg.inference.smoothing.posterior import Block
from sosreg.inference.subjects.curves import (
    Curves,
    Part,
    distinct_values,
    highest_powers,
    smooth_priors,
)
from sosreg.inference.subjects.joint_curves import ROWS_PER_COEFFICIENT
from sosreg.polynomials import Basis
from sosreg.polynomials.chebyshev import waves

LEAST_CURVE_DEGREE = 12
CURVE_COEFFICIENTS = 120  # that least degree falls so as to keep to these in all
INTERACTION_DEGREE = 5
# The model's search misses weak interactions. Up to this many features, the smoother has all the other pairs too.
MOST_PAIRED_FEATURES = 8
SPARE_PAIR_DEGREE = 3


def sum_basis(
    columns: Sequence[np.ndarray], groups: Sequence[Sequence[int]], degrees: Sequence[int], n_rows: int
) -> Basis:
    """The basis for the model's polynomial terms, which are given by their features."""
    n = len(columns)
    if not n:
        return Basis.full(1, 0)
    least = min(LEAST_CURVE_DEGREE, min(CURVE_COEFFICIENTS, n_rows // ROWS_PER_COEFFICIENT) // n)
    terms: list[tuple[Sequence[int], int]] = [((axis,), max(degree, least, 1)) for axis, degree in enumerate(degrees)]
    terms += [(group, INTERACTION_DEGREE) for group in groups if len(group) > 1]
    if n <= MOST_PAIRED_FEATURES:
        terms += [(pair, SPARE_PAIR_DEGREE) for pair in combinations(range(n), 2)]
    counts = [len(distinct_values(column)) for column in columns]
    return Basis.of_terms(n, terms, highest_powers(counts, max(degree for _, degree in terms)))


@lru_cache(maxsize=64)
def _priors(exponents: tuple[tuple[int, ...], ...]) -> tuple[np.ndarray, ...]:
    """Those of one term, from its exponents in its own features."""
    own = np.array(exponents)
    basis = Basis.full(own.shape[1], int(own.sum(axis=1).max()))
    return smooth_priors(basis, basis.places(own))


class TermCurves:
    def __init__(self, curves: Curves, groups: Sequence[Sequence[int]]) -> None:
        self._curves, self._groups = curves, {tuple(group) for group in groups}

    def blocks(self, n_rows: int) -> list[Block]:
        """One for each curve and each of the model's interactions, and one that all other pairs share."""
        exponents = self._curves.basis.exponents
        degrees = exponents.sum(axis=1)
        by_features = defaultdict(list)
        for column in np.flatnonzero(degrees > 1):
            by_features[tuple(np.flatnonzero(exponents[column]).tolist())].append(column)

        blocks, spare = [], []
        for features, columns in by_features.items():
            if len(features) == 1 or features in self._groups:
                own = exponents[columns][:, list(features)].tolist()
                blocks.append(Block(np.array(columns), _priors(tuple(map(tuple, own)))))
            else:
                spare += columns
        if spare:
            blocks.append(Block(np.array(spare), (np.diag(degrees[spare] ** -2.0),)))
        slopes = np.flatnonzero(degrees == 1)
        if ROWS_PER_COEFFICIENT * len(slopes) > n_rows:  # too many to leave free
            blocks.append(Block(slopes, (np.eye(len(slopes)),)))
        return blocks

    def powers(self, numbers: np.ndarray) -> np.ndarray:
        """T_k(z), of shape (degree + 1, features, rows)."""
        return waves(self._curves.unit(numbers), self._curves.basis.degree)

    def component(self, axes: Sequence[int], numbers: np.ndarray, means: np.ndarray) -> Part:
        """The part of each basis function that depends on exactly these features, given the means of `powers`.

        Writing each T as (T - mean) + mean and multiplying out, it is the product of T - mean over these features and
        of the means over the others.
        """
        exponents = self._curves.basis.exponents
        columns = np.flatnonzero(exponents[:, axes].all(axis=1))
        others = means[exponents[columns], np.arange(exponents.shape[1])]
        others[:, axes] = 1.0
        values = others.prod(axis=1)[:, None]
        z = self._curves.unit(numbers)[:, axes]
        for axis, table in zip(axes, waves(z, self._curves.basis.degree).swapaxes(0, 1)):
            values = values * (table - means[:, [axis]])[exponents[columns, axis]]
        return Part(columns, values.T)
