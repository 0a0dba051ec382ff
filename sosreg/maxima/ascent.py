"""Newton's method for many local maxima at once, each of its own polynomial on the unit box.

With G and H the gradient and Hessian in the coordinates that no end holds, the step is  (|H| + ridge)^-1 G,  where |H|
has the absolute eigenvalues of H. That is Newton's step near a maximum, and leads uphill everywhere else.

Coefficients have shape (N, m), one column for each of m searches; points have shape (m, n).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import Basis

MOST_STEPS = 40  # where the maximum is flat to fourth order, each step leaves a fifth of the shortfall
SETTLED = 1e-15  # a step that promises less than this share of the polynomial's size is rounding
RIDGE = 1e-13  # keeps the step finite along directions without curvature
LONGEST_STEP = 0.5  # along each eigenvector; the searches start near their maxima
SHORTENING = 0.25  # of a step that led downhill
AT_END = 1e-14  # a point this near an end of the box has missed it only by rounding


class Expansion(NamedTuple):
    """Each polynomial's value, gradient and Hessian at its own point."""

    value: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray


@lru_cache(maxsize=32)
def _derivatives(basis: Basis) -> tuple[sp.csr_array, sp.csr_array]:
    """The maps from the basis at a point to its n first derivatives there, and to its n^2 second ones."""
    axes = range(basis.n_features)
    first = [basis.derivative((i,)).T for i in axes]
    second = [basis.derivative((i, j)).T for i in axes for j in axes]
    return sp.vstack(first, format="csr"), sp.vstack(second, format="csr")


def expand(coefficients: np.ndarray, basis: Basis, z: np.ndarray) -> Expansion:
    m, n = z.shape
    first, second = _derivatives(basis)
    design = basis.design(z)
    return Expansion(
        value=np.einsum("em,em->m", design, coefficients),
        gradient=np.einsum("iem,em->mi", (first @ design).reshape(n, -1, m), coefficients),
        hessian=np.einsum("ijem,em->mij", (second @ design).reshape(n, n, -1, m), coefficients),
    )


def _newton_step(gradient: np.ndarray, hessian: np.ndarray, free: np.ndarray) -> np.ndarray:
    eigenvalues, vectors = np.linalg.eigh(hessian * (free[:, :, None] & free[:, None, :]))
    along = np.einsum("mij,mi->mj", vectors, gradient * free) / (np.abs(eigenvalues) + RIDGE)
    return np.einsum("mij,mj->mi", vectors, np.clip(along, -LONGEST_STEP, LONGEST_STEP)) * free


def _step(z: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """An uphill step that stays in the box. It stops at the first end that it meets."""
    outward = np.sign(z) * (np.abs(z) == 1)
    free = gradient * outward <= 0
    step = _newton_step(gradient, hessian, free)
    for _ in range(z.shape[1] - 1):  # an end also holds a coordinate that only the step pushes out
        pushed_out = step * outward > 0
        again = pushed_out.any(axis=1)
        if not again.any():
            break
        free &= ~pushed_out
        step[again] = _newton_step(gradient[again], hessian[again], free[again])
    room = np.divide(np.sign(step) - z, step, out=np.ones_like(z), where=np.abs(z + step) > 1)
    return step * room.min(axis=1, keepdims=True)


def ascend(coefficients: np.ndarray, basis: Basis, start: np.ndarray) -> tuple[np.ndarray, Expansion]:
    """For polynomials of size at most 1: local maximisers uphill from the starts, and the expansions there."""
    z = start.copy()
    value, gradient, hessian = expand(coefficients, basis, z)
    length = np.ones(len(z))
    live = np.arange(len(z))
    for _ in range(MOST_STEPS):
        step = _step(z[live], gradient[live], hessian[live]) * length[live, None]
        trial = z[live] + step
        trial = np.where(np.abs(trial) > 1 - AT_END, np.sign(trial), trial)
        found = expand(coefficients[:, live], basis, trial)
        better = found.value >= value[live] - SETTLED
        reached_end = ((np.abs(trial) == 1) & (trial != z[live])).any(axis=1)
        unsettled = (np.einsum("mi,mi->m", step, gradient[live]) > SETTLED) | reached_end

        moved = live[better]
        z[moved] = trial[better]
        value[moved] = found.value[better]
        gradient[moved] = found.gradient[better]
        hessian[moved] = found.hessian[better]
        length[live] = np.where(better, 1.0, length[live] * SHORTENING)
        live = live[unsettled]
        if not len(live):
            break
    return z, Expansion(value, gradient, hessian)
