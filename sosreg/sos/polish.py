"""Gram factors for a matrix that touches zero, to the last digits.

On the edge of the cone, an interior point method leaves an error near 1e-9. Gauss-Newton steps on A(F F') = target
need no interior: F F' is semidefinite whatever F is. Each step divides the error by about four, or by far more.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sosreg.solvers.program import Cone, block_map

MOST_STEPS = 40
MOST_ENTRIES = 3e7  # of the Jacobian; a step then takes about a second
DAMPING = 1e-3  # of the error, which is about as large as the Jacobian's least squared singular values
NOISE = 1e-16  # of the largest squared singular value


def polished(cone: Cone, target: np.ndarray, factors: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Ever better factors for the cone's equations with this right side."""
    if len(target) * sum(F.size for F in factors) > MOST_ENTRIES:
        return
    maps = [block_map(stack.map, stack.size, cone.side) for stack in cone.space.stacks]
    tensors = [A.toarray().reshape(len(target), *F.shape[:2], F.shape[1]) for A, F in zip(maps, factors)]
    cuts = np.cumsum([F.size for F in factors])[:-1]
    for _ in range(MOST_STEPS):
        error = target - sum(A @ (F @ F.mT).ravel() for A, F in zip(maps, factors))
        jacobian = np.hstack([2 * (A @ F).reshape(len(target), -1) for A, F in zip(tensors, factors)])
        normal = jacobian @ jacobian.T
        normal += (DAMPING * np.abs(error).max() + NOISE * normal.trace()) * np.eye(len(normal))
        step = jacobian.T @ np.linalg.solve(normal, error)
        factors = [F + change.reshape(F.shape) for F, change in zip(factors, np.split(step, cuts))]
        yield factors
