"""The `polynomial_` of a fit in logarithms, which must not be mistaken for the function in the user's units."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sosreg.polynomials import Box, Logarithms, Polynomial

if TYPE_CHECKING:
    import sympy


class LoggedPolynomial(Polynomial):
    """A polynomial that takes and gives logarithms, and says which when it is shown."""

    logarithms: Logarithms

    def __init__(self, polynomial: Polynomial, logarithms: Logarithms) -> None:
        super().__init__(polynomial.coefficients, polynomial.box, polynomial.basis)
        self.__dict__["logarithms"] = logarithms

    def _relabelled(self) -> Polynomial:
        box = Box(self.box.lower, self.box.upper, self.logarithms.labels(self.box))
        return Polynomial(self.coefficients, box, self.basis)

    def to_sympy(self, symbols: Sequence["sympy.Symbol"] | None = None) -> "sympy.Expr":
        """As for any polynomial, but a logged feature's symbol has a name such as "log(age + 1)" by default."""
        return self._relabelled().to_sympy(symbols)

    def __repr__(self) -> str:
        subject = " for log(y)" if self.logarithms.log_y else ""
        return f"<Polynomial of degree {self.degree}{subject} on {self._relabelled().box}>"


def as_shown(polynomial: Polynomial, logarithms: Logarithms) -> Polynomial:
    """The polynomial as an estimator hands it out."""
    return LoggedPolynomial(polynomial, logarithms) if logarithms else polynomial
