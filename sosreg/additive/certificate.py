"""The proof of an additive model's shapes: that of its polynomial, and signs for its tables of levels.

A slope by level adds to the polynomial's slope. So a lower bound on the polynomial's slope holds at every level if
nothing in that table is negative. Ordered levels are in order if no step between them has the wrong sign.
"""

from dataclasses import dataclass

import numpy as np

from sosreg.sos.certificate import Certificate


@dataclass(frozen=True, eq=False)
class Comparison:
    """That each of some numbers is at least its counterpart. Floats compare exactly, so this needs no proof."""

    claim: str
    greater: np.ndarray
    lesser: np.ndarray

    def holds(self) -> bool:
        return bool((self.greater >= self.lesser).all())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdditiveCertificate(Certificate):
    """A `Certificate` that also checks the slopes by level and the ordered levels."""

    comparisons: tuple[Comparison, ...] = ()

    def verify(self, exact: bool = False) -> bool:
        return all(comparison.holds() for comparison in self.comparisons) and super().verify(exact)

    def __str__(self) -> str:
        claims = [f"  {comparison.claim} (by its table of levels)" for comparison in self.comparisons]
        return "\n".join([super().__str__(), *claims])
