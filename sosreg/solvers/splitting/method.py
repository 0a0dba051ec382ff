"""Douglas-Rachford splitting between the cones and the equations.

With A, L and the offset taken in a `metric` that adapts to the iterates, G = A A', and v the vector that is iterated,

    z = the projection of v onto the cones,             S = z - v + (dual margin) I,
    r = A(z + S + (primal margin) I) - offset,          (P + L' G^-1 L) x = q + L' G^-1 r,
    y = G^-1 (r - L x),                                 g = S - A'y,          v <- v + g,  accelerated.

At every iteration, Q = z + g + (primal margin) I meets the equations exactly, and A'y = S - g. With the `margins`, both
are semidefinite long before g vanishes. Then Q needs no repair, and y proves a bound on the optimum. The phases are:

    warm up     a few exact steps, which show the sizes of Q and S;
    search      checked steps, with changes of the margins and the metrics;
    prove       a branch with little weight on the equations, which leaves only the short way to a semidefinite A'y;
    finish      a branch with great weight on them, which leaves only the short way to a semidefinite Q.

A branch that takes too long, or strays too far, is dropped, and the search goes on from where it stood.
"""

from collections.abc import Iterator
from math import inf

import numpy as np

from sosreg.solvers.duality import lower_bound, price
from sosreg.solvers.program import Program, Settings, Solution, WarmStart, ungroup
from sosreg.solvers.splitting.equations import Equations
from sosreg.solvers.splitting.layout import layout_of
from sosreg.solvers.splitting.schedule import Check, Schedule
from sosreg.solvers.splitting.tuning import TUNING
from sosreg.solvers.splitting.walk import Place, Walk

TOL = 9e-5  # between a feasible answer and a proved bound; the optimum usually lies much nearer to the answer
MAX_ITER = 20_000


def solve(program: Program, settings: Settings, start: WarmStart | None = None, patience: float = inf) -> Solution:
    """`patience` is the number of iterations that cost as much as the solver that would take over."""
    run = _Run(program, settings, start)
    walk, schedule = run.walk, Schedule(program, patience)
    run.warm_up()
    while True:
        walk.evaluate()
        check = Check.of(walk, run.tol)
        schedule.record(check)
        if settings.progress:
            settings.progress(walk.n_iter, run.tol * check.distance)

        must_stop = walk.n_iter >= walk.limit or schedule.is_hopeless
        if must_stop or (check.dual_distance < TUNING.bound_from and not run.is_proved(check)):
            run.raise_bound(walk)
        converged = run.is_close(check.value) and walk.is_feasible
        if converged or must_stop:
            return run.solution(walk, converged)

        if not run.is_proved(check) and schedule.take_proof(check):
            run.prove(check)
        if run.is_proved(check) and schedule.take_finish(check):
            finished = run.finish()
            if finished is not None:
                return run.solution(finished, converged=True)

        if not check.is_steady or check.primal_distance > TUNING.fix_margins_from:
            walk.margins = check.margins
        has_moved = False
        if schedule.take_metric(check):
            has_moved = walk.adapt() if schedule.adapting_pays(check) else walk.rescale()
        if not has_moved:
            walk.advance()


class _Run:
    """The search's walk, its branches, and the best bound that any of them has proved."""

    def __init__(self, program: Program, settings: Settings, start: WarmStart | None) -> None:
        self.program = program
        self.tol = settings.tol or TOL
        place = start if isinstance(start, Place) and start.layout is layout_of(program) else None
        self.walk = Walk(Equations(program, place.metrics if place else None), settings.max_iter or MAX_ITER, place)
        self.bound = -inf
        self.prices = [0.0] * len(program.cones)

    def is_close(self, value: float) -> bool:
        return self.program.relative_gap(value, self.bound) <= self.tol

    def is_proved(self, check: Check) -> bool:
        """Whether the bound is near enough to leave room for a finish."""
        return self.program.relative_gap(check.value, self.bound) <= TUNING.proof_share * self.tol

    def raise_bound(self, walk: Walk) -> None:
        multipliers = ungroup(self.program.families(), walk.equations.by_cone(walk.multipliers))
        bound = lower_bound(self.program, walk.x, multipliers)
        if bound > self.bound:
            self.bound = bound
            self.prices = [price(cone, y) for cone, y in zip(self.program.cones, multipliers)]

    def warm_up(self) -> None:
        walk = self.walk
        while walk.n_iter < TUNING.warm_up - 1 and walk.n_iter < walk.limit - 2:
            walk.evaluate()
            walk.advance()

    def prove(self, check: Check) -> None:
        steps = self._branch(TUNING.proof_weight, TUNING.proof_length)
        next(steps, None)  # the first step's multipliers are about the search's own
        for branch in steps:
            self.raise_bound(branch)
            if self.is_proved(check):
                return

    def finish(self) -> Walk | None:
        """A walk whose Q is semidefinite and near enough to the bound, if one is found soon."""
        for branch in self._branch(TUNING.finish_weight, max(TUNING.first_verdict, self.walk.n_iter // 3)):
            if branch.is_feasible:
                return branch if self.is_close(self.program.value(branch.x)) else None
        return None

    def _branch(self, weight: float, length: int) -> Iterator[Walk]:
        """A branch of the search at each of its exact steps, which count as the search's."""
        search = self.walk
        try:
            branch = search.branch(weight)
        except np.linalg.LinAlgError:  # the weight is too extreme to factor
            return
        branch.limit = min(search.n_iter + length, search.limit - 1)
        while branch.n_iter < branch.limit:
            branch.evaluate()
            search.n_iter = branch.n_iter
            yield branch
            branch.advance()

    def solution(self, answer: Walk, converged: bool) -> Solution:
        return Solution(
            x=answer.x,
            factors=ungroup(self.program.families(), answer.factors()),
            prices=self.prices,
            bound=self.bound,
            n_iter=answer.n_iter,
            solver="splitting",
            converged=converged,
            warm_start=self.walk.place if converged else None,
        )
