"""Newton steps for the rows of a quantile loss.

Write each residual as u - v with u, v >= 0, at the cost w (tau u + (1 - tau) v). With s the row's multiplier, the
duals of u and v are z_u = w tau - s and z_v = w (1 - tau) + s. All this holds at the start and every step keeps it so,
which leaves

    ds = Theta (h - A dx - D de),     1 / Theta = u / z_u + v / z_v,     h = c_v / z_v - c_u / z_u,

where c linearises u z_u = v z_v = w target. The intercepts e are eliminated by D' (s + ds) = 0.

Shapes: A (n_rows, N);  (u, v) and (z_u, z_v) are stacked as (2, n_rows).
"""

from dataclasses import dataclass

import numpy as np

from sosreg.solvers.frame import Frame, linear_fall
from sosreg.solvers.levels import level_solver
from sosreg.solvers.objective import QuantileRows

# The rows together count as at most this many barrier terms. At one term each, a million rows would push the cones'
# share of the gap below rounding long before the loss has converged.
MOST_DEGREE = 600.0
SIGNS = np.array([[-1.0], [1.0]])  # of s in the two duals
CHUNK_ROWS = 4096  # weighted at a time, so that the design is not copied whole


class RowBlock:
    """The rows' share of an iterate."""

    miss = 0.0

    def __init__(
        self, rows: QuantileRows, design: np.ndarray, primal: np.ndarray, dual: np.ndarray, effects: np.ndarray
    ) -> None:
        self.rows = rows
        self.design = design  # A, in the method's coordinates
        self.primal = primal
        self.dual = dual
        self.effects = effects
        self.degree = min(primal.size, MOST_DEGREE)
        self.gap = float(np.vdot(primal, dual))
        above, below = primal @ rows.weights
        self.loss = float(rows.quantile * above + (1 - rows.quantile) * below)
        multipliers = rows.quantile * rows.weights - dual[0]
        self.force = multipliers @ design
        self.level_force = np.zeros(0)  # D's
        self.repair_cost = 0.0
        if rows.levels:
            self.level_force = multipliers @ rows.levels.indicators
            self.repair_cost = linear_fall(self.level_force, effects)
        self.slackness = self.gap + self.repair_cost

    @classmethod
    def cold(cls, rows: QuantileRows, frame: Frame) -> "RowBlock":
        """The block at x = 0 with s = 0, so that it exerts no force."""
        spread = rows.weights @ np.abs(rows.target) or 1.0
        primal = np.maximum(-SIGNS * rows.target, 0) + spread
        dual = np.outer([rows.quantile, 1 - rows.quantile], rows.weights)
        return cls(rows, frame.in_coordinates(rows.design), primal, dual, np.zeros(rows.n_levels))

    def blended(self, earlier: "RowBlock", share: float, x: np.ndarray) -> "RowBlock":
        rows = self.rows
        residuals = rows.target - self.design @ x
        if rows.levels:
            residuals -= rows.levels.indicators @ earlier.effects
        common = (1 - share) * earlier.primal.min(axis=0) + share * self.primal.min(axis=0)  # of u and v
        primal = np.maximum(-SIGNS * residuals, 0) + common
        dual = (1 - share) * earlier.dual * (rows.weights / earlier.rows.weights) + share * self.dual
        return RowBlock(rows, self.design, primal, dual, earlier.effects)

    def linearise(self, careful: bool) -> "_System":
        return _System(self)


class _System:
    def __init__(self, block: RowBlock) -> None:
        self.block = block
        self.levels = levels = block.rows.levels
        self.slack = block.primal / block.dual
        self.theta = 1 / (self.slack[0] + self.slack[1])
        self.design = block.design  # less its weighted fit by the intercepts
        self.design_effects = block.design[:0]  # that fit
        if levels:
            self.totals = levels.weighted(self.theta)
            self.solve_levels = level_solver(self.totals @ levels.indicators, levels.sizes)
            self.design_effects = self.solve_levels(self.totals @ block.design)
            self.design = block.design - levels.indicators @ self.design_effects

    def add_curvature(self, matrix: np.ndarray) -> None:
        for start in range(0, len(self.theta), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            weighted = self.design[chunk] * np.sqrt(self.theta[chunk, None])
            matrix += weighted.T @ weighted

    def predictor(self) -> "_RightSide":
        return self.right_side(-self.block.primal)

    def right_side(self, ratios: np.ndarray) -> "_RightSide":
        """The right side for c / z = ratios."""
        h = ratios[1] - ratios[0]
        effects = self.block.effects[:0]
        if self.levels:
            effects = self.solve_levels((self.totals @ h + self.block.level_force)[:, None])[:, 0]
            h -= self.levels.indicators @ effects
        ds = self.theta * h
        return _RightSide(self, ds @ self.block.design, ratios, ds, effects)


@dataclass(frozen=True)
class _RightSide:
    system: _System
    pull: np.ndarray
    ratios: np.ndarray  # c / z
    ds: np.ndarray  # for dx = 0
    effects: np.ndarray  # likewise

    def step(self, dx: np.ndarray) -> "_Step":
        system = self.system
        dual = SIGNS * (self.ds - system.theta * (system.design @ dx))
        primal = self.ratios - system.slack * dual
        return _Step(system, self.ratios, primal, dual, self.effects - system.design_effects @ dx)


@dataclass(frozen=True)
class _Step:
    system: _System
    ratios: np.ndarray
    primal: np.ndarray
    dual: np.ndarray
    effects: np.ndarray

    @property
    def product(self) -> float:
        return float(np.vdot(self.primal, self.dual))

    def speed(self, is_predictor: bool) -> float:
        block = self.system.block
        return -float(min((self.primal / block.primal).min(), (self.dual / block.dual).min()))

    def corrector(self, target: float, trust: float) -> _RightSide:
        block = self.system.block
        shares = target * block.degree / 2 * block.rows.weights
        return self.system.right_side((shares - trust * self.primal * self.dual) / block.dual - block.primal)

    def refinement(self, dx: np.ndarray) -> _RightSide:
        """These equations are solved by division, which leaves nothing to make up for."""
        return _RightSide(self.system, np.zeros_like(dx), self.ratios, self.dual[1], self.effects)

    def advance(self, length: float, x: np.ndarray) -> RowBlock:
        block = self.system.block
        primal = block.primal + length * self.primal
        dual = block.dual + length * self.dual
        return RowBlock(block.rows, block.design, primal, dual, block.effects + length * self.effects)
