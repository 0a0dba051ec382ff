"""The Gram map of a family of F like cones, on equations taken at nodes, where it has structure.

With B the basis at the nodes and Z_a = B R_a for the block row a of the scaling R,

    A(Q)[a, b, u] = sum_j Z_a[u] Q_j Z_b[u]'.

The Schur complement H = A A* then needs only the products T^ac = Z_a Z_c':  between entries (a, b) and (c, d) it is
sum_j (T^ac * T^bd + T^ad * T^bc) / 2, elementwise.

Shapes: R (F, J, s, s) and Z (F, J, m, U, s) for each stack, with s = m k;  y (F, E U).
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sosreg.solvers.program import GramSpace, entries

CACHED_PRODUCTS = 2**16  # a table of this many products stays in the processor's cache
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
        self.space, self.side = space, side
        self.values = [B[:, None] for B in space.nodes.values]
        self.halves = (1 + np.eye(side)) / 2
        self.shapes = [(count, J, side * k, side * k) for J, k in space.dimensions]
        self.start = np.tile(np.outer(a == b, space.nodes.start).ravel(), (count, 1))
        self.trace = np.tile((a == b).repeat(space.size), (count, 1))

    def equations(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Each cone's array of shape (E U, columns), taken at the nodes."""
        by_entry = np.array(arrays).reshape(-1, self.space.size, arrays[0].shape[1])
        return (self.space.evaluation @ by_entry).reshape(len(arrays), *arrays[0].shape)

    def by_cone(self, stacks: list[np.ndarray]) -> list[Sequence[np.ndarray]]:
        return list(zip(*stacks))

    def scaled(self, R: list[np.ndarray]) -> "ScaledNodalMap":
        return ScaledNodalMap(
            self, [B @ r.reshape(*r.shape[:2], self.side, -1, r.shape[-1]) for B, r in zip(self.values, R)]
        )


class ScaledNodalMap:
    def __init__(self, plain: NodalMap, Z: list[np.ndarray]) -> None:
        self.side, self.halves, self.Z = plain.side, plain.halves, Z
        self.count, self.size = plain.start.shape
        self.by_node = [np.ascontiguousarray(z.swapaxes(2, 3)) for z in Z]  # (F, J, U, m, s)
        self.flat = [z.reshape(*z.shape[:2], -1, z.shape[-1]) for z in self.by_node]

    def image(self, stacks: list[np.ndarray]) -> np.ndarray:
        """A(Q)."""
        if self.side == 1:
            return np.add.reduce([np.vecdot(z @ Q, z).sum(axis=1) for z, Q in zip(self.flat, stacks)])
        a, b, _ = entries(self.side)
        parts = [
            ((flat @ Q).reshape(z.shape) @ z.mT).sum(axis=1) for flat, z, Q in zip(self.flat, self.by_node, stacks)
        ]
        return np.add.reduce(parts).transpose(0, 2, 3, 1)[:, a, b].reshape(self.count, -1)

    def adjoint(self, y: np.ndarray) -> list[np.ndarray]:
        """A*(y)."""
        if self.side == 1:
            return [z.mT @ (z * y[:, None, :, None]) for z in self.flat]
        a, _, place = entries(self.side)
        Y = (y.reshape(self.count, len(a), -1).mT.take(place, axis=-1) * self.halves)[:, None]
        return [flat.mT @ (Y @ z).reshape(flat.shape) for flat, z in zip(self.flat, self.by_node)]

    def schur(self) -> np.ndarray:
        """H, of shape (F, E U, E U)."""
        F, _, m, U, _ = self.Z[0].shape
        products = [z @ z.mT.copy() for z in self.flat]  # at these sizes the symmetric product is the slower one
        if m == 1:
            return np.add.reduce([np.einsum("fjuv,fjuv->fuv", T, T) for T in products])
        T = (
            np.concatenate(products, axis=1)
            .reshape(F, -1, U, m, U, m)
            .transpose(0, 2, 4, 1, 3, 5)
            .reshape(F, U, U, -1, m * m)
        )
        straight, crossed = _pairings(m)
        H = np.empty((F, len(straight), U, len(straight), U))
        step = max(1, CACHED_PRODUCTS // (U * m**4))
        for u in range(0, U, step):
            part = T[:, u : u + step]
            table = (part.mT @ (part / 2)).reshape(F, -1, U, m**4)
            both = table.take(straight, axis=-1, mode="clip")
            both += table.take(crossed, axis=-1, mode="clip")
            H[:, :, u : u + step] = both.transpose(0, 3, 1, 4, 2)
        return H.reshape(F, self.size, self.size)

    def transposes(self) -> list[np.ndarray] | None:
        """Each cone's A' as a dense matrix, for which H = A A'; None if that is too large."""
        if self.size * sum(z.shape[1] * z.shape[-1] ** 2 for z in self.Z) > LARGEST_QR:
            return None
        a, b, _ = entries(self.side)

        def rows(z: np.ndarray) -> np.ndarray:
            p, q, _ = entries(z.shape[-1])
            left, right = z[:, a].transpose(0, 3, 1, 2), z[:, b].transpose(0, 3, 1, 2)
            symmetric = left[:, p] * right[:, q] + left[:, q] * right[:, p]
            return (symmetric * np.where(p == q, 0.5, np.sqrt(0.5))[:, None, None]).reshape(-1, self.size)

        return [np.concatenate([rows(z) for z in stacks]) for stacks in zip(*self.Z)]
