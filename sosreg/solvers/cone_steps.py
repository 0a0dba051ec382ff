"""Newton steps for a family of F like cones, with Nesterov-Todd scaling, on equations taken at nodes.

Each Gram matrix Q and its dual S = A*(y) are kept as R and a diagonal Lambda: Q = R Lambda R', R' S R = Lambda.
With B the basis at the nodes, Z_a = B R_a for the block row a of R, and everything scaled by R,

    A(Q)[a, b, u] = sum_j Z_a[u] Q_j Z_b[u]',        dQ + dS = C,        H dy = A(C) + r - L dx,

where r = A(Lambda) - L x - offset and C linearises Q S = target I. The Schur complement H = A A* needs only the
products T^ac = Z_a Z_c':  between entries (a, b) and (c, d) it is  sum_j (T^ac * T^bd + T^ad * T^bc) / 2, elementwise.

Shapes: R (F, J, s, s) and Z (F, J, m, U, s) for each stack, with s = m k;  y, r (F, E U);  L (F, E U, N).
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from sosreg.solvers.program import Cone, dense, entries

SHIFTS = (1e-14, 1e-12, 1e-10)  # tried in turn, relative to the diagonal, when rounding has cost definiteness
# Where no cone is active, y falls towards 0 and its earlier rounding errors would outgrow it. So when y falls to this
# share in one step, S is taken afresh from y.
COLLAPSE = 0.2
LARGEST_QR = 2e7  # entries of A; past this, the careful factorisation would take seconds an iteration


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor of a symmetric matrix that is positive definite but for rounding."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
    for shift in SHIFTS:
        if failed:
            factor, failed = lapack.dpotrf(matrix + np.diag(shift * matrix.diagonal()), lower=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("The Newton system is singular.")
    return factor


@cache
def _pairings(side: int) -> tuple[np.ndarray, np.ndarray]:
    """For entries (a, b) and (c, d), the places of (ac, bd) and of (ad, bc) in a table of all products."""
    a, b, _ = entries(side)
    first, second = a[:, None] * side, b[:, None] * side
    return (first + a) * side**2 + second + b, (first + b) * side**2 + second + a


def _diagonal(stack: np.ndarray) -> np.ndarray:
    """A writable view of the diagonals of a contiguous stack of matrices."""
    return stack.reshape(*stack.shape[:-2], -1)[..., :: stack.shape[-1] + 1]


@dataclass(frozen=True)
class _Family:
    side: int
    values: tuple[np.ndarray, ...]  # B, (J, 1, U, k) a stack
    operator: np.ndarray  # L
    offset: np.ndarray
    start: np.ndarray  # a y whose adjoint is positive definite

    def scaled(self, R: list[np.ndarray]) -> list[np.ndarray]:
        return [B @ r.reshape(*r.shape[:2], self.side, -1, r.shape[-1]) for B, r in zip(self.values, R)]

    def pair(self, left: list[np.ndarray], Z: list[np.ndarray]) -> np.ndarray:
        """A(Q), given left = Z Q."""
        if self.side == 1:
            return sum(np.einsum("fjus,fjus->fu", w[:, :, 0], z[:, :, 0]) for w, z in zip(left, Z))  # type: ignore[return-value]
        a, b, _ = entries(self.side)
        full = sum((w.swapaxes(2, 3) @ z.transpose(0, 1, 3, 4, 2)).sum(axis=1) for w, z in zip(left, Z))
        return full.transpose(0, 2, 3, 1)[:, a, b].reshape(len(self.offset), -1)  # type: ignore[union-attr]

    def adjoint(self, y: np.ndarray, Z: list[np.ndarray]) -> list[np.ndarray]:
        if self.side == 1:
            return [(z[:, :, 0].mT * y[:, None, None, :]) @ z[:, :, 0] for z in Z]
        a, _, place = entries(self.side)
        Y = (y.reshape(len(y), len(a), -1).mT[..., place] * self._halves)[:, None]
        by_node = [z.swapaxes(2, 3) for z in Z]
        shapes = [(*z.shape[:2], -1, z.shape[-1]) for z in Z]
        return [z.reshape(shape).mT @ (Y @ z).reshape(shape) for z, shape in zip(by_node, shapes)]

    @cached_property
    def identities(self) -> list[np.ndarray]:
        return [np.eye(self.side * B.shape[-1]) for B in self.values]

    @cached_property
    def _halves(self) -> np.ndarray:
        return (1 + np.eye(self.side)) / 2

    def schur_roots(self, Z: list[np.ndarray], careful: bool) -> list[np.ndarray]:
        """Each cone's K, with H = K K'. A careful one is from a QR factorisation of A, and keeps twice the digits."""
        if not careful or self.offset.shape[1] * sum(z.shape[1] * z.shape[-1] ** 2 for z in Z) > LARGEST_QR:
            return [cholesky(H) for H in self.schur(Z)]
        a, b, _ = entries(self.side)
        roots = []
        for stacks in zip(*Z):
            parts = []
            for z in stacks:
                p, q, _ = entries(z.shape[-1])
                left, right = z[:, a].transpose(0, 3, 1, 2), z[:, b].transpose(0, 3, 1, 2)
                products = left[:, p] * right[:, q] + left[:, q] * right[:, p]
                parts.append(
                    (products * np.where(p == q, 0.5, np.sqrt(0.5))[:, None, None]).reshape(-1, self.offset.shape[1])
                )
            roots.append(np.linalg.qr(np.concatenate(parts), mode="r").T)
        return roots

    def schur(self, Z: list[np.ndarray]) -> np.ndarray:
        F, _, m, U, _ = Z[0].shape
        flat = [z.reshape(F, -1, m * U, z.shape[-1]) for z in Z]
        if m == 1:
            return sum(np.einsum("fjuv,fjuv->fuv", T, T) for T in (z @ z.mT for z in flat))  # type: ignore[return-value]
        T = np.concatenate([z @ z.mT for z in flat], axis=1).reshape(F, -1, m, U, m, U)
        T = T.transpose(0, 3, 5, 1, 2, 4).reshape(F, U, U, -1, m * m)
        straight, crossed = _pairings(m)
        H = np.empty((F, len(straight), U, len(straight), U))
        step = max(1, 2**16 // (U * m**4))  # the table of products stays in the cache
        for u in range(0, U, step):
            part = T[:, u : u + step]
            products = (part.mT @ (part / 2)).reshape(F, -1, U, m**4)
            H[:, :, u : u + step] = (products[..., straight] + products[..., crossed]).transpose(0, 3, 1, 4, 2)
        return H.reshape(F, len(straight) * U, -1)


@dataclass(frozen=True)
class _Side:
    pull: np.ndarray  # L' H^-1 h, with h = A(C) + r
    whitened: np.ndarray  # K^-1 h, with H = K K'
    C: list[np.ndarray]


@dataclass(frozen=True)
class _Step:
    dy: np.ndarray
    changes: list[np.ndarray]  # dQ and dS, (2, F, J, s, s) a stack

    def __add__(self, other: "_Step") -> "_Step":
        return _Step(self.dy + other.dy, [mine + theirs for mine, theirs in zip(self.changes, other.changes)])

    @property
    def product(self) -> float:
        return sum(float(np.vdot(dQ, dS)) for dQ, dS in self.changes)


class ConeIterate:
    """The family's share of an iterate."""

    loss = 0.0

    def __init__(self, family: _Family, x: np.ndarray, y: np.ndarray, R: list[np.ndarray], pairs: list[np.ndarray]):
        """Rescale, from Q and S (`pairs`) as they stand under the scaling R."""
        self.family, self.y = family, y
        self.R, self.roots, self.diagonals = [], [], []
        self.gap = 0.0
        for scaling, (Q, S) in zip(R, pairs):
            root = np.linalg.cholesky(Q)
            squares, vectors = np.linalg.eigh(root.mT @ S @ root)
            if squares.min() <= 0:
                raise np.linalg.LinAlgError("The iterate has left the cone.")
            self.gap += squares.sum()
            self.diagonals.append(np.sqrt(squares))
            self.roots.append(np.sqrt(self.diagonals[-1])[..., None, :])
            self.R.append(scaling @ root @ (vectors / self.roots[-1]))
        self.Z = family.scaled(self.R)
        self.Lambda = [lam[..., None] * identity for lam, identity in zip(self.diagonals, family.identities)]
        weighted = [z * lam[:, :, None, None, :] for z, lam in zip(self.Z, self.diagonals)]
        self.image = family.operator @ x + family.offset
        self.force = y.ravel() @ family.operator.reshape(y.size, -1)
        # The last term stands for the second-order cost, which remains where no cone is active.
        worst = np.abs(family.pair(weighted, self.Z) - self.image).max()
        self.repair_cost = worst * (np.abs(y).sum() + worst)

    @classmethod
    def start(cls, cones: list[Cone], axes: np.ndarray, dual: float) -> Self:
        space, m, F = cones[0].space, cones[0].side, len(cones)
        nodes, (a, b, _) = space.nodes, entries(m)
        operator = np.stack([dense(cone.operator @ axes) for cone in cones]).reshape(F, len(a), space.size, -1)
        offset = np.stack([cone.offset for cone in cones]).reshape(F, len(a), space.size)
        family = _Family(
            m,
            tuple(B[:, None] for B in nodes.values),
            (space.evaluation @ operator).reshape(F, len(a) * space.size, -1),
            (offset @ space.evaluation.T).reshape(F, -1),
            np.tile(np.outer(a == b, nodes.start).ravel(), (F, 1)),
        )
        R = [np.tile(np.eye(m * stack.size), (F, stack.count, 1, 1)) for stack in space.stacks]
        y = dual * family.start
        pairs = [np.stack(pair) for pair in zip(R, family.adjoint(y, family.scaled(R)))]
        return cls(family, np.zeros(len(axes)), y, R, pairs)

    @property
    def degree(self) -> int:
        return sum(lam.size for lam in self.diagonals)

    def linearise(self, careful: bool) -> "_System":
        return _System(self, careful)

    def advance(self, step: _Step, length: float, x: np.ndarray) -> "ConeIterate":
        pairs = [Q + length * change for Q, change in zip(self.Lambda, step.changes)]
        y = self.y + length * step.dy
        if np.abs(y).max() < COLLAPSE * np.abs(self.y).max():
            for pair, S in zip(pairs, self.family.adjoint(y, self.Z)):
                pair[1] = S
        return ConeIterate(self.family, x, y, self.R, pairs)

    def factors(self) -> list[tuple[np.ndarray, ...]]:
        return list(zip(*(R * root for R, root in zip(self.R, self.roots))))

    def prices(self) -> list[float]:
        diagonal = entries(self.family.side)[2].diagonal()
        return self.y.reshape(len(self.y), diagonal[-1] + 1, -1)[:, diagonal].sum(axis=(1, 2)).tolist()


class _System:
    """Newton's equations at an iterate, factored once for the predictor and the corrector."""

    def __init__(self, point: ConeIterate, careful: bool) -> None:
        self.point, family = point, point.family
        self.K = family.schur_roots(point.Z, careful)
        # Solving from the right on the transpose needs no copy into Fortran order.
        whitened = [blas.dtrsm(1.0, K, L.T, side=1, lower=1, trans_a=1).T for K, L in zip(self.K, family.operator)]
        self.whitened = np.concatenate(whitened)
        self.curvature = self.whitened.T @ self.whitened
        self.scales = [1 / (root * root.mT) for root in point.roots]

    def _side(self, h: np.ndarray, C: list[np.ndarray]) -> _Side:
        whitened = np.concatenate([blas.dtrsv(K, row, lower=1) for K, row in zip(self.K, h)])
        return _Side(whitened @ self.whitened, whitened, C)

    def _image(self, matrices: list[np.ndarray]) -> np.ndarray:
        return self.point.family.pair([z @ Q[:, :, None] for z, Q in zip(self.point.Z, matrices)], self.point.Z)

    def right_side(self, target: float, predictor: _Step | None) -> _Side:
        """h = A(C) + r = A(C + Lambda) - (L x + offset), and the predictor has C = -Lambda."""
        point = self.point
        if predictor is None:
            return self._side(-point.image, [-Q for Q in point.Lambda])
        centring = []
        for (dQ, dS), lam in zip(predictor.changes, point.diagonals):
            product = dQ @ dS
            centring.append((product + product.mT) / (-lam[..., None] - lam[..., None, :]))
            _diagonal(centring[-1])[...] += target / lam
        return self._side(self._image(centring) - point.image, [C - Q for C, Q in zip(centring, point.Lambda)])

    def leftover(self, step: _Step, dx: np.ndarray) -> _Side:
        """The right side for a step that makes up for this one's rounding errors."""
        point = self.point
        reached = self._image([Q + change[0] for Q, change in zip(point.Lambda, step.changes)])
        return self._side(reached - point.image - point.family.operator @ dx, [0 * Q for Q in point.Lambda])

    def step(self, side: _Side, dx: np.ndarray) -> _Step:
        rest = (side.whitened - self.whitened @ dx).reshape(self.point.y.shape)
        dy = np.array([blas.dtrsv(K, row, lower=1, trans=1) for K, row in zip(self.K, rest)])
        return _Step(dy, [np.array([C - dS, dS]) for C, dS in zip(side.C, self.point.family.adjoint(dy, self.point.Z))])

    def speed(self, step: _Step, is_predictor: bool) -> float:
        """The reciprocal of the longest step that stays in the cones."""
        if not is_predictor:
            return max(-np.linalg.eigvalsh(change * scale).min() for change, scale in zip(step.changes, self.scales))
        # Here dQ = -Lambda - dS, so one spectrum serves both.
        spectra = [np.linalg.eigvalsh(change[1] * scale) for change, scale in zip(step.changes, self.scales)]
        return max(max(-values.min(), 1 + values.max()) for values in spectra)
