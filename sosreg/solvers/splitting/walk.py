"""The steps of Douglas-Rachford splitting. `method` has the equations, and decides which step to take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from sosreg.solvers.factorise import stack_cholesky
from sosreg.solvers.program import WarmStart
from sosreg.solvers.splitting.anderson import Anderson
from sosreg.solvers.splitting.equations import Equations
from sosreg.solvers.splitting.layout import Layout
from sosreg.solvers.splitting.margins import Margins
from sosreg.solvers.splitting.metric import Metric
from sosreg.solvers.splitting.projection import Projection
from sosreg.solvers.splitting.tuning import TUNING
from sosreg.symmetric import psd_factors

OVERSHOOT = 2.0  # a plain step never lengthens g, so shortcuts that have lengthened it this much are undone


@dataclass(frozen=True)
class Place(WarmStart):
    """Where a walk stands, for another walk to start from."""

    layout: Layout
    metrics: list[Metric]
    v: np.ndarray
    margins: Margins


class Walk:
    """The iteration. Runs of linearised projections lie between exact ones, and lengthen while they stay true.

    `projection`, `x`, `g` and `multipliers` are those of the last exact step.
    """

    projection: Projection
    exact_margins: Margins
    step: np.ndarray  # from the last exact step to v

    def __init__(self, equations: Equations, limit: int, start: Place | None) -> None:
        self.equations = equations
        self.layout = equations.layout
        self.limit = limit
        self.n_iter = 0
        self.margins = start.margins if start else Margins()
        self.anderson = Anderson(self.layout.size)
        self._restart(start.v if start else np.zeros(self.layout.size))

    def _restart(self, v: np.ndarray) -> None:
        self.v = v
        self.plain_v = v  # where a plain step from the last exact one leads
        self.residual = inf  # |g|
        self.run = 0
        self.anderson.clear()

    def evaluate(self) -> None:
        """Take an exact step's projections at v."""
        guess = self.projection.z + self.projection.change(self.step) if self.run else None
        self.projection = Projection(self.layout, self.v)
        self.x, self.g, self.multipliers = self.equations.project(self.v, self.projection.z, self.margins)
        self.exact_margins = self.margins
        self.n_iter += 1
        residual = float(np.linalg.norm(self.g))
        if not residual <= OVERSHOOT * self.residual and self.n_iter < self.limit:
            self._restart(self.plain_v)
            self.evaluate()
            return
        self.residual = residual
        self.plain_v = self.v + self.g
        if guess is not None:
            self._judge_run(float(np.linalg.norm(guess - self.projection.z)))
        elif self.n_iter >= TUNING.warm_up:
            self.run = 2

    def _judge_run(self, miss: float) -> None:
        """Shorten or lengthen the runs, by how far the linearised projection has missed the exact one."""
        if miss > self.residual:
            self.run //= 2
        elif miss < self.residual / 2:
            self.run = min(self.run + 1, TUNING.longest_run)
        if miss > self.residual / 3:
            self.anderson.unlink()

    def advance(self) -> None:
        """Move on by the exact step, and then by a run of linearised ones, which follow only changes from it."""
        g = self.g.astype(np.float32)
        margins = self.margins - self.exact_margins
        step = self.anderson.step(np.zeros_like(g), g)
        for _ in range(min(self.run, self.limit - 1 - self.n_iter)):
            _, change, _ = self.equations.for_changes.project(step, self.projection.change(step), margins)
            step = self.anderson.step(step, g + change)
            self.n_iter += 1
        self.anderson.move_origin(step)
        self.step = step
        self.v = self.v + step

    def rescale(self) -> bool:
        """Balance each cone's size against its dual's; or return False if that would not pay."""
        metrics, z = self.equations.metrics, self.projection.z
        if metrics[0].is_adapted:
            return False
        ratios = TUNING.plain_balance * self.projection.dual_over_primal()
        ratios = np.clip(ratios, 1 / TUNING.largest_rescaling, TUNING.largest_rescaling)
        # No cone shrinks below the largest: one that did so while it was slack would be slow to bind later.
        squares = np.concatenate([metric.sizes(z) for metric in metrics]) ** 2 + 1e-200
        ratios = np.maximum(ratios, np.minimum((squares * ratios).max() / squares, 1))
        if max(ratios.max(), 1 / ratios.min()) < TUNING.least_rescaling:
            return False
        by_family = zip(metrics, self.layout.by_family(ratios))
        return self._measure_in(metric.rescaled(z, z - self.v, each) for metric, each in by_family)

    def adapt(self) -> bool:
        """Fit the metrics to the iterate; or return False if they cannot be factored."""
        z = self.projection.z
        balances = np.where(self.equations.has_offset, TUNING.offset_balance, TUNING.balance)
        by_family = zip(self.equations.metrics, self.layout.by_family(balances))
        return self._measure_in(metric.adapted(z, z - self.v, each) for metric, each in by_family)

    def _measure_in(self, changes: Iterable[tuple[Metric, np.ndarray]]) -> bool:
        """Take new metrics, each with its family's part of v, which keeps Q and its dual as they are."""
        try:
            metrics, parts = zip(*changes)
            self.equations = self.equations.in_metrics(list(metrics))
        except np.linalg.LinAlgError:  # the new metrics are too extreme to factor; the old ones stand
            return False
        self._restart(np.concatenate(parts))
        return True

    @property
    def place(self) -> Place:
        return Place(self.layout, self.equations.metrics, self.v, self.margins)

    def branch(self, weight: float) -> "Walk":
        """A new walk from the same Q and dual, with a multiple of the equations' weight. This one stays as it is."""
        equations, z = self.equations.weighted(weight), self.projection.z
        factor = np.sqrt(weight)
        margins = Margins(self.margins.primal * factor, self.margins.dual / factor)
        v = z * factor - (z - self.v) / factor
        walk = Walk(equations, self.limit, Place(self.layout, equations.metrics, v, margins))
        walk.n_iter = self.n_iter
        return walk

    def margins_within(self, gap: float) -> Margins:
        z_trace = self.layout.trace(self.projection.z)
        return Margins.within(gap, z_trace, z_trace - self.layout.trace(self.v), len(self.layout.diagonal))

    def _grams(self) -> np.ndarray:
        """Q, in the metrics."""
        Q = self.projection.z + self.g
        Q[self.layout.diagonal] += self.margins.primal
        return Q

    @property
    def reach(self) -> float:
        """The largest cone's |g|."""
        return float(self.layout.lengths(self.g).max())

    @property
    def is_feasible(self) -> bool:
        if self.reach >= TUNING.near**2 * self.margins.primal:  # too far for the test to be worth its cost
            return False
        Q = self._grams()
        try:
            for group in self.layout.groups:
                stack_cholesky(group.view(Q))
        except np.linalg.LinAlgError:
            return False
        return True

    def factors(self) -> list[list[Sequence[np.ndarray]]]:
        """For each family, each cone's factors of the program's own Gram matrices."""
        Q = self._grams()
        by_family: list[list[Sequence[np.ndarray]]] = []
        for metric in self.equations.metrics:
            stacks = []
            for group, T in zip(metric.family.groups, metric.transforms()):
                stacks.append(group.weights[:, None] * (T @ _factors(group.view(Q))))
            by_family.append(list(zip(*stacks)))
        return by_family


def _factors(Q: np.ndarray) -> np.ndarray:
    Q = (Q + Q.mT) / 2  # single precision has left it a little lopsided, and the equations hold for both halves
    try:
        return stack_cholesky(Q)
    except np.linalg.LinAlgError:  # the walk was stopped early
        return psd_factors(Q)
