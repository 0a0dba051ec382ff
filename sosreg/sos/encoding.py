"""From shapes to the cones of a program, in variables of order 1.

The polynomial's coefficients are  c = offset + scale * x.  The offset is the polynomial nearest to a flat one that
the bounds allow. A coefficient's scale is its room: the spread of y, or less where a derivative below it is held
between close bounds, and 0 where that derivative is pinned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, prod

import numpy as np
import scipy.sparse as sp

from sosreg import solvers
from sosreg.limits import require_memory
from sosreg.polynomials import Box
from sosreg.polynomials.monomials import basis_size, monomial_basis, positions
from sosreg.shapes import Shape, inequalities
from sosreg.shapes.inequality import Axes
from sosreg.solvers.program import Cone, Matrix
from sosreg.sos.gram import PutinarSpace, putinar_space
from sosreg.sos.matrices import MatrixInequality, matrix_inequalities
from sosreg.sos.presolve import Presolve, below, merged, nearest
from sosreg.sos.proof import Proof
from sosreg.symmetric import entries

SMALLER = "Lower `degree` or `order`, or use fewer features"
BYTES_AN_ENTRY = 1000  # the bookkeeping for one entry of a matrix inequality


def require_basis(n: int, degree: int, extra: int = 0) -> None:
    """Refuse a polynomial whose normal equations alone would not fit in memory."""
    count = basis_size(n, degree) + extra
    require_memory(64 * count**2, f"A polynomial of degree {degree} in {n} features ({count:,} coefficients)", SMALLER)


@dataclass(frozen=True)
class Constraint:
    """A matrix inequality as a solver sees it: scaled, at an order, and without the rows that pins make zero."""

    matrix: MatrixInequality
    scaling: np.ndarray
    live: np.ndarray  # a mask of rows
    space: PutinarSpace

    @cached_property
    def side(self) -> int:
        return int(self.live.sum())

    @cached_property
    def bare(self) -> Proof:
        """The proof without any square."""
        return Proof(self.scaling, self.space.order, ())

    @cached_property
    def _entries(self) -> np.ndarray:
        a, b, _ = entries(self.matrix.side)
        return np.flatnonzero(self.live[a] & self.live[b])

    def values(self, c: np.ndarray) -> np.ndarray:
        """The right side of the cone's equations for the polynomial with coefficients c."""
        return self.bare.target(self.matrix, c)[:, self._entries].T.ravel()

    def cone(self, offset: np.ndarray, scale: np.ndarray, n_variables: int) -> Cone:
        """The cone in variables x: one for each coefficient with a scale, then some that it does not depend on."""
        a, b, _ = entries(self.matrix.side)
        weights = (self.matrix.terms[0] * self.scaling[a] * self.scaling[b])[self._entries].repeat(self.space.size)
        operator: Matrix = self.matrix.operator(2 * self.space.order, self._entries)
        free = np.flatnonzero(scale)
        if isinstance(operator, np.ndarray):
            padded = np.zeros((len(operator), n_variables))
            np.multiply(operator[:, free], weights[:, None] * scale[free], out=padded[:, : len(free)])
        else:
            padded = sp.csr_array(operator[:, free] * weights[:, None] * scale[free])
            padded.resize((len(weights), n_variables))
        return Cone(self.space, self.side, padded, self.values(offset))

    def proof(self, factors: Sequence[np.ndarray]) -> Proof:
        """A solver's factors, in the plain bases and with every row."""
        full = []
        for F, norms in zip(factors, self.space.norms):
            (count, size), rank = norms.shape, F.shape[-1]
            plain = np.zeros((count, self.matrix.side, size, rank))
            plain[:, self.live] = F.reshape(count, self.side, size, rank) * norms[:, None, :, None]
            full.append(plain.reshape(count, self.matrix.side * size, rank))
        return Proof(self.scaling, self.space.order, tuple(full))


class Encoding:
    """The polynomials of a degree on a box that have some shapes, for values near `level`, give or take `spread`."""

    def __init__(
        self, shapes: tuple[Shape, ...], box: Box, degree: int, order: int | None, level: float, spread: float
    ) -> None:
        self.shapes, self.box, self.degree, self.order = shapes, box, degree, order
        self.level, self.spread = level, spread
        require_basis(box.n_features, degree)
        stated = inequalities(shapes, box)
        self.matrices = matrix_inequalities(stated, box, degree)
        count = sum(matrix.side * (matrix.side + 1) // 2 for matrix in self.matrices)
        require_memory(BYTES_AN_ENTRY * count, f"Matrix inequalities with {count:,} entries", SMALLER)
        self.presolve = presolve = Presolve(stated, box, degree)

        self._half_widths = box.scale.tolist()
        self.bounds = {
            axes: merged(each for each in ranges if each.inequality.box is box)
            for axes, ranges in presolve.ranges.items()
        } | {axes: (pin.value, pin.value) for axes, pin in presolve.pins.items()}
        forced = [
            abs(nearest(self.resting(axes), each.lower, each.upper) - self.resting(axes)) * self.stretch(axes)
            for axes, ranges in presolve.ranges.items()
            for each in ranges
        ]
        self.unit = max([spread, *forced]) or 1.0
        self.offset = self.polynomial({axes: nearest(self.resting(axes), *ends) for axes, ends in self.bounds.items()})
        self.scale = np.full(len(self.offset), self.unit)
        for axes in self.bounds:
            if (width := self._width(axes)) < self.unit:
                above = (monomial_basis(box.n_features, degree) >= self._exponent(axes)).all(axis=1)
                self.scale[above] = np.minimum(self.scale[above], width)
        self.free = np.flatnonzero(self.scale)
        self.constraints = [self._constraint(matrix) for matrix in self.matrices]
        self.open = [constraint for constraint in self.constraints if constraint.side]

    def resting(self, axes: Axes) -> float:
        """A derivative of the flat polynomial."""
        return 0.0 if axes else self.level

    def stretch(self, axes: Axes) -> float:
        """A derivative in z, over the same derivative in the user's units."""
        return prod(self._half_widths[a] for a in axes)

    def _exponent(self, axes: Axes) -> np.ndarray:
        return np.bincount(np.array(axes, dtype=int), minlength=self.box.n_features)

    def _width(self, axes: Axes) -> float:
        lower, upper = self.bounds.get(axes, (-inf, inf))
        return (upper - lower) * self.stretch(axes)

    def room(self, axes: Axes) -> float:
        """The size to expect of a derivative in z, beyond what its bounds force."""
        return min(self.unit, *map(self._width, [*below(axes), axes]))

    def polynomial(self, derivatives: dict[Axes, float]) -> np.ndarray:
        """The coefficients of a quadratic, from its derivatives at the center in the user's units."""
        c = np.zeros(basis_size(self.box.n_features, self.degree))
        c[0] = derivatives.get((), self.level)
        given = [axes for axes, value in derivatives.items() if value and 0 < len(axes) <= self.degree]
        if given:
            # The second derivative of T_2 is 4.
            values = [
                derivatives[axes] * self.stretch(axes) / (4 if len(set(axes)) < len(axes) else 1) for axes in given
            ]
            c[positions(np.array([self._exponent(axes) for axes in given]))] = values
        return c

    def coefficients(self, x: np.ndarray) -> np.ndarray:
        c = self.offset.copy()
        c[self.free] += self.scale[self.free] * x[: len(self.free)]
        return c

    def variables(self, c: np.ndarray) -> np.ndarray:
        """The inverse of `coefficients`."""
        return (c - self.offset)[self.free] / self.scale[self.free]

    def require_size(self, solver: str, n_extra: int = 0, has_rows: bool = False) -> None:
        sizes = [(constraint.space, constraint.side) for constraint in self.open]
        solvers.require_size(solver, len(self.free) + n_extra, sizes, has_rows)

    def cones(self, n_variables: int) -> tuple[Cone, ...]:
        return tuple(constraint.cone(self.offset, self.scale, n_variables) for constraint in self.open)

    def _constraint(self, matrix: MatrixInequality) -> Constraint:
        inequality, known = matrix.inequality, self.presolve.known
        sizes, live = np.ones(matrix.side), np.ones(matrix.side, dtype=bool)
        for row, (axes, lower, upper) in enumerate(inequality.ranges() if inequality.kind != "norm" else []):
            pin, stretch = known(axes), self.stretch(axes)
            live[row] = pin is None or pin.value != matrix.bound
            start = pin.value if pin else nearest(self.resting(axes), *self.bounds[axes])
            room = min(self.room(axes), (upper - lower) * stretch)
            sizes[row] = max(abs(matrix.bound - start) * stretch, room) or abs(start) * stretch or self.unit
        if all(axes is None or known(axes) for axes in matrix.derivatives):
            live[:] = False  # a constant matrix asks nothing of the solver
        order = max(matrix.least_order, self.order or 0) if live.any() else 0
        return Constraint(matrix, sizes**-0.5, live, putinar_space(self.box.n_features, order))
