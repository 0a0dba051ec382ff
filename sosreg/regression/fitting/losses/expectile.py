"""The expectile's loss of the residual r = y - eta:  2 tau r^2 above the fit,  and 2 (1 - tau) r^2 below it.

At tau = 0.5 it is the squared error.
"""

from dataclasses import dataclass

import numpy as np

from sosreg.regression.fitting.losses.loss import SmoothLoss


@dataclass(frozen=True)
class Expectile(SmoothLoss):
    quantile: float

    name = "expectile"
    takes_quantile = True

    @property
    def label(self) -> str:
        return f"{self.quantile:g}-expectile loss"

    @property
    def level(self) -> float:
        return self.quantile

    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.asarray(self.curvatures(y, eta) * (y - eta) ** 2)

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.asarray(self.curvatures(y, eta) * (y - eta))

    def curvatures(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.where(y > eta, 2 * self.quantile, 2 * (1 - self.quantile))
