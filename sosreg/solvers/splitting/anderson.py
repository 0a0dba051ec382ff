"""Anderson acceleration of a fixed-point iteration v <- v + g(v).

With the changes of g over the last steps as the rows of dG, and those of v + g as the rows of dF,

    v <- v + g - dF' w,        where w minimises |g - dG' w|.

All is in single precision, with v measured from an origin that the caller keeps near it.
"""

import numpy as np
from scipy.linalg import lapack

from sosreg.solvers.splitting.tuning import TUNING


class Anderson:
    def __init__(self, size: int) -> None:
        self.dG = np.empty((TUNING.memory, size), dtype=np.float32)
        self.dF = np.empty_like(self.dG)
        self.products = np.zeros((TUNING.memory, TUNING.memory))  # dG dG', damped
        self.count = 0  # of changes so far; the newest overwrites the oldest
        self.last: tuple[np.ndarray, np.ndarray] | None = None  # g and v + g

    def unlink(self) -> None:
        """Take no change from the last iterate, because the map has changed a little."""
        self.last = None

    def clear(self) -> None:
        self.last = None
        self.count = 0

    def move_origin(self, v: np.ndarray) -> None:
        if self.last is not None:
            self.last = self.last[0], self.last[1] - v

    def step(self, v: np.ndarray, residual: np.ndarray) -> np.ndarray:
        image = v + residual
        if self.last is not None:
            self._record(residual, image, *self.last)
        self.last = residual, image
        used = min(self.count, TUNING.memory)
        if not used:
            return image
        _, weights, failed = lapack.dposv(self.products[:used, :used], self.dG[:used] @ residual)
        if failed:
            self.count = 0
            return image
        return image - weights.astype(np.float32) @ self.dF[:used]

    def _record(self, residual: np.ndarray, image: np.ndarray, old_residual: np.ndarray, old_image: np.ndarray) -> None:
        slot = self.count % TUNING.memory
        self.count += 1
        np.subtract(residual, old_residual, out=self.dG[slot])
        np.subtract(image, old_image, out=self.dF[slot])
        row = self.dG[: self.count] @ self.dG[slot]
        row[slot] *= 1 + TUNING.damping
        self.products[slot, : len(row)] = row
        self.products[: len(row), slot] = row
