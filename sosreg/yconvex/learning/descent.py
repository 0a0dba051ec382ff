"""Least squares for a given number of pieces, by the method of Levenberg and Marquardt.

At the temperature T, the fitted value of row i, and its derivatives in piece j and in log T, are

    f_i = T log sum_j exp(p_ij / T),        W_ij dp_ij,        f_i - sum_j W_ij p_ij,

where W is the softmax of p / T. At T = 0, f is the maximum and each row depends on one piece, so the normal equations
fall into one block a piece. A weak prior on the positions keeps a piece with few rows from growing steep.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.learning.family import Family, Rows

PRIOR_VARIANCE = 9.0  # of a position about the pieces' mean: slopes seldom differ by more than 3 in these units
FIRST_DAMPING = 1e-3  # as a share of the diagonal
LEAST_DAMPING = 1e-12  # keeps the equations of collinear features regular
DAMPING_FACTOR = 8.0  # by which it falls after a good step, and rises after a bad one
DAMPING_FLOOR = 1e-3  # added to the diagonal that the damping scales, so that a piece without rows stays put
LEAST_ERROR = 1e-20  # a mean square below this is rounding
LOWEST_EXPONENT = -40.0  # smaller weights change nothing, and products of them are slow
LONGEST_LOG_STEP = 1.0  # in the temperature


class Fit(NamedTuple):
    """Pieces, the temperature of their maximum, and its mean squared error on the rows that they were fitted to."""

    pieces: np.ndarray
    temperature: float
    error: float


def softmax(table: np.ndarray, temperature: float) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed maximum of each column, and the weights W."""
    top = table.max(axis=0)
    W = np.exp(np.maximum((table - top) / temperature, LOWEST_EXPONENT))
    total = W.sum(axis=0)
    return top + temperature * np.log(total), W / total


def bounded_step(normal: np.ndarray, pull: np.ndarray, x: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Solve a stack of normal equations, holding the entries of x that press against their limits."""
    held = (np.abs(x) >= limits) & (pull * x >= 0)
    if held.any():
        normal = np.where(held[:, :, None] | held[:, None, :], np.eye(x.shape[1]), normal)
        pull = np.where(held, 0.0, pull)
    return np.clip(x + np.linalg.solve(normal, pull[..., None])[..., 0], -limits, limits)


def _as_unknowns(entries: np.ndarray, fit: Fit, log_step: float = 0.0) -> np.ndarray:
    """Numbers for the pieces' entries, laid out in the blocks of the fit's equations. A smooth fit has one more."""
    return np.append(entries, log_step)[None] if fit.temperature else entries


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """The fit of a family's pieces to some rows, which count as `size` observations."""

    family: Family
    rows: Rows
    size: float

    def fitted(self, pieces: np.ndarray, temperature: float = 0.0) -> np.ndarray:
        """The value at each row."""
        loadings, result = self.family.loadings(pieces), np.empty(len(self.rows.targets))
        for part in blocks(len(result), len(pieces)):
            table = loadings @ self.rows.factors[:, part]
            result[part] = softmax(table, temperature)[0] if temperature else table.max(axis=0)
        return result

    def choice(self, pieces: np.ndarray) -> np.ndarray:
        """The highest piece at each row."""
        loadings, factors = self.family.loadings(pieces), self.rows.factors
        parts = blocks(factors.shape[1], len(pieces))
        return np.concatenate([(factors[:, part].T @ loadings.T).argmax(axis=1) for part in parts])

    def in_use(self, pieces: np.ndarray) -> np.ndarray:
        """The pieces that are the highest at some row."""
        return pieces[np.bincount(self.choice(pieces), minlength=len(pieces)) > 0]

    def evaluate(self, pieces: np.ndarray, temperature: float = 0.0) -> Fit:
        error = self.rows.weights @ (self.rows.targets - self.fitted(pieces, temperature)) ** 2
        return Fit(pieces, temperature, max(float(error), LEAST_ERROR))

    def _hard_equations(self, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """J'J and J'r for each piece."""
        factors, targets, weights = self.rows
        choice, jacobian, R = self.choice(pieces), self.family.jacobian(pieces), len(factors)
        residuals = targets - np.einsum("nr,rn->n", self.family.loadings(pieces)[choice], factors)
        moments = np.empty((len(pieces), R + 1, R + 1))
        order = np.argsort(choice, kind="stable")
        columns = (np.vstack([factors, residuals]) * np.sqrt(weights))[:, order]
        ends = np.searchsorted(choice[order], np.arange(len(pieces) + 1))
        for j in range(len(pieces)):
            own = columns[:, ends[j] : ends[j + 1]]
            moments[j] = own @ own.T
        products = jacobian @ moments[:, :R]
        return products[..., :R] @ jacobian.swapaxes(1, 2), products[..., R]

    def _smooth_equations(self, pieces: np.ndarray, temperature: float) -> tuple[np.ndarray, np.ndarray]:
        """J'J and J'r as one block, whose last unknown is log T."""
        factors, targets, weights = self.rows
        loadings, jacobian = self.family.loadings(pieces), self.family.jacobian(pieces).reshape(pieces.size, -1)
        moments = np.zeros((pieces.size + 2, pieces.size + 2))
        for part in blocks(len(targets), pieces.size):
            table, root = loadings @ factors[:, part], np.sqrt(weights[part])
            fitted, W = softmax(table, temperature)
            columns = np.empty((pieces.size + 2, len(root)))
            slopes = np.matmul(jacobian, factors[:, part], out=columns[:-2]).reshape(*pieces.shape, -1)
            slopes *= (W * root)[:, None]
            columns[-2] = (fitted - (W * table).sum(axis=0)) * root
            columns[-1] = (targets[part] - fitted) * root
            moments += columns @ columns.T
        return moments[None, :-1, :-1], moments[None, :-1, -1]

    def _equations(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        if fit.temperature:
            return self._smooth_equations(fit.pieces, fit.temperature)
        return self._hard_equations(fit.pieces)

    def _evaluate_unknowns(self, x: np.ndarray, last: Fit) -> Fit:
        if not last.temperature:
            return self.evaluate(x)
        return self.evaluate(x[0, :-1].reshape(last.pieces.shape), last.temperature * np.exp(x[0, -1]))

    def descend(self, fit: Fit, steps: int, least_gain: float, free_temperature: bool = False) -> Fit:
        """Lower the error, until a step changes twice the log likelihood by less than `least_gain`."""
        is_position = np.ones(fit.pieces.shape)
        is_position[:, -1] = 0.0
        center = _as_unknowns(fit.pieces.mean(axis=0) * is_position, fit)
        precision = _as_unknowns(is_position / (PRIOR_VARIANCE * self.size), fit)
        log_step = LONGEST_LOG_STEP if free_temperature else 0.0
        limits = _as_unknowns(np.broadcast_to(self.family.limits, fit.pieces.shape), fit, log_step)
        identity, damping = np.eye(center.shape[1]), FIRST_DAMPING

        has_moved = True
        for _ in range(steps):
            if has_moved:
                normal, pull = self._equations(fit)
                x, ridge = _as_unknowns(fit.pieces, fit), fit.error * precision
                pull = pull - ridge * (x - center)
                objective = fit.error + np.vdot(ridge, (x - center) ** 2)
            diagonal = ridge + damping * (np.einsum("bii->bi", normal) + DAMPING_FLOOR)
            moved = bounded_step(normal + diagonal[:, :, None] * identity, pull, x, limits)
            trial = self._evaluate_unknowns(moved, fit)
            gain = self.size * np.log(objective / (trial.error + np.vdot(ridge, (moved - center) ** 2)))
            has_moved = gain > 0
            if has_moved:
                fit = trial
                damping = max(damping / DAMPING_FACTOR, LEAST_DAMPING)
            else:
                damping = max(damping, FIRST_DAMPING) * DAMPING_FACTOR
            if abs(gain) < least_gain:
                break
        return fit
