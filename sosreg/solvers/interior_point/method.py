"""Mehrotra's predictor and corrector, over the `blocks` of a program.

An iteration factors Newton's equations once. The predictor aims at a gap of 0, and how far it gets sets the target of
the corrector, which also allows for the predictor's second-order error. The best iterate is the answer.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from sosreg.solvers.factorise import cholesky
from sosreg.solvers.interior_point.blocks import RightSide, Step
from sosreg.solvers.interior_point.cones import ConeBlock
from sosreg.solvers.interior_point.iterate import Iterate
from sosreg.solvers.interior_point.rows import RowBlock
from sosreg.solvers.interior_point.scaling import groups
from sosreg.solvers.interior_point.starts import EarlierOptimum, cold_start, warm_start
from sosreg.solvers.interior_point.watch import Watch
from sosreg.solvers.program import Program, Progress, Settings, Solution, WarmStart, ungroup

TOL = 1e-6
MAX_ITER = 100
# A predictor that cannot go this far has a second-order term that no real step will have. Allowing for it in full
# would throw the iterate far out.
TRUSTED_LENGTH = 0.5
SLOWEST = 1e-9  # the speed of a step that never leaves the cones
# A step goes this share of the way to the edge of the cones: the first after a short step, which is a sign of poor
# centring, and the second after a full one.
LEAST_REACH, MOST_REACH = 0.9, 0.99
# Two more correctors save about a sixth of the iterations, which repays them where a matrix this large is factored.
EXTRA_CORRECTORS = 2
LARGE_SYSTEM = 300


def solve(program: Program, settings: Settings, start: WarmStart | None = None) -> Solution:
    tol = settings.tol or TOL
    limit = settings.max_iter or MAX_ITER
    cold = cold_start(program)
    warm = warm_start(cold, start, tol)
    best, n_iter = _descend(warm or cold, tol, limit, settings.progress)
    if warm and best.error > tol and n_iter < limit:  # a start too near the edge of the cones can jam
        again, more = _descend(cold, tol, limit - n_iter, settings.progress)
        best = min(best, again, key=lambda point: point.error)
        n_iter += more
    return _solution(best, n_iter, converged=bool(best.error <= tol))


def _descend(point: Iterate, tol: float, limit: int, progress: Progress | None) -> tuple[Iterate, int]:
    """The best iterate from a start, and the number of iterations."""
    largest = max([len(point.x)] + [len(cone.offset) for cone in point.program.cones])
    extra_correctors = EXTRA_CORRECTORS if largest >= LARGE_SYSTEM else 0
    watch = Watch(point)
    while point.error > tol and watch.n_iter < limit and not watch.is_stalled:
        try:
            point, length = _step(point, watch.careful, extra_correctors)
        except np.linalg.LinAlgError:  # rounding has caught up with the method; the best iterate stands
            break
        watch.record(point, length)
        if progress:
            progress(watch.n_iter, point.error)
    return (point if point.error <= tol else watch.best), watch.n_iter


def _step(point: Iterate, careful: bool, extra_correctors: int) -> tuple[Iterate, float]:
    """The next iterate, and the length of the step to it."""
    systems = [block.linearise(careful) for block in point.blocks]
    matrix = point.frame.P.copy()
    for system in systems:
        system.add_curvature(matrix)
    factor = cholesky(matrix)

    _, predictors = _direction(factor, [system.predictor() for system in systems], point.residual)
    predicted = min(_longest(predictors, is_predictor=True), 1.0)
    target = _target(point, predictors, predicted)
    trust = min(predicted / TRUSTED_LENGTH, 1.0)
    dx, steps = _direction(factor, [step.corrector(target, trust) for step in predictors], point.residual)
    limit = _longest(steps, is_predictor=False)
    for _ in range(extra_correctors):
        better_dx, better = _direction(factor, [step.corrector(target, 1.0) for step in steps], point.residual)
        further = _longest(better, is_predictor=False)
        if further < limit:
            break
        dx, steps, limit = better_dx, better, further
    if careful:
        more, steps = _direction(factor, [step.refinement(dx) for step in steps], np.zeros_like(dx))
        dx += more
        limit = _longest(steps, is_predictor=False)

    reach = LEAST_REACH + (MOST_REACH - LEAST_REACH) * min(limit, 1.0)
    length = min(reach * limit, 1.0)
    x = point.x + length * dx
    return Iterate(point.program, point.frame, x, [step.advance(length, x) for step in steps]), length


def _direction(factor: np.ndarray, sides: Sequence[RightSide], residual: np.ndarray) -> tuple[np.ndarray, list[Step]]:
    right = -residual
    for side in sides:
        right += side.pull
    dx, _ = lapack.dpotrs(factor, right, lower=True)
    return dx, [side.step(dx) for side in sides]


def _longest(steps: Sequence[Step], is_predictor: bool) -> float:
    return 1 / max([SLOWEST] + [step.speed(is_predictor) for step in steps])


def _target(point: Iterate, predictors: Sequence[Step], length: float) -> float:
    """The gap to aim at, for each barrier term: the further the predictor gets, the less."""
    if not predictors:
        return 0.0
    left = 1 - length + length**2 * sum([step.product for step in predictors]) / point.gap
    power = 3 if point.program.rows else 2  # Mehrotra's cube suits a linear program; cones need more centring
    return min(max(left, 0.0), 1.0) ** power * point.gap / sum([block.degree for block in point.blocks])


def _solution(point: Iterate, n_iter: int, converged: bool) -> Solution:
    program = point.program
    cones = [block for block in point.blocks if isinstance(block, ConeBlock)]
    members = groups(program)
    rows = [block for block in point.blocks if isinstance(block, RowBlock)]
    return Solution(
        x=program.with_signs(point.frame.to_x(point.x)),
        factors=ungroup(members, [block.factors() for block in cones]),
        prices=ungroup(members, [block.prices() for block in cones]),
        bound=point.bound,
        n_iter=max(n_iter, 1),
        solver="interior_point",
        converged=converged,
        effects=rows[0].effects if rows else None,
        warm_start=EarlierOptimum(point) if converged else None,
    )
