"""A smaller certificate for the arrow matrix  M = [[1, g'], [g, I]]  of a Euclidean Lipschitz bound.

M = [g, I]' [g, I] + (1 - |g|^2) e_0 e_0', so its first row needs squares of g's own degree r_0, and the other rows
hardly any. Giving those the lower order r_1 leaves far fewer equations than one order for all: entry (a, b) has
degree r_a + r_b. To a solver this is a cone of side 1, the form v' M(z) v, whose basis is b_{r_a}(z) v_a.

Solvers take the first equation for the constant, which outweighs the others in a feasible cone. So the equations are
mixed: the first is the sum of the diagonal's constants, and the other constants enter as differences from (0, 0).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials.monomials import basis_size
from sosreg.solvers.program import Nodes, Stack, block_map
from sosreg.sos.spaces import PutinarSpace, Space, putinar_space, unisolvent_nodes
from sosreg.symmetric import entries


@dataclass(frozen=True, eq=False)
class ArrowSpace(Space):
    uniform: PutinarSpace  # of order r_0
    orders: tuple[int, ...]  # of each row

    def _count(self, degree: int) -> int:
        return basis_size(self.uniform.plain.n, degree)

    @cached_property
    def _degrees(self) -> list[int]:
        """Of each entry."""
        a, b, _ = entries(len(self.orders))
        return [self.orders[i] + self.orders[j] for i, j in zip(a, b)]

    @cached_property
    def size(self) -> int:
        return sum(map(self._count, self._degrees))

    @cached_property
    def _functions(self) -> list[np.ndarray]:
        """For each stack, the places of its basis among that of one order for all rows."""
        places = []
        for drop, (_, k) in enumerate(self.uniform.dimensions):
            rows = [row * k + np.arange(self._count(order - drop)) for row, order in enumerate(self.orders)]
            places.append(np.concatenate(rows))
        return places

    @property
    def dimensions(self) -> list[tuple[int, int]]:
        return [(count, len(kept)) for (count, _), kept in zip(self.uniform.dimensions, self._functions)]

    @cached_property
    def _kept(self) -> np.ndarray:
        """The places of the equations among those of one order for all rows."""
        starts = self.uniform.size * np.arange(len(self._degrees))
        return np.concatenate([start + np.arange(self._count(degree)) for start, degree in zip(starts, self._degrees)])

    @cached_property
    def _mixing(self) -> sp.csr_array:
        side = len(self.orders)
        constants = np.searchsorted(self._kept, self.uniform.size * entries(side)[2].diagonal())
        mixing = sp.lil_array(side * sp.eye_array(self.size))
        mixing[constants[1:], 0] = -side
        mixing[0, constants] = 1.0
        return mixing.tocsr()

    @cached_property
    def gathering(self) -> sp.csr_array:
        """The map to these equations from M's coefficients, entry by entry, in the basis of degree 2 r_0."""
        return self._mixing @ sp.eye_array(len(self._degrees) * self.uniform.size, format="csr")[self._kept]

    @cached_property
    def stacks(self) -> tuple[Stack, ...]:
        stacks, side = [], len(self.orders)
        for stack, kept in zip(self.uniform.stacks, self._functions):
            s = side * stack.size
            columns = s * s * np.arange(stack.count)[:, None, None] + s * kept[:, None] + kept
            whole = block_map(stack.map, stack.size, side)
            degrees = np.tile(stack.degrees, side)[kept]
            stacks.append(Stack(stack.count, len(kept), self.gathering @ whole[:, columns.ravel()], degrees))
        return tuple(stacks)

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        """z and v at each node. Entry (a, b) is told by v = e_a + e_b, at as many z as it has coefficients."""
        a, b, _ = entries(len(self.orders))
        unit = np.eye(len(self.orders))
        counts = list(map(self._count, self._degrees))
        z = unisolvent_nodes(self.uniform.basis)  # those of a lower degree come first
        return np.concatenate([z[:count] for count in counts]), np.maximum(unit[a], unit[b]).repeat(counts, axis=0)

    @cached_property
    def evaluation(self) -> np.ndarray:
        (z, v), (a, b, _) = self._points, entries(len(self.orders))
        entry, function = np.divmod(self._kept, self.uniform.size)
        weights = v[:, a] * v[:, b] * np.where(a == b, 1, 2)
        unmixed = self.uniform.basis.design(z).T[:, function] * weights[:, entry]
        return np.linalg.solve(self._mixing.T.toarray(), unmixed.T).T

    @cached_property
    def nodes(self) -> Nodes:
        _, v = self._points
        at = self._kept % self.uniform.size  # each node's place among the nodes in z
        values = []
        for table, kept in zip(self.uniform.nodes.values, self._functions):
            row, function = np.divmod(kept, table.shape[-1])
            values.append(table[:, at][:, :, function] * v[:, row])
        return Nodes(tuple(values), self._start())

    def plain_factors(self, stacks: Sequence[np.ndarray]) -> list[np.ndarray]:
        padded = []
        for F, kept, (count, k) in zip(stacks, self._functions, self.uniform.dimensions):
            padded.append(np.zeros((count, len(self.orders) * k, F.shape[-1])))
            padded[-1][:, kept] = F
        return self.uniform.plain_factors(padded)


@lru_cache(maxsize=8)
def arrow_space(n: int, side: int, degree: int) -> ArrowSpace:
    """For a gradient of this degree. An odd one needs r_1 = 1 to fit as well as one order for all rows does."""
    return ArrowSpace(putinar_space(n, degree), (degree,) + (degree % 2,) * (side - 1))
