"""Douglas-Rachford splitting between the cones and the equations, for programs too large for Newton's method.

With each cone scaled by its own factor, G = A A', and v the vector that is iterated,

    z = the projection of v onto the cones,          S = z - v  (the dual),
    r = A(2z - v) - offset + margin A(I),            (P + L' G^-1 L) x = q + L' G^-1 r,
    g = z - v + A' G^-1 (L x - r),                   v <- v + g,  accelerated.

Q = z + g + margin I meets the equations exactly at every iteration. The margin is as large as a share of the
tolerance allows, so Q is positive semidefinite long before g vanishes, and its certificate needs no repair.
"""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from sosreg.solvers.anderson import Anderson
from sosreg.solvers.equations import Equations
from sosreg.solvers.objective import FLOOR
from sosreg.solvers.program import Program, Settings, Solution, psd_factors, ungroup
from sosreg.solvers.projection import Projection

TOL = 6e-5  # the margin takes half, and the uncertainty of the dual the other half
MAX_ITER = 20_000
DUAL_SHARE = 0.3  # the dual's error costs at most |g| |z|; in every case measured, less than this share of it
NEAR = 4.0  # Q is usually definite once |g| is under this many margins
MARGIN_DRIFT = 1.3  # near the end, the margin stays as it is unless it is off by this factor
BALANCE = 2.5  # a cone converges best when the eigenvalues of z are this many times those of S
IMBALANCE = 3.0  # a smaller departure from that is not worth a new factorisation
FIRST_BALANCE = 8  # the iteration at which scales are first balanced; then at each doubling
FIRST_VERDICT = 40  # iterations before the pace means anything
WARM_UP = 8  # iterations with exact projections, before the linearised ones start
LONGEST_RUN = 12  # of linearised projections between exact ones


@dataclass(frozen=True)
class _Check:
    """How good an iterate with an exact projection is."""

    value: float
    prices: np.ndarray
    doubt: float  # how far the error in the dual may leave the value above the optimum
    allowed: float  # half the tolerance, in units of the objective
    margin: float  # the margin that costs that much
    reach: float  # the largest cone's |g|, in the units of its Q

    @classmethod
    def of(cls, equations: Equations, projection: Projection, x: np.ndarray, g: np.ndarray, tol: float) -> "_Check":
        layout, z = equations.layout, projection.z
        value = equations.objective.value(x)
        traces = np.bincount(layout.element_cones[layout.diagonal], (z - projection.v)[layout.diagonal])
        prices, lengths = equations.scales * traces, layout.lengths(g)
        allowed = tol / 2 * (abs(value) + FLOOR)
        # The second term stands for the second-order cost, which remains where no cone is active.
        margin = allowed / (prices.sum() + np.sqrt(allowed * len(layout.diagonal)))
        doubt = DUAL_SHARE * lengths @ layout.lengths(z)
        return cls(value, prices, doubt, allowed, margin, (lengths / equations.scales).max())

    @property
    def distance(self) -> float:
        """About 1 at convergence."""
        return max(self.doubt / self.allowed, self.reach / (NEAR * self.margin), 1e-3)


def _is_definite(stacks: list[np.ndarray]) -> bool:
    try:
        for stack in stacks:
            np.linalg.cholesky(stack)
    except np.linalg.LinAlgError:
        return False
    return True


def _is_hopeless(history: list[tuple[int, float]], patience: float) -> bool:
    """Whether, at the pace of the later half of the run, the rest would cost more than another solver."""
    (then, earlier), (now, distance) = history[len(history) // 2], history[-1]
    if now < max(patience / 8, FIRST_VERDICT):
        return False
    return now > 2 * patience or log(distance) * (now - then) > patience * log(earlier / distance)


def solve(program: Program, settings: Settings) -> Solution:
    equations, tol, limit = Equations(program), settings.tol or TOL, settings.max_iter or MAX_ITER
    layout = equations.layout
    v = safe = np.zeros(len(layout.element_cones))
    anderson, projection = Anderson(len(v)), Projection(layout, v)
    margin, residual, run, next_exact, next_balance = 0.0, inf, 0, 0, FIRST_BALANCE
    history: list[tuple[int, float]] = []

    for iteration in range(1, limit + 1):
        if iteration < min(next_exact, limit):
            v = anderson.step(v, equations.project(v, projection.near(v), margin)[1])
            continue
        guess, projection = projection.near(v) if run else None, Projection(layout, v)
        z = projection.z
        x, g = equations.project(v, z, margin)
        if not (size := float(np.linalg.norm(g))) <= 2 * residual and iteration < limit:
            v, residual, run = safe, inf, 0  # the shortcuts have overshot; a plain step never does
            anderson.forget(everything=True)
            continue
        residual, safe = size, v + g
        if guess is not None:  # lengthen the runs of linearised projections while they stay true
            miss = np.linalg.norm(guess - z)
            run = run // 2 if miss > size else min(run + int(miss < size / 2), LONGEST_RUN)
            if miss > size / 3:
                anderson.forget(everything=False)
        elif iteration >= WARM_UP:
            run = 2
        next_exact = iteration + run + 1

        if iteration >= min(WARM_UP, limit):
            check = _Check.of(equations, projection, x, g, tol)
            history.append((iteration, min(check.distance, history[-1][1] if history else inf)))
            if settings.progress:
                settings.progress(check.distance * tol)
            steady = 1 / MARGIN_DRIFT < margin / check.margin < MARGIN_DRIFT
            near = steady and check.doubt < check.allowed and check.distance < NEAR
            converged = near and _is_definite(equations.grams(z + g, margin))
            if converged or iteration == limit or _is_hopeless(history, settings.patience):
                break
            if not steady or check.distance > 2 * NEAR:
                margin = check.margin
        if iteration >= next_balance:
            next_balance *= 2
            factors = np.sqrt(np.clip(BALANCE * projection.dual_over_primal(), 1 / 10, 10))
            if np.abs(np.log(factors)).max() > log(IMBALANCE) / 2:
                equations.rescale(equations.scales * factors)
                v = safe = z * factors[layout.element_cones] - (z - v) / factors[layout.element_cones]
                residual, run, next_exact = inf, 0, 0
                anderson.forget(everything=True)
                continue
        v = anderson.step(v, g)

    by_family: list[list[np.ndarray]] = [[] for _ in program.families()]
    for group, Q in zip(layout.groups, equations.grams(z + g, margin)):
        by_family[group.family].append(group.weights[:, None] * psd_factors(Q))
    prices = ungroup(program.families(), np.split(check.prices, np.cumsum([len(stacks[0]) for stacks in by_family])))
    bound = check.value - margin * check.prices.sum() - check.doubt
    grams = ungroup(program.families(), (zip(*stacks) for stacks in by_family))
    return Solution(x, grams, prices, bound, iteration, "splitting", bool(converged))
