"""From a solver's approximate answer to a certificate.

A row's slack is concave in the polynomial and the Gram matrices. So mixing an answer whose slack is -deficit with a
strictly feasible one whose slack is positive, in the share t = deficit / (deficit + slack), leaves no deficit:

    c <- c + t (c_0 - c),        F <- [sqrt(1 - t) F, sqrt(t) F_0].
"""

from dataclasses import dataclass, replace

import numpy as np

from sosreg.polynomials import Polynomial
from sosreg.sos.certificate import Certificate
from sosreg.sos.constraint import Constraint, GramFactors
from sosreg.sos.encoding import Encoding
from sosreg.sos.proof import Proof, constant_proof

# The extra thousandth, with the rounding margin in each slack, keeps the mixture's slack positive.
OVERSHOOT = 1.001


@dataclass(frozen=True)
class Candidate:
    """A polynomial's coefficients, with a proof and its rows' slacks for each open constraint."""

    c: np.ndarray
    proofs: list[Proof]
    slack: np.ndarray

    @classmethod
    def measure(cls, encoding: Encoding, c: np.ndarray, factors: GramFactors | None) -> "Candidate":
        """`factors` are a solver's, for each cone. Without them, the proofs have no square."""
        c = encoding.nearest_allowed(c)
        proofs, slacks = [], [np.zeros(0)]
        for constraint, own in zip(encoding.constraints, encoding.by_constraint(factors or ())):
            if constraint.parts:
                proofs.append(constraint.proof(own) if own else constraint.bare)
                slacks.append(proofs[-1].safe_slack(constraint.matrix, c, constraint.live)[constraint.live])
        return cls(c, proofs, np.concatenate(slacks))


def _mix(proof: Proof, other: Proof, t: float) -> Proof:
    shares = [(each.factors, share) for each, share in ((proof, 1 - t), (other, t)) if share and each.factors]
    scaled = [[np.sqrt(share) * F for F in factors] for factors, share in shares]
    return replace(proof, factors=tuple(np.concatenate(stack, axis=-1) for stack in zip(*scaled)))


def _holds_with_equality(constraint: Constraint) -> bool:
    """Whether part of the matrix is a 0 that floats may miss."""
    matrix = constraint.matrix
    return bool(matrix.divisors or (not constraint.live.all() and matrix.formula.constants.any()))


def repair(encoding: Encoding, answer: Candidate, inside: Candidate) -> tuple[Certificate, float]:
    """The certificate of the answer, moved as little as it must be towards the interior; and the share t."""
    deficit = np.maximum(-answer.slack, 0)
    t = min(1.0, OVERSHOOT * (deficit / (deficit + inside.slack)).max(initial=0.0))
    c = answer.c + t * (inside.c - answer.c)
    mixed = (_mix(proof, other, t) for proof, other in zip(answer.proofs, inside.proofs))
    proofs = []
    for constraint in encoding.constraints:
        if not constraint.parts:
            proofs.append(constant_proof(constraint.matrix, constraint.scaling, c))
        elif _holds_with_equality(constraint):
            proofs.append(next(mixed).admitting(constraint.matrix, c))
        else:
            proofs.append(next(mixed))
    polynomial = Polynomial(c, encoding.box, encoding.basis)
    return Certificate(polynomial, encoding.shapes, tuple(proofs), encoding.logarithms), t
