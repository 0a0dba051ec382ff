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
from sosreg.solvers.objective import Spectrum, relative
from sosreg.solvers.program import Program, Settings, Solution, ungroup
from sosreg.solvers.row_steps import RowIterate

TOL = 1e-6
MAX_ITER = 100
STALL = 6  # iterations without a better iterate before the method gives up
REFINEMENTS = 1  # of each step, once rounding matters
COVERED = 30.0  # an earlier iterate serves if its new imbalance is under this multiple of its gap
SETTLED = 1e-12  # a residual below this is rounding


@dataclass(frozen=True)
class _Iterate:
    spectrum: Spectrum  # whose coordinates x is in
    x: np.ndarray
    length: float  # of the step that led here
    parts: list[Any]  # ConeIterate and RowIterate have the same methods


class _Measure:
    """How far an iterate is from the optimum."""

    def __init__(self, point: _Iterate, program: Program) -> None:
        objective, typical = program.objective, program.rows.typical_loss if program.rows else np.inf
        x, parts, spectrum = point.x, point.parts, objective.spectrum
        gradient = spectrum.curvatures * x - spectrum.linear
        self.residual = gradient - sum([part.force for part in parts])
        self.gap = sum([part.gap for part in parts])
        self.value = float(x @ (gradient - spectrum.linear)) / 2 + objective.constant + sum([p.loss for p in parts])
        self.imbalance = float(np.abs(self.residual) @ (np.abs(x) + 1 / max(len(x), 1)))
        # A residual in the equations costs its size times the multipliers when the certificate is repaired.
        self.repair = sum([part.repair_cost for part in parts])
        self.total = self.gap + self.imbalance + self.repair
        self.error = relative(self.total, self.value - objective.floor, typical)


def _start(program: Program, settings: Settings) -> list[_Iterate]:
    """The iterates to go on from. Of another objective's, the last whose gap still covers the change is the best."""
    spectrum = program.objective.spectrum
    axes, trail = spectrum.axes, [each for each in settings.trail or () if isinstance(each, _Iterate)]
    while len(trail) > 1:
        last = trail.pop()
        rotation, x = last.spectrum.inverse @ axes, spectrum.inverse @ (last.spectrum.axes @ last.x)
        residual = spectrum.curvatures * x - spectrum.linear - sum([part.force for part in last.parts]) @ rotation
        if np.abs(residual) @ np.abs(x) < COVERED * sum([part.gap for part in last.parts]):
            return [*trail, _Iterate(spectrum, x, 0.0, [part.rotated(rotation, x) for part in last.parts])]
    parts: list[Any] = [ConeIterate.start([program.cones[i] for i in members], axes) for members in groups(program)]
    if program.rows is not None:
        parts.append(RowIterate.start(program.rows, axes))
    return [_Iterate(spectrum, np.zeros(len(axes)), 0.0, parts)]


def solve(program: Program, settings: Settings) -> Solution:
    objective, tol, limit = program.objective, settings.tol or TOL, settings.max_iter or MAX_ITER
    trail = _start(program, settings)
    point = best = trail[-1]
    now = best_measure = _Measure(point, program)
    iteration, last_progress, least_imbalance, careful = 0, 0, np.inf, False

    while now.error > tol and iteration < min(limit, last_progress + STALL):
        try:
            point = _step(point, objective.spectrum.curvatures, now.residual, now.gap, careful)
        except np.linalg.LinAlgError:  # rounding has caught up with the method; the best iterate stands
            break
        before, now, iteration = now, _Measure(point, program), iteration + 1
        if settings.progress:
            settings.progress(iteration, now.error)
        if settings.trail is not None and program.rows is None:
            trail.append(point)
        if now.total < best_measure.total:
            best, best_measure, last_progress = point, now, iteration
        # When the optimum lies far off, the gap grows for a while, but the residual keeps falling.
        if SETTLED < (size := np.abs(now.residual).max()) < 0.9 * least_imbalance:
            least_imbalance, last_progress = size, iteration
        # A step of length t shrinks the equations' residual by 1 - t. If it does not, rounding has taken over.
        careful = careful or (now.repair > max(2 * (1 - point.length) * before.repair, now.gap / 10) and iteration > 3)
        if careful and now.gap + now.imbalance < now.repair / 100:
            break

    grouped = groups(program)
    return Solution(
        best.spectrum.axes @ best.x,
        ungroup(grouped, (part.factors() for part in best.parts)),
        ungroup(grouped, (part.prices() for part in best.parts)),
        best_measure.value - best_measure.gap - best_measure.imbalance,
        max(iteration, 1),
        "interior_point",
        best_measure.error <= tol,
        None if program.rows is None else best.parts[-1].effects,
        trail if program.rows is None else (),
    )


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
    return _Iterate(
        point.spectrum, x, length, [part.advance(step, length, x) for part, step in zip(point.parts, steps)]
    )
