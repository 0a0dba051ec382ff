"""The Gram map of a family of F like cones, on equations taken at nodes, where it has structure.

With B the basis at the nodes and Z_a = B R_a for the block row a of the scaling R,

    A(Q)[a, b, u] = sum_j Z_a[u] Q_j Z_b[u]'.

The Schur complement H = A A* then needs only the products T^ac = Z_a Z_c':  between entries (a, b) and (c, d) it is
sum_j (T^ac * T^bd + T^ad * T^bc) / 2, elementwise.

Shapes: R (F, J, s, s) and Z (F, J, U, m, s) for each stack, with s = m k;  y (F, U E), node by node.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sosreg.solvers.interior_point.packed import ScaledPackedMap
from sosreg.solvers.program import GramSpace
from sosreg.symmetric import entries

CACHED_PRODUCTS = 2**17  # a table of this many products stays in the processor's cache
LARGEST_QR = 2e7  # entries of A; past this, a QR factorisation would take seconds an iteration


@cache
def _pairings(side: int) -> tuple[np.ndarray, np.ndarray]:
    """For entries (a, b) and (c, d), the places of (ac, bd) and of (ad, bc) in a table of all products."""
    a, b, _ = entries(side)
    first, second = a[:, None] * side, b[:, None] * side
    return (first + a) * side**2 + second + b, (first + b) * side**2 + second + a


class NodalMap:
    def __init__(self, space: GramSpace, side: int, count: int) -> None:
        a, b, _ = entries(side)
        self.space = space
        self.side = side
        self.halves = (1 + np.eye(side)) / 2  # an entry off the diagonal stands for two blocks
        self.shapes = [(count, J, side * k, side * k) for J, k in space.dimensions]
        self.start = np.tile(np.outer(space.nodes.start, a == b).ravel(), (count, 1))  # its adjoint is definite
        self.trace = np.tile(a == b, (count, space.size))  # the equations' right side for the identity matrix

    def equations(self, blocks: np.ndarray) -> np.ndarray:
        """An array of shape (F, E U, columns), taken at the nodes."""
        by_entry = blocks.reshape(len(blocks), -1, self.space.size, blocks.shape[-1])
        return (self.space.evaluation @ by_entry).swapaxes(1, 2).reshape(blocks.shape)

    def by_cone(self, stacks: list[np.ndarray]) -> list[Sequence[np.ndarray]]:
        return list(zip(*stacks))

    def scaled(self, R: list[np.ndarray]) -> "ScaledNodalMap | ScaledPackedMap":
        if len(R) == 1 and R[0].shape[-1] == 1:  # a linear program, whose map is only a matrix
            values = self.space.nodes.values[0][..., 0]
            return ScaledPackedMap((R[0][..., 0] * values) ** 2, None, R[0].shape)
        Z = []
        for B, scaling in zip(self.space.nodes.values, R):
            F, J, s, _ = scaling.shape
            by_basis = scaling.reshape(F, J, self.side, -1, s).swapaxes(2, 3).reshape(F, J, -1, self.side * s)
            Z.append((B @ by_basis).reshape(F, J, -1, self.side, s))
        return ScaledNodalMap(self, Z)


class ScaledNodalMap:
    def __init__(self, plain: NodalMap, Z: list[np.ndarray]) -> None:
        self.side = plain.side
        self.halves = plain.halves
        self.Z = Z
        self.count, self.size = plain.start.shape
        self.flat = [z.reshape(*z.shape[:2], -1, z.shape[-1]) for z in Z]

    def image(self, stacks: list[np.ndarray]) -> np.ndarray:
        """A(Q)."""
        if self.side == 1:
            return np.add.reduce([np.einsum("fjus,fjus->fu", z @ Q, z) for z, Q in zip(self.flat, stacks)])
        a, b, _ = entries(self.side)
        parts = [(flat @ Q).reshape(z.shape) @ z.mT for flat, z, Q in zip(self.flat, self.Z, stacks)]
        return np.concatenate(parts, axis=1).sum(axis=1)[:, :, a, b].reshape(self.count, -1)

    def adjoint(self, y: np.ndarray) -> list[np.ndarray]:
        """A*(y)."""
        if self.side == 1:
            return [z.mT @ (z * y[:, None, :, None]) for z in self.flat]
        a, _, place = entries(self.side)
        Y = y.reshape(self.count, 1, -1, len(a)).take(place, axis=-1) * self.halves
        return [flat.mT @ (Y @ z).reshape(flat.shape) for flat, z in zip(self.flat, self.Z)]

    def schur(self) -> np.ndarray:
        """H, of shape (F, U E, U E). Only its upper triangle is sure to be filled, and only that is factored."""
        F, _, U, m, _ = self.Z[0].shape
        transposes = [z.mT.copy() for z in self.flat]  # at these sizes the symmetric product is the slower one
        if m == 1:
            products = [z @ transposed for z, transposed in zip(self.flat, transposes)]
            return np.add.reduce([np.einsum("fjuv,fjuv->fuv", T, T) for T in products])
        straight, crossed = _pairings(m)
        H = np.zeros((F, U, len(straight), U, len(straight)))
        step = max(1, CACHED_PRODUCTS // (U * m**4))
        for first in range(0, U, step):  # a few nodes, against themselves and all later ones
            n_nodes, n_later = min(step, U - first), U - first
            own, later = slice(first * m, (first + step) * m), slice(first * m, None)
            products = [z[:, :, own] @ transposed[..., later] for z, transposed in zip(self.flat, transposes)]
            T = np.concatenate(products, axis=1).reshape(F, -1, n_nodes, m, n_later, m)
            T = T.transpose(0, 2, 4, 1, 3, 5).reshape(F, n_nodes, n_later, -1, m * m)
            table = (T.mT @ (T / 2)).reshape(F, n_nodes, n_later, m**4)  # summed over the Gram matrices
            both = table.take(straight, axis=-1, mode="clip")
            both += table.take(crossed, axis=-1, mode="clip")
            H[:, first : first + step, :, first:] = both.swapaxes(2, 3)
        return H.reshape(F, self.size, self.size)

    def transposes(self) -> list[np.ndarray] | None:
        """Each cone's A' as a dense matrix, for which H = A A'; None if that is too large."""
        if self.size * sum(z.shape[1] * z.shape[-1] ** 2 for z in self.Z) > LARGEST_QR:
            return None
        a, b, _ = entries(self.side)

        def rows(z: np.ndarray) -> np.ndarray:
            p, q, _ = entries(z.shape[-1])
            left, right = z[:, :, a].transpose(0, 3, 1, 2), z[:, :, b].transpose(0, 3, 1, 2)
            symmetric = left[:, p] * right[:, q] + left[:, q] * right[:, p]
            return (symmetric * np.where(p == q, 0.5, np.sqrt(0.5))[:, None, None]).reshape(-1, self.size)

        return [np.concatenate([rows(z) for z in stacks]) for stacks in zip(*self.Z)]
