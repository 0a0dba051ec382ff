"""Newton steps for a group of F cones.

With everything in the Nesterov-Todd `scaling`, where Q and S are both Lambda, and with H = A A* = K K',

    dQ + dS = C,        dS = A*(dy),        H dy = h - L dx,        h = A(C + Lambda) - (L x + offset),

where C linearises Q S = target I. So the curvature is L' H^-1 L, and the pull is L' H^-1 h.

Shapes: C (F, J, s, s) for each stack;  y, h (F, equations).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from sosreg.solvers.factorise import cholesky, least_eigenvalues
from sosreg.solvers.frame import Frame
from sosreg.solvers.interior_point.coupling import Coupling, couple, padded
from sosreg.solvers.interior_point.scaling import Group, Scaling, group_of, identity
from sosreg.solvers.program import Cone

# Where no cone is active, y falls towards 0 and its earlier rounding errors would outgrow it. So when y falls to this
# share in one step, S is taken afresh from y.
COLLAPSE = 0.2


@dataclass(frozen=True)
class _Equations:
    """A(Q) = L x + offset, for a group."""

    group: Group
    L: Coupling
    offset: np.ndarray
    stiffness: float  # of the objective


class ConeBlock:
    """The group's share of an iterate."""

    loss = 0.0

    def __init__(self, equations: _Equations, x: np.ndarray, y: np.ndarray, scaling: Scaling) -> None:
        self.equations = equations
        self.y = y
        self.scaling = scaling
        self.gap = scaling.gap
        self.degree = equations.group.degree
        self.wanted = equations.L.apply(x) + equations.offset
        self.force = equations.L.adjoint(y)
        self.mass = blas.dasum(y.ravel())
        self.miss = float(np.abs(scaling.map.image(scaling.Lambda) - self.wanted).max())
        # A residual in the equations costs its size times the multipliers when the certificate is repaired. The last
        # term stands for the second-order cost, which remains where no cone is active.
        self.repair_cost = self.miss * (self.mass + equations.stiffness * self.miss)

    @classmethod
    def cold(cls, cones: Sequence[Cone], frame: Frame) -> "ConeBlock":
        group = group_of(tuple((cone.space, cone.side) for cone in cones))
        L = couple(cones, frame.axes)
        L = L.with_blocks(group.plain.equations(L.blocks))
        offset = group.plain.equations(padded([cone.offset[:, None] for cone in cones]))[:, :, 0]
        equations = _Equations(group, L, offset, frame.stiffness)
        return cls(equations, np.zeros(len(frame.q)), group.first_y, group.first_scaling)

    def blended(self, earlier: "ConeBlock", share: float, x: np.ndarray) -> "ConeBlock":
        if not share:
            return ConeBlock(self.equations, x, earlier.y, earlier.scaling)
        group = self.equations.group
        y = (1 - share) * earlier.y + share * self.y
        grams = [(1 - share) * F @ F.mT + share * Q for F, Q in zip(earlier.scaling.factors(), group.first_grams)]
        return ConeBlock(self.equations, x, y, group.scaling(grams, y))

    @property
    def slackness(self) -> float:
        return float(np.vdot(self.y, self.wanted))

    def linearise(self, careful: bool) -> "_System":
        return _System(self, careful)

    def factors(self) -> list[Sequence[np.ndarray]]:
        """For each cone and stack, F with Q = F F'."""
        return self.equations.group.plain.by_cone(self.scaling.factors())

    def prices(self) -> list[float]:
        return np.vecdot(self.y, self.equations.group.plain.trace).tolist()


class _System:
    def __init__(self, block: ConeBlock, careful: bool) -> None:
        self.block = block
        self.scaling = scaling = block.scaling
        # A factor from the QR factorisation of A keeps twice the digits of one from H.
        transposes = scaling.map.transposes() if careful else None
        if transposes:
            self.K = [np.transpose(np.linalg.qr(A, mode="r")) for A in transposes]
        else:
            self.K = [cholesky(H) for H in scaling.map.schur()]
        L = block.equations.L
        whitened = L.blocks.copy()
        for K, rows in zip(self.K, whitened):  # solving from the right on the transpose works in place
            blas.dtrsm(1.0, K, rows.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        self.whitened = L.with_blocks(whitened)  # K^-1 L
        self.sizes = [root * root.mT for root in scaling.roots]

    def add_curvature(self, matrix: np.ndarray) -> None:
        self.whitened.add_normal(matrix)

    def predictor(self) -> "_RightSide":
        return _RightSide(self, -self.block.wanted, [-Q for Q in self.scaling.Lambda])


class _RightSide:
    def __init__(self, system: _System, h: np.ndarray, C: list[np.ndarray], earlier: "_Step | None" = None) -> None:
        self.system = system
        self.C = C
        self.earlier = earlier  # a step that this one adds to
        self.whitened = np.array([blas.dtrsv(K, row, lower=1) for K, row in zip(system.K, h)])  # K^-1 h
        self.pull = system.whitened.adjoint(self.whitened)

    def step(self, dx: np.ndarray) -> "_Step":
        system = self.system
        rest = self.whitened - system.whitened.apply(dx)
        dy = np.array([blas.dtrsv(K, row, lower=1, trans=1) for K, row in zip(system.K, rest)])
        changes = [np.array([C - dS, dS]) for C, dS in zip(self.C, system.scaling.map.adjoint(dy))]
        if self.earlier is not None:
            dy += self.earlier.dy
            changes = [change + earlier for change, earlier in zip(changes, self.earlier.changes)]
        return _Step(system, dy, changes)


@dataclass(frozen=True)
class _Step:
    system: _System
    dy: np.ndarray
    changes: list[np.ndarray]  # dQ and dS, (2, F, J, s, s) a stack

    @property
    def product(self) -> float:
        return float(sum([np.vdot(change[0], change[1]) for change in self.changes]))

    def speed(self, is_predictor: bool) -> float:
        stacks = zip(self.changes, self.system.sizes)
        if not is_predictor:
            return float(max([-least_eigenvalues(change / size).min() for change, size in stacks]))
        # Here dQ = -Lambda - dS, so both speeds are 1/2 plus the norm of one matrix. The predictor only sets the
        # target, and for that the matrix's longest row serves as well as its norm.
        differences = [(change[1] - change[0]) / size for change, size in stacks]
        longest_row = max([np.vecdot(M, M).max() for M in differences]) ** 0.5
        return float(1 + longest_row) / 2

    def corrector(self, target: float, trust: float) -> _RightSide:
        scaling = self.system.scaling
        centring = []  # C + Lambda
        for change, diagonal in zip(self.changes, scaling.diagonals):
            missing = target * identity(diagonal.shape[-1]) - trust * change[0] @ change[1]
            centring.append((missing + missing.mT) / (diagonal + diagonal.mT))
        h = scaling.map.image(centring) - self.system.block.wanted
        return _RightSide(self.system, h, [M - Q for M, Q in zip(centring, scaling.Lambda)])

    def refinement(self, dx: np.ndarray) -> _RightSide:
        block, scaling = self.system.block, self.system.scaling
        reached = scaling.map.image([Q + change[0] for Q, change in zip(scaling.Lambda, self.changes)])
        h = reached - block.wanted - block.equations.L.apply(dx)
        return _RightSide(self.system, h, [np.zeros_like(Q) for Q in scaling.Lambda], earlier=self)

    def advance(self, length: float, x: np.ndarray) -> ConeBlock:
        block, scaling = self.system.block, self.system.scaling
        group = block.equations.group
        y = block.y + length * self.dy
        pairs = [Q + length * change for Q, change in zip(scaling.Lambda, self.changes)]
        if blas.dasum(y.ravel()) < COLLAPSE * block.mass:
            for pair, S, R, padding in zip(pairs, scaling.map.adjoint(y), scaling.R, group.padding):
                pair[1] = S + R.mT @ padding @ R
        return ConeBlock(block.equations, x, y, Scaling.of(group.plain, scaling.R, pairs))
