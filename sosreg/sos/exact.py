"""Arithmetic without rounding, on arrays of Python's integers and fractions."""

from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp

DYADIC_BITS = 64  # the entries of the sparse maps are whole numbers over smaller powers of 2 than this
FACTOR_BITS = 100  # Gram factors are rounded to this many binary places; any factors make a valid proof

fractions = np.frompyfunc(Fraction, 1, 1)
_integers = np.frompyfunc(int, 1, 1)


def is_exact(values: np.ndarray) -> bool:
    return values.dtype == object


def multiply(matrix: Any, columns: np.ndarray) -> np.ndarray:
    """matrix @ columns for a dense or sparse matrix, without rounding if the columns hold exact numbers."""
    if not is_exact(columns):
        return matrix @ columns
    rows = sp.csr_array(matrix)
    terms = (_integers(rows.data * 2.0**DYADIC_BITS) * columns[rows.indices].T).T
    result = np.zeros((rows.shape[0], *columns.shape[1:]), dtype=object)
    filled = np.diff(rows.indptr) > 0
    if filled.any():
        result[filled] = np.add.reduceat(terms, rows.indptr[:-1][filled]) * Fraction(1, 2**DYADIC_BITS)
    return result


def gram_matrices(F: np.ndarray) -> tuple[np.ndarray, Fraction]:
    """F F' for a stack of rounded factors, as whole numbers and their common unit."""
    whole = _integers(F * 2.0**FACTOR_BITS)
    return whole @ whole.mT, Fraction(1, 4**FACTOR_BITS)
