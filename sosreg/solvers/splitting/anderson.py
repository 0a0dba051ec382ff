"""Anderson acceleration of a fixed-point iteration v <- v + g(v)."""

import numpy as np
from scipy.linalg import lapack

MEMORY = 15
DAMPING = 1e-6  # relative to each squared length; the differences are kept in single precision


class Anderson:
    """Steps to the combination of recent iterates whose residuals g come nearest to cancelling."""

    def __init__(self, size: int) -> None:
        self.residuals, self.images = np.empty((2, MEMORY, size), dtype=np.float32)
        self.products = np.zeros((MEMORY, MEMORY))
        self.count = 0
        self.last: tuple[np.ndarray, np.ndarray] | None = None

    def forget(self, everything: bool) -> None:
        """Drop the link to the last iterate, because the map has changed; if it has changed much, drop them all."""
        self.last = None
        self.count *= not everything

    def step(self, v: np.ndarray, g: np.ndarray) -> np.ndarray:
        image, residual = v + g, g.astype(np.float32)
        if self.last is not None:
            slot, self.count = self.count % MEMORY, self.count + 1
            np.subtract(residual, self.last[0], out=self.residuals[slot])
            np.subtract(image, self.last[1], out=self.images[slot], casting="same_kind")
            row = self.residuals[: self.count] @ self.residuals[slot]
            self.products[slot, : len(row)] = self.products[: len(row), slot] = row
            self.products[slot, slot] *= 1 + DAMPING
        self.last = residual, image
        used = min(self.count, MEMORY)
        if used:
            _, weights, failed = lapack.dposv(self.products[:used, :used], self.residuals[:used] @ residual)
            if not failed:
                return image - weights.astype(np.float32) @ self.images[:used]
            self.count = 0
        return image
