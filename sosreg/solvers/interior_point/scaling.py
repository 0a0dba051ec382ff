"""The Nesterov-Todd scaling of a group of F cones, and the parts of a group that depend only on its sizes.

Each Gram matrix Q and its dual S = A*(y) are kept as R and a diagonal Lambda: Q = R Lambda R', R' S R = Lambda.
The map A is `packed` for a small program, and otherwise `nodal`.

Shapes: R (F, J, s, s) for each stack;  y (F, equations).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sosreg.solvers.factorise import stack_cholesky, stack_eigh
from sosreg.solvers.interior_point.nodal import NodalMap, ScaledNodalMap
from sosreg.solvers.interior_point.packed import PackedMap, ScaledPackedMap, packed_work
from sosreg.solvers.program import Program, Sizes

START_PRIMAL = 0.3  # Q starts as this multiple of I
START_DUAL = 0.01  # and S as this one
MOST_PACKED_WORK = 1e6  # operations an iteration and family; past this, the nodes' structure pays for its calls


def groups(program: Program) -> list[list[int]]:
    """The positions of the cones that share a scaling: all of a small program's, or else each family's."""
    if program.cones and _is_small(program.sizes):
        return [list(range(len(program.cones)))]
    return program.families()


@lru_cache(maxsize=256)
def _is_small(cones: Sizes) -> bool:
    return packed_work(cones) < MOST_PACKED_WORK * len(set(cones))


@lru_cache(maxsize=64)
def identity(side: int) -> np.ndarray:
    return np.eye(side)


@dataclass(frozen=True)
class Scaling:
    R: list[np.ndarray]
    diagonals: list[np.ndarray]  # of Lambda, as rows: (F, J, 1, s)
    roots: list[np.ndarray]  # of the diagonals
    Lambda: list[np.ndarray]
    gap: float
    map: ScaledNodalMap | ScaledPackedMap  # A, on matrices scaled by R

    @classmethod
    def of(cls, plain: NodalMap | PackedMap, earlier: list[np.ndarray], pairs: list[np.ndarray]) -> "Scaling":
        """The scaling of Q and S, which `pairs` holds for each stack as they stand under an earlier R."""
        R, diagonals, roots, Lambda = [], [], [], []
        gap = 0.0
        for old, pair in zip(earlier, pairs):
            factor = stack_cholesky(pair[0])
            squares, vectors = stack_eigh(factor.mT @ pair[1] @ factor)
            if not squares.min() > 0:
                raise np.linalg.LinAlgError("The iterate has left the cone.")
            diagonal = np.sqrt(squares)[..., None, :]
            root = np.sqrt(diagonal)
            R.append(old @ factor @ (vectors / root))
            diagonals.append(diagonal)
            roots.append(root)
            Lambda.append(diagonal * identity(squares.shape[-1]))
            gap += np.vdot(diagonal, diagonal)
        return cls(R, diagonals, roots, Lambda, float(gap), plain.scaled(R))

    def factors(self) -> list[np.ndarray]:
        """F with Q = F F'."""
        return [R * root for R, root in zip(self.R, self.roots)]


class Group:
    """What all groups of the same sizes share: the map, and the iterate of a cold start."""

    def __init__(self, cones: Sizes) -> None:
        self.plain: NodalMap | PackedMap = PackedMap(cones) if _is_small(cones) else NodalMap(*cones[0], len(cones))
        self.degree = sum(F * J * s for F, J, s, _ in self.plain.shapes)
        self.identities = [np.broadcast_to(identity(shape[-1]), shape) for shape in self.plain.shapes]
        self.unscaled = self.plain.scaled(self.identities)
        self.first_y = START_DUAL * self.plain.start
        self.padding = []  # the constant dual of the rows that no equation reaches
        for S in self.unscaled.adjoint(self.first_y):
            is_unused = ~S.any(axis=-1, keepdims=True)
            self.padding.append(START_DUAL * identity(S.shape[-1]) * is_unused)
        self.first_grams = [START_PRIMAL * each for each in self.identities]
        self.first_scaling = self.scaling(self.first_grams, self.first_y)

    def scaling(self, grams: list[np.ndarray], y: np.ndarray) -> Scaling:
        duals = self.unscaled.adjoint(y)
        pairs = [np.array([Q, S + padding]) for Q, S, padding in zip(grams, duals, self.padding)]
        return Scaling.of(self.plain, self.identities, pairs)


group_of = lru_cache(maxsize=32)(Group)
