"""An iterate of the method, and how far it is from the optimum."""

from collections.abc import Sequence

import numpy as np

from sosreg.solvers.frame import Frame, linear_fall
from sosreg.solvers.interior_point.blocks import Block
from sosreg.solvers.objective import relative
from sosreg.solvers.program import Program


class Iterate:
    """x, in the frame's coordinates, with the blocks: the groups of cones, then any signs, then any rows."""

    def __init__(self, program: Program, frame: Frame, x: np.ndarray, blocks: Sequence[Block]) -> None:
        self.program = program
        self.frame = frame
        self.x = x
        self.blocks = blocks
        gradient = frame.P @ x - frame.q
        self.value = float(x @ (gradient - frame.q)) / 2 + program.objective.constant
        self.residual = gradient  # of the Lagrangian
        self.gap = 0.0
        self.miss = 0.0
        self.repair_cost = 0.0
        for block in blocks:
            self.value += block.loss
            self.residual -= block.force
            self.gap += block.gap
            self.miss = max(self.miss, block.miss)
            self.repair_cost += block.repair_cost
        # Beside a quantile loss the quadratic is only a penalty, whose curvature says nothing of the distance to go.
        self.fall = linear_fall(self.residual, x) if program.rows else frame.fall(self.residual, x)
        self.total = self.gap + self.fall + self.repair_cost
        typical = program.rows.typical_loss if program.rows else np.inf
        self.error = relative(self.total, self.value - program.objective.floor, typical)

    @property
    def bound(self) -> float:
        """The least value of the Lagrangian, which the optimum cannot lie under."""
        return self.value - sum(block.slackness for block in self.blocks) - self.fall
