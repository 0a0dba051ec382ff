"""The distance in which splitting projects, for one family of F cones.

The method works on Q' with Q = T Q' T', which is semidefinite exactly when Q is. It converges fastest when Q' and its
dual are alike, as the Nesterov-Todd scaling would make them. That scaling would cost a Newton step, so T is its
nearest Kronecker product D kron C: D acts on the side of the matrix, and C on the basis. Then D only mixes the entries
of the equations, and all entries still share one U x U normal matrix G.

Shapes: D (F, m, m);  C (F, J, k, k) for each stack;  equations (F, E, U).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sosreg.solvers.factorise import cholesky
from sosreg.solvers.splitting.layout import Family
from sosreg.solvers.splitting.tuning import TUNING
from sosreg.symmetric import entries

NO_DIRECTION = 1e-6  # a primal or a dual under this share of both together is only rounding


def _power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * values[..., None, :] ** exponent) @ vectors.mT


def _balancing(primal: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """The symmetric B for which B^-1 primal B^-1 = B dual B, both softened. They come with mean eigenvalue 1."""
    soft = TUNING.softening * np.eye(primal.shape[-1])
    root = _power(primal + soft, 0.5)
    return _power(root @ _power(root @ (dual + soft) @ root, -0.5) @ root, 0.5)


def _on_basis(C: np.ndarray, X: np.ndarray) -> np.ndarray:
    """(I kron C) X (I kron C)'."""
    F, J, s, _ = X.shape
    k = C.shape[-1]
    right = X.reshape(F, J, -1, k) @ C.mT
    return (C[:, :, None] @ right.reshape(F, J, -1, k, s)).reshape(X.shape)


def _kron(D: np.ndarray, C: np.ndarray) -> np.ndarray:
    product = D[:, None, :, None, :, None] * C[:, :, None, :, None, :]
    return product.reshape(*C.shape[:2], D.shape[-1] * C.shape[-1], -1)


@dataclass(frozen=True)
class Metric:
    family: Family
    D: np.ndarray
    C: list[np.ndarray]  # empty while it is the identity, and D a multiple of it
    inverse_normal: np.ndarray  # of G, (F, U, U); the family has it while C is the identity

    @classmethod
    def plain(cls, family: Family, scale: float) -> "Metric":
        return cls(family, np.tile(scale * np.eye(family.side), (family.count, 1, 1)), [], np.empty(0))

    def single(self) -> "Metric":
        """The same in single precision."""
        D, inverse_normal, *C = (each.astype(np.float32) for each in (self.D, self.inverse_normal, *self.C))
        return Metric(self.family, D, C, inverse_normal)

    @property
    def is_adapted(self) -> bool:
        return bool(self.C)

    @cached_property
    def unmixing(self) -> np.ndarray:
        """The (F, E, E) matrix that takes the entries of M, as the equations weigh them, to those of D^-1 M D^-T."""
        a, b, _ = entries(self.family.side)
        inverse = np.linalg.inv(self.D)
        first, second = inverse[:, a], inverse[:, b]
        weights = np.where(a == b, np.sqrt(0.5), 1.0).astype(inverse.dtype)
        return (first[:, :, a] * second[:, :, b] + first[:, :, b] * second[:, :, a]) * weights[:, None] * weights

    def on_basis(self, vector: np.ndarray, transposed: bool = False) -> None:
        """Apply C, or its transpose, to the family's part of a vector, in place."""
        for group, C in zip(self.family.groups, self.C):
            group.view(vector)[...] = _on_basis(C.mT if transposed else C, group.view(vector))

    def transforms(self) -> list[np.ndarray]:
        """T for each stack."""
        return [_kron(self.D, C) for C in self._bases]

    @property
    def _bases(self) -> list[np.ndarray]:
        return self.C or [np.tile(np.eye(group.size), (*group.shape[:2], 1, 1)) for group in self.family.groups]

    def sizes(self, vector: np.ndarray) -> np.ndarray:
        """The mean eigenvalue of each cone's part of a vector."""
        groups = self.family.groups
        traces = np.sum([np.einsum("fjpp->f", group.view(vector)) for group in groups], axis=0)
        return traces / sum(group.shape[1] * group.shape[2] for group in groups)

    def shrunk(self, factor: float | np.ndarray) -> "Metric":
        """The metric in which Q' is larger by the factor."""
        return replace(self, D=self.D / np.sqrt(factor))

    def rescaled(self, z: np.ndarray, dual: np.ndarray, ratios: np.ndarray) -> tuple["Metric", np.ndarray]:
        """The metric in which each cone's z grows against its dual by its ratio, and the family's z - dual in it."""
        factors = np.sqrt(ratios)[:, None, None, None]
        parts = [group.view(z) * factors - group.view(dual) / factors for group in self.family.groups]
        return self.shrunk(factors[:, 0]), np.concatenate(parts, axis=None)

    def adapted(self, z: np.ndarray, dual: np.ndarray, balance: np.ndarray) -> tuple["Metric", np.ndarray]:
        """The metric that balances z and its dual, and the family's z - dual in it."""
        least = NO_DIRECTION * self.sizes(z + dual) + 1e-100
        z_side, z_bases = self._partial_means(z, least)
        dual_side, dual_bases = self._partial_means(dual, least)

        ratios = balance * self.sizes(dual) / (self.sizes(z) + least)
        ratios = np.clip(ratios, TUNING.weakest_dual, 1 / TUNING.weakest_dual)
        D = _balancing(z_side, dual_side)
        D /= (np.linalg.det(D) ** (1 / self.family.side) * ratios**0.25)[:, None, None]
        changes = [_balancing(*pair) for pair in zip(z_bases, dual_bases)]

        parts = []
        for group, C in zip(self.family.groups, changes):
            T = _kron(D, C)
            inverse = _kron(np.linalg.inv(D), np.linalg.inv(C))
            parts.append(inverse @ group.view(z) @ inverse - T @ group.view(dual) @ T)
        bases = [earlier @ change for earlier, change in zip(self._bases, changes)]
        inverse_normal = np.array([self._inverse_normal(one_cone) for one_cone in zip(*bases)])
        return Metric(self.family, self.D @ D, bases, inverse_normal), np.concatenate(parts, axis=None)

    def _partial_means(self, vector: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each cone's part, at mean eigenvalue 1: averaged over the basis, and for each stack, over the side."""
        m = self.family.side
        size = np.maximum(self.sizes(vector), least)[:, None, None]
        blocks = [g.view(vector).reshape(*g.shape[:2], m, g.size, m, g.size) for g in self.family.groups]
        n_functions = sum(group.shape[1] * group.size for group in self.family.groups)
        side = np.sum([np.einsum("fjapbp->fab", block) for block in blocks], axis=0) / (n_functions * size)
        bases = [np.einsum("fjapaq->fjpq", block) / (m * size[:, None]) for block in blocks]
        return side, bases

    def _inverse_normal(self, bases: tuple[np.ndarray, ...]) -> np.ndarray:
        """The inverse of one cone's G, which sums map (W kron W) map' over the stacks, for W = C C'."""
        U = self.family.shape[-1]
        G = np.zeros((U, U))
        for group, C in zip(self.family.groups, bases):
            W = C @ C.mT
            half = (W @ group.dense_map.reshape(len(W), group.size, -1)).reshape(group.dense_map.shape)
            G += group.map @ (W[:, None] @ half).reshape(-1, U)
        upper = lapack.dpotri(cholesky(G), lower=True, overwrite_c=True)[0].T
        return np.where(np.tri(U, dtype=bool), upper.T, upper)
