"""Damped Newton's method for a smooth loss, over any design and any convex set of coefficients.

It minimises  F(x) = weighted mean of loss(y, eta(x)) + penalty(x),  with eta affine in x. Each step minimises

    sum_i weights_i (target_i - eta_i(x))^2 + penalty(x),

which agrees with F to second order, up to a constant, and then moves toward that minimiser until F falls enough. The
start and each minimiser lie in the set, and so does every iterate. The caller owns the design and the set: it gives
a function that solves the least squares problem, and it certifies the last one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sosreg.regression.fitting.losses import Loss, SmoothLoss

TOL = 1e-6  # on the fall that a step promises, relative to the objective's size
MAX_STEPS = 100  # separable classes take about 40, and all else under 15 as a rule
TUNING_STEPS = 30  # a loss's constants are then held, in case they cycle
SUFFICIENT = 1e-4  # Armijo's share of the promised fall
HALVINGS = 50  # after these, a step is lost in rounding
PERFECT = 1e-12  # a fall under this share of the loss of a flat fit is as good as none


@dataclass(frozen=True)
class Iterate:
    x: np.ndarray  # all that the caller solves for, in any coordinates
    eta: np.ndarray  # (n_rows,)

    def toward(self, other: "Iterate", length: float) -> "Iterate":
        return Iterate(self.x + length * (other.x - self.x), self.eta + length * (other.eta - self.eta))


@dataclass(frozen=True)
class LocalModel:
    """sum_i weights_i (target_i - eta_i)^2 + shift: the mean loss near an iterate, up to a constant.

    The shift makes its value at the iterate a size against which tolerances mean something.
    """

    target: np.ndarray
    weights: np.ndarray  # the rows' weights, scaled to sum 1, times their curvatures
    shift: float

    def value(self, eta: np.ndarray) -> float:
        return float(self.weights @ (self.target - eta) ** 2) + self.shift


@dataclass(frozen=True)
class Descent:
    """Where Newton's method ended."""

    point: Iterate
    loss: SmoothLoss  # with the constants that it took from the residuals
    model: LocalModel  # the last one; its minimiser is the answer to certify
    least: float  # an estimate of the least F, from below
    size: float  # of F, without what outliers add to it; gaps are relative to this
    n_steps: int
    converged: bool

    def gap(self, value: float) -> float:
        """How far a value of F may lie above the optimum, relatively."""
        return max(value - self.least, 0.0) / self.size


def shares_of(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    """The weights, scaled to sum 1."""
    return np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()


def local_model(loss: Loss, y: np.ndarray, shares: np.ndarray, eta: np.ndarray) -> LocalModel:
    """The model at eta, for rows whose shares of the weight sum to 1."""
    target, curvatures = loss.working(y, eta)
    weights = shares * curvatures
    scores = curvatures * (target - eta)
    # An outlier can add any amount to a robust loss, but only a bounded amount to the scores' variance.
    size = min(shares @ loss.values(y, eta) - loss.floor, shares @ scores**2 / weights.sum())
    return LocalModel(target, weights, float(size - weights @ (target - eta) ** 2))


def promised_fall(model: LocalModel, penalty: Callable[[np.ndarray], float], point: Iterate, goal: Iterate) -> float:
    """How far the local model with the penalty falls from the point to the goal; at least 0."""
    step = goal.eta - point.eta
    fall = float(model.weights @ (step * (2 * (model.target - point.eta) - step)))
    return max(fall + penalty(point.x) - penalty(goal.x), 0.0)


def descend(
    loss: SmoothLoss,
    y: np.ndarray,
    weights: np.ndarray | None,
    start: Iterate,
    solve: Callable[[LocalModel], Iterate],
    penalty: Callable[[np.ndarray], float],
    tol: float = TOL,
) -> Descent:
    """Minimise from a start in the set. `solve` returns the minimiser of a local model plus the penalty, in the set."""
    shares = shares_of(weights, len(y))
    flat = np.full(len(y), shares @ start.eta)
    at_flat = local_model(loss.tuned(y, flat, weights), y, shares, flat)
    negligible = PERFECT * at_flat.value(flat)
    if loss.log_link:  # such a loss is a difference of terms as large as its curvature, even where y is constant
        negligible = max(negligible, float(np.finfo(float).eps * at_flat.weights.sum()))
    point, n_steps = start, 0

    while True:
        n_steps += 1
        earlier = loss
        if n_steps <= TUNING_STEPS:
            loss = loss.tuned(y, point.eta, weights)
        model = local_model(loss, y, shares, point.eta)
        goal = solve(model)

        promised = promised_fall(model, penalty, point, goal)
        size = max(model.value(point.eta) + penalty(point.x), negligible / tol, np.finfo(float).tiny)
        value = float(shares @ loss.values(y, point.eta)) + penalty(point.x)

        is_settled = promised <= tol * size
        moved = point if is_settled else search_line(loss, y, shares, penalty, (point, goal), promised)
        if (moved is point and loss is earlier) or n_steps == MAX_STEPS:
            # Where the loss flattens out, as exp(eta) does, the whole fall is twice what the model promises.
            return Descent(point, loss, model, max(value - 2 * promised, loss.floor), size, n_steps, is_settled)
        point = moved


def search_line(
    loss: SmoothLoss,
    y: np.ndarray,
    shares: np.ndarray,
    penalty: Callable[[np.ndarray], float],
    segment: tuple[Iterate, Iterate],
    promised: float,
) -> Iterate:
    """The first point, in halving the step, at which F falls enough; or the segment's start if there is none."""
    point, goal = segment
    values = loss.values(y, point.eta)
    for length in 0.5 ** np.arange(HALVINGS):
        trial = point.toward(goal, length)
        fall = shares @ (values - loss.values(y, trial.eta)) + penalty(point.x) - penalty(trial.x)
        if fall >= SUFFICIENT * length * promised:
            return trial
    return point
