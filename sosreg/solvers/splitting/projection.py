"""Projection onto the positive semidefinite matrices, and its linearisation.

With V = E diag(w) E', the projection is E diag(w+) E', and its derivative along a change C is

    E (Omega * E'CE) E',        Omega_ik = (w+_i + w+_k) / (|w_i| + |w_k|).

That takes four products, a fifth of the time of an eigendecomposition or less. Omega is 0 between negative
eigenvalues, so only the rows of the r positive ones are formed. A change needs only single precision.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sosreg.solvers.factorise import stack_eigh
from sosreg.solvers.splitting.layout import Layout

TINY = 1e-100  # keeps Omega at 0 between zero eigenvalues


class _Spectrum(NamedTuple):
    w: np.ndarray
    E: np.ndarray
    top: slice  # the last r eigenvalues, which hold every matrix's positive ones


class _Derivative:
    def __init__(self, spectrum: _Spectrum) -> None:
        w, E, top = spectrum
        positive = np.maximum(w, 0)
        size = np.abs(w) + TINY
        omega = positive[..., top, None] + positive[..., None, :]
        omega /= size[..., top, None] + size[..., None, :]
        omega[..., top] /= 2  # the half that is formed is added to its transpose
        self.omega = omega.astype(np.float32)
        self.E = np.ascontiguousarray(E, np.float32)
        self.transposed = np.ascontiguousarray(E.mT, np.float32)
        self.leading = np.ascontiguousarray(E[..., top].mT, np.float32)

    def apply(self, change: np.ndarray, out: np.ndarray) -> None:
        rotated = self.leading @ change @ self.E
        half = self.leading.mT @ ((self.omega * rotated) @ self.transposed)
        np.add(half, half.mT, out=out)


class Projection:
    """The projection z of a vector of Gram matrices, which also gives that of vectors near it."""

    def __init__(self, layout: Layout, v: np.ndarray) -> None:
        self.layout = layout
        self.v = v
        self.z = np.empty_like(v)
        self.spectra = []
        for group in layout.groups:
            w, E = stack_eigh(group.view(v))
            rank = max(int((w > 0).sum(axis=-1).max()), 1)
            top = slice(-rank, None)
            positive = np.maximum(w[..., None, top], 0)
            np.matmul(E[..., top] * positive, E[..., top].mT, out=group.view(self.z))
            self.spectra.append(_Spectrum(w, E, top))

    def dual_over_primal(self) -> np.ndarray:
        """For each cone, the root mean square of the negative eigenvalues over that of the positive ones."""
        w = np.concatenate([spectrum.w for spectrum in self.spectra], axis=None)
        cones = self.layout.diagonal_cones

        def mean_square(counted: np.ndarray) -> np.ndarray:
            return np.bincount(cones, w * w * counted) / np.maximum(np.bincount(cones, counted), 1)

        return np.sqrt(mean_square(w < 0) / (mean_square(w > 0) + TINY))

    @cached_property
    def _derivatives(self) -> list[_Derivative]:
        return [_Derivative(spectrum) for spectrum in self.spectra]

    def change(self, step: np.ndarray) -> np.ndarray:
        """How z moves when v moves by a step, to first order and in single precision."""
        moved = np.empty_like(step)
        for group, derivative in zip(self.layout.groups, self._derivatives):
            derivative.apply(group.view(step), group.view(moved))
        return moved
