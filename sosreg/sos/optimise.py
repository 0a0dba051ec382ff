"""Minimise an objective over the polynomials that have some shapes, and certify the answer.

The cheapest route that reaches the optimum is taken: least squares if it can be certified, and else each solver in
turn. Every answer is repaired into a certificate, and its gap to the optimum is measured after that.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sosreg import solvers
from sosreg.solvers.objective import Quadratic, QuantileRows, relative
from sosreg.solvers.program import Cone, Program, Settings, Solution, WarmStart, join_blocks
from sosreg.sos.certificate import Certificate
from sosreg.sos.encoding import Encoding
from sosreg.sos.interior import interior
from sosreg.sos.magnitude import Rescaling, cone_sizes
from sosreg.sos.parametrisation import Parametrisation
from sosreg.sos.repair import Candidate, repair
from sosreg.symmetric import entries, psd_factors, split_blocks

OPTIMAL = 1e-4  # a fit this close to the optimum, relatively, needs no warning and no second solver
ROUGH = 3e-4  # a gap at which validation losses are good to about 1e-4
EXACT = 1e-9  # least squares is the answer if its certificate costs no more than this
BINDING = 1e-4  # an inequality binds if its price is this share of the objective; a slack one's is near the gap
TOUCHING = 1e-9  # an eigenvalue above minus this may be a zero, rounded

RESCALINGS = 3  # the first finds their size, and the others a margin that covers the solver's residual
TIGHT = 1e-11  # a solver stops for the gap's sake; this keeps it going until that residual is rounding
LEAST_MARGIN, MOST_MARGIN = 2e-11, 1e-4  # from just above the rounding in a certificate, to a cost that shows
MARGIN_GROWTH = 4.0  # over what the last answer lacked, since each solve leaves another residual


@dataclass(frozen=True)
class Optimum:
    certificate: Certificate
    c: np.ndarray  # every block of the parametrisation, with the certificate's polynomial
    x: np.ndarray
    solution: Solution
    value: float
    gap: float  # to the optimum, relative to the objective, after the repair
    binding: tuple[bool, ...]  # for each proof, whether its inequality holds the fit back
    deficit: float  # the most that a row of the solver's own certificate lacked


def _entry_coefficients(cone: Cone, x: np.ndarray) -> np.ndarray:
    """The polynomial in each entry of the cone's matrix, as the columns of a (U, E) array."""
    return np.asarray(cone.operator @ x + cone.offset).reshape(-1, cone.space.size).T


def holds_at_nodes(cone: Cone, x: np.ndarray) -> bool:
    """A quick necessary test of feasibility."""
    _, _, place = entries(cone.side)
    values = cone.space.evaluation @ _entry_coefficients(cone, x)
    return bool(np.linalg.eigvalsh(values[:, place]).min() > -TOUCHING)


def _is_plainly_feasible(cone: Cone, x: np.ndarray) -> bool:
    """A quick sufficient test: the constant matrix outweighs the other coefficients."""
    _, _, place = entries(cone.side)
    matrices = _entry_coefficients(cone, x)[:, place]
    others = np.abs(matrices[1:]).sum(axis=(0, 1))
    return bool(np.linalg.eigvalsh(matrices[0] - np.diag(others)).min() >= 0)


def _match(cone: Cone, x: np.ndarray, factors: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """Factors of the Gram matrices nearest to the given ones (or to zero) that meet the cone's equations at x."""
    stacks, side = cone.space.stacks, cone.side
    residual = _entry_coefficients(cone, x)
    grams = [F @ F.mT for F in factors]
    for stack, Q in zip(stacks, grams):
        residual -= stack.map @ split_blocks(Q, side)
    multipliers = cone.space.inverse_normal @ residual
    matched = [join_blocks(stack.map.T @ multipliers, side, stack) for stack in stacks]
    if grams:
        matched = [change + Q for change, Q in zip(matched, grams)]
    return [psd_factors(Q) for Q in matched]


class Optimiser:
    """Minimises objectives over one encoding, in the variables of its parametrisation or of an extension of it.

    `nonnegative` lists places in x, outside the encoding's own blocks, that must be 0 or more.
    """

    def __init__(
        self,
        encoding: Encoding,
        parametrisation: Parametrisation,
        solver: str,
        settings: Settings,
        nonnegative: Sequence[int] = (),
    ) -> None:
        self.encoding, self.parametrisation = encoding, parametrisation
        self.solver, self.settings = solver, settings
        self.nonnegative = tuple(map(int, nonnegative))
        self.cones = encoding.cones(parametrisation)
        self.inside = interior(encoding)
        self.enough = max(OPTIMAL, 10 * (settings.tol or 0))  # a larger gap deserves a warning

    def changed(self, W: np.ndarray | None) -> Self:
        """The same in variables x', with x = W x'. None is the identity."""
        if W is None:
            return self
        assert not self.nonnegative
        other = copy(self)
        other.parametrisation = self.parametrisation.changed(W)
        other.cones = tuple(replace(cone, operator=cone.operator @ W) for cone in self.cones)
        return other

    def certify(
        self, objective: Quadratic, rows: QuantileRows | None = None, start: WarmStart | None = None
    ) -> Optimum:
        """The best certified polynomial that the solvers find."""
        program = Program(objective, self.cones, rows, self.nonnegative)
        if not len(objective.q):  # the shapes leave a single polynomial
            program = Program(replace(objective, constant=program.value(objective.q)), ())
        is_promising = self._has_signed_minimiser(program) and all(
            holds_at_nodes(cone, objective.minimiser) for cone in self.cones
        )

        best = None
        if is_promising and (self.solver == "auto" or not self.cones):
            best = self._least_squares(program, near=None)
        if best is None:
            best = self._solve_at_scale(program, self._solve(program, start))
            if is_promising:
                best = self._least_squares(program, near=best.solution) or best
        if not best.certificate.verify():
            raise RuntimeError(
                f"The answer of the solver {best.solution.solver!r} could not be certified. Lower `degree`, or try "
                "another `solver`."
            )
        return best

    def estimate(
        self, objective: Quadratic, rows: QuantileRows | None, roughly: bool, start: WarmStart | None = None
    ) -> Solution | None:
        """The optimum without its certificate, for a fit that is only scored; None if that takes `certify`."""
        if not len(objective.q):
            return None
        program = Program(objective, self.cones, rows, self.nonnegative)
        if self._has_signed_minimiser(program) and all(
            _is_plainly_feasible(cone, objective.minimiser) for cone in self.cones
        ):
            return Solution(objective.minimiser, [], [], objective.floor, 1, "least_squares", converged=True)

        settings = self.settings
        # On ill-conditioned rows, a small gap in a sum of squares can hide a large change in the predictions.
        if roughly and not settings.tol and (rows is not None or program.is_well_conditioned):
            settings = replace(settings, tol=ROUGH)
        attempts = solvers.attempts(program, self.solver, settings, start)
        return next((solution for solution in attempts if solution.converged), None)

    def _has_signed_minimiser(self, program: Program) -> bool:
        """Whether the program is least squares, and its unconstrained minimiser has the signs asked of x."""
        return program.rows is None and bool((program.objective.minimiser[list(self.nonnegative)] >= 0).all())

    def _solve(self, program: Program, start: WarmStart | None) -> Optimum:
        good_gap = 2 * self.settings.tol if self.settings.tol else OPTIMAL
        found = []
        for solution in solvers.attempts(program, self.solver, self.settings, start):
            found.append(self._repair(program, solution))
            if found[-1].gap <= good_gap:
                break
        return min(found, key=lambda optimum: optimum.value)

    def _solve_at_scale(self, program: Program, first: Optimum) -> Optimum:
        """If a change of variables has left a wide gap, solve again with the cones scaled to the answer's size."""
        # Only the interior point method reaches the accuracy that this needs; and `max_iter` is the user's budget.
        can_help = self.parametrisation.mixing is not None and first.solution.solver == "interior_point"
        if first.gap <= self.enough or not can_help or not program.cones or self.settings.max_iter:
            return first
        found, margin = [first], LEAST_MARGIN
        sizes = cone_sizes(program, first.solution.x)
        for _ in range(RESCALINGS):
            rescaling = Rescaling(sizes, margin)
            attempts = solvers.attempts(rescaling.apply(program), "interior_point", replace(self.settings, tol=TIGHT))
            last = self._repair(program, rescaling.undo(next(attempts)))
            if last.gap <= self.enough:
                return last
            found.append(last)
            sizes = cone_sizes(program, last.solution.x)
            margin = min(margin + MARGIN_GROWTH * last.deficit / sizes.max(), MOST_MARGIN)
        best = min(found, key=lambda optimum: optimum.value)
        # No solve went well, so none of their bounds is to be trusted over another.
        return replace(best, gap=program.relative_gap(best.value, min(each.solution.bound for each in found)))

    def _least_squares(self, program: Program, near: Solution | None) -> Optimum | None:
        """The unconstrained minimiser, if Gram matrices near a solver's (or near zero) certify it."""
        x = program.objective.minimiser
        solution = Solution(
            x=x,
            factors=[_match(cone, x, near.factors[i] if near else ()) for i, cone in enumerate(self.cones)],
            prices=[0.0] * len(self.cones),
            bound=program.value(x),
            n_iter=near.n_iter if near else 1,
            solver=near.solver if near else "least_squares",
            converged=True,
        )
        found = self._repair(program, solution)
        return found if found.gap <= EXACT or not self.cones else None

    def _repair(self, program: Program, solution: Solution) -> Optimum:
        encoding, parametrisation = self.encoding, self.parametrisation
        c, own = parametrisation.coefficients(solution.x), parametrisation.blocks["polynomial"]
        answer = Candidate.measure(encoding, c[own].copy(), solution.factors)
        certificate, share_moved = repair(encoding, answer, self.inside)
        c[own] = certificate.polynomial.coefficients
        x = parametrisation.variables(c) if share_moved else solution.x

        value = program.value(x, solution.effects)
        height = value - program.objective.floor
        binding = encoding.binding([relative(price, height) > BINDING for price in solution.prices])
        gap = program.relative_gap(value, solution.bound)
        return Optimum(certificate, c, x, solution, value, gap, binding, -float(answer.slack.min(initial=0.0)))
