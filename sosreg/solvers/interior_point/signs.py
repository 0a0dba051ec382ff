"""Newton steps for variables that must not be negative.

B picks them from x. With s > 0 standing for B x, and z > 0 its dual,

    ds = B (x + dx) - s,        dz = h - (z / s) B dx,        h = (c - z (B x - s)) / s,

where c linearises s z = target. So the curvature is B' (z / s) B, and the pull is B' h.

Shapes: s, z (K, 1), as for K constraints of one equation.
"""

from dataclasses import dataclass

import numpy as np

from sosreg.solvers.frame import Frame
from sosreg.solvers.interior_point.coupling import Coupling, FullCoupling, LocalCoupling
from sosreg.solvers.interior_point.scaling import START_DUAL, START_PRIMAL


class SignBlock:
    """The signs' share of an iterate, which also serves as its system."""

    loss = 0.0

    def __init__(self, B: Coupling, x: np.ndarray, s: np.ndarray, z: np.ndarray) -> None:
        self.B = B
        self.s = s
        self.z = z
        picked = B.apply(x)
        self.residual = picked - s
        self.force = B.adjoint(z)
        self.gap = float(np.vdot(s, z))
        self.degree = len(s)
        self.slackness = float(np.vdot(picked, z))
        missed = np.abs(self.residual)
        self.miss = float(missed.max())
        self.repair_cost = float(np.vdot(missed, z + missed))

    @classmethod
    def cold(cls, nonnegative: tuple[int, ...], frame: Frame) -> "SignBlock":
        places = np.array(nonnegative)[:, None]
        ones = np.ones(places.shape)
        x = np.zeros(len(frame.q))
        B = LocalCoupling(ones[:, None], places, len(x)) if frame.axes is None else FullCoupling(frame.axes[places])
        return cls(B, x, START_PRIMAL * ones, START_DUAL * ones)

    def blended(self, earlier: "SignBlock", share: float, x: np.ndarray) -> "SignBlock":
        s = (1 - share) * earlier.s + share * self.s
        z = (1 - share) * earlier.z + share * self.z
        return SignBlock(self.B, x, s, z)

    def linearise(self, careful: bool) -> "SignBlock":
        return self

    def add_curvature(self, matrix: np.ndarray) -> None:
        self.B.with_blocks(self.B.blocks * np.sqrt(self.z / self.s)[:, None]).add_normal(matrix)

    def predictor(self) -> "_RightSide":
        return self.right_side(-self.s * self.z)

    def right_side(self, c: np.ndarray) -> "_RightSide":
        h = (c - self.z * self.residual) / self.s
        return _RightSide(self, self.B.adjoint(h), self.residual, h)


@dataclass(frozen=True)
class _RightSide:
    block: SignBlock
    pull: np.ndarray
    ds: np.ndarray  # for dx = 0
    dz: np.ndarray

    def step(self, dx: np.ndarray) -> "_Step":
        block = self.block
        change = block.B.apply(dx)
        return _Step(block, self.ds + change, self.dz - block.z / block.s * change)


@dataclass(frozen=True)
class _Step:
    block: SignBlock
    ds: np.ndarray
    dz: np.ndarray

    @property
    def product(self) -> float:
        return float(np.vdot(self.ds, self.dz))

    def speed(self, is_predictor: bool) -> float:
        return -float(min((self.ds / self.block.s).min(), (self.dz / self.block.z).min()))

    def corrector(self, target: float, trust: float) -> _RightSide:
        return self.block.right_side(target - self.block.s * self.block.z - trust * self.ds * self.dz)

    def refinement(self, dx: np.ndarray) -> _RightSide:
        """These equations are solved by division, which leaves nothing to make up for."""
        return _RightSide(self.block, np.zeros_like(dx), self.ds, self.dz)

    def advance(self, length: float, x: np.ndarray) -> SignBlock:
        block = self.block
        return SignBlock(block.B, x, block.s + length * self.ds, block.z + length * self.dz)
