"""Douglas-Rachford splitting between the cones and the equations, for programs too large for Newton's method.

With each cone scaled by its own factor, G = A A', and v the vector that is iterated,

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

from sosreg.solvers.anderson import Anderson
from sosreg.solvers.equations import Equations
from sosreg.solvers.objective import FLOOR
from sosreg.solvers.program import Program, Settings, Solution, psd_factors, ungroup
from sosreg.solvers.projection import Projection

TOL = 6e-5  # the margin takes a third, and the uncertainty of the dual the rest
MAX_ITER = 20_000
# The second of each pair is for a matrix with an offset. The dual's error costs at most |g| |z|, and in the cases
# measured, about this share of it. A cone converges best when the eigenvalues of z are BALANCE times those of S.
DUAL_SHARE = (0.1, 0.3)
BALANCE = (2.5, 0.8)
IMBALANCE = 3.0  # a smaller departure from the balance is not worth a new factorisation
NEAR = 4.0  # Q is usually definite once |g| is under this many margins
MARGIN_DRIFT = 1.3  # near the end, the margin stays as it is unless it is off by this factor
FINISH_WEIGHT = 1000.0  # on the equations, at the end
FINISH_FROM = (1.3, 30.0)  # distances: nearer, plain steps are quicker; further, the finish would cost too much error
FIRST_VERDICT = 40  # iterations before the pace means anything
WARM_UP = 8  # iterations with exact projections; then scales are balanced, and again at each doubling
LONGEST_RUN = 12  # of linearised projections between exact ones


class _Walk:
    """The iteration. Runs of linearised projections lie between exact ones, and lengthen while they stay true."""

    def __init__(self, equations: Equations) -> None:
        self.equations, self.layout = equations, equations.layout
        self.v = self.safe = self.g = np.zeros(len(self.layout.element_cones))
        self.anderson, self.projection = Anderson(len(self.v)), Projection(self.layout, self.v)
        self.margin, self.residual, self.run, self.count = 0.0, inf, 0, 0

    def _restart(self, v: np.ndarray) -> None:
        self.v = self.safe = v
        self.residual, self.run = inf, 0
        self.anderson.forget(everything=True)

    def project(self, limit: int) -> np.ndarray:
        """Take an exact step from v, and return its x."""
        guess = self.projection.near(self.v) if self.run else None
        self.projection, self.count = Projection(self.layout, self.v), self.count + 1
        x, self.g = self.equations.project(self.v, self.projection.z, self.margin)
        size = float(np.linalg.norm(self.g))
        if not size <= 2 * self.residual and self.count < limit:
            self._restart(self.safe)  # the shortcuts have overshot; a plain step never does
            return self.project(limit)
        self.residual, self.safe = size, self.v + self.g
        if guess is None:
            self.run = 2 * (self.count >= WARM_UP)
        else:
            miss = np.linalg.norm(guess - self.projection.z)
            self.run = self.run // 2 if miss > size else min(self.run + int(miss < size / 2), LONGEST_RUN)
            if miss > size / 3:
                self.anderson.forget(everything=False)
        return x

    def coast(self, limit: int) -> None:
        """Move on by the exact step, and then by a run of linearised ones."""
        self.v = self.anderson.step(self.v, self.g)
        for _ in range(min(self.run, limit - 1 - self.count)):
            g = self.equations.project(self.v, self.projection.near(self.v), self.margin)[1]
            self.v, self.count = self.anderson.step(self.v, g), self.count + 1

    def reweigh(self, weights: np.ndarray) -> None:
        """Multiply each cone's weight, keeping its Q and its dual."""
        self.equations.rescale(self.equations.scales * np.sqrt(weights))
        z, factors = self.projection.z, np.sqrt(weights)[self.layout.element_cones]
        self._restart(z * factors - (z - self.v) / factors)

    def grams(self) -> list[np.ndarray]:
        """Each group's Q."""
        unscaled = (self.projection.z + self.g) / self.equations.scales[self.layout.element_cones]
        unscaled[self.layout.diagonal] += self.margin
        return [group.view(unscaled) for group in self.layout.groups]

    @property
    def reach(self) -> float:
        """The largest cone's |g|, in the units of its Q."""
        return float((self.layout.lengths(self.g) / self.equations.scales).max())

    @property
    def is_feasible(self) -> bool:
        try:
            return self.reach < NEAR**2 * self.margin and bool([np.linalg.cholesky(Q) for Q in self.grams()])
        except np.linalg.LinAlgError:
            return False


@dataclass(frozen=True)
class _Place:
    """Where a walk stood, for the walk of a similar objective to start from."""

    scales: np.ndarray
    v: np.ndarray
    margin: float


@dataclass(frozen=True)
class _Check:
    """How good the iterate of an exact step is."""

    bound: float
    prices: np.ndarray
    margin: float  # the margin that costs its share of the tolerance
    is_settled: bool  # whether the dual's error is within its share
    distance: float  # about 1 at convergence

    @classmethod
    def of(cls, walk: _Walk, x: np.ndarray, tol: float) -> "_Check":
        equations, layout, z = walk.equations, walk.layout, walk.projection.z
        value = equations.objective.value(x)
        traces = np.bincount(layout.element_cones[layout.diagonal], z[layout.diagonal] - walk.v[layout.diagonal])
        prices, third = equations.scales * traces, tol / 3 * (abs(value) + FLOOR)
        # The second term stands for the second-order cost, which remains where no cone is active.
        margin = third / (prices.sum() + np.sqrt(third * len(layout.diagonal)))
        doubt = (np.take(DUAL_SHARE, equations.has_offset) * layout.lengths(walk.g)) @ layout.lengths(z)
        distance = max(doubt / (2 * third), walk.reach / (NEAR * margin), 1e-3)
        bound = value - (z - walk.v) @ walk.g - walk.margin * prices.sum() - doubt
        return cls(bound, prices, margin, bool(doubt < 2 * third), distance)


def _is_hopeless(history: list[tuple[int, float]], patience: float) -> bool:
    """Whether, at the pace of the later half of the run, the rest would cost more than another solver."""
    (then, earlier), (now, distance) = history[len(history) // 2], history[-1]
    if now < max(patience / 8, FIRST_VERDICT):
        return False
    return now > 2 * patience or log(distance / NEAR) * (now - then) > patience * log(earlier / distance)


def solve(program: Program, settings: Settings) -> Solution:
    walk, tol, limit = _Walk(Equations(program)), settings.tol or TOL, settings.max_iter or MAX_ITER
    history: list[tuple[int, float]] = []
    next_balance, finishing = WARM_UP, False
    for earlier in settings.trail or ():
        if isinstance(earlier, _Place):
            walk.equations.rescale(earlier.scales)
            walk.v, walk.margin = earlier.v, earlier.margin
    while walk.count < min(WARM_UP, limit) - 1:
        walk.project(limit)
        walk.coast(limit)

    while True:
        x = walk.project(limit)
        if not finishing:  # the finish no longer says anything about the dual
            check, place = _Check.of(walk, x, tol), _Place(walk.equations.scales, walk.v, walk.margin)
            steady = 1 / MARGIN_DRIFT < walk.margin / check.margin < MARGIN_DRIFT
        history.append((walk.count, min(check.distance, history[-1][1] if history else inf)))
        if settings.progress:
            settings.progress(walk.count, tol * (walk.reach / NEAR / walk.margin if finishing else check.distance))
        converged = steady and check.is_settled and walk.is_feasible
        stalled = walk.count > 3 * settings.patience if finishing else _is_hopeless(history, settings.patience)
        if converged or stalled or walk.count >= limit:
            break

        weights = np.ones(len(program.cones))
        if not finishing and steady and check.is_settled and FINISH_FROM[0] < check.distance < FINISH_FROM[1]:
            finishing, weights = True, FINISH_WEIGHT * weights
        elif not finishing:
            walk.margin = check.margin if not steady or check.distance > 2 * NEAR else walk.margin
            if walk.count >= next_balance:
                next_balance *= 2
                ratios = np.take(BALANCE, walk.equations.has_offset) * walk.projection.dual_over_primal()
                weights = np.clip(ratios, 1 / 10, 10)
        if np.abs(np.log(weights)).max() > log(IMBALANCE):
            walk.reweigh(weights)
        else:
            walk.coast(limit)

    families = program.families()
    by_family: list[list[np.ndarray]] = [[] for _ in families]
    for group, Q in zip(walk.layout.groups, walk.grams()):
        by_family[group.family].append(group.weights[:, None] * psd_factors(Q))
    factors = ungroup(families, (zip(*stacks) for stacks in by_family))
    prices = ungroup(families, np.split(check.prices, np.cumsum([len(members) for members in families])))
    return Solution(x, factors, prices, check.bound, walk.count, "splitting", bool(converged), None, [place])
