"""The rows, as the smoother sees them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sosreg.inference.smoothing.posterior import Block
from sosreg.regression.fitting.losses import SmoothLoss
from sosreg.solvers.levels import Levels

Index = slice | np.ndarray  # some rows


@dataclass(frozen=True)
class Sample:
    """Rows with the linear predictor  eta = design @ theta + the intercepts of their levels.

    The design is built a chunk at a time, so only vectors are held for all rows.
    """

    design: Callable[[Index], np.ndarray]  # of shape (rows, size); a constant is among its free columns
    size: int
    blocks: tuple[Block, ...]
    loss: SmoothLoss
    y: np.ndarray
    weights: np.ndarray  # positive, with mean 1
    start: np.ndarray  # a guess at eta
    levels: Levels | None = None
    clusters: np.ndarray | None = None  # codes from 0, all in use

    def __len__(self) -> int:
        return len(self.y)

    def places(self, index: Index) -> np.ndarray:
        """The rows' places among all levels, with a column for each fixed effect."""
        if self.levels is None:
            return np.empty((len(self.y[index]), 0), dtype=int)
        return self.levels.columns[index]
