"""The Gram map of a small program as one dense array, so that each operation is a single call for all its F cones.

Each stack of a cone becomes one block-diagonal matrix. All are padded to a common side s, and all cones to a common
number e of equations. The padding never touches the real program: a padded equation is 0 = 0, with a 1 in the
Schur complement, and a padded part of a Gram matrix has a constant dual, so it just shrinks with the gap.

Shapes: R (F, P, s, s) for P stacks;  A (F, P, s, s, e);  y (F, e).
"""

from collections.abc import Sequence

import numpy as np

from sosreg.solvers.program import Sizes, block_map, n_equations
from sosreg.symmetric import entries


def packed_shape(cones: Sizes) -> tuple[int, int, int, int]:
    """F, P, s and e."""
    sides = [side * J * k for space, side in cones for J, k in space.dimensions]
    equations = max(n_equations(*cone) for cone in cones)
    return len(cones), max(len(space.dimensions) for space, _ in cones), max(sides), equations


class PackedMap:
    def __init__(self, cones: Sizes) -> None:
        F, P, s, e = packed_shape(cones)
        self.cones, self.shapes = cones, [(F, P, s, s)]
        self.A, self.start, self.trace = np.zeros((F, P, s, s, e)), np.zeros((F, e)), np.zeros((F, e))
        for f, (space, side) in enumerate(cones):
            a, b, _ = entries(side)
            count = n_equations(space, side)
            self.start[f, :count] = np.outer(a == b, space.nodes.start @ space.evaluation).ravel()
            self.trace[f, : count : space.size] = a == b
            for p, stack in enumerate(space.stacks):
                width = side * stack.size
                for j, block in enumerate(
                    block_map(stack.map, stack.size, side).T.toarray().reshape(-1, width, width, count)
                ):
                    place = slice(j * width, (j + 1) * width)
                    self.A[f, p, place, place, :count] = block
        self.unused = np.eye(e) * ~self.A.reshape(F, -1, e).any(axis=1, keepdims=True)

    def equations(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Each cone's array of shape (E U, columns), padded."""
        padded = np.zeros((*self.start.shape, arrays[0].shape[1]))
        for row, array in zip(padded, arrays):
            row[: len(array)] = array
        return padded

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
    def __init__(self, transposed: np.ndarray, unused: np.ndarray, shape: tuple[int, ...]) -> None:
        self.transposed, self.unused, self.shape = transposed, unused, shape

    def image(self, stacks: list[np.ndarray]) -> np.ndarray:
        return (stacks[0].reshape(self.shape[0], 1, -1) @ self.transposed)[:, 0]

    def adjoint(self, y: np.ndarray) -> list[np.ndarray]:
        return [(self.transposed @ y[:, :, None]).reshape(self.shape)]

    def schur(self) -> np.ndarray:
        return self.transposed.mT @ self.transposed + self.unused

    def transposes(self) -> list[np.ndarray]:
        return list(np.concatenate([self.transposed, self.unused], axis=1))
