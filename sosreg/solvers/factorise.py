"""Factorisations of symmetric matrices.

The functions on stacks take arrays of shape (..., s, s). A linear program's matrices have side 1 and come by the
thousand, so they skip LAPACK's call for each.
"""

import numpy as np
from scipy.linalg import lapack

SHIFTS = (0.0, 1e-14, 1e-12, 1e-10)  # of the diagonal, tried in turn where rounding has cost definiteness


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor of a matrix that is positive definite but for rounding. Only its upper triangle is read."""
    for shift in SHIFTS:
        shifted = matrix + np.diag(shift * matrix.diagonal()) if shift else matrix
        factor, failed = lapack.dpotrf(shifted.T, lower=True, clean=False)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("The matrix is not positive definite.")


def stack_cholesky(stack: np.ndarray) -> np.ndarray:
    if stack.shape[-1] > 1:
        return np.linalg.cholesky(stack)
    if not stack.min() > 0:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return np.sqrt(stack)


def stack_eigh(stack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.linalg.eigh(stack) if stack.shape[-1] > 1 else (stack[..., 0], np.ones_like(stack))


def least_eigenvalues(stack: np.ndarray) -> np.ndarray:
    return (np.linalg.eigvalsh(stack) if stack.shape[-1] > 1 else stack[..., 0])[..., 0]
