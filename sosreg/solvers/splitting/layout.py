"""All of a program's Gram matrices as one vector, and its Gram map as one sparse matrix.

Both run family by family. A family's part of the vector runs stack by stack, and its equations cone by cone.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import scipy.sparse as sp

from sosreg.solvers.program import GramSpace, Program, block_map
from sosreg.solvers.splitting.tuning import TUNING
from sosreg.symmetric import entries


@dataclass(frozen=True)
class Group:
    """The Gram matrices of one stack in one family of F cones."""

    place: slice
    shape: tuple[int, int, int, int]  # (F, J, s, s)
    size: int  # k, of the basis
    weights: np.ndarray  # (s,): a Gram matrix of the program is weights Q weights
    map: sp.csr_array  # the stack's, with those weights

    def view(self, vector: np.ndarray) -> np.ndarray:
        return vector[self.place].reshape(self.shape)

    @cached_property
    def dense_map(self) -> np.ndarray:
        """Of shape (J, k, k, U)."""
        return np.ascontiguousarray(self.map.T.toarray()).reshape(self.shape[1], self.size, self.size, -1)


class Family:
    """Like cones, from given places among the elements and the equations on.

    Equations off the diagonal are times the root of 2, so that A A' is the same matrix G for every entry.
    """

    def __init__(self, space: GramSpace, side: int, count: int, element: int, equation: int) -> None:
        a, b, _ = entries(side)
        self.side = side
        self.count = count
        self.shape = (count, len(a), space.size)
        self.equations = slice(equation, equation + count * len(a) * space.size)
        self.weights = np.where(a == b, 1.0, np.sqrt(2)).repeat(space.size)  # of one cone's equations
        self.groups: list[Group] = []
        for i, stack in enumerate(space.stacks):
            weights = TUNING.degree_weight**stack.degrees * (TUNING.multiplier_weight if i else 1.0)
            weighted = sp.csr_array(stack.map * np.tile(np.outer(weights, weights).ravel(), stack.count))
            s = side * stack.size
            place = slice(element, element + count * stack.count * s * s)
            self.groups.append(Group(place, (count, stack.count, s, s), stack.size, np.tile(weights, side), weighted))
            element = place.stop

        one_cone = [sp.diags_array(self.weights) @ block_map(group.map, group.size, side) for group in self.groups]
        self.A = sp.hstack([sp.block_diag([part] * count) for part in one_cone])
        G = sum((group.map @ group.map.T).toarray() for group in self.groups)
        # Products of different parity share no coefficient, so the inverse is sparse.
        inverse = sp.csr_array(np.linalg.inv(G))
        self.sparse_inverse = sp.kron(sp.eye_array(count * len(a)), inverse, format="csr")

    def view(self, equations: np.ndarray) -> np.ndarray:
        return equations[self.equations].reshape(self.shape)


class Layout:
    """Families, each given by its space, its side and its number of cones. Cones are numbered family by family."""

    def __init__(self, sizes: tuple[tuple[GramSpace, int, int], ...]) -> None:
        self.families: list[Family] = []
        self.groups: list[Group] = []
        cones = []  # of each group
        self.size = n_equations = n_cones = 0
        for space, side, count in sizes:
            family = Family(space, side, count, self.size, n_equations)
            self.families.append(family)
            self.groups += family.groups
            cones += [np.arange(n_cones, n_cones + count)] * len(family.groups)
            n_cones += count
            n_equations = family.equations.stop
            self.size = family.groups[-1].place.stop
        self.A = sp.block_diag([family.A for family in self.families], format="csr")
        self.adjoint = self.A.T
        self.sparse_inverse = sp.block_diag([family.sparse_inverse for family in self.families], format="csr")

        places = [group.view(np.arange(self.size)) for group in self.groups]
        diagonals = [each.diagonal(axis1=2, axis2=3).reshape(len(each), -1) for each in places]
        self.diagonal = np.concatenate(diagonals, axis=None)  # the places of all diagonal elements
        self.diagonal_cones = np.concatenate([own.repeat(each.shape[1]) for own, each in zip(cones, diagonals)])
        self._run_cones = np.concatenate(cones)  # a run is one cone's part of one group
        self._run_starts = np.concatenate([each[:, 0, 0, 0] for each in places])

    @cached_property
    def single(self) -> Self:
        """The same, with its maps in single precision."""
        layout = copy(self)
        layout.A = self.A.astype(np.float32)
        layout.adjoint = layout.A.T
        layout.sparse_inverse = self.sparse_inverse.astype(np.float32)
        return layout

    def lengths(self, vector: np.ndarray) -> np.ndarray:
        """The Euclidean length of each cone's part."""
        return np.sqrt(np.bincount(self._run_cones, np.add.reduceat(vector * vector, self._run_starts)))

    def trace(self, vector: np.ndarray) -> float:
        return float(vector[self.diagonal].sum())

    def by_family(self, for_each_cone: np.ndarray) -> list[np.ndarray]:
        return np.split(for_each_cone, np.cumsum([family.count for family in self.families[:-1]], dtype=int))


_cached_layout = lru_cache(maxsize=4)(Layout)


def layout_of(program: Program) -> Layout:
    sizes = program.sizes
    return _cached_layout(tuple((*sizes[members[0]], len(members)) for members in program.families()))
