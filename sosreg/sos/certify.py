"""Shapes and bounds of polynomials that come without data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from sosreg import solvers
from sosreg.polynomials import Polynomial
from sosreg.shapes import ValueBound, as_shapes, inequalities
from sosreg.solvers.program import n_equations
from sosreg.sos.certificate import MOST_VIOLATION, Certificate
from sosreg.sos.encoding import Constraint
from sosreg.sos.gram import putinar_space
from sosreg.sos.margin import maximise_margin
from sosreg.sos.matrices import MatrixInequality, matrix_inequalities
from sosreg.sos.proof import CONSTANT_ROUNDING, ROUNDING, Proof
from sosreg.sos.search import LowPoints
from sosreg.symmetric import entries
from sosreg.threads import single_thread

Status = Literal["proved", "within_tolerance", "refuted", "undecided"]

EXTRA_ORDERS = 3  # how far above the least order to go when none is given
MOST_EQUATIONS = 1000  # and only while the program is this small: about a second
TIGHT = 1e-8  # a bound this close to a value that the polynomial takes, relative to its size, is final
CONSTANT_SHARE = 1e-6  # a matrix's size is at least this share of the constants that cancel in it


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


class _Question:
    """Is one matrix inequality true of one polynomial? The matrix is scaled to size 1."""

    def __init__(self, matrix: MatrixInequality, c: np.ndarray) -> None:
        self.matrix, self.c = matrix, c
        diagonal = entries(matrix.side)[2].diagonal()
        own = np.abs(matrix.coefficients(c, matrix.own_degree)[:, diagonal]).sum(axis=0)
        constants = np.abs(matrix.terms[1][diagonal])
        sizes = own + CONSTANT_SHARE * constants
        self.live = own > 0
        self.scaling = np.where(sizes > 0, sizes, sizes.max() or 1.0) ** -0.5
        self.bare = Proof(self.scaling, 0, ())
        self.noise = ROUNDING + CONSTANT_ROUNDING * (constants * self.scaling**2).max()

    def low_points(self) -> LowPoints:
        matrix = self.matrix
        return LowPoints(self.bare.target(matrix, self.c), matrix.box.n_features, matrix.own_degree, matrix.side)

    def slack(self, proof: Proof) -> float:
        return float(proof.safe_slack(self.matrix, self.c, self.live).min())

    def proofs(self, order: int | None) -> Iterator[Proof]:
        """The proofs with the most slack, at the given order or at rising ones."""
        first, n = max(self.matrix.least_order, order or 0), self.matrix.box.n_features
        for r in range(first, first + 1 + EXTRA_ORDERS * (order is None)) if self.live.any() else ():
            constraint = Constraint(self.matrix, self.scaling, self.live, putinar_space(n, r))
            if r > first and n_equations(constraint.space, constraint.side) > MOST_EQUATIONS:
                return
            solvers.require_size("interior_point", 1, [(constraint.space, constraint.side)])
            yield constraint.proof(maximise_margin([constraint.cone(self.c, 0 * self.c, 0)]).factors[0])


def _checked(polynomial: Any, order: Any) -> None:
    if not isinstance(polynomial, Polynomial):
        raise ValueError(
            f"Expected a Polynomial, such as model.polynomial_ or Polynomial.from_sympy(...); got a "
            f"{type(polynomial).__name__}."
        )
    flat = polynomial.box.lower == polynomial.box.upper
    if polynomial.coefficients[polynomial.exponents[:, flat].any(axis=1)].any():
        raise ValueError(f"The polynomial depends on a feature whose range is one point ({polynomial.box}); widen it.")
    if order is not None and (not isinstance(order, int | np.integer) or order < 0):
        raise ValueError(f"order must be a whole number, 0 or more; got {order!r}.")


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
    matrices = matrix_inequalities(inequalities(shapes, box), box, polynomial.degree)
    questions = [_Question(matrix, polynomial.coefficients) for matrix in matrices]
    proofs = [question.bare for question in questions]
    doubts = {i: question.low_points() for i, question in enumerate(questions) if question.slack(question.bare) < 0}

    def refutation(i: int, value: float, z: np.ndarray) -> Verdict | None:
        region = matrices[i].inequality.box
        return Verdict("refuted", witness=region.clip(region.from_unit(z))) if value < -questions[i].noise else None

    with single_thread():
        for i, points in doubts.items():
            if (verdict := refutation(i, *points.sampled())) is not None:
                return verdict
        for i, points in doubts.items():
            question = questions[i]
            slack = question.slack(question.bare)
            for attempt, proof in enumerate(question.proofs(order)):
                if (found := question.slack(proof)) > slack:
                    slack, proofs[i] = found, proof
                if slack < 0 and not attempt and (verdict := refutation(i, *points.descended())) is not None:
                    return verdict
                if slack >= -MOST_VIOLATION:
                    break
            proofs[i] = replace(proofs[i], violation=max(-slack, 0.0))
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
        for matrix, quick in zip(matrix_inequalities([around_center], box, polynomial.degree), polynomial.enclosure()):
            question = _Question(matrix, c)
            weight = question.scaling[0] ** 2
            least = matrix.sign * (quick - c[0]) * weight - question.noise
            points = question.low_points()
            if least < points.sampled()[0] - TIGHT and least < (goal := points.descended()[0] - TIGHT):
                for proof in question.proofs(order):
                    if (least := max(least, question.slack(proof))) >= goal:
                        break
            ends.append(float(c[0] + matrix.sign * least / weight) if c[1:].any() else float(c[0]))
    return Bounds(*ends)
