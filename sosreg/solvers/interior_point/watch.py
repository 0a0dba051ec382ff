"""Watching the iterates: which is the best, whether they still improve, and whether rounding has begun to matter."""

import numpy as np

from sosreg.solvers.interior_point.iterate import Iterate

STALL = 6  # iterations without progress before the method gives up
SETTLED = 1e-12  # a residual below this is rounding
HOPELESS = 100.0  # once rounding's share of the error is this many times the rest, more steps gain nothing


class Watch:
    def __init__(self, start: Iterate) -> None:
        self.last = start
        self.best = start
        self.n_iter = 0
        self.last_progress = 0
        self.least_residual = np.inf
        self.careful = False  # whether steps should put accuracy before speed

    def record(self, point: Iterate, length: float) -> None:
        """Take note of the next iterate, and of the length of the step to it."""
        self.n_iter += 1
        is_best = point.total < self.best.total
        is_returning = point.total < self.last.total / 2  # from a step that went wide
        # When the optimum lies far off, the gap grows for a while, but the residual keeps falling.
        residual = np.abs(point.residual).max()
        is_approaching = SETTLED < residual < 0.9 * self.least_residual
        if is_best:
            self.best = point
        if is_approaching:
            self.least_residual = residual
        if is_best or is_returning or is_approaching:
            self.last_progress = self.n_iter

        # A step of length t shrinks the equations' residual by 1 - t. If it does not, rounding is holding it up.
        is_held_up = point.miss > 2 * (1 - length) * self.last.miss
        if is_held_up and point.repair_cost > point.gap / 10:
            self.careful = True
        self.last = point

    @property
    def is_stalled(self) -> bool:
        point = self.last
        if self.careful and point.repair_cost > HOPELESS * (point.gap + point.fall):
            return True
        return self.n_iter >= self.last_progress + STALL
