"""A polynomial, its shapes, and the proofs that it has them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sosreg.polynomials import Polynomial
from sosreg.shapes import Inequality, Shape, inequalities
from sosreg.sos.matrices import MatrixInequality, fractions, matrix_inequalities
from sosreg.sos.proof import Proof

if TYPE_CHECKING:
    from sosreg.sos.identities import Identity

MOST_VIOLATION = 1e-7  # relative to each inequality's size; a certificate that claims more slack than this fails


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A sum-of-squares proof that a polynomial has some shapes on its box.

    Attributes
    ----------
    polynomial : Polynomial
    shapes : tuple of shapes
    proofs : tuple of Proof
        The Gram factors for each bound of each inequality, in order.
    """

    polynomial: Polynomial
    shapes: tuple[Shape, ...]
    proofs: tuple[Proof, ...]

    @property
    def inequalities(self) -> tuple[Inequality, ...]:
        """What the shapes mean on the box."""
        return inequalities(self.shapes, self.polynomial.box)

    @property
    def violation(self) -> float:
        """How far the shapes may fail, relative to their size. It is 0 unless one holds with equality."""
        return max((proof.violation for proof in self.proofs), default=0.0)

    def matrices(self) -> list[MatrixInequality]:
        """The matrix inequality that each proof is about."""
        return matrix_inequalities(self.inequalities, self.polynomial.box, self.polynomial.degree)

    def verify(self, exact: bool = False) -> bool:
        """Check the proofs again, from the polynomial, the shapes and the factors alone.

        Parameters
        ----------
        exact : bool
            Use integer arithmetic, without any rounding. True is then a mathematical proof.
        """
        try:
            matrices = self.matrices()
        except ValueError:  # the shapes speak of features or regions that the box lacks
            return False
        c = fractions(self.polynomial.coefficients) if exact else self.polynomial.coefficients
        return len(matrices) == len(self.proofs) and all(
            proof.violation <= MOST_VIOLATION
            and proof.fits(matrix)
            and bool((proof.slack(matrix, c) >= -proof.violation).all())
            for matrix, proof in zip(matrices, self.proofs)
        )

    def to_sympy(self) -> "list[Identity]":
        """Each proof as an identity between sympy expressions, for display."""
        from sosreg.sos.identities import identity

        return [identity(self.polynomial, matrix, proof) for matrix, proof in zip(self.matrices(), self.proofs)]

    def __repr__(self) -> str:
        return f"<Certificate of {list(self.shapes)} for a polynomial of degree {self.polynomial.degree}>"

    def __str__(self) -> str:
        box = self.polynomial.box
        lines = [f"Certificate for a polynomial of degree {self.polynomial.degree} on {box}"]
        for matrix, proof in zip(self.matrices(), self.proofs):
            region = "" if matrix.inequality.box == box else f" where {matrix.inequality.box}"
            count = sum(min(F.any(axis=0).sum(), F.any(axis=1).sum()) for stack in proof.factors for F in stack)
            method = f"{count} squares of order {proof.order}" if count else "by its coefficients alone"
            method += f", to within {proof.violation:.1e}" * (proof.violation > 0)
            lines.append(f"  {matrix.inequality.source}: {matrix}{region} ({method})")
        return "\n".join(lines if self.proofs else [*lines, "  no shape to prove"])
