"""Projection onto the positive semidefinite matrices, and its linearisation.

With V = E diag(w) E', the projection is E diag(w+) E', and its derivative along a change C is

    E (Omega * E'CE) E',        Omega_ik = (w+_i + w+_k) / (|w_i| + |w_k|).

That takes four products, a fifth of the time of an eigendecomposition or less. Omega is 0 between negative
eigenvalues, so only the rows of the r positive ones are formed. A change needs only single precision.
"""

import numpy as np

from sosreg.solvers.splitting.layout import Layout

TINY = 1e-100  # keeps Omega at 0 between zero eigenvalues


class Projection:
    """The projection of a vector of Gram matrices, which also gives that of vectors near it."""

    def __init__(self, layout: Layout, v: np.ndarray) -> None:
        self.layout, self.v, self.z = layout, v, np.empty_like(v)
        self.spectra = []
        for group in layout.groups:
            w, E = np.linalg.eigh(group.view(v))
            top = slice(-max(int((w > 0).sum(axis=-1).max()), 1), None)
            positive = np.maximum(w, 0)
            np.matmul(E[..., top] * positive[..., None, top], E[..., top].mT, out=group.view(self.z))
            self.spectra.append((w, E, top))
        self._linear: list[tuple[np.ndarray, ...]] = []

    def dual_over_primal(self) -> np.ndarray:
        """For each cone, the root mean square of the negative eigenvalues over that of the positive ones."""
        w, cones = np.concatenate([values.ravel() for values, _, _ in self.spectra]), self.layout.diagonal_cones
        dual, primal = (np.bincount(cones, w * w * sign) / np.bincount(cones, sign).clip(1) for sign in (w < 0, w > 0))
        return np.sqrt(dual / (primal + TINY))

    def near(self, v: np.ndarray) -> np.ndarray:
        """The projection of v, to first order."""
        if not self._linear:
            for w, E, top in self.spectra:
                positive, size = np.maximum(w, 0), np.abs(w) + TINY
                omega = (positive[..., top, None] + positive[..., None, :]) / (
                    size[..., top, None] + size[..., None, :]
                )
                omega[..., top] /= 2  # the half that is formed is added to its transpose
                self._linear.append(
                    tuple(np.ascontiguousarray(each, np.float32) for each in (E, E.mT, E[..., top].mT, omega))
                )
        change = (v - self.v).astype(np.float32)
        for group, (E, transposed, leading, omega) in zip(self.layout.groups, self._linear):
            block = group.view(change)
            half = leading.mT @ ((omega * (leading @ block @ E)) @ transposed)
            np.add(half, half.mT, out=block)
        return self.z + change
