"""The Gram map of a small program as one dense array, so that each operation is a single call for all its F cones.

Each stack of a cone becomes one block-diagonal matrix. All are padded to a common side s, and all cones to a common
number e of equations. The padding never touches the real program: a padded equation is 0 = 0, with a 1 in the
Schur complement, and a padded part of a Gram matrix has a constant dual, so it just shrinks with the gap.

Shapes: R (F, P, s, s) for P stacks;  A (F, P, s, s, e);  y (F, e).
"""

from collections.abc import Sequence

import numpy as np

from sosreg.solvers.program import GramSpace, Sizes, block_map, n_equations
from sosreg.symmetric import entries


def _packed_shape(cones: Sizes) -> tuple[int, int, int, int]:
    """F, P, s and e."""
    kinds = set(cones)
    n_stacks = max(len(space.dimensions) for space, _ in kinds)
    side = max(side * J * k for space, side in kinds for J, k in space.dimensions)
    return len(cones), n_stacks, side, max(n_equations(*kind) for kind in kinds)


def packed_work(cones: Sizes) -> int:
    """The operations that scale the map and form its Schur complement."""
    F, P, s, e = _packed_shape(cones)
    return F * P * s * s * e * (4 * s + e)


def _padded_map(space: GramSpace, side: int, shape: tuple[int, ...]) -> np.ndarray:
    """One cone's part of A, of shape (P, s, s, e)."""
    A = np.zeros(shape)
    count = n_equations(space, side)
    for packed, stack in zip(A, space.stacks):
        width = side * stack.size
        blocks = block_map(stack.map, stack.size, side).T.toarray().reshape(-1, width, width, count)
        for j, block in enumerate(blocks):
            place = slice(j * width, (j + 1) * width)
            packed[place, place, :count] = block
    return A


class PackedMap:
    def __init__(self, cones: Sizes) -> None:
        F, P, s, e = _packed_shape(cones)
        self.cones = cones
        self.shapes = [(F, P, s, s)]
        maps = {kind: _padded_map(*kind, (P, s, s, e)) for kind in set(cones)}
        self.A = np.array([maps[kind] for kind in cones])
        self.start = np.zeros((F, e))  # multipliers whose adjoint is positive definite
        self.trace = np.zeros((F, e))  # the equations' right side for the identity matrix
        for f, (space, side) in enumerate(cones):
            a, b, _ = entries(side)
            count = n_equations(space, side)
            self.start[f, :count] = np.outer(a == b, space.nodes.start @ space.evaluation).ravel()
            self.trace[f, : count : space.size] = a == b
        is_padding = ~self.A.reshape(F, -1, e).any(axis=1, keepdims=True)
        self.unused = np.eye(e) * is_padding

    def equations(self, blocks: np.ndarray) -> np.ndarray:
        """An array of shape (F, e, columns) as this map takes its equations, which is as they are."""
        return blocks

    def by_cone(self, stacks: list[np.ndarray]) -> list[Sequence[np.ndarray]]:
        """Each cone's factors, from those of the packed matrices: a block's rows are a factor of that block."""
        return [
            [F[: J * side * k].reshape(J, side * k, -1) for F, (J, k) in zip(packed, space.dimensions)]
            for packed, (space, side) in zip(stacks[0], self.cones)
        ]

    def scaled(self, R: list[np.ndarray]) -> "ScaledPackedMap":
        F, P, s, _, e = self.A.shape
        transposed = R[0].mT
        half = (transposed @ self.A.reshape(F, P, s, s * e)).reshape(self.A.shape)
        return ScaledPackedMap((transposed[:, :, None] @ half).reshape(F, -1, e), self.unused, R[0].shape)


class ScaledPackedMap:
    def __init__(self, transposed: np.ndarray, unused: np.ndarray | None, shape: tuple[int, ...]) -> None:
        self.transposed = transposed  # A', (F, elements, e)
        self.unused = unused  # the padded equations' part of the Schur complement
        self.shape = shape

    def image(self, stacks: list[np.ndarray]) -> np.ndarray:
        return (stacks[0].reshape(self.shape[0], 1, -1) @ self.transposed)[:, 0]

    def adjoint(self, y: np.ndarray) -> list[np.ndarray]:
        return [(self.transposed @ y[:, :, None]).reshape(self.shape)]

    def schur(self) -> np.ndarray:
        H = self.transposed.mT @ self.transposed
        return H if self.unused is None else H + self.unused

    def transposes(self) -> list[np.ndarray]:
        if self.unused is None:
            return list(self.transposed)
        return list(np.concatenate([self.transposed, self.unused], axis=1))
