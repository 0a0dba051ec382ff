"""Shapes and bounds of polynomials that come without data."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from sosreg.checks import whole
from sosreg.polynomials import Polynomial
from sosreg.shapes import ValueBound, as_shapes, inequalities
from sosreg.sos.certificate import Certificate
from sosreg.sos.matrices import matrix_inequalities
from sosreg.sos.proof import Proof
from sosreg.sos.question import Question
from sosreg.threads import single_thread

Status = Literal["proved", "within_tolerance", "refuted", "undecided"]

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
    questions = [Question(matrix, polynomial.coefficients) for matrix in matrices]
    with single_thread():
        proofs = [question.written_down() for question in questions]
        doubts = [i for i, proof in enumerate(proofs) if proof is None]
        for i in doubts:
            if (witness := questions[i].witness(questions[i].low_points.sampled())) is not None:
                return Verdict("refuted", witness=witness)
        for i in doubts:
            found = _settle(questions[i], order)
            if isinstance(found, np.ndarray):
                return Verdict("refuted", witness=found)
            proofs[i] = found
    certificate = Certificate(polynomial, shapes, tuple(proof for proof in proofs if proof))
    if not certificate.verify():
        return Verdict("undecided")
    return Verdict("within_tolerance" if certificate.violation else "proved", certificate)


def _settle(question: Question, order: int | None) -> Proof | np.ndarray | None:
    """A proof, a witness, or neither. A first attempt that proves nothing outright starts the search for a witness."""
    for count, (constraint, cones, factors) in enumerate(question.attempts(order)):
        if count == 0 and question.slack(constraint.proof(factors)) < 0:
            witness = question.witness(question.low_points.descended())
            if witness is not None:
                return witness
        if proof := question.finished(constraint, cones, factors):
            return proof
    return None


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
            question = Question(matrix, c)
            weight = question.scaling[0] ** 2
            least = matrix.sign * (quick - c[0]) * weight - question.noise
            points = question.low_points
            if least < points.sampled().value - TIGHT and least < (goal := points.descended().value - TIGHT):
                for constraint, _, factors in question.attempts(order):
                    least = max(least, question.slack(constraint.proof(factors)))
                    if least >= goal:
                        break
            ends.append(float(c[0] + matrix.sign * least / weight) if c[1:].any() else float(c[0]))
    return Bounds(*ends)
