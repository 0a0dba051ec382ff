"""A primal-dual interior point method: Mehrotra's predictor and corrector.

The parts of the program (families of cones, and the rows of a quantile loss) couple only through x. Each eliminates
its own unknowns from Newton's equations and adds a `curvature` to one N x N system,

    (P + sum curvature) dx = -(P x - q - sum force) + sum pull.

x is kept in the eigenbasis of P, where directions that the data leave free are exactly free, so that answers repeat.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from sosreg.solvers.cone_steps import ConeIterate, groups
from sosreg.solvers.factorise import cholesky
from sosreg.solvers.objective import relative
from sosreg.solvers.program import Program, Settings, Solution, ungroup
from sosreg.solvers.row_steps import RowIterate

TOL = 1e-6
MAX_ITER = 100
STALL = 6  # iterations without a better iterate before the method gives up
REFINEMENTS = 1  # of each step, once rounding matters
SETTLED = 1e-12  # a residual below this is rounding


@dataclass(frozen=True)
class _Iterate:
    x: np.ndarray
    length: float  # of the step that led here
    parts: list[Any]  # ConeIterate and RowIterate have the same methods


def solve(program: Program, settings: Settings) -> Solution:
    spectrum = program.objective.spectrum
    P, q = spectrum.curvatures, spectrum.linear
    grouped = groups(program)
    parts: list[Any] = [ConeIterate.start([program.cones[i] for i in members], spectrum.axes) for members in grouped]
    if program.rows is not None:
        parts.append(RowIterate.start(program.rows, spectrum.axes))
    point = best = _Iterate(np.zeros(len(q)), 0.0, parts)
    tol = settings.tol or TOL
    least_error, least_gap, bound, best_iteration = np.inf, np.inf, -np.inf, 0
    least_residual, last_repair, careful = np.inf, np.inf, False

    for iteration in range((settings.max_iter or MAX_ITER) + 1):
        x, parts = point.x, point.parts
        residual = P * x - q - sum(part.force for part in parts)
        gap = sum(part.gap for part in parts)
        value = x @ (P * x / 2 - q) + program.objective.constant + sum(part.loss for part in parts)
        uncertainty = gap + np.abs(residual) @ (np.abs(x) + 1 / max(len(x), 1))
        # A residual in the equations costs its size times the multipliers when the certificate is repaired.
        repair = sum(part.repair_cost for part in parts)
        if not np.isfinite(uncertainty + repair):
            break
        error = relative(uncertainty + repair, value)
        if uncertainty + repair < least_gap:
            best, least_error, least_gap, best_iteration = point, error, uncertainty + repair, iteration
            bound = value - uncertainty
        # When the optimum lies far off, the gap grows for a while, but the residual keeps falling.
        if SETTLED < (size := np.abs(residual).max()) < 0.9 * least_residual:
            least_residual, best_iteration = size, iteration
        # A step of length t shrinks the equations' residual by 1 - t. If it does not, rounding has taken over.
        careful = careful or (repair > 2 * (1 - point.length) * last_repair and repair > gap / 10 and iteration > 3)
        last_repair = repair
        if settings.progress:
            settings.progress(iteration, error)
        stalled = iteration >= best_iteration + STALL or (careful and uncertainty < repair / 100)
        if error <= tol or stalled or iteration == (settings.max_iter or MAX_ITER):
            break
        try:
            point = _step(point, P, residual, gap, careful)
        except np.linalg.LinAlgError:  # rounding has caught up with the method; the best iterate stands
            break

    factors = ungroup(grouped, (part.factors() for part in best.parts))
    prices = ungroup(grouped, (part.prices() for part in best.parts))
    effects = None if program.rows is None else best.parts[-1].effects
    converged = least_error <= tol
    x = spectrum.axes @ best.x
    return Solution(x, factors, prices, bound, max(iteration, 1), "interior_point", converged, effects)


def _step(point: _Iterate, P: np.ndarray, residual: np.ndarray, gap: float, careful: bool) -> _Iterate:
    systems = [part.linearise(careful) for part in point.parts]
    factor = cholesky(sum((system.curvature for system in systems), np.diag(P)))

    def direction(sides: list[Any], imbalance: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        dx = lapack.dpotrs(factor, sum((side.pull for side in sides), -imbalance), lower=True)[0]
        return dx, [system.step(side, dx) for system, side in zip(systems, sides)]

    def longest(steps: list[Any], is_predictor: bool) -> float:
        return 1 / max(1e-9, *(system.speed(step, is_predictor) for system, step in zip(systems, steps)))

    _, predictor = direction([system.right_side(0.0, None) for system in systems], residual)
    reach = min(longest(predictor, True), 1.0)
    shrink = min(max(1 - reach + reach**2 * sum(step.product for step in predictor) / gap, 0.0), 1.0)
    target = shrink**2 * gap / sum(part.degree for part in point.parts)
    dx, steps = direction([system.right_side(target, step) for system, step in zip(systems, predictor)], residual)
    for _ in range(REFINEMENTS * careful):
        more_x, more = direction([system.leftover(step, dx) for system, step in zip(systems, steps)], 0 * residual)
        dx, steps = dx + more_x, [step + extra for step, extra in zip(steps, more)]
    limit = longest(steps, False)
    # Stay further from the boundary after a short step, which is a sign of poor centring.
    length = min(1.0, (0.9 + 0.09 * min(limit, 1.0)) * limit)
    x = point.x + length * dx
    return _Iterate(x, length, [part.advance(step, length, x) for part, step in zip(point.parts, steps)])
