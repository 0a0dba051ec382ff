"""The Gram maps that solvers see: Putinar's in orthonormal bases, and a linear program for affine inequalities."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import Basis
from sosreg.solvers.program import Nodes, Stack
from sosreg.sos.gram import Putinar, putinar

LEJA_GRID = 2001


def unisolvent_nodes(basis: Basis) -> np.ndarray:
    """Points whose values determine a polynomial: its exponents, as indices into a Leja sequence."""
    grid = np.cos(np.linspace(0, np.pi, LEJA_GRID))
    sequence, distance = [], np.ones(LEJA_GRID)
    for _ in range(basis.degree + 1):
        sequence.append(grid[distance.argmax()])
        distance *= 2 * np.abs(grid - sequence[-1])
    return np.array(sequence)[basis.exponents]


class Space:
    """What follows from a space's `basis` of equations and its `stacks`. Nothing is built until it is asked for."""

    @property
    def basis(self) -> Basis:
        raise NotImplementedError

    @property
    def stacks(self) -> tuple[Stack, ...]:
        raise NotImplementedError

    @cached_property
    def size(self) -> int:
        return self.basis.size

    @cached_property
    def inverse_normal(self) -> np.ndarray:
        return np.linalg.inv(sum((stack.map @ stack.map.T).toarray() for stack in self.stacks))

    @cached_property
    def evaluation(self) -> np.ndarray:
        """The map from Chebyshev coefficients to values at the nodes."""
        return self.basis.design(unisolvent_nodes(self.basis)).T

    def _start(self) -> np.ndarray:
        """The weights at the nodes that give a polynomial's constant coefficient. Their adjoint is the identity."""
        return np.linalg.solve(self.evaluation.T, np.eye(self.size, 1)[:, 0])


@dataclass(frozen=True, eq=False)
class PutinarSpace(Space):
    """Solvers see each basis function times its `norms`, which makes it orthonormal under the Chebyshev measure."""

    plain: Putinar

    @property
    def basis(self) -> Basis:
        return Basis.full(self.plain.n, 2 * self.plain.order)

    @property
    def dimensions(self) -> list[tuple[int, int]]:
        return self.plain.dimensions

    @cached_property
    def norms(self) -> list[np.ndarray]:
        """For each stack, of shape (J, k): the root of 2 for each cosine or sine in a product."""
        axis = np.arange(self.plain.n)
        return [
            np.sqrt([2.0 ** ((exponents > 0) | (axis == j)).sum(axis=1) for j in multipliers])
            for exponents, multipliers in self.plain.bases
        ]

    @cached_property
    def stacks(self) -> tuple[Stack, ...]:
        stacks = []
        for i, (plain, norms, (exponents, _)) in enumerate(zip(self.plain.plain_maps, self.norms, self.plain.bases)):
            scaled = plain * (norms[:, :, None] * norms[:, None, :]).ravel()
            stacks.append(Stack(len(norms), len(exponents), scaled.tocsr(), exponents.sum(axis=1) + i))
        return tuple(stacks)

    @cached_property
    def nodes(self) -> Nodes:
        angles = np.arccos(unisolvent_nodes(self.basis))[:, None, :]

        def waves(exponents: np.ndarray, j: int | None) -> np.ndarray:
            sine = np.arange(self.plain.n) == j
            return np.where(sine, np.sin((exponents + 1) * angles), np.cos(exponents * angles)).prod(axis=2)

        values = [np.array([waves(exponents, j) for j in multipliers]) for exponents, multipliers in self.plain.bases]
        return Nodes(tuple(v * norms[:, None] for v, norms in zip(values, self.norms)), self._start())


@dataclass(frozen=True, eq=False)
class AffineSpace(Space):
    """The combinations of 1 + z_j and 1 - z_j with weights of 0 or more: all affine functions that are not negative.

    Such a function's constant covers the absolute sum of its slopes, so its proof needs no square.
    """

    n: int

    @property
    def basis(self) -> Basis:
        return Basis.full(self.n, 1)

    @property
    def dimensions(self) -> list[tuple[int, int]]:
        return [(2 * self.n, 1)]

    @cached_property
    def stacks(self) -> tuple[Stack, ...]:
        columns = np.vstack([np.ones(2 * self.n), np.hstack([np.eye(self.n), -np.eye(self.n)])])
        return (Stack(2 * self.n, 1, sp.csr_array(columns), np.zeros(1, dtype=int)),)

    @cached_property
    def nodes(self) -> Nodes:
        multipliers = self.evaluation @ self.stacks[0].map
        return Nodes((np.sqrt(multipliers).T[:, :, None],), self._start())


@lru_cache(maxsize=64)
def putinar_space(n: int, order: int) -> PutinarSpace:
    return PutinarSpace(putinar(n, order))


@lru_cache(maxsize=64)
def affine_space(n: int) -> AffineSpace:
    return AffineSpace(n)
