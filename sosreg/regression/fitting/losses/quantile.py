"""The pinball loss max(tau r, (tau - 1) r) of the residual r = y - eta, and the absolute error |r|."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sosreg.regression.fitting.losses.loss import Answer, Loss, Methods
from sosreg.solvers.objective import pinball


@dataclass(frozen=True)
class Quantile(Loss):
    quantile: float

    name = "quantile"
    takes_quantile = True
    has_row_slacks = True
    factor: ClassVar[float] = 1.0  # the loss over the pinball loss

    @property
    def label(self) -> str:
        return f"{self.quantile:g}-quantile loss"

    @property
    def level(self) -> float:
        return self.quantile

    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return self.factor * pinball(y - eta, self.quantile)

    def working(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss has no curvature of its own. Its expectation has: the density of the residuals at the quantile."""
        residuals, tau = y - eta, self.quantile
        reach = min(tau, 1 - tau) * len(y) ** -0.2  # the rate at which a density's window should shrink
        low, high = np.quantile(residuals, [tau - reach, tau + reach])
        sparsity = (high - low) / (2 * reach) or np.abs(residuals).mean() or 1.0  # 1 over the density
        slopes = np.where(residuals < 0, tau - 1, tau)
        return eta + sparsity * slopes, np.full(len(y), self.factor / (2 * sparsity))

    def penalty_weight(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        # The loss grows as y does, and the penalty as its square.
        deviations = y - np.average(y, weights=weights)
        spread = float(np.sqrt(np.average(deviations**2, weights=weights)))
        return 1 / spread if np.ptp(y) else 1.0

    def minimise(self, methods: Methods[Answer]) -> Answer:
        return methods.pinball(self.quantile, self.factor)


@dataclass(frozen=True)
class AbsoluteError(Quantile):
    quantile: float = 0.5

    name = "absolute_error"
    takes_quantile = False
    factor = 2.0

    @property
    def label(self) -> str:
        return "absolute error"
