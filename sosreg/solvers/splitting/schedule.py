"""What splitting measures at an exact step, and when each change of course is due."""

from dataclasses import dataclass
from math import log

from sosreg.solvers.objective import PERFECT_FIT
from sosreg.solvers.program import Program
from sosreg.solvers.splitting.margins import Margins
from sosreg.solvers.splitting.tuning import TUNING
from sosreg.solvers.splitting.walk import Walk

LEAST_DISTANCE = 1e-3  # keeps a pace, which is a ratio of distances, finite
RETRY = 3.0  # a proof or a finish that has failed is tried again this many times nearer


@dataclass(frozen=True)
class Check:
    """An exact step of the search. Distances are |g| over what a margin covers, and so about 1 at convergence."""

    n_iter: int
    value: float
    margins: Margins  # that the tolerance pays for here
    is_steady: bool  # whether the walk's own margins are near those
    primal_distance: float
    dual_distance: float

    @classmethod
    def of(cls, walk: Walk, tol: float) -> "Check":
        objective = walk.equations.objective
        value = objective.value(walk.x)
        margins = walk.margins_within(tol * (abs(value - objective.floor) + PERFECT_FIT))
        covered = walk.reach / TUNING.near
        is_steady = walk.margins.is_near(margins)
        return cls(walk.n_iter, value, margins, is_steady, covered / margins.primal, covered / margins.dual)

    @property
    def distance(self) -> float:
        return max(self.primal_distance, self.dual_distance, LEAST_DISTANCE)


class Schedule:
    """Each `take` method says whether something is due, and if so, sets when it is due next."""

    def __init__(self, program: Program, patience: float) -> None:
        self.patience = patience  # the number of iterations that cost as much as the solver that would take over
        self.history: list[tuple[int, float]] = []  # iterations, and the least distance until then
        self.prove_from = TUNING.furthest_proof
        self.finish_from = TUNING.furthest_finish
        self.next_metric: float = TUNING.warm_up
        self.first_adaptation = (max(cone.space.size for cone in program.cones) / TUNING.cheap_size) ** 2
        if program.has_signed_matrix:
            self.first_adaptation = max(
                self.first_adaptation, TUNING.slow, len(program.objective.q) / TUNING.cheap_width
            )

    def record(self, check: Check) -> None:
        least = min(check.distance, self.history[-1][1]) if self.history else check.distance
        self.history.append((check.n_iter, least))

    @property
    def is_hopeless(self) -> bool:
        """Whether, at the pace of the later half of the run, the rest would cost more than another solver."""
        then, earlier = self.history[len(self.history) // 2]
        now, distance = self.history[-1]
        if now < max(self.patience / 8, TUNING.first_verdict):
            return False
        if now > 2 * self.patience:
            return True
        return log(distance / TUNING.near) * (now - then) > self.patience * log(earlier / distance)

    def take_proof(self, check: Check) -> bool:
        is_due = check.is_steady and TUNING.nearest_proof < check.dual_distance < self.prove_from
        if not is_due or check.primal_distance >= TUNING.furthest_finish:
            return False
        self.prove_from = check.dual_distance / RETRY
        return True

    def take_finish(self, check: Check) -> bool:
        if not (check.is_steady and TUNING.nearest_finish < check.primal_distance < self.finish_from):
            return False
        self.finish_from = check.primal_distance / RETRY
        return True

    def take_metric(self, check: Check) -> bool:
        if not self.next_metric <= check.n_iter < TUNING.last_adaptation:
            return False
        self.next_metric = TUNING.metric_interval * check.n_iter
        return True

    def adapting_pays(self, check: Check) -> bool:
        """Whether a new metric should follow the iterate's shape, and not only its size."""
        if check.n_iter <= self.first_adaptation:
            return False
        return check.primal_distance > TUNING.adapt_from or check.n_iter > TUNING.slow
