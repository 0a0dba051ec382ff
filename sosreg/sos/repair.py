"""From a solver's approximate answer to a certificate.

A row's slack is concave in the polynomial and the Gram matrices. So mixing an answer whose slack is -deficit with a
strictly feasible one whose slack is positive, in the share t = deficit / (deficit + slack), leaves no deficit:

    c <- c + t (c_0 - c),        F <- [sqrt(1 - t) F, sqrt(t) F_0].
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from sosreg.polynomials import Polynomial
from sosreg.shapes import Shape
from sosreg.shapes.inequality import Axes
from sosreg.sos.certificate import Certificate
from sosreg.sos.encoding import Constraint, Encoding
from sosreg.sos.margin import maximise_margin
from sosreg.sos.presolve import ShapeConflictError, conflict, merged, nearest
from sosreg.sos.proof import ROUNDING, Proof
from sosreg.symmetric import entries, psd_factors

LEAST_SLACK = 1e-8  # with less room than this, rounding would decide whether the shapes can hold


@dataclass(frozen=True)
class Candidate:
    """A polynomial's coefficients, with a proof and its rows' slacks for each open constraint."""

    c: np.ndarray
    proofs: list[Proof]
    slack: np.ndarray

    @classmethod
    def measure(cls, encoding: Encoding, c: np.ndarray, factors: Sequence[Sequence[np.ndarray]] | None) -> "Candidate":
        proofs = [each.proof(factors[i]) if factors else each.bare for i, each in enumerate(encoding.open)]
        slacks = [p.safe_slack(each.matrix, c, each.live)[each.live] for each, p in zip(encoding.open, proofs)]
        return cls(c, proofs, np.concatenate([*slacks, []]))

    @property
    def is_interior(self) -> bool:
        return bool((self.slack > LEAST_SLACK).all())


def _plain_quadratic(encoding: Encoding) -> np.ndarray:
    """A quadratic with each derivative a little inside its bounds, and each too small to upset those below it."""
    n, presolve = encoding.box.n_features, encoding.presolve
    bounds = {axes: merged(ranges) for axes, ranges in presolve.ranges.items()}
    share = 1 / (4 * n) if any(upper - lower < inf for lower, upper in bounds.values()) else 1.0

    def inset(axes: Axes) -> float:
        lower, upper = bounds.get(axes, (-inf, inf))
        most = min(encoding.room(axes), (upper - lower) * encoding.stretch(axes) / 4)
        if len(axes) < 2:
            return most * (share if axes else 1.0)
        if axes[0] == axes[1]:
            return min(most, inset(axes[:1]) / 2)
        return min(most, *(inset((a, a)) / (2 * n) for a in axes))

    derivatives = {axes: pin.value for axes in presolve.pins if (pin := presolve.known(axes))}
    for axes, (lower, upper) in bounds.items():
        if not presolve.known(axes):
            step = inset(axes) / encoding.stretch(axes)
            derivatives[axes] = nearest(encoding.resting(axes), lower + step, upper - step)
    return encoding.polynomial(derivatives)


def _search_interior(encoding: Encoding) -> Candidate | None:
    candidate = Candidate.measure(encoding, _plain_quadratic(encoding), None)
    if not candidate.is_interior:
        solution = maximise_margin(encoding.cones(len(encoding.free)))
        candidate = Candidate.measure(encoding, encoding.coefficients(solution.x), solution.factors)
    return candidate if candidate.is_interior else None


def interior(encoding: Encoding) -> Candidate:
    """A strictly feasible polynomial, or an error that names the fewest shapes that leave none."""
    if found := _search_interior(encoding):
        return found

    def have_room(shapes: tuple[Shape, ...]) -> bool:
        others = encoding.box, encoding.degree, encoding.order, encoding.level, encoding.spread
        try:
            return _search_interior(Encoding(shapes, *others)) is not None
        except ShapeConflictError:
            return False

    culprits = encoding.shapes
    for shape in encoding.shapes:
        if not have_room(rest := tuple(each for each in culprits if each != shape)):
            culprits = rest
    raise conflict(
        map(repr, culprits),
        f"No polynomial of degree {encoding.degree} on this box has them with room to spare. Loosen one, or raise "
        "`degree` or `order`.",
    )


def _mix(proof: Proof, other: Proof, t: float) -> Proof:
    parts = [[np.sqrt(share) * F for F in each.factors] for each, share in ((proof, 1 - t), (other, t)) if share]
    stacks = zip(*(part for part in parts if part))
    return replace(proof, factors=tuple(np.concatenate(stack, axis=-1) for stack in stacks))


def constant_proof(constraint: Constraint, c: np.ndarray) -> Proof:
    """The proof for a constant matrix. Squares are needed only where it is not diagonally dominant."""
    matrix, proof = constraint.matrix, constraint.bare
    if proof.slack(matrix, c).min() < -ROUNDING:
        constant = proof.target(matrix, c)[0, entries(matrix.side)[2]]
        shift = 4 * ROUNDING * np.abs(constant).sum() * np.eye(matrix.side)
        proof = replace(proof, factors=(psd_factors((constant - shift)[None]),))
    return with_violation(proof, constraint, c, np.full(matrix.side, bool(proof.factors)))


def with_violation(proof: Proof, constraint: Constraint, c: np.ndarray, live: np.ndarray) -> Proof:
    """The proof with the violation that its slack leaves."""
    return replace(proof, violation=max(0.0, -float(proof.safe_slack(constraint.matrix, c, live).min())))


def repair(encoding: Encoding, answer: Candidate, inside: Candidate) -> tuple[Certificate, float]:
    """The certificate of the answer, moved as little as it must be towards the interior; and the share t."""
    deficit = np.maximum(-answer.slack, 0)
    # The extra thousandth, with the rounding margin in each slack, keeps the mixture's slack positive.
    t = min(1.0, 1.001 * (deficit / (deficit + inside.slack)).max(initial=0.0))
    c = answer.c + t * (inside.c - answer.c)
    mixed = (_mix(proof, other, t) for proof, other in zip(answer.proofs, inside.proofs))
    proofs = []
    for constraint in encoding.constraints:
        proof = next(mixed) if constraint.side else constant_proof(constraint, c)
        if 0 < constraint.side < constraint.matrix.side and constraint.matrix.bound:
            proof = with_violation(proof, constraint, c, np.zeros_like(constraint.live))
        proofs.append(proof)
    return Certificate(Polynomial(c, encoding.box), encoding.shapes, tuple(proofs)), t
