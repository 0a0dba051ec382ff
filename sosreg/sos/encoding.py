"""From shapes to the cones of a program, in variables of order 1.

The polynomial's coefficients are  c = offset + Z x.  The offset is the polynomial nearest to a flat one that the
bounds allow. A coefficient's scale is its room: the spread of y, or less where a derivative below it is held between
close bounds, and 0 where that derivative is pinned.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from math import inf, prod
from typing import TypeVar

import numpy as np

from sosreg import solvers
from sosreg.limits import require_memory
from sosreg.polynomials import LEVELS, Basis, Box, Logarithms
from sosreg.polynomials.basis import Axes
from sosreg.shapes import Shape, inequalities
from sosreg.shapes.inequality import Entry
from sosreg.shapes.meaning import deciding_face
from sosreg.solvers.program import Cone
from sosreg.sos import equalities
from sosreg.sos.constraint import POLYNOMIAL, TRANSFERS, Constraint
from sosreg.sos.matrices import MatrixInequality
from sosreg.sos.parametrisation import Parametrisation
from sosreg.sos.presolve import Presolve, below, merged, nearest
from sosreg.sos.proof import CONSTANT_ROUNDING

SMALLER = "Lower `degree` or `order`, or use fewer features"
BYTES_AN_ENTRY = 1000  # the bookkeeping for one entry of a matrix inequality

Item = TypeVar("Item")


def require_basis(basis: Basis, extra: int = 0) -> None:
    """Refuse a polynomial whose normal equations alone would not fit in memory."""
    count = basis.size + extra
    what = f"A polynomial of degree {basis.degree} in {basis.n_features} features ({count:,} coefficients)"
    require_memory(64 * count**2, what, SMALLER)


class Encoding:
    """The polynomials in a basis on a box that have some shapes, for values near `level`, give or take `spread`."""

    def __init__(
        self,
        shapes: tuple[Shape, ...],
        box: Box,
        basis: Basis,
        order: int | None,
        level: float,
        spread: float,
        logarithms: Logarithms = LEVELS,
    ) -> None:
        self.shapes, self.box, self.basis, self.logarithms = shapes, box, basis, logarithms
        self.order, self.level, self.spread = order, level, spread
        require_basis(basis)
        self.inequalities = inequalities(shapes, box, logarithms)
        count = sum(len(each.signs()) * (len(each.features) + 1) ** 2 // 2 for each in self.inequalities)
        require_memory(BYTES_AN_ENTRY * count, f"Matrix inequalities with {count:,} entries", SMALLER)

        self.presolve = Presolve(self.inequalities, box, basis)
        self._half_widths = box.scale.tolist()
        self.bounds = self._bounds_on_the_whole_box()
        self.unit = max([spread, *self._forced_sizes()]) or 1.0
        offset = self.polynomial({axes: self._start(axes) for axes in self.bounds})
        self._polynomials = Parametrisation.diagonal(POLYNOMIAL, offset, self._scales())

        matrices = [
            MatrixInequality(each, sign, box, basis, deciding_face(each, sign, self.inequalities))
            for each in self.inequalities
            for sign in each.signs()
        ]
        self._zeros = equalities.vanishing(matrices)
        self._elimination = equalities.Elimination(self._polynomials, self._zeros) if self._zeros else None
        if self._elimination:
            self._polynomials = self._elimination.parametrisation
        self.constraints = [self._constraint(matrix) for matrix in matrices]
        self.open = [constraint for constraint in self.constraints if constraint.parts]

        self.parametrisation = self._polynomials
        if n_transfers := sum(constraint.n_transfers for constraint in self.open):
            self.parametrisation = self._polynomials.extended(TRANSFERS, np.ones(n_transfers))

    def of_shapes(self, shapes: tuple[Shape, ...]) -> "Encoding":
        return Encoding(shapes, self.box, self.basis, self.order, self.level, self.spread, self.logarithms)

    def require_size(self, solver: str, n_extra: int = 0, has_rows: bool = False) -> None:
        sizes = [(part.space, len(part.rows)) for constraint in self.open for part in constraint.parts]
        solvers.require_size(solver, self.parametrisation.n_variables + n_extra, sizes, has_rows)

    def cones(self, parametrisation: Parametrisation) -> tuple[Cone, ...]:
        """The cones in the variables of this encoding's parametrisation, or of one that is made from it."""
        cones, first_transfer = [], 0
        for constraint in self.open:
            cones += constraint.cones(parametrisation, first_transfer)
            first_transfer += constraint.n_transfers
        return tuple(cones)

    def by_constraint(self, by_cone: Iterable[Item]) -> list[list[Item]]:
        """An item for each cone, grouped for each constraint, open or not."""
        items = iter(by_cone)
        return [list(islice(items, len(constraint.parts))) for constraint in self.constraints]

    def binding(self, by_cone: Iterable[bool]) -> tuple[bool, ...]:
        """For each proof, whether one of its cones binds."""
        return tuple(map(any, self.by_constraint(by_cone)))

    def nearest_allowed(self, c: np.ndarray) -> np.ndarray:
        """The coefficients, with those that the equalities tie to the others computed afresh."""
        return self._elimination.restored(c) if self._elimination else c

    def resting(self, axes: Axes) -> float:
        """A derivative of the flat polynomial."""
        return 0.0 if axes else self.level

    def stretch(self, axes: Axes) -> float:
        """A derivative in z, over the same derivative in the polynomial's units."""
        return prod(self._half_widths[a] for a in axes)

    def room(self, axes: Axes) -> float:
        """The size to expect of a derivative in z, beyond what its bounds force."""
        return min(self.unit, *map(self._width, [*below(axes), axes]))

    def polynomial(self, derivatives: dict[Axes, float]) -> np.ndarray:
        """The coefficients of a quadratic, from its derivatives at the center."""
        c = np.zeros(self.basis.size)
        c[0] = derivatives.get((), self.level)
        given = [axes for axes, value in derivatives.items() if axes and value and self.basis.survives(axes)]
        if given:
            second = [4 if len(set(axes)) < len(axes) else 1 for axes in given]  # the second derivative of T_2 is 4
            places = self.basis.places(np.array([self._exponent(axes) for axes in given]))
            c[places] = [derivatives[axes] * self.stretch(axes) / each for axes, each in zip(given, second)]
        return c

    def _bounds_on_the_whole_box(self) -> dict[Axes, tuple[float, float]]:
        bounds = {
            axes: merged(each for each in limits if each.inequality.box == self.box)
            for axes, limits in self.presolve.limits.items()
        }
        for each in self.inequalities:  # eigenvalues between two bounds confine the mixed derivatives too
            half = (each.upper - each.lower) / 2
            if half < inf and each.box == self.box:
                for axes in {coupled for limit in each.ranges() for coupled in each.couplings(limit.axes)}:
                    lower, upper = bounds.get(axes, (-inf, inf))
                    bounds[axes] = max(lower, -half), min(upper, half)
        return bounds | {axes: (pin.value, pin.value) for axes, pin in self.presolve.pins.items()}

    def _forced_sizes(self) -> Iterator[float]:
        """How far from flat each bound forces the polynomial to be."""
        for axes, limits in self.presolve.limits.items():
            rest = self.resting(axes)
            yield from (abs(nearest(rest, each.lower, each.upper) - rest) * self.stretch(axes) for each in limits)

    def _scales(self) -> np.ndarray:
        scales = np.full(self.basis.size, self.unit)
        for axes in self.bounds:
            if (width := self._width(axes)) < self.unit:
                above = (self.basis.exponents >= self._exponent(axes)).all(axis=1)
                scales[above] = np.minimum(scales[above], width)
        return scales

    def _exponent(self, axes: Axes) -> np.ndarray:
        return np.bincount(np.array(axes, dtype=int), minlength=self.box.n_features)

    def _width(self, axes: Axes) -> float:
        lower, upper = self.bounds.get(axes, (-inf, inf))
        return (upper - lower) * self.stretch(axes)

    def _start(self, axes: Axes) -> float:
        """A derivative of the polynomial at x = 0, but for equalities."""
        pin = self.presolve.known(axes)
        return pin.value if pin else nearest(self.resting(axes), *self.bounds.get(axes, (-inf, inf)))

    def _is_known(self, entry: Entry) -> bool:
        return all(self.presolve.known(axes) for _, axes in entry.terms)

    def _constraint(self, matrix: MatrixInequality) -> Constraint:
        inequality = matrix.inequality
        sizes, live = np.empty(matrix.side), np.empty(matrix.side, dtype=bool)
        for row, place in enumerate(matrix.diagonal.tolist()):
            entry = matrix.entries[place]
            start = entry.constant + sum(w * self._start(axes) * self.stretch(axes) for w, axes in entry.terms)
            is_zero = abs(start) <= CONSTANT_ROUNDING / 2 * abs(entry.constant)
            live[row] = not (is_zero and self._is_known(entry))
            width = inequality.upper - inequality.lower or inf
            room = sum(abs(w) * min(self.room(axes), width * self.stretch(axes)) for w, axes in entry.terms)
            sizes[row] = max(0.0 if is_zero else abs(start), room) or abs(entry.constant) or self.unit
        if inequality.reference is None and all(map(self._is_known, matrix.entries)):
            live[:] = False  # a constant matrix asks nothing of the solver
        elif self._zeros:
            if inequality.is_equation or equalities.is_fixed(matrix, self._polynomials):
                live[:] = False
            else:
                matrix = equalities.divided(matrix, self._polynomials, self._zeros)
        if not live.any():
            matrix = replace(matrix, face=matrix.face if self._zeros else None)
        scaling = np.array(inequality.row_sizes(self._half_widths) or sizes) ** -0.5
        return Constraint(matrix, scaling, live, self.order or 0)
