"""A few planes on a shared bowl, which follow a function that has both kinks and curves with few unknowns.

    f(u) = max_j (v_j' u + c_j) + u' Q u,        Q positive semidefinite.

Once it is known which plane each row takes, f is linear in all its unknowns. So least squares and that choice
alternate, which is the method of Gauss and Newton. Q is first fitted freely, and then held to its directions of clear
curvature.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.learning.descent import PRIOR_VARIANCE, Fit, LeastSquares, softmax
from sosreg.yconvex.learning.proposals import without_weakest

COOLING = (0.5, 0.0, 0.0)  # temperatures of the rows' choice, as shares of the residuals' size
LEAST_RIDGE = 1e-12  # keeps the equations of collinear features regular
SHRINKAGE = 6  # a stage drops one plane, and one more for each so many that there are


class Bowl(NamedTuple):
    """The planes, Q, the number of unknowns in both, and the mean squared error on the rows of the fit."""

    pieces: np.ndarray
    Q: np.ndarray
    unknowns: int
    error: float

    def tangents(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The value at each place, and the plane that touches there."""
        table, u = self.pieces @ factors, factors[:-1]
        slopes = self.Q @ u
        heights = (slopes * u).sum(axis=0)
        planes = self.pieces[table.argmax(axis=0)] + np.column_stack([2 * slopes.T, -heights])
        return table.max(axis=0) + heights, planes


def _step(problem: LeastSquares, last: Bowl, forms: np.ndarray, temperature: float) -> Bowl:
    """Least squares over the planes, and over Q among the sums of some forms, for the rows' present choice."""
    factors, targets, weights = problem.rows
    k, size = len(last.pieces), last.pieces.size + len(forms)
    moments = np.zeros((size + 1, size + 1))
    for part in blocks(len(targets), size + len(factors) ** 2):
        own = factors[:, part]
        table = last.pieces @ own
        W = softmax(table, temperature)[1] if temperature else np.arange(k)[:, None] == table.argmax(axis=0)
        products = (own[:-1, None] * own[:-1]).reshape(last.Q.size, -1)
        curves = forms.reshape(len(forms), last.Q.size) @ products
        columns = np.vstack([(W[:, None] * own).reshape(last.pieces.size, -1), curves, targets[part]])
        moments += (columns * weights[part]) @ columns.T

    ridge = last.error / (PRIOR_VARIANCE * problem.size) + LEAST_RIDGE
    center = np.append(np.tile(last.pieces.mean(axis=0), k), np.zeros(len(forms)))
    x = np.linalg.solve(moments[:-1, :-1] + ridge * np.eye(size), moments[:-1, -1] + ridge * center)
    pieces, Q = x[: last.pieces.size].reshape(k, -1), np.tensordot(x[last.pieces.size :], forms, 1)
    return last._replace(pieces=pieces, Q=Q, unknowns=size)


def _flattened(problem: LeastSquares, Q: np.ndarray) -> LeastSquares:
    """The problem that the bowl leaves to the planes."""
    u = problem.rows.factors[:-1]
    rows = problem.rows._replace(targets=problem.rows.targets - ((Q @ u) * u).sum(axis=0))
    return LeastSquares(problem.family, rows, problem.size)


def _measured(problem: LeastSquares, bowl: Bowl) -> Bowl:
    return bowl._replace(error=_flattened(problem, bowl.Q).evaluate(bowl.pieces).error)


def _fitted(problem: LeastSquares, bowl: Bowl, forms: np.ndarray, cooling: tuple[float, ...]) -> Bowl:
    """The best of some steps. A step can fail, when a plane with few rows turns steep."""
    steps = []
    for share in cooling if len(bowl.pieces) > 1 else (0.0,):
        bowl = _step(problem, bowl, forms, share * np.sqrt(bowl.error))
        steps.append(_measured(problem, bowl))
    return min(steps, key=lambda each: each.error)


def _all_forms(n: int) -> np.ndarray:
    """A basis of the symmetric matrices."""
    a, b = np.triu_indices(n)
    forms = np.zeros((len(a), n, n))
    forms[np.arange(len(a)), a, b] = forms[np.arange(len(a)), b, a] = 1.0
    return forms


def _convex(problem: LeastSquares, bowl: Bowl, score: Callable[[Bowl], float]) -> Bowl | None:
    """The best bowl that curves upwards along some of Q's leading directions, and is flat along the others."""
    n = len(bowl.Q)
    values, vectors = np.linalg.eigh(bowl.Q)
    found = []
    for rank in range((values > 0).sum(), 0, -1):
        directions = vectors.T[n - rank :]
        forms = directions[:, :, None] * directions[:, None]
        fit = _fitted(problem, bowl, forms, (0.0,))
        if ((directions @ fit.Q * directions).sum(axis=1) > 0).all():
            found.append(fit._replace(unknowns=fit.pieces.size + rank * n - rank * (rank - 1) // 2))
            if len(found) > 1 and score(found[-1]) > score(found[-2]):
                break
    return min(found, key=score, default=None)


def best_bowl(sample: LeastSquares, whole: LeastSquares, start: Fit, score: Callable[[Bowl], float]) -> Bowl | None:
    """Put a bowl under a maximum of planes, drop the planes that it makes needless, and fit the rest to all rows."""
    n = start.pieces.shape[1] - 1
    forms = _all_forms(n)
    best = bowl = _fitted(sample, Bowl(start.pieces, np.zeros((n, n)), 0, start.error), forms, COOLING)
    while len(bowl.pieces) > 1:
        flattened, pieces = _flattened(sample, bowl.Q), bowl.pieces
        for _ in range(1 + len(pieces) // SHRINKAGE):
            pieces = without_weakest(flattened, pieces)
        bowl = _fitted(sample, bowl._replace(pieces=pieces, error=min(bowl.error, start.error)), forms, COOLING)
        best = min(best, bowl, key=score)
    return _convex(whole, _fitted(whole, best, forms, (0.0, 0.0)), score)
