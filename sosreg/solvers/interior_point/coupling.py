"""The operators L of F like constraints, which tie them to x.

A slope in one feature, or a term of a sum, touches few of the N variables. Each operator then keeps only its own n
columns, and its share of Newton's matrix costs n^2 in place of N^2.

Shapes: blocks (F, e, N) or (F, e, n);  multipliers (F, e).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sosreg.solvers.program import Cone, dense

FEW_VARIABLES = 48  # up to this many, gathering and scattering cost more than the columns that they save
LOCAL_SHARE = 0.6  # likewise for operators that touch more than this share of the variables


@dataclass(frozen=True)
class FullCoupling:
    blocks: np.ndarray

    def with_blocks(self, blocks: np.ndarray) -> Self:
        return type(self)(blocks)

    def apply(self, x: np.ndarray) -> np.ndarray:
        """L x."""
        return self.blocks @ x

    def adjoint(self, y: np.ndarray) -> np.ndarray:
        """L' y."""
        return y.ravel() @ self.blocks.reshape(y.size, -1)

    def add_normal(self, matrix: np.ndarray) -> None:
        """Add L' L to a matrix."""
        stacked = self.blocks.reshape(-1, len(matrix))
        matrix += stacked.T @ stacked


@dataclass(frozen=True)
class LocalCoupling:
    blocks: np.ndarray
    columns: np.ndarray  # (F, n): the variable of each column; a block with fewer is padded with zeros
    n_variables: int

    def with_blocks(self, blocks: np.ndarray) -> Self:
        return type(self)(blocks, self.columns, self.n_variables)

    def apply(self, x: np.ndarray) -> np.ndarray:
        return (self.blocks @ x[self.columns, None])[:, :, 0]

    def adjoint(self, y: np.ndarray) -> np.ndarray:
        return np.bincount(self.columns.ravel(), (y[:, None] @ self.blocks).ravel(), self.n_variables)

    def add_normal(self, matrix: np.ndarray) -> None:
        places = self.columns[:, :, None] * self.n_variables + self.columns[:, None]
        np.add.at(matrix.ravel(), places.ravel(), (self.blocks.mT @ self.blocks).ravel())


Coupling = FullCoupling | LocalCoupling


def couple(cones: Sequence[Cone], axes: np.ndarray | None) -> Coupling:
    """The coupling to x, or to its coordinates along some axes. Operators with fewer rows are padded with zeros."""
    if axes is not None:
        return FullCoupling(padded([cone.operator @ axes for cone in cones]))
    n_variables = cones[0].operator.shape[1]
    if n_variables <= FEW_VARIABLES or max(len(cone.touched) for cone in cones) > LOCAL_SHARE * n_variables:
        return FullCoupling(padded([dense(cone.operator) for cone in cones]))
    blocks = padded([_touched_columns(cone) for cone in cones])
    columns = padded([cone.touched[None] for cone in cones], np.intp)[:, 0]
    return LocalCoupling(blocks, columns, n_variables)


def _touched_columns(cone: Cone) -> np.ndarray:
    operator = cone.operator
    if isinstance(operator, np.ndarray):
        return operator[:, cone.touched]
    # scipy's own indexing would cost more than a small cone's whole share of an iteration.
    block = np.zeros((operator.shape[0], len(cone.touched)))
    rows = np.arange(len(block)).repeat(np.diff(operator.indptr))
    np.add.at(block, (rows, np.searchsorted(cone.touched, operator.indices)), operator.data)
    return block


def padded(matrices: Sequence[np.ndarray], dtype: type = float) -> np.ndarray:
    """Matrices as one array, with zeros below and to the right of the smaller ones."""
    height = max(matrix.shape[0] for matrix in matrices)
    width = max(max(matrix.shape[1] for matrix in matrices), 1)
    stacked = np.zeros((len(matrices), height, width), dtype=dtype)
    for block, matrix in zip(stacked, matrices):
        block[: matrix.shape[0], : matrix.shape[1]] = matrix
    return stacked
