"""Newton steps for a group of F cones, with Nesterov-Todd scaling.

Each Gram matrix Q and its dual S = A*(y) are kept as R and a diagonal Lambda: Q = R Lambda R', R' S R = Lambda.
With everything scaled by R, and H = A A*,

    dQ + dS = C,        dS = A*(dy),        H dy = A(C) + r - L dx,

where r = A(Lambda) - L x - offset and C linearises Q S = target I. The map A is `nodal` or `packed`.

Shapes: R (F, J, s, s) for each stack;  y, r (F, equations);  L (F, equations, N).
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.linalg import blas

from sosreg.solvers.factorise import cholesky
from sosreg.solvers.nodal import NodalMap
from sosreg.solvers.packed import PackedMap, packed_shape
from sosreg.solvers.program import Cone, Program, Sizes

START_PRIMAL, START_DUAL = 0.1, 0.01  # multiples of I
MOST_PACKED_WORK = 4e6  # operations an iteration and family; past this, the nodes' structure pays for its calls
# Where no cone is active, y falls towards 0 and its earlier rounding errors would outgrow it. So when y falls to this
# share in one step, S is taken afresh from y.
COLLAPSE = 0.2


def groups(program: Program) -> list[list[int]]:
    """The positions of the cones that share an iterate: all of a small program's, or else each family's."""
    return [list(range(len(program.cones)))] if program.cones and _is_small(program.sizes) else program.families()


@lru_cache(maxsize=256)
def _is_small(cones: Sizes) -> bool:
    F, P, s, e = packed_shape(cones)
    return F * P * s * s * e * (4 * s + e) < MOST_PACKED_WORK * len(set(cones))


class _Scaling:
    """R and Lambda, from Q and S (`pairs`) as they stand under an earlier R."""

    def __init__(self, plain: NodalMap | PackedMap, R: list[np.ndarray], pairs: list[np.ndarray]) -> None:
        self.R, self.roots, self.diagonals, self.Lambda = [], [], [], []
        self.gap = 0.0
        for earlier, pair in zip(R, pairs):
            factor = np.linalg.cholesky(pair[0])
            squares, vectors = np.linalg.eigh(factor.mT @ pair[1] @ factor)
            if squares.min() <= 0:
                raise np.linalg.LinAlgError("The iterate has left the cone.")
            self.gap += squares.sum()
            diagonal = np.sqrt(squares)[..., None, :]
            self.diagonals.append(diagonal)
            self.roots.append(np.sqrt(diagonal))
            self.Lambda.append(diagonal * _identity(squares.shape[-1]))
            self.R.append(earlier @ factor @ (vectors / self.roots[-1]))
        self.map = plain.scaled(self.R)


@lru_cache(maxsize=64)
def _identity(side: int) -> np.ndarray:
    return np.eye(side)


@lru_cache(maxsize=32)
def _prepared(cones: Sizes) -> tuple[NodalMap | PackedMap, _Scaling, list[np.ndarray]]:
    """The map, the first scaling, and the padding's constant dual, which programs of one size share."""
    plain = PackedMap(cones) if _is_small(cones) else NodalMap(*cones[0], len(cones))
    R = [np.broadcast_to(np.eye(shape[-1]), shape) for shape in plain.shapes]
    duals = plain.scaled(R).adjoint(START_DUAL * plain.start)
    padding = [START_DUAL * identity * ~S.any(axis=-1, keepdims=True) for identity, S in zip(R, duals)]
    pairs = [np.array([START_PRIMAL * identity, S + pad]) for identity, S, pad in zip(R, duals, padding)]
    return plain, _Scaling(plain, R, pairs), padding


@dataclass(frozen=True)
class _Group:
    plain: NodalMap | PackedMap
    padding: list[np.ndarray]
    operator: np.ndarray  # L
    offset: np.ndarray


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
        return sum([float(np.vdot(change[0], change[1])) for change in self.changes])


class ConeIterate:
    """The group's share of an iterate."""

    loss = 0.0

    def __init__(self, group: _Group, x: np.ndarray, y: np.ndarray, scaling: _Scaling) -> None:
        self.group, self.y, self.scaling, self.gap = group, y, scaling, scaling.gap
        self.degree = sum([diagonal.size for diagonal in scaling.diagonals])
        self.wanted = group.operator @ x + group.offset
        self.force = y.ravel() @ group.operator.reshape(y.size, -1)
        self.mass = blas.dasum(y.ravel())
        # The last term stands for the second-order cost, which remains where no cone is active.
        worst = np.abs(scaling.map.image(scaling.Lambda) - self.wanted).max()
        self.repair_cost = worst * (self.mass + worst)

    @classmethod
    def start(cls, cones: list[Cone], axes: np.ndarray) -> Self:
        plain, scaling, padding = _prepared(tuple((cone.space, cone.side) for cone in cones))
        operator = plain.equations([cone.operator @ axes for cone in cones])
        offset = plain.equations([cone.offset[:, None] for cone in cones])[:, :, 0]
        return cls(_Group(plain, padding, operator, offset), np.zeros(len(axes)), START_DUAL * plain.start, scaling)

    def rotated(self, rotation: np.ndarray, x: np.ndarray) -> "ConeIterate":
        """The same iterate, for variables whose axes are the columns of `rotation`."""
        return ConeIterate(replace(self.group, operator=self.group.operator @ rotation), x, self.y, self.scaling)

    def linearise(self, careful: bool) -> "_System":
        return _System(self, careful)

    def advance(self, step: _Step, length: float, x: np.ndarray) -> "ConeIterate":
        scaling, y = self.scaling, self.y + length * step.dy
        pairs = [Q + length * change for Q, change in zip(scaling.Lambda, step.changes)]
        if blas.dasum(y.ravel()) < COLLAPSE * self.mass:
            for pair, S, R, padding in zip(pairs, scaling.map.adjoint(y), scaling.R, self.group.padding):
                pair[1] = S + R.mT @ padding @ R
        return ConeIterate(self.group, x, y, _Scaling(self.group.plain, scaling.R, pairs))

    def factors(self) -> list:
        return self.group.plain.by_cone([R * root for R, root in zip(self.scaling.R, self.scaling.roots)])

    def prices(self) -> list[float]:
        return np.vecdot(self.y, self.group.plain.trace).tolist()


class _System:
    """Newton's equations at an iterate, factored once for the predictor and the corrector."""

    def __init__(self, point: ConeIterate, careful: bool) -> None:
        self.point, self.map, self.Lambda = point, point.scaling.map, point.scaling.Lambda
        # A factor from the QR factorisation of A keeps twice the digits of one from H.
        transposes = self.map.transposes() if careful else None
        if transposes:
            self.K = [np.transpose(np.linalg.qr(A, mode="r")) for A in transposes]
        else:
            self.K = [cholesky(H) for H in self.map.schur()]
        # Solving from the right on the transpose needs no copy into Fortran order.
        whitened = [blas.dtrsm(1.0, K, L.T, side=1, lower=1, trans_a=1).T for K, L in zip(self.K, point.group.operator)]
        self.whitened = np.concatenate(whitened)
        self.curvature = self.whitened.T @ self.whitened
        self.sizes = [root * root.mT for root in point.scaling.roots]

    def _side(self, h: np.ndarray, C: list[np.ndarray]) -> _Side:
        whitened = np.concatenate([blas.dtrsv(K, row, lower=1) for K, row in zip(self.K, h)])
        return _Side(whitened @ self.whitened, whitened, C)

    def right_side(self, target: float, predictor: _Step | None) -> _Side:
        """h = A(C) + r = A(C + Lambda) - (L x + offset), and the predictor has C = -Lambda."""
        if predictor is None:
            return self._side(-self.point.wanted, [-Q for Q in self.Lambda])
        centring = []
        for change, diagonal in zip(predictor.changes, self.point.scaling.diagonals):
            missing = target * _identity(diagonal.shape[-1]) - change[0] @ change[1]
            centring.append((missing + missing.mT) / (diagonal + diagonal.mT))
        return self._side(self.map.image(centring) - self.point.wanted, [C - Q for C, Q in zip(centring, self.Lambda)])

    def leftover(self, step: _Step, dx: np.ndarray) -> _Side:
        """The right side for a step that makes up for this one's rounding errors."""
        reached = self.map.image([Q + change[0] for Q, change in zip(self.Lambda, step.changes)])
        return self._side(reached - self.point.wanted - self.point.group.operator @ dx, [0 * Q for Q in self.Lambda])

    def step(self, side: _Side, dx: np.ndarray) -> _Step:
        rest = (side.whitened - self.whitened @ dx).reshape(self.point.y.shape)
        dy = np.array([blas.dtrsv(K, row, lower=1, trans=1) for K, row in zip(self.K, rest)])
        return _Step(dy, [np.array([C - dS, dS]) for C, dS in zip(side.C, self.map.adjoint(dy))])

    def speed(self, step: _Step, is_predictor: bool) -> float:
        """The reciprocal of the longest step that stays in the cones."""
        if not is_predictor:
            return max([-np.linalg.eigvalsh(change / size).min() for change, size in zip(step.changes, self.sizes)])
        # Here dQ = -Lambda - dS, so both speeds are 1/2 plus the norm of one matrix. The predictor only sets the
        # target, and for that the matrix's longest row serves as well as its norm.
        halves = [(change[1] - change[0]) / size for change, size in zip(step.changes, self.sizes)]
        return (1 + max([np.vecdot(M, M).max() for M in halves]) ** 0.5) / 2
