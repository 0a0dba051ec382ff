"""Shapes and bounds of polynomials that come without data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from sosreg import solvers
from sosreg.checks import whole
from sosreg.polynomials import Polynomial
from sosreg.shapes import ValueBound, as_shapes, inequalities
from sosreg.solvers.program import n_equations
from sosreg.sos.certificate import MOST_VIOLATION, Certificate
from sosreg.sos.constraint import POLYNOMIAL, TRANSFERS, Constraint
from sosreg.sos.margin import maximise_margin
from sosreg.sos.matrices import matrix_inequalities
from sosreg.sos.parametrisation import Parametrisation
from sosreg.sos.proof import CONSTANT_ROUNDING, ROUNDING, Proof
from sosreg.sos.search import Search
from sosreg.threads import single_thread

Status = Literal["proved", "within_tolerance", "refuted", "undecided"]

EXTRA_ORDERS = 3  # how far above the least order to go when none is given
MOST_EQUATIONS = 1000  # and only while the program is this small: about a second
TIGHT = 1e-8  # a bound this close to a value that the polynomial takes, relative to its size, is final


class WithStatus:
    status: Status

    def __bool__(self) -> bool:
        raise TypeError(f"There are four outcomes, and this one is {self.status!r}; test `.status` instead.")


@dataclass(frozen=True)
class Verdict(WithStatus):
    """What `certify` found.

    Attributes
    ----------
    status : {"proved", "within_tolerance", "refuted", "undecided"}
        "within_tolerance" means that the shape holds but for `certificate.violation`, as happens when an
        inequality touches zero.
    certificate : Certificate or None
        For the first two outcomes.
    witness : ndarray of shape (n_features,) or None
        If refuted, a point of the box at which the shape fails.
    """

    status: Status
    certificate: Certificate | None = None
    witness: np.ndarray | None = None


class Bounds(NamedTuple):
    lower: float
    upper: float


def _slack(search: Search, proof: Proof) -> float:
    return float(proof.safe_slack(search.matrix, search.c, search.row_sizes > 0).min())


def _solved_proofs(search: Search, order: int | None) -> Iterator[Proof]:
    """The proofs with the most slack, at the given order or at rising ones."""
    live = search.row_sizes > 0
    if not live.any():
        return
    first = max((search.basis.degree + 1) // 2, order or 0)
    last = first + EXTRA_ORDERS if order is None and search.basis.degree else first
    fixed = Parametrisation.diagonal(POLYNOMIAL, search.c, 0 * search.c)
    for r in range(first, last + 1):
        constraint = Constraint(search.matrix, search.bare.scaling, live, r)
        sizes = [(part.space, len(part.rows)) for part in constraint.parts]
        if r > first and sum(n_equations(*each) for each in sizes) > MOST_EQUATIONS:
            return
        solvers.require_size("interior_point", 1 + constraint.n_transfers, sizes)
        cones = constraint.cones(fixed.extended(TRANSFERS, np.ones(constraint.n_transfers)))
        yield constraint.proof(maximise_margin(cones).factors)


def _best_proof(search: Search, order: int | None) -> Proof | None:
    """The proof that falls least short, with its violation; None once a point is found where the inequality fails."""
    best, slack = search.bare, _slack(search, search.bare)
    for proof in _solved_proofs(search, order):
        if (found := _slack(search, proof)) > slack:
            best, slack = proof, found
        if slack >= 0:
            return best
        if search.witness(search.descended) is not None:
            return None
        if slack >= -MOST_VIOLATION:
            break
    return replace(best, violation=-slack)


def _checked(polynomial: Any, order: Any) -> None:
    if not isinstance(polynomial, Polynomial):
        raise ValueError(
            f"Expected a Polynomial, such as model.polynomial_ or Polynomial.from_sympy(...); got a "
            f"{type(polynomial).__name__}."
        )
    flat = polynomial.box.lower == polynomial.box.upper
    if polynomial.coefficients[polynomial.exponents[:, flat].any(axis=1)].any():
        raise ValueError(f"The polynomial depends on a feature whose range is one point ({polynomial.box}); widen it.")
    if order is not None:
        whole("order", order, 0)


def certify(polynomial: Polynomial, shape: Any, order: int | None = None) -> Verdict:
    """Prove that a polynomial has some shapes on its box, or find a point where it has not.

    Parameters
    ----------
    polynomial : Polynomial
    shape : shape, str or list of them
    order : int, optional
        The order of the certificate, if above the least possible. By default, up to three more are tried while the
        program stays small.
    """
    _checked(polynomial, order)
    shapes, box = as_shapes(shape), polynomial.box
    matrices = matrix_inequalities(inequalities(shapes, box), box, polynomial.basis)
    searches = [Search(matrix, polynomial.coefficients) for matrix in matrices]
    proofs = [search.bare for search in searches]
    doubts = {i: search for i, search in enumerate(searches) if _slack(search, search.bare) < 0}
    with single_thread():
        for search in doubts.values():
            if (witness := search.witness(search.sampled)) is not None:
                return Verdict("refuted", witness=witness)
        for i, search in doubts.items():
            if (proof := _best_proof(search, order)) is None:
                return Verdict("refuted", witness=search.witness(search.descended))
            proofs[i] = proof
    certificate = Certificate(polynomial, shapes, tuple(proofs))
    if not certificate.verify():
        return Verdict("undecided")
    return Verdict("within_tolerance" if certificate.violation else "proved", certificate)


def bounds(polynomial: Polynomial, order: int | None = None) -> Bounds:
    """Proved bounds on a polynomial over its box, as the named tuple ``(lower, upper)``.

    Parameters
    ----------
    polynomial : Polynomial
    order : int, optional
        As in `certify`. By default it rises until each bound meets a value that the polynomial takes.
    """
    _checked(polynomial, order)
    box, c = polynomial.box, polynomial.coefficients
    around_center = ValueBound((), c[0], c[0], box)
    ends = []
    with single_thread():
        for matrix, quick in zip(matrix_inequalities([around_center], box, polynomial.basis), polynomial.enclosure()):
            search = Search(matrix, c)
            weight = search.bare.scaling[0] ** 2
            least = matrix.sign * (quick - c[0]) * weight - ROUNDING - CONSTANT_ROUNDING * abs(c[0]) * weight
            if least < search.sampled.value - TIGHT and least < (goal := search.descended.value - TIGHT):
                for proof in _solved_proofs(search, order):
                    least = max(least, _slack(search, proof))
                    if least >= goal:
                        break
            ends.append(float(c[0] + matrix.sign * least / weight) if c[1:].any() else float(c[0]))
    return Bounds(*ends)
