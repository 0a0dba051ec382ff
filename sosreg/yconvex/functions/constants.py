"""Proved Lipschitz and semiconvexity constants.

A vector or matrix of polynomials is, at each point of a cell, a convex combination of its Bernstein coefficients.
So a convex measure of it (a norm, a top eigenvalue) is at most the largest measure of a coefficient. The cells with
the highest bounds are halved until the bound is close to a value that is reached, or the work allowed is spent.
"""

from collections.abc import Callable, Sequence

import numpy as np

from sosreg.maxima.cells import Cells, localize, rounding
from sosreg.polynomials import Polynomial, bernstein
from sosreg.polynomials.factors import Factors

CLOSE = 1e-3  # a constant within this share of the least possible one is not worth improving
MOST_ENTRIES = 2**21  # the Bernstein entries that one constant may look at: a fraction of a second
MOST_ROUNDS = 40  # where the measure only touches zero, no bound is ever relatively close

# The largest measure of any array within `reach` of `middle`, entry by entry; both have shape (..., n_entries).
Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _norm(middle: np.ndarray, reach: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.abs(middle) + reach, axis=-1)


def _top_eigenvalue(middle: np.ndarray, reach: np.ndarray) -> np.ndarray:
    side = round(np.sqrt(middle.shape[-1]))
    M, E = (entries.reshape(*entries.shape[:-1], side, side) for entries in (middle, reach))
    return np.linalg.eigvalsh(M + E.sum(axis=-1, keepdims=True) * np.eye(side))[..., -1]


def _largest(measure: Measure, entries: Factors) -> float:
    """An upper bound on the positive part of the measure over the box."""
    n, degree, coefficients = entries.box.n_features, entries.degree, entries.coefficients
    width, slack = coefficients.shape[1], rounding(coefficients, n, degree)
    use_bernstein = (degree + 1) ** n <= bernstein.MOST_COEFFICIENTS and (degree + 1) ** n * width <= MOST_ENTRIES
    allowed = MOST_ENTRIES // (width * ((degree + 1) ** n if use_bernstein else n * len(coefficients)))
    cells, reached, settled = Cells.whole(entries.box), 0.0, 0.0
    for _ in range(MOST_ROUNDS):
        m = len(cells.center)
        local = localize(np.tile(coefficients, m), degree, cells.take(np.repeat(np.arange(m), width)))
        local = local.T.reshape(m, width, -1)
        upper = measure(local[..., 0], np.abs(local[..., 1:]).sum(axis=-1) + slack)
        if use_bernstein:
            hull = bernstein.tensor(local, n, degree).reshape(m, width, -1).swapaxes(1, 2)
            upper = np.minimum(upper, measure(hull, slack).max(axis=1))
        outermost = cells.center + cells.radius * np.sign(cells.center)
        values = entries.basis.design(np.vstack([cells.center, outermost])).T @ coefficients
        reached = max(reached, measure(values, slack).max())
        loose = upper > reached * (1 + CLOSE)
        settled, allowed = upper[~loose].max(initial=settled), allowed - m
        if not 0 < 2 * loose.sum() <= allowed:
            break
        variation = np.abs(local[loose]).sum(axis=1) @ entries.basis.exponents
        cells = cells.take(loose).halves(variation.argmax(axis=1))
    return float(max(settled, upper.max()))


def _gradient(polynomial: Polynomial) -> Factors:
    return Factors(polynomial.coefficients[:, None], polynomial.basis, polynomial.box).derivatives


def _varying(polynomial: Polynomial, features: Sequence[int]) -> list[int]:
    return [i for i in features if polynomial.box.upper[i] > polynomial.box.lower[i]]


def lipschitz(polynomial: Polynomial, features: Sequence[int]) -> float:
    """A bound over the box on the Euclidean norm of the gradient in those features."""
    gradient, chosen = _gradient(polynomial), _varying(polynomial, features)
    return _largest(_norm, Factors(gradient.coefficients[:, chosen], gradient.basis, gradient.box)) if chosen else 0.0


def semiconvexity(polynomial: Polynomial, features: Sequence[int], scale: np.ndarray | float = 1.0) -> np.ndarray:
    """K_i = k / scale_i^2 for which Hessian + diag(K) is PSD in those features; 0 where the Hessian's row is."""
    n, box = polynomial.n_features, polynomial.box
    second = _gradient(polynomial).derivatives
    H = second.coefficients.reshape(second.basis.size, n, n)
    chosen, units, K = _varying(polynomial, features), np.broadcast_to(scale, n), np.zeros(n)
    if curved := [i for i in chosen if H[:, i, chosen].any()]:
        block = (H * np.outer(units, units))[:, curved][:, :, curved]
        K[curved] = (
            _largest(_top_eigenvalue, Factors(-block.reshape(len(H), -1), second.basis, box)) / units[curved] ** 2
        )
    return K
