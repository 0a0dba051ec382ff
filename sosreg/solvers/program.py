"""The program that every solver takes, and the answer that it gives.

    minimise    x'Px / 2 - q'x + constant   (+ a quantile loss over rows)
    subject to  A(Q) = L x + offset,  every Gram matrix in Q positive semidefinite,   for each cone,
                and x >= 0 at the places in `nonnegative`.

A cone of side m has E = m(m+1)/2 entries (a <= b) with U equations each. Its Gram matrices come in stacks of J, each
made of m x m blocks of size k x k, and entry (a, b) of A(Q) is the stacks' `map` applied to the blocks (a, b).
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
import scipy.sparse as sp

from sosreg.solvers.objective import PERFECT_QUANTILES, Quadratic, QuantileRows, relative
from sosreg.symmetric import entries

STRETCHED = 1e3  # an operator's entries stay under this while the variables are coefficients of order 1

Item = TypeVar("Item")
Matrix: TypeAlias = np.ndarray | sp.csr_array
Progress = Callable[[int, float], object]  # called as a solver goes, with its iterations and its relative error


@dataclass(frozen=True)
class Stack:
    count: int  # J
    size: int  # k
    map: sp.csr_array  # (U, J k k)
    degrees: np.ndarray  # (k,), of the basis functions with their multiplier


@dataclass(frozen=True)
class Nodes:
    """The same equations at U nodes, where `evaluation @ map` has rows of rank one."""

    values: tuple[np.ndarray, ...]  # (J, U, k) a stack: equation u is sum_j values[j, u]' Q_j values[j, u]
    start: np.ndarray  # (U,) multipliers at the nodes whose adjoint is positive definite


class GramSpace(Protocol):
    """The Gram map of a cone of side 1."""

    def __hash__(self) -> int: ...
    @property
    def size(self) -> int: ...  # U
    @property
    def dimensions(self) -> list[tuple[int, int]]: ...  # each stack's J and k, without building its map
    @property
    def stacks(self) -> tuple[Stack, ...]: ...
    @property
    def evaluation(self) -> np.ndarray: ...  # (U, U): from the equations to the same equations at nodes
    @property
    def nodes(self) -> Nodes: ...
    @property
    def inverse_normal(self) -> Matrix: ...  # the inverse of (the map times its adjoint), (U, U)


Sizes = Sequence[tuple[GramSpace, int]]  # each cone's space and side


def n_equations(space: GramSpace, side: int) -> int:
    """E U."""
    return side * (side + 1) // 2 * space.size


def join_blocks(columns: np.ndarray, side: int, stack: Stack) -> np.ndarray:
    """The inverse of `split_blocks`, for blocks that are themselves symmetric."""
    _, _, place = entries(side)
    blocks = columns[:, place].reshape(stack.count, stack.size, stack.size, side, side)
    return blocks.transpose(0, 3, 1, 4, 2).reshape(stack.count, side * stack.size, side * stack.size)


def block_map(scalar_map: sp.csr_array, k: int, side: int) -> sp.csr_array:
    """A stack's part of A, as a sparse matrix on its flattened Gram matrices whose rows are symmetric matrices."""
    a, b, _ = entries(side)
    U, n_columns = scalar_map.shape
    s = side * k
    part = scalar_map.tocoo()
    j, p, q = np.unravel_index(part.col, (n_columns // k**2, k, k))
    rows = np.arange(len(a))[:, None] * U + part.row
    first = a[:, None] * k + p
    second = b[:, None] * k + q
    columns = j * s * s + np.array([first * s + second, second * s + first])  # half of the weight goes to each
    places = np.broadcast_to(rows, columns.shape).ravel(), columns.ravel()
    return sp.csr_array((np.tile(part.data / 2, 2 * len(a)), places), (len(a) * U, n_columns * side**2))


def sparse(matrix: Matrix) -> sp.csr_array:
    if not isinstance(matrix, np.ndarray):
        return matrix
    places = np.flatnonzero(matrix != 0)  # several times faster than scipy's own conversion
    starts = np.searchsorted(places, np.arange(len(matrix) + 1) * matrix.shape[1])
    return sp.csr_array((matrix.ravel()[places], places % matrix.shape[1], starts), shape=matrix.shape)


def dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


@dataclass(frozen=True)
class Cone:
    space: GramSpace
    side: int
    operator: Matrix  # L, (E U, N)
    offset: np.ndarray  # (E U,)

    @property
    def is_offset_matrix(self) -> bool:
        """Whether it is a matrix with an offset, as for a Lipschitz bound, and not one that only has a sign."""
        return self.side > 1 and bool(self.offset.any())

    @property
    def n_nonzeros(self) -> int:
        return int(np.count_nonzero(self.operator) if isinstance(self.operator, np.ndarray) else self.operator.nnz)

    @cached_property
    def touched(self) -> np.ndarray:
        """The places in x that the cone depends on."""
        if isinstance(self.operator, np.ndarray):
            return np.flatnonzero(self.operator.any(axis=0))
        return np.unique(self.operator.indices)


@dataclass(frozen=True)
class Program:
    objective: Quadratic
    cones: tuple[Cone, ...]
    rows: QuantileRows | None = None
    nonnegative: tuple[int, ...] = ()  # places in x

    @cached_property
    def sizes(self) -> Sizes:
        return tuple((cone.space, cone.side) for cone in self.cones)

    @property
    def has_signed_matrix(self) -> bool:
        """Whether a matrix only has a sign, as for convexity. It binds in many directions, which suits splitting."""
        return any(cone.side > 1 and not cone.is_offset_matrix for cone in self.cones)

    @property
    def is_well_conditioned(self) -> bool:
        """Whether the rows see every direction well. A change of variables may have moved that from P to the cones."""
        largest = max((abs(cone.operator).max() for cone in self.cones), default=0.0)
        return bool(largest < STRETCHED) and self.objective.is_well_conditioned

    def families(self) -> list[list[int]]:
        """The cones' positions, grouped so that each group can share one batched call."""
        groups: dict[tuple[GramSpace, int], list[int]] = {}
        for i, cone in enumerate(self.cones):
            groups.setdefault((cone.space, cone.side), []).append(i)
        return list(groups.values())

    def value(self, x: np.ndarray, effects: np.ndarray | None = None) -> float:
        return self.objective.value(x) + (0.0 if self.rows is None else self.rows.value(x, effects))

    def with_signs(self, x: np.ndarray) -> np.ndarray:
        """x, with the variables that must not be negative raised to 0 where they fall short."""
        if not self.nonnegative:
            return x
        least = np.full(len(x), -np.inf)
        least[list(self.nonnegative)] = 0.0
        return np.maximum(x, least)

    def relative_gap(self, value: float, bound: float) -> float:
        """How far a value may lie above the optimum, as a share of its height above the objective's floor."""
        floor = self.objective.floor
        height = value - floor + (PERFECT_QUANTILES if self.rows else 0.0)
        return relative(value - max(bound, floor), height)


class WarmStart:
    """What a solver leaves for a similar program to start from. One that does not suit a program is ignored."""


@dataclass(frozen=True)
class Settings:
    tol: float | None = None  # on the gap to the optimum, relative to the objective; None is the solver's own
    max_iter: int | None = None
    progress: Progress | None = None


@dataclass(frozen=True)
class Solution:
    """A solver's answer. It proves nothing until it has been through the certificate step."""

    x: np.ndarray
    factors: list[Sequence[np.ndarray]]  # F with Q = F F', for each cone and stack: (J, m k, rank)
    prices: list[float]  # for each cone, how fast the objective would fall if I were added to its matrix
    bound: float  # that the optimum does not lie under
    n_iter: int
    solver: str
    converged: bool
    effects: np.ndarray | None = None  # the intercepts of the quantile loss's levels
    warm_start: WarmStart | None = None


def ungroup(groups: list[list[int]], items_by_group: Iterable[Iterable[Item]]) -> list[Item]:
    """From an item for each member of each group of cones, the items in the order of the cones."""
    found: dict[int, Item] = {}
    for members, items in zip(groups, items_by_group):
        found.update(zip(members, items))
    return [found[i] for i in range(len(found))]
