"""All of a program's Gram matrices as one vector, and its Gram map as one sparse matrix."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.sparse as sp

from sosreg.solvers.program import GramSpace, block_map
from sosreg.symmetric import entries

# Basis functions start with weights, which save about a quarter of the iterations: a factor for each degree, and one
# more for the multipliers' Gram matrices.
DEGREE_WEIGHT = 0.8
MULTIPLIER_WEIGHT = 0.8


@dataclass(frozen=True)
class Group:
    """The Gram matrices of one stack in one family of F cones."""

    place: slice
    shape: tuple[int, int, int, int]  # (F, J, s, s)
    weights: np.ndarray  # (s,): a Gram matrix of the program is weights Q weights

    def view(self, vector: np.ndarray) -> np.ndarray:
        return vector[self.place].reshape(self.shape)


class Family:
    """Like cones, from given places among the elements and the equations on.

    Equations off the diagonal are times the root of 2, so that A A' is the same matrix G for every entry.
    """

    def __init__(self, space: GramSpace, side: int, count: int, element: int, equation: int) -> None:
        a, b, _ = entries(side)
        self.side, self.count, self.shape = side, count, (count, len(a), space.size)
        self.equations = slice(equation, equation + count * len(a) * space.size)
        self.weights = np.where(a == b, 1.0, np.sqrt(2)).repeat(space.size)
        self.groups, self.maps, parts = [], [], []
        for i, stack in enumerate(space.stacks):
            weights, s = DEGREE_WEIGHT**stack.degrees * (MULTIPLIER_WEIGHT if i else 1.0), side * stack.size
            self.maps.append(sp.csr_array(stack.map * np.tile(np.outer(weights, weights).ravel(), stack.count)))
            parts.append(
                sp.block_diag([sp.diags_array(self.weights) @ block_map(self.maps[-1], stack.size, side)] * count)
            )
            place = slice(element, element := element + count * stack.count * s * s)
            self.groups.append(Group(place, (count, stack.count, s, s), np.tile(weights, side)))
        self.A = sp.hstack(parts)
        inverse = np.linalg.inv(sum((each @ each.T).toarray() for each in self.maps))
        # Products of different parity share no coefficient, so this is sparse.
        self.sparse_inverse = sp.kron(sp.eye_array(count * len(a)), sp.csr_array(inverse), format="csr")

    @cached_property
    def dense_maps(self) -> list[np.ndarray]:
        """Each stack's map, of shape (J, k, k, U)."""
        sizes = [(group.shape[1], group.shape[-1] // self.side) for group in self.groups]
        return [np.ascontiguousarray(each.T.toarray()).reshape(J, k, k, -1) for each, (J, k) in zip(self.maps, sizes)]

    def view(self, equations: np.ndarray) -> np.ndarray:
        return equations[self.equations].reshape(self.shape)


class Layout:
    """Families, each given by its space, its side and its number of cones. Cones are numbered family by family."""

    def __init__(self, sizes: tuple[tuple[GramSpace, int, int], ...]) -> None:
        self.families: list[Family] = []
        cones, first, self.size, equation = [], 0, 0, 0
        for space, side, count in sizes:
            family = Family(space, side, count, self.size, equation)
            self.families.append(family)
            cones += [np.arange(first, first + count)] * len(family.groups)
            first, self.size, equation = first + count, family.groups[-1].place.stop, family.equations.stop
        self.groups = [group for family in self.families for group in family.groups]
        self.A = sp.block_diag([family.A for family in self.families], format="csr")
        self.adjoint = self.A.T
        places = np.arange(self.size)
        self.diagonal = np.concatenate([g.view(places).diagonal(axis1=2, axis2=3).ravel() for g in self.groups])
        self.diagonal_cones = np.concatenate([c.repeat(g.shape[1] * g.shape[2]) for c, g in zip(cones, self.groups)])
        self._run_cones = np.concatenate(cones)
        self._run_starts = np.concatenate([group.view(places)[:, 0, 0, 0] for group in self.groups])

    def lengths(self, vector: np.ndarray) -> np.ndarray:
        """The Euclidean length of each cone's part."""
        return np.sqrt(np.bincount(self._run_cones, np.add.reduceat(vector * vector, self._run_starts)))


layout = lru_cache(maxsize=4)(Layout)
