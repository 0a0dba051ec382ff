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
from sosreg.symmetric import entries

# A mean eigenvalue times this is added before a scaling is taken, so that no direction is stretched without bound.
SOFTENING = 0.3
WEAKEST_DUAL = 0.01  # of the primal's size: a cone that does not bind has no dual to balance against


def _power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * values[..., None, :] ** exponent) @ vectors.mT


def _balancing(primal: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """The symmetric B for which B^-1 primal B^-1 = B dual B, both softened. They come with mean eigenvalue 1."""
    soft = SOFTENING * np.eye(primal.shape[-1])
    root = _power(primal + soft, 0.5)
    return _power(root @ _power(root @ (dual + soft) @ root, -0.5) @ root, 0.5)


def _on_basis(C: np.ndarray, X: np.ndarray) -> np.ndarray:
    """(I kron C) X (I kron C)'."""
    F, J, s, _ = X.shape
    k = C.shape[-1]
    return (C[:, :, None] @ (X.reshape(F, J, -1, k) @ C.mT).reshape(F, J, -1, k, s)).reshape(X.shape)


def _kron(D: np.ndarray, C: np.ndarray) -> np.ndarray:
    product = D[:, None, :, None, :, None] * C[:, :, None, :, None, :]
    return product.reshape(*C.shape[:2], D.shape[-1] * C.shape[-1], -1)


@dataclass(frozen=True)
class Metric:
    family: Family
    D: np.ndarray
    C: list[np.ndarray] | None  # None while it is the identity, and D a multiple of it
    inverse_normal: np.ndarray  # of G, (F, U, U); the family has it while C is the identity

    @classmethod
    def plain(cls, family: Family, scale: float) -> "Metric":
        return cls(family, np.tile(scale * np.eye(family.side), (family.count, 1, 1)), None, np.empty(0))

    @cached_property
    def unmixing(self) -> np.ndarray:
        """The (F, E, E) matrix that takes the entries of M, as the equations weigh them, to those of D^-1 M D^-T."""
        a, b, _ = entries(self.family.side)
        inverse, weights = np.linalg.inv(self.D), np.where(a == b, np.sqrt(0.5), 1.0)
        first, second = inverse[:, a], inverse[:, b]
        return (first[:, :, a] * second[:, :, b] + first[:, :, b] * second[:, :, a]) * weights[:, None] * weights

    def on_basis(self, vector: np.ndarray, transposed: bool = False) -> None:
        """Apply C, or its transpose, to the family's part of a vector, in place."""
        for group, C in zip(self.family.groups, self.C or ()):
            group.view(vector)[...] = _on_basis(C.mT if transposed else C, group.view(vector))

    def transforms(self) -> list[np.ndarray]:
        """T for each stack."""
        return [_kron(self.D, C) for C in self._bases]

    @property
    def _bases(self) -> list[np.ndarray]:
        m = self.family.side
        return self.C or [np.tile(np.eye(g.shape[-1] // m), (*g.shape[:2], 1, 1)) for g in self.family.groups]

    def shrunk(self, factor: float | np.ndarray) -> "Metric":
        """The metric in which Q' is larger by the factor."""
        return replace(self, D=self.D / np.sqrt(factor))

    def sizes(self, vector: np.ndarray) -> np.ndarray:
        """The mean eigenvalue of each cone's part of a vector."""
        groups = self.family.groups
        traces = np.sum([np.einsum("fjpp->f", group.view(vector)) for group in groups], axis=0)
        return traces / sum(group.shape[1] * group.shape[2] for group in groups)

    def rescaled(self, z: np.ndarray, dual: np.ndarray, ratios: np.ndarray, v: np.ndarray) -> "Metric":
        """The metric in which each cone's z grows against its dual by its ratio. v is set as in `adapted`."""
        factors = np.sqrt(ratios)[:, None, None, None]
        for group in self.family.groups:
            group.view(v)[...] = group.view(z) * factors - group.view(dual) / factors
        return self.shrunk(factors[:, 0])

    def whiten(self, equations: np.ndarray) -> np.ndarray:
        """G^-1 times the family's part of the equations."""
        if self.C:
            return self.family.view(equations) @ self.inverse_normal
        return (self.family.sparse_inverse @ equations[self.family.equations]).reshape(self.family.shape)

    def adapted(self, z: np.ndarray, dual: np.ndarray, balance: np.ndarray, v: np.ndarray) -> "Metric":
        """The metric that balances z and its dual. The family's part of v is set to z - dual in that metric."""
        family, m = self.family, self.family.side
        by_side, by_basis = [], []
        floor = 1e-6 * self.sizes(z + dual) + 1e-100  # a part that is only rounding has no direction
        for vector in z, dual:
            size = np.maximum(self.sizes(vector), floor)[:, None, None]
            blocks = [g.view(vector).reshape(*g.shape[:2], m, -1, m, g.shape[-1] // m) for g in family.groups]
            count = sum(block.shape[1] * block.shape[3] for block in blocks)
            by_side.append(sum(np.einsum("fjapbp->fab", block) for block in blocks) / (count * size))
            by_basis.append([np.einsum("fjapaq->fjpq", block) / (m * size[:, None]) for block in blocks])
        D = _balancing(*by_side)
        ratios = np.clip(balance * self.sizes(dual) / (self.sizes(z) + floor), WEAKEST_DUAL, 1 / WEAKEST_DUAL)
        D /= (np.linalg.det(D) ** (1 / m) * ratios**0.25)[:, None, None]
        changes = [_balancing(*pair) for pair in zip(*by_basis)]
        for group, C in zip(family.groups, changes):
            T, inverse = _kron(D, C), _kron(np.linalg.inv(D), np.linalg.inv(C))
            group.view(v)[...] = inverse @ group.view(z) @ inverse - T @ group.view(dual) @ T
        bases = [earlier @ change for earlier, change in zip(self._bases, changes)]
        return Metric(family, self.D @ D, bases, np.array([self._inverse_normal(each) for each in zip(*bases)]))

    def _inverse_normal(self, bases: tuple[np.ndarray, ...]) -> np.ndarray:
        """G = sum over stacks of map (W kron W) map', with W = C C'."""
        normal = 0.0
        for sparse, dense, C in zip(self.family.maps, self.family.dense_maps, bases):
            W, (J, k, _, U) = C @ C.mT, dense.shape
            half = (W @ dense.reshape(J, k, k * U)).reshape(dense.shape)
            normal = normal + sparse @ (W[:, None] @ half).reshape(-1, U)
        lower = np.tril(lapack.dpotri(cholesky(np.asarray(normal)), lower=True)[0])
        return lower + np.tril(lower, -1).T
