"""The smoother for one polynomial in all features. It is richer than the model, whose misfit then shows.

Its priors, of which the data choose a mixture, let the function be rough or smooth, rough in one feature only, or
nearly a sum over the features. Where rows are crowded, it is a polynomial in warps of the features.
"""

from collections.abc import Sequence

import numpy as np

from sosreg.inference.smoothing.posterior import Block
from sosreg.inference.subjects.curves import Curves, distinct_values, highest_powers, smooth_priors
from sosreg.inference.subjects.warps import Warp
from sosreg.polynomials import Basis, Box, Logarithms

HIGHEST_DEGREE = 24
HIGHEST_JOINT_DEGREE = 14
ROWS_PER_COEFFICIENT = 4  # for the higher powers of single features, and for reaching LOW_DEGREE
LOW_DEGREE = 5
# The most coefficients in the products of features: at first; if rows abound; and up to LOW_DEGREE.
ROOM, LARGE_ROOM, LOW_ROOM = 130, 250, 500
ROWS_PER_LARGE_COEFFICIENT = 6
WARPED_DECAYS = (2.0, 3.0)  # a smoother prior gave intervals that were too narrow
UNEVEN_DECAY = 2.5
MOST_FAVOURED = 6  # with more features, none gets a prior of its own
SMOOTHER = 3.0  # under a feature's own prior, the others vary this much more slowly
WEAKER = 0.1  # under the prior for a sum, each further feature makes a product this much smaller


def joint_curves(
    columns: Sequence[np.ndarray], box: Box, logarithms: Logarithms, least_degree: int
) -> tuple[tuple[Curves, ...], tuple[Block, ...]]:
    """The plain curves and perhaps the warped ones, and their block. The plane is free."""
    n, n_rows = len(columns), len(columns[0])
    counts, warps = [], {}
    for axis, column in enumerate(columns):
        values = distinct_values(column)
        counts.append(len(values))
        if axis in logarithms.axes:
            values = np.log(values + logarithms.offsets[axis])
        if warp := Warp.of(box.select([axis]).to_unit(values)):
            warps[axis] = warp

    basis = _basis(counts, n_rows, least_degree)
    if not warps:
        curved = np.flatnonzero(basis.exponents.sum(axis=1) > 1)
        if not len(curved):
            return (Curves(basis, box, logarithms),), ()
        roots = *smooth_priors(basis, curved), *_uneven_priors(basis.exponents[curved])
        return (Curves(basis, box, logarithms),), (Block(curved, roots),)

    # A plane or a quadratic is no polynomial in the warps, so those come first.
    plain = Basis.of_terms(n, [(range(n), 2)], basis.caps)
    exponents = np.vstack([plain.exponents, basis.exponents])
    degrees = exponents.sum(axis=1)
    curved = np.flatnonzero(degrees > np.repeat([1, 0], [plain.size, basis.size]))
    roots = *(np.diag(degrees[curved] ** -decay) for decay in WARPED_DECAYS), *_uneven_priors(exponents[curved])
    return (Curves(plain, box, logarithms), Curves(basis, box, logarithms, plain.size, warps)), (Block(curved, roots),)


def _uneven_priors(exponents: np.ndarray) -> list[np.ndarray]:
    """One for a function that is nearly a sum over the features, and one for each feature that may be the rough one."""
    n, degrees = exponents.shape[1], exponents.sum(axis=1)
    if n == 1:
        return []
    deviations = [degrees**-UNEVEN_DECAY * WEAKER ** np.count_nonzero(exponents, axis=1)]
    if n <= MOST_FAVOURED:
        deviations += [(SMOOTHER * degrees - (SMOOTHER - 1) * own) ** -UNEVEN_DECAY for own in exponents.T]
    return [np.diag(each) for each in deviations]


def _basis(counts: Sequence[int], n_rows: int, least_degree: int) -> Basis:
    """All products of the features up to the degree that the rows afford, and higher powers of each alone."""
    n = len(counts)
    top = max(HIGHEST_DEGREE, least_degree)
    caps = highest_powers(counts, top)
    degree = max(2, least_degree)
    while degree < HIGHEST_JOINT_DEGREE and _size(caps, degree + 1) <= _room(n_rows, degree + 1):
        degree += 1
    single = min(top, n_rows // (ROWS_PER_COEFFICIENT * n), max(ROOM // n, 1))
    terms = [(range(n), degree), *(((axis,), single) for axis in range(n))]
    return Basis.of_terms(n, terms, caps if min(caps) < top else None)


def _room(n_rows: int, degree: int) -> int:
    room = max(min(n_rows, ROOM), min(n_rows // ROWS_PER_LARGE_COEFFICIENT, LARGE_ROOM))
    if degree <= LOW_DEGREE:
        room = max(room, min(n_rows // ROWS_PER_COEFFICIENT, LOW_ROOM))
    return room


def _size(caps: Sequence[int], degree: int) -> float:
    """The number of exponents within the caps, up to a total degree."""
    by_degree = np.ones(1)
    for cap in caps:
        by_degree = np.convolve(by_degree, np.ones(cap + 1))[: degree + 1]
    return float(by_degree.sum())
