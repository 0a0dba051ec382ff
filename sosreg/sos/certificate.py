"""A polynomial, its shapes, and the proofs that it has them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sosreg.polynomials import LEVELS, Logarithms, Polynomial
from sosreg.shapes import Inequality, Shape, inequalities
from sosreg.shapes.meaning import deciding_face
from sosreg.sos.matrices import MatrixInequality, matrix_inequalities
from sosreg.sos.proof import Proof
from sosreg.sos.search import Search

if TYPE_CHECKING:
    from sosreg.sos.identities import Identity

MOST_VIOLATION = 1e-7  # of its own size: how far a solver's proof of an inequality that touches zero may fall short


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A sum-of-squares proof that a polynomial has some shapes on its box.

    Attributes
    ----------
    polynomial : Polynomial
    shapes : tuple of shapes
    proofs : tuple of Proof
        The Gram factors for each bound of each inequality, in order.
    logarithms : Logarithms
        Which of the polynomial's features, and whether its value, are logarithms. The shapes are in levels.
    """

    polynomial: Polynomial
    shapes: tuple[Shape, ...]
    proofs: tuple[Proof, ...]
    logarithms: Logarithms = LEVELS

    @property
    def inequalities(self) -> tuple[Inequality, ...]:
        """What the shapes mean on the box."""
        return inequalities(self.shapes, self.polynomial.box, self.logarithms)

    @property
    def violation(self) -> float:
        """How far the shapes may fail, relative to their size. It is 0 unless one holds with equality."""
        return max((proof.violation for proof in self.proofs), default=0.0)

    def matrices(self) -> list[MatrixInequality]:
        """The matrix inequality that each proof is about. It is a ValueError if a proof cannot be about its own."""
        stated, n = self.inequalities, self.polynomial.n_features
        matrices = matrix_inequalities(stated, self.polynomial.box, self.polynomial.basis)
        for i, (matrix, proof) in enumerate(zip(matrices, self.proofs, strict=True)):
            if proof.face and (proof.divisors or proof.face != deciding_face(matrix.inequality, matrix.sign, stated)):
                raise ValueError(f"No shape makes one face decide {matrix}.")
            if not all(a in range(n) and side in (-1, 1) for a, side in proof.divisors):
                raise ValueError(f"The proof of {matrix} names a face that the box lacks.")
            if proof.face or proof.divisors:
                matrices[i] = replace(matrix, face=proof.face, divisors=proof.divisors)
        return matrices

    def verify(self, exact: bool = False) -> bool:
        """Check the proofs again, from the polynomial, the shapes and the factors alone.

        Parameters
        ----------
        exact : bool
            Use integer arithmetic, without any rounding. True is then a mathematical proof: of the shapes themselves
            if `violation` is 0, and else to within an allowance that no proof can enlarge.
        """
        try:
            matrices = self.matrices()
        except ValueError:  # the shapes or the proofs speak of features, regions or faces that the box lacks
            return False
        return all(self._holds(matrix, proof, exact) for matrix, proof in zip(matrices, self.proofs))

    def _holds(self, matrix: MatrixInequality, proof: Proof, exact: bool) -> bool:
        c = self.polynomial.coefficients
        if not proof.fits(matrix):
            return False
        shortfall = proof.shortfall(matrix, c, exact)
        if (shortfall <= 0).all():
            return True
        if not proof.violation >= shortfall.max():
            return False
        return bool((shortfall <= proof.allowance(matrix, c)).all()) or _touches_zero(matrix, c, proof, shortfall)

    def to_sympy(self) -> "list[Identity]":
        """Each proof as an identity between sympy expressions, for display."""
        from sosreg.sos.identities import identity

        labels = self.logarithms.labels(self.polynomial.box)
        return [identity(self.polynomial, matrix, proof, labels) for matrix, proof in zip(self.matrices(), self.proofs)]

    def __repr__(self) -> str:
        return f"<Certificate of {list(self.shapes)} for a polynomial of degree {self.polynomial.degree}>"

    def __str__(self) -> str:
        box, logarithms = self.polynomial.box, self.logarithms
        labels = logarithms.labels(box)
        subject = "the logarithm of the function, a polynomial" if logarithms.log_y else "a polynomial"
        ranges = ", ".join(f"{name} in [{a:.6g}, {b:.6g}]" for name, a, b in zip(labels, box.lower, box.upper))
        lines = [f"Certificate for {subject} of degree {self.polynomial.degree} on {ranges}"]
        for matrix, proof in zip(self.matrices(), self.proofs):
            region = "" if matrix.inequality.box == box else f" where {matrix.inequality.box}"
            lines.append(f"  {matrix.inequality.source}: {matrix}{region} ({_method(proof, labels)})")
        return "\n".join(lines if self.proofs else [*lines, "  no shape to prove"])


def _touches_zero(matrix: MatrixInequality, c: np.ndarray, proof: Proof, shortfall: np.ndarray) -> bool:
    """Whether a shortfall beyond rounding is only the solver's: tiny beside the matrix, with no breach to be found."""
    search = Search(matrix, c)
    is_tiny = (shortfall <= MOST_VIOLATION * search.row_sizes * proof.scaling**2).all()
    return bool(is_tiny) and search.witness(search.descended) is None


def _method(proof: Proof, labels: tuple[str, ...]) -> str:
    count = sum(min(F.any(axis=0).sum(), F.any(axis=1).sum()) for stack in proof.factors for F in stack)
    method = f"{count} squares of order {proof.order}" if count else "by its coefficients alone"
    if proof.face:
        axis, side = proof.face
        method += f", at the {'least' if side < 0 else 'greatest'} {labels[axis]}, which the curvature makes enough"
    if proof.violation:
        method += f", to within {proof.violation:.1e}"
    return method
