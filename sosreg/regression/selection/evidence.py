"""The penalty that the marginal likelihood (REML) of the unconstrained least squares fit prefers.

The penalty c'Cc is a normal prior on the curved part of the polynomial. Take out of the rows what it leaves free: the
plane, the linear columns and the levels, m numbers in all. That leaves the curved basis functions A, and y, scaled so
that products are means. Let A C^(-1/2) have the singular vectors u_i and the squared singular values d_i, and let s be
the part of y'y that they do not explain. With n observations,

    -2 log likelihood = (n - m) log(s + sum_i (u_i'y)^2 alpha / (d_i + alpha)) + sum_i log(1 + d_i / alpha) + constant.

One decomposition serves every alpha. The constant is the same at every degree, so degrees can be compared too.
"""

from dataclasses import dataclass

import numpy as np

NOISE = 1e-13  # a mean square under this share of the largest is rounding
STEPS_A_DECADE = 8  # of the penalties that are compared; validation cannot tell closer ones apart
DECADES = (-20, 2)  # about the largest d_i: from where rounding begins, to where a hundredth of any curve is left


@dataclass(frozen=True)
class Evidence:
    alpha: float  # the most likely penalty
    deviance: float  # -2 log likelihood there
    flat: float  # the largest d_i: a penalty above it removes more than half of every curve
    unexplained: float  # the share of y's variance that is left as noise


def evidence(root: np.ndarray, penalty: np.ndarray, n_observations: int, most_curvature: float = np.inf) -> Evidence:
    """The evidence in a root of the mean products of (basis, linear columns, y), given C on the basis.

    Each level's intercept has taken one from `n_observations`.
    `most_curvature` caps the prior's c'Cc along each direction, as a multiple of the variance that the fit explains.
    """
    is_curved = np.zeros(root.shape[1] - 1, dtype=bool)
    is_curved[: len(penalty)] = penalty.diagonal() > 0
    curved = np.flatnonzero(is_curved)
    free_axes = _span(root[:, np.flatnonzero(~is_curved)])
    A = _without(free_axes, root[:, curved])
    y = _without(free_axes, root[:, -1])
    n_residuals = max(n_observations - free_axes.shape[1], 0)

    axes, singular_values, _ = np.linalg.svd(A @ _inverse_root(penalty[np.ix_(curved, curved)]), full_matrices=False)
    strengths = singular_values**2
    unexplained = np.sum(_without(axes, y) ** 2)
    rounding = max(NOISE * np.sum(root[:, -1] ** 2), np.finfo(float).tiny)

    largest = float(strengths.max(initial=NOISE**2))
    lowest, highest = DECADES
    alphas = largest * np.logspace(highest, lowest, STEPS_A_DECADE * (highest - lowest) + 1)  # ties go to the highest
    ratios = strengths / alphas[:, None]
    squares = unexplained + ((y @ axes) ** 2 / (1 + ratios)).sum(axis=1)
    deviances = n_residuals * np.log(np.maximum(squares, rounding)) + np.log1p(ratios).sum(axis=1)

    # The prior's c'Cc along each direction is noise / (n alpha).
    noise = squares[deviances.argmin()]
    variance = np.sum(_without(_span(root[:, :1]), root[:, -1]) ** 2)
    least_alpha = noise / max(n_residuals, 1) / (most_curvature * max(variance - noise, rounding))
    best = np.where(alphas >= min(least_alpha, alphas[0]), deviances, np.inf).argmin()
    return Evidence(float(alphas[best]), float(deviances[best]), largest, float(noise / max(variance, rounding)))


def _span(columns: np.ndarray) -> np.ndarray:
    """Orthonormal axes for columns that have any units, and may be collinear."""
    sizes = np.linalg.norm(columns, axis=0)
    axes, singular_values, _ = np.linalg.svd(columns / np.where(sizes > 0, sizes, 1.0), full_matrices=False)
    return axes[:, singular_values**2 > NOISE]


def _without(axes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - axes @ (axes.T @ values)


def _inverse_root(C: np.ndarray) -> np.ndarray:
    """A matrix W with W'CW = I."""
    sizes = np.sqrt(C.diagonal())[:, None]
    values, vectors = np.linalg.eigh(C / sizes / sizes.T)
    return vectors / sizes / np.sqrt(np.maximum(values, NOISE))
