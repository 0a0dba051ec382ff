"""The sum of a a' over rows a, to the accuracy that the rows allow.

The matrix M = A'A is quick to form, but rounding hides the directions in which A is under 1e-8 of its size. Where A
has weak directions, a root R with R'R = M is taken from A itself, by QR, and resolves them down to about 1e-15.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sosreg.threads import single_thread

WORTH_THREADS = 150  # columns; a narrower product is no faster on several threads
ACCURATE = 1e-11  # above this reciprocal condition number, M has four good digits in its weakest direction
ACCURATE_IN_SINGLE = 1e-5  # above this one, single precision already tells, in half the time
RESOLUTION = 1e-13  # a direction in which the rows vary by less than this is rounding, even in a root
QR_BLOCK = 32  # columns that LAPACK factors at a time


def psd_root(matrix: np.ndarray) -> np.ndarray:
    """A square R with R'R equal to a positive semidefinite matrix, each column good to its own size."""
    sizes = np.sqrt(np.maximum(matrix.diagonal(), 0.0))
    divisors = np.where(sizes > 0, sizes, 1.0)
    values, vectors = np.linalg.eigh(matrix / divisors / divisors[:, None])
    return np.asarray(np.sqrt(np.maximum(values, 0.0))[:, None] * vectors.T * sizes)


def triangular_root(blocks: Iterable[np.ndarray], width: int) -> np.ndarray:
    """The factor R, of shape (width, width), of the QR decomposition of all the blocks' rows."""
    root = np.zeros((width, width))
    with single_thread():
        for block in blocks:
            stacked = np.empty((width + len(block), width), order="F")
            stacked[:width], stacked[width:] = root, block
            factored = lapack.dgeqrt(min(QR_BLOCK, width), stacked, overwrite_a=True)[0]
            root = np.triu(factored[:width])
    return root


def _is_accurate(matrix: np.ndarray) -> bool:
    sizes = np.sqrt(matrix.diagonal())
    if not sizes.all():
        return False
    if len(matrix) >= WORTH_THREADS and _reciprocal_condition(matrix, sizes, np.float32) > ACCURATE_IN_SINGLE:
        return True
    return _reciprocal_condition(matrix, sizes, np.float64) > ACCURATE


def _reciprocal_condition(matrix: np.ndarray, sizes: np.ndarray, precision: type) -> float:
    scaled = np.divide(matrix, sizes, out=np.empty(matrix.shape, precision), casting="same_kind").T
    scaled /= sizes
    factorise, norm, condition = lapack.get_lapack_funcs(("potrf", "lange", "pocon"), (scaled,))
    size = norm("1", scaled)
    with single_thread():
        factor, failed = factorise(scaled, lower=True, clean=False, overwrite_a=True)
        return 0.0 if failed else float(condition(factor, size, uplo="L")[0])


@dataclass(frozen=True)
class Moments:
    """M, for rows whose last entry is their target."""

    matrix: np.ndarray
    resolved: np.ndarray | None = None  # R from the rows themselves, where M alone is too coarse

    @classmethod
    def of(cls, blocks: Callable[[], Iterator[np.ndarray]], width: int) -> "Moments":
        """From a function that yields the rows in blocks. It is called again if a root is needed."""
        matrix = np.zeros((width, width))
        for block in blocks():
            with single_thread() if width < WORTH_THREADS else nullcontext():
                matrix += block.T @ block
        if _is_accurate(matrix[:-1, :-1]):
            return cls(matrix)
        return cls(matrix, triangular_root(blocks(), width))

    @cached_property
    def root(self) -> np.ndarray:
        return psd_root(self.matrix) if self.resolved is None else self.resolved

    def shifted(self, shift: np.ndarray) -> "Moments":
        """The moments once `shift` times the first entry of each row is added to its last entries."""
        tail = slice(-len(shift), None)
        matrix = self.matrix.copy()
        matrix[:, tail] += matrix[:, :1] * shift
        matrix[tail] += shift[:, None] * matrix[:1]
        if self.resolved is None:
            return Moments(matrix)
        root = self.resolved.copy()
        root[:, tail] += root[:, :1] * shift
        return Moments(matrix, root)

    def __add__(self, other: "Moments") -> "Moments":
        matrix = self.matrix + other.matrix
        if self.resolved is None and other.resolved is None:
            return Moments(matrix)
        return Moments(matrix, triangular_root([self.root, other.root], len(matrix)))
