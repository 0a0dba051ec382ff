"""A program whose optimum makes its matrices far larger than 1, as when the rows crowd into a corner of the box.

Solvers start from matrices of size 1. And what rounding leaves in a matrix of size s grows with s, so the repair would
pay for it by shrinking the whole fit. So each cone is scaled down, and asked for a margin:

    (M - margin s I) / sqrt(s)  =  a sum of squares.

The root lies midway between the matrix's size far from the rows and its size among them, where it binds. The margin
covers the rounding. It raises the optimum by at most its price, which is taken off the solver's bound.
"""

from dataclasses import dataclass, replace

import numpy as np

from sosreg.solvers.program import Program, Solution
from sosreg.symmetric import entries


def cone_sizes(program: Program, x: np.ndarray) -> np.ndarray:
    """The largest coefficient of each cone's matrix at x, or 1 if that is more."""
    return np.array([np.abs(cone.operator @ x + cone.offset).max(initial=1.0) for cone in program.cones])


@dataclass(frozen=True)
class Rescaling:
    sizes: np.ndarray  # s, for each cone
    margin: float

    def apply(self, program: Program) -> Program:
        cones = []
        for cone, root in zip(program.cones, np.sqrt(self.sizes)):
            a, b, _ = entries(cone.side)
            identity = np.outer(a == b, np.eye(cone.space.size, 1)).ravel()
            offset = cone.offset / root - self.margin * root * identity
            cones.append(replace(cone, operator=cone.operator / root, offset=offset))
        return replace(program, cones=tuple(cones))

    def undo(self, solution: Solution) -> Solution:
        """A solution of the rescaled program, as one of the original."""
        roots = np.sqrt(self.sizes)
        return replace(
            solution,
            factors=[[np.sqrt(root) * F for F in stacks] for root, stacks in zip(roots, solution.factors)],
            prices=(solution.prices / roots).tolist(),
            bound=solution.bound - self.margin * float(roots @ solution.prices),
            warm_start=None,
        )
