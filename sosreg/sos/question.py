"""Is one matrix inequality true of one given polynomial? The matrix is scaled to size 1."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from sosreg import solvers
from sosreg.polynomials import chebyshev
from sosreg.solvers.program import Cone, n_equations
from sosreg.sos.constraint import POLYNOMIAL, TRANSFERS, Constraint, GramFactors
from sosreg.sos.exact import fractions
from sosreg.sos.margin import maximise_margin
from sosreg.sos.matrices import MatrixInequality
from sosreg.sos.parametrisation import Parametrisation
from sosreg.sos.polish import polished
from sosreg.sos.proof import CONSTANT_ROUNDING, ROUNDING, Proof, constant_proof
from sosreg.sos.search import LowPoint, LowPoints
from sosreg.symmetric import entries

EXTRA_ORDERS = 3  # how far above the least order to go when none is given
MOST_EQUATIONS = 1000  # and only while the program is this small: about a second
CONSTANT_SHARE = 1e-6  # a matrix's size is at least this share of the constants that cancel in it
NEARLY = 1e-7  # a solver's proof that falls short by less than this may be one of a matrix that touches zero
COEFFICIENT_ROUNDING = 2 * np.finfo(float).eps  # a dip within this share of what is added up is no breach


class Question:
    def __init__(self, matrix: MatrixInequality, c: np.ndarray) -> None:
        self.matrix, self.c = matrix, c
        own = np.abs(matrix.coefficients(c, matrix.support)[:, matrix.diagonal]).sum(axis=0)
        constants = np.abs(matrix.formula.constants[matrix.diagonal])
        sizes = own + CONSTANT_SHARE * constants
        self.live = own > 0
        self.scaling = np.where(sizes > 0, sizes, sizes.max() or 1.0) ** -0.5
        self.bare = Proof(self.scaling, 0, ())
        self.noise = ROUNDING + CONSTANT_ROUNDING * (constants * self.scaling**2).max()

    @cached_property
    def low_points(self) -> LowPoints:
        return LowPoints(self.bare.target(self.matrix, self.c), self.matrix.support, self.matrix.side)

    def slack(self, proof: Proof) -> float:
        return float(proof.safe_slack(self.matrix, self.c, self.live).min())

    def witness(self, point: LowPoint) -> np.ndarray | None:
        """The point in the user's units, if exact arithmetic finds a breach there that rounding cannot explain."""
        if point.value >= 0:
            return None
        matrix, basis = self.matrix, self.matrix.support
        powers = fractions(point.z)[:, None] ** np.arange(basis.degree + 1).astype(object)
        waves = powers @ chebyshev.to_powers(basis.degree)
        functions = waves[np.arange(basis.n_features), basis.exponents].prod(axis=1)
        place = entries(matrix.side)[2]
        M = (functions @ self.bare.target(matrix, fractions(self.c)))[place]
        direction = np.linalg.eigh(M.astype(float))[1][:, 0]
        sizes = (matrix.magnitudes(self.c) + np.abs(matrix.formula.constants))[place]
        weights = np.abs(direction) * self.scaling
        least = fractions(direction) @ M @ fractions(direction)
        if least >= -Fraction(COEFFICIENT_ROUNDING * weights @ sizes @ weights):
            return None
        region = matrix.inequality.box
        return region.clip(region.from_unit(point.z))

    def attempts(self, order: int | None) -> Iterator[tuple[Constraint, list[Cone], GramFactors]]:
        """The solver's factors with the most slack, at the given order or at rising ones."""
        if not self.live.any():
            return
        first = max((self.matrix.support.degree + 1) // 2, order or 0)
        last = first if order is not None or not self.matrix.support.degree else first + EXTRA_ORDERS
        for r in range(first, last + 1):
            constraint = Constraint(self.matrix, self.scaling, self.live, r)
            sizes = [(part.space, len(part.rows)) for part in constraint.parts]
            if r > first and sum(n_equations(*each) for each in sizes) > MOST_EQUATIONS:
                return
            solvers.require_size("interior_point", 1 + constraint.n_transfers, sizes)
            fixed = Parametrisation.diagonal(POLYNOMIAL, self.c, 0 * self.c)
            cones = constraint.cones(fixed.extended(TRANSFERS, np.ones(constraint.n_transfers)))
            yield constraint, cones, maximise_margin(cones).factors

    def written_down(self) -> Proof | None:
        """A proof that needs no solver."""
        if self.slack(self.bare) >= 0:
            return self.bare
        is_constant = not self.bare.target(self.matrix, self.c)[1:].any()
        proof = constant_proof(self.matrix, self.scaling, self.c)
        return proof if is_constant and proof.holds(self.matrix, self.c) else None

    def finished(self, constraint: Constraint, cones: list[Cone], factors: GramFactors) -> Proof | None:
        """A proof from an attempt: as it is, or polished if the matrix seems to touch zero."""
        proof = constraint.proof(factors)
        slack = self.slack(proof)
        if slack >= 0:
            return proof
        if slack < -NEARLY:
            return None
        candidates: Iterator[Proof] = iter([proof])
        if len(cones) == 1 and proof.factors:
            (cone,) = cones
            target = cone.offset.reshape(-1, cone.space.size).copy()
            target[entries(cone.side)[2].diagonal(), 0] += proof.allowance(self.matrix, self.c)[self.live] / 4
            candidates = (constraint.proof([each]) for each in polished(cone, target.ravel(), factors[0]))
        for candidate in candidates:
            if (candidate.slack(self.matrix, self.c) >= -candidate.allowance(self.matrix, self.c) / 2).all():
                return candidate.admitting(self.matrix, self.c)
        return None
