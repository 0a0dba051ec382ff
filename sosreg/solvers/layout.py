"""All of a program's Gram matrices as one vector, and its Gram map as one sparse matrix."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.sparse as sp

from sosreg.solvers.program import GramSpace, block_map, entries

# Basis functions are weighted, which changes the distance in which splitting projects. These save a third of the
# iterations: a factor for each degree, and one more for the multipliers' Gram matrices.
DEGREE_WEIGHT = 0.8
MULTIPLIER_WEIGHT = 0.8


@dataclass(frozen=True)
class Group:
    """The Gram matrices of one stack in one family of F cones."""

    family: int
    place: slice
    shape: tuple[int, int, int, int]  # (F, J, s, s)
    weights: np.ndarray  # (s,): a Gram matrix of the program is weights Q weights

    def view(self, vector: np.ndarray) -> np.ndarray:
        return vector[self.place].reshape(self.shape)


@dataclass(frozen=True)
class Layout:
    """Cones are numbered family by family. Equations off the diagonal are times the root of 2, so that A A' is the
    same matrix G for every entry."""

    groups: list[Group]
    A: sp.csr_array
    adjoint: sp.csc_array
    inverse_normal: sp.csr_array  # of A A'; sparse, because products of different parity share no coefficient
    equation_weights: np.ndarray
    equation_cones: np.ndarray  # the cone of each equation
    element_cones: np.ndarray  # the cone of each element of the vector
    diagonal: np.ndarray  # the places of the diagonal elements
    identity_image: np.ndarray  # A(I)

    def lengths(self, vector: np.ndarray) -> np.ndarray:
        """The Euclidean length of each cone's part."""
        return np.sqrt(np.bincount(self.element_cones[self.starts], np.add.reduceat(vector * vector, self.starts)))

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each run of one cone's elements begins."""
        return np.flatnonzero(np.diff(self.element_cones, prepend=-1))


@lru_cache(maxsize=4)
def layout(families: tuple[tuple[GramSpace, int, int], ...]) -> Layout:
    """The layout of families, each given by its space, its side and its number of cones."""
    groups, maps, inverses, equation_weights, equation_cones, element_cones = [], [], [], [], [], []
    start = first = 0
    for family, (space, side, count) in enumerate(families):
        a, b, _ = entries(side)
        rows, cones = np.where(a == b, 1.0, np.sqrt(2)).repeat(space.size), first + np.arange(count)
        parts, normal = [], 0
        for i, stack in enumerate(space.stacks):
            weights = DEGREE_WEIGHT**stack.degrees * (MULTIPLIER_WEIGHT if i else 1.0)
            weighted = sp.csr_array(stack.map * np.tile(np.outer(weights, weights).ravel(), stack.count))
            normal += weighted @ weighted.T
            part = sp.diags_array(rows) @ block_map(weighted, stack.size, side)
            parts.append(sp.block_diag([part] * count))
            shape = (count, stack.count, side * stack.size, side * stack.size)
            groups.append(
                Group(family, slice(start, start := start + count * part.shape[1]), shape, np.tile(weights, side))
            )
            element_cones.append(cones.repeat(part.shape[1]))
        maps.append(sp.hstack(parts))
        inverse = sp.csr_array(np.linalg.inv(normal.toarray()))  # type: ignore[attr-defined]
        inverses.append(sp.kron(sp.eye_array(count * len(a)), inverse, format="csr"))
        equation_weights.append(np.tile(rows, count))
        equation_cones.append(cones.repeat(len(rows)))
        first += count
    A, places = sp.block_diag(maps, format="csr"), np.arange(start)
    diagonal = np.concatenate([group.view(places).diagonal(axis1=2, axis2=3).ravel() for group in groups])
    return Layout(
        groups,
        A,
        A.T,
        sp.block_diag(inverses, format="csr"),
        np.concatenate(equation_weights),
        np.concatenate(equation_cones),
        np.concatenate(element_cones),
        diagonal,
        A @ np.isin(places, diagonal),
    )
