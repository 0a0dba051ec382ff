"""Douglas-Rachford splitting between the cones and the equations, for programs too large for Newton's method.

With A, L and the offset taken in a `metric` that adapts to the iterates, G = A A', and v the vector that is iterated,

    z = the projection of v onto the cones,          S = z - v  (the dual),
    r = A(2z - v) - offset + margin A(I),            (P + L' G^-1 L) x = q + L' G^-1 r,
    g = z - v + A' G^-1 (L x - r),                   v <- v + g,  accelerated.

Q = z + g + margin I meets the equations exactly at every iteration. The margin is as large as a share of the
tolerance allows, so Q is positive semidefinite long before g vanishes, and its certificate needs no repair. Once
the objective has settled, the equations get a far greater weight, which leaves only the short search for such a Q.
"""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from sosreg.solvers.objective import PERFECT_FIT, relative
from sosreg.solvers.program import Program, Settings, Solution, WarmStart, ungroup
from sosreg.solvers.splitting.equations import Equations
from sosreg.solvers.splitting.walk import NEAR, WARM_UP, Place, Walk

TOL = 6e-5  # the margin takes a third, and the uncertainty of the dual the rest
MAX_ITER = 20_000
# The dual's error costs at most |g| |z|, and in the cases measured, about this share of it; the second is for a
# matrix with an offset.
DUAL_SHARE = (0.1, 0.2)
LARGEST_MARGIN = 3e-3  # of z's mean eigenvalue, for when no cone binds and a margin seems to cost nothing
MARGIN_DRIFT = 1.3  # near the end, the margin stays as it is unless it is off by this factor
FINISH_FROM = (1.3, 30.0)  # distances: nearer, plain steps are quicker; further, the finish would cost too much error
FINISH_COST = 1.5  # a finish that ends more tolerances than this above the bound is undone
FIRST_VERDICT = 40  # iterations before a pace means anything
SLOW = 150  # iterations; where a plain metric usually does, it adapts fully only after so many
CHEAP_SIZE = 70  # a fully new metric costs about (U over this) squared iterations, and waits for as many
ADAPT_FROM = 100.0  # before that, a fully new metric does not repay its cost at less than this distance
LAST_ADAPTATION = 1000  # iterations; each stretches the metric further, which in the end costs accuracy


@dataclass(frozen=True)
class _Check:
    """How good the iterate of an exact step is."""

    bound: float
    prices: list[np.ndarray]
    margin: float  # the margin that costs its share of the tolerance
    is_settled: bool  # whether the dual's error is within its share
    distance: float  # about 1 at convergence

    @classmethod
    def of(cls, walk: Walk, x: np.ndarray, tol: float) -> "_Check":
        equations, layout, z = walk.equations, walk.layout, walk.projection.z
        value = equations.objective.value(x)
        price, third = (
            (z[layout.diagonal] - walk.v[layout.diagonal]).sum(),
            tol / 3 * (abs(value - equations.objective.floor) + PERFECT_FIT),
        )
        margin = third / (max(price, 0) + third / (LARGEST_MARGIN * z[layout.diagonal].mean() + 1e-100))
        doubt = (np.take(DUAL_SHARE, equations.has_offset) * layout.lengths(walk.g)) @ layout.lengths(z)
        distance = max(doubt / (2 * third), walk.reach / (NEAR * margin), 1e-3)
        bound = value - (z - walk.v) @ walk.g - walk.margin * price - doubt
        return cls(bound, equations.prices(walk.multipliers), margin, bool(doubt < 2 * third), distance)


def _is_hopeless(history: list[tuple[int, float]], patience: float) -> bool:
    """Whether, at the pace of the later half of the run, the rest would cost more than another solver."""
    (then, earlier), (now, distance) = history[len(history) // 2], history[-1]
    if now < max(patience / 8, FIRST_VERDICT):
        return False
    return now > 2 * patience or log(distance / NEAR) * (now - then) > patience * log(earlier / distance)


class _Search:
    """The schedule: checks, changes of the margin and the metrics, and the finish."""

    def __init__(self, program: Program, settings: Settings, start: WarmStart | None) -> None:
        self.settings, self.tol, self.limit = settings, settings.tol or TOL, settings.max_iter or MAX_ITER
        earlier = start if isinstance(start, Place) and len(start.v) == Equations(program).layout.size else None
        self.walk = walk = Walk(Equations(program, earlier.metrics if earlier else None))
        if earlier:
            walk.v, walk.margin = earlier.v, earlier.margin
        while walk.count < min(WARM_UP, self.limit) - 1:
            walk.project(self.limit)
            walk.coast(self.limit)
        self.history: list[tuple[int, float]] = []
        cost = (max(cone.space.size for cone in program.cones) / CHEAP_SIZE) ** 2
        self.next_metric, self.slow = WARM_UP, max(SLOW * program.has_signed_matrix, cost)
        self.finish_from, self.finish_until = FINISH_FROM[1], 0.0  # the second is 0 except during the finish

    def look(self) -> bool:
        """Take an exact step, and say whether the search is over."""
        walk = self.walk
        self.x = walk.project(self.limit)
        if not self.finish_until:  # the finish no longer says anything about the dual
            self.check, self.place = _Check.of(walk, self.x, self.tol), walk.place
            self.steady = 1 / MARGIN_DRIFT < walk.margin / self.check.margin < MARGIN_DRIFT
        self.history.append((walk.count, min(self.check.distance, self.history[-1][1] if self.history else inf)))
        if self.settings.progress:
            distance = walk.reach / (NEAR * walk.margin) if self.finish_until else self.check.distance
            self.settings.progress(walk.count, self.tol * distance)
        self.converged = self.steady and self.check.is_settled and walk.is_feasible
        if self.converged and self.finish_until:
            value = walk.equations.objective.value(self.x)
            if relative(value - self.check.bound, value - walk.equations.objective.floor) > FINISH_COST * self.tol:
                self.converged, self.finish_until = False, walk.count
        hopeless = not self.finish_until and _is_hopeless(self.history, self.settings.patience)
        return self.converged or hopeless or walk.count >= self.limit

    def steer(self) -> bool:
        """Change what is due, and say whether that has moved the iterate."""
        walk, check = self.walk, self.check
        if self.finish_until:
            if walk.count < self.finish_until:
                return False
            self.finish_from, self.finish_until = check.distance / 3, 0.0  # it began too early
            walk.go_to(self.place)
            return True
        if self.steady and check.is_settled and FINISH_FROM[0] < check.distance < self.finish_from:
            self.finish_until = walk.count + max(FIRST_VERDICT, walk.count / 3)
            walk.finish()
            return True
        if not self.steady or check.distance > 2 * NEAR:
            walk.margin = check.margin
        if not self.next_metric <= walk.count < LAST_ADAPTATION:
            return False
        self.next_metric = 2 * walk.count
        return walk.adapt(fully=walk.count > self.slow and (check.distance > ADAPT_FROM or walk.count > SLOW))


def solve(program: Program, settings: Settings, start: WarmStart | None) -> Solution:
    search = _Search(program, settings, start)
    walk, families = search.walk, program.families()
    while not search.look():
        try:
            moved = search.steer()
        except np.linalg.LinAlgError:  # the new metric is too extreme to factor; the old one still stands
            moved = False
        if not moved:
            walk.coast(search.limit)
    factors, prices = ungroup(families, walk.factors()), ungroup(families, search.check.prices)
    bound, converged = search.check.bound, bool(search.converged)
    return Solution(search.x, factors, prices, bound, walk.count, "splitting", converged, warm_start=search.place)
