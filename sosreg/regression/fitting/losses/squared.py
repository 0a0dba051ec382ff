"""The squared error, (y - eta)^2."""

from dataclasses import dataclass

import numpy as np

from sosreg.regression.fitting.losses.loss import Answer, Methods, SmoothLoss


@dataclass(frozen=True)
class SquaredError(SmoothLoss):
    name = "squared_error"
    needs_rows = False

    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.square(y - eta)

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.subtract(y, eta)

    def curvatures(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.ones_like(eta)

    def minimise(self, methods: Methods[Answer]) -> Answer:
        return methods.least_squares()
