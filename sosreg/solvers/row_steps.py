"""Newton steps for the rows of a quantile loss.

Write each residual as u - v with u, v >= 0, at the cost w (tau u + (1 - tau) v). With s the row's multiplier, the
duals of u and v are w tau - s and w (1 - tau) + s. The start is feasible and every step keeps it so, which leaves

    ds = Theta (h - A dx - D de),     1 / Theta = u / z_u + v / z_v,     h = c_v / z_v - c_u / z_u,

where c linearises u z_u = v z_v = target. The intercepts e are eliminated by D' ds = 0.

Shapes: A (n_rows, N);  (u, v) and (z_u, z_v) are stacked as (2, n_rows).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sosreg.solvers.levels import level_solver
from sosreg.solvers.objective import QuantileRows

# The rows together count as at most this many barrier terms. At one term each, a million rows would push the cones'
# share of the gap below rounding long before the loss has converged.
MOST_DEGREE = 200.0
SIGNS = np.array([[-1.0], [1.0]])
CHUNK_ROWS = 4096


@dataclass(frozen=True)
class _Side:
    pull: np.ndarray
    h: np.ndarray  # less its fit by the intercepts
    effects: np.ndarray  # that fit
    ratios: np.ndarray  # c / z


@dataclass(frozen=True)
class _Step:
    primal: np.ndarray
    dual: np.ndarray
    effects: np.ndarray

    def __add__(self, other: "_Step") -> "_Step":
        return _Step(self.primal + other.primal, self.dual + other.dual, self.effects + other.effects)

    @property
    def product(self) -> float:
        return float(np.vdot(self.primal, self.dual))


@dataclass(frozen=True)
class RowIterate:
    """The rows' share of an iterate."""

    rows: QuantileRows
    design: np.ndarray
    primal: np.ndarray
    dual: np.ndarray
    effects: np.ndarray

    repair_cost = 0.0

    @classmethod
    def start(cls, rows: QuantileRows, axes: np.ndarray) -> Self:
        dual = np.outer([rows.quantile, 1 - rows.quantile], rows.weights)
        spread = rows.weights @ np.abs(rows.target) or 1.0
        primal = np.maximum(-SIGNS * rows.target, 0) + spread
        effects = np.zeros(sum(rows.levels.sizes) if rows.levels else 0)
        return cls(rows, rows.design @ axes, primal, dual, effects)

    @property
    def degree(self) -> float:
        return min(self.primal.size, MOST_DEGREE)

    @property
    def gap(self) -> float:
        return float(np.vdot(self.primal, self.dual))

    @property
    def loss(self) -> float:
        above, below = self.primal @ self.rows.weights
        return self.rows.quantile * above + (1 - self.rows.quantile) * below

    @cached_property
    def force(self) -> np.ndarray:
        return (self.rows.quantile * self.rows.weights - self.dual[0]) @ self.design

    def linearise(self, careful: bool) -> "_System":
        return _System(self)

    def advance(self, step: _Step, length: float, x: np.ndarray) -> "RowIterate":
        primal, dual = self.primal + length * step.primal, self.dual + length * step.dual
        return RowIterate(self.rows, self.design, primal, dual, self.effects + length * step.effects)


class _System:
    def __init__(self, point: RowIterate) -> None:
        self.point, self.levels, self.design = point, point.rows.levels, point.design
        self.slack = point.primal / point.dual
        self.theta = 1 / self.slack.sum(axis=0)
        if self.levels:
            self.totals = self.levels.weighted(self.theta)
            self.solve_levels = level_solver(self.totals @ self.levels.indicators, self.levels.sizes)
        self.design, self.design_effects = self._absorb(point.design)
        self.curvature = np.zeros((self.design.shape[1],) * 2)
        for start in range(0, len(self.theta), CHUNK_ROWS):
            part = self.design[start : start + CHUNK_ROWS] * np.sqrt(self.theta[start : start + CHUNK_ROWS, None])
            self.curvature += part.T @ part

    def _absorb(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns less their weighted fit by the intercepts, and that fit."""
        if not self.levels:
            return columns, columns[:0]
        effects = self.solve_levels(self.totals @ columns)
        return columns - self.levels.indicators @ effects, effects

    def right_side(self, target: float, predictor: _Step | None) -> _Side:
        point = self.point
        ratios = -point.primal
        if predictor is not None:
            shares = target * point.degree / 2 * point.rows.weights
            ratios = ratios + (shares - predictor.primal * predictor.dual) / point.dual
        h, effects = self._absorb((ratios[1] - ratios[0])[:, None])
        return _Side((self.theta * h[:, 0]) @ self.design, h[:, 0], effects[:, 0], ratios)

    def step(self, side: _Side, dx: np.ndarray) -> _Step:
        dual = SIGNS * (self.theta * (side.h - self.design @ dx))
        return _Step(side.ratios - self.slack * dual, dual, side.effects - self.design_effects @ dx)

    def leftover(self, step: _Step, dx: np.ndarray) -> _Side:
        """The rows' equations are solved by division, which leaves nothing to make up for."""
        return _Side(0 * dx, 0 * self.theta, 0 * step.effects, 0 * step.primal)

    def speed(self, step: _Step, is_predictor: bool) -> float:
        """The reciprocal of the longest step that keeps everything positive."""
        return -min((step.primal / self.point.primal).min(), (step.dual / self.point.dual).min())
