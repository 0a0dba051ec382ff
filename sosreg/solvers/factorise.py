"""Cholesky factors of matrices that are positive definite but for rounding."""

import numpy as np
from scipy.linalg import lapack

SHIFTS = (1e-14, 1e-12, 1e-10)  # tried in turn, relative to the diagonal, when rounding has cost definiteness


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor of a symmetric matrix, of which only the upper triangle is read."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
    for shift in SHIFTS:
        if failed:
            factor, failed = lapack.dpotrf(matrix.T + np.diag(shift * matrix.diagonal()), lower=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("The Newton system is singular.")
    return factor
