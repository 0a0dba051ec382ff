"""The steps of Douglas-Rachford splitting. `splitting` has the equations, and decides which step to take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf, log

import numpy as np

from sosreg.solvers.program import WarmStart
from sosreg.solvers.splitting.anderson import Anderson
from sosreg.solvers.splitting.equations import Equations
from sosreg.solvers.splitting.metric import Metric
from sosreg.solvers.splitting.projection import Projection
from sosreg.symmetric import psd_factors

WARM_UP = 8  # iterations with exact projections only
LONGEST_RUN = 12  # of linearised projections between exact ones
BALANCE = (2.0, 0.35)  # the best trace of z over that of S; the second is for a matrix with an offset
PLAIN_BALANCE = 2.0  # the same in a plain metric, for the root mean square of the nonzero eigenvalues
IMBALANCE = 5.0  # a smaller departure from that is not worth a new factorisation
FINISH_WEIGHT = 1000.0  # on the equations, at the end
NEAR = 4.0  # Q is usually definite once |g| is under this many margins


@dataclass(frozen=True)
class Place(WarmStart):
    """Where a walk stood, to go back to, or for the walk of a similar objective to start from."""

    metrics: list[Metric]
    v: np.ndarray
    margin: float


class Walk:
    """The iteration. Runs of linearised projections lie between exact ones, and lengthen while they stay true."""

    def __init__(self, equations: Equations) -> None:
        self.equations, self.layout = equations, equations.layout
        self.v = self.safe = self.g = np.zeros(self.layout.size)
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
        x, self.g, self.multipliers = self.equations.project(self.v, self.projection.z, self.margin)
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

    def adapt(self, fully: bool) -> bool:
        """Fit the metrics to the iterate, keeping its Q and its dual; or return False if that would not pay."""
        equations, z, v = self.equations, self.projection.z, np.empty_like(self.v)
        change: Callable[..., Metric]
        change, ratios = Metric.adapted, np.take(BALANCE, equations.has_offset)
        if not fully:
            change, ratios = Metric.rescaled, np.clip(PLAIN_BALANCE * self.projection.dual_over_primal(), 1 / 10, 10)
            # No cone shrinks below the largest: one that did so while it was slack would be slow to bind later.
            sizes = np.concatenate([metric.sizes(z) for metric in equations.metrics]) + 1e-100
            ratios = np.maximum(ratios, np.minimum((sizes**2 * ratios).max() / sizes**2, 1))
            if equations.metrics[0].C or np.abs(np.log(ratios)).max() < log(IMBALANCE):
                return False
        by_family = np.split(ratios, np.cumsum([metric.family.count for metric in equations.metrics]))
        equations.measure_in(
            [change(metric, z, z - self.v, each, v) for metric, each in zip(equations.metrics, by_family)]
        )
        self._restart(v)
        return True

    @property
    def place(self) -> Place:
        return Place(self.equations.metrics, self.v, self.margin)

    def go_to(self, place: Place) -> None:
        self.equations.measure_in(place.metrics)
        self.margin = place.margin
        self._restart(place.v)

    def finish(self) -> None:
        """Give the equations their final weight, keeping Q and its dual."""
        equations, z, factor = self.equations, self.projection.z, np.sqrt(FINISH_WEIGHT)
        equations.measure_in(
            [metric.shrunk(factor) for metric in equations.metrics], FINISH_WEIGHT * equations.curvature
        )
        self.margin *= factor
        self._restart(z * factor - (z - self.v) / factor)

    def _grams(self) -> np.ndarray:
        """Q, in the metrics."""
        Q = self.projection.z + self.g
        Q[self.layout.diagonal] += self.margin
        return Q

    @property
    def reach(self) -> float:
        """The largest cone's |g|."""
        return float(self.layout.lengths(self.g).max())

    @property
    def is_feasible(self) -> bool:
        if self.reach >= NEAR**2 * self.margin:
            return False
        Q = self._grams()
        try:
            for group in self.layout.groups:
                np.linalg.cholesky(group.view(Q))
        except np.linalg.LinAlgError:
            return False
        return True

    def factors(self) -> Iterator[Iterator[tuple[np.ndarray, ...]]]:
        """For each family, each cone's factors of the program's own Gram matrices."""
        Q = self._grams()
        for metric in self.equations.metrics:
            pairs = zip(metric.family.groups, metric.transforms())
            yield zip(*(group.weights[:, None] * (T @ psd_factors(group.view(Q))) for group, T in pairs))
