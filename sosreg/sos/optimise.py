"""Minimise an objective over the polynomials that have some shapes, and certify the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosreg import solvers
from sosreg.solvers.objective import Quadratic, QuantileRows, relative
from sosreg.solvers.program import Cone, Program, Settings, Solution, join_blocks
from sosreg.sos.certificate import Certificate
from sosreg.sos.encoding import Encoding
from sosreg.sos.repair import Candidate, interior, repair
from sosreg.symmetric import entries, psd_factors, split_blocks

OPTIMAL = 1e-4  # a fit this close to the optimum, relatively, needs no warning and no second solver
ROUGH = 3e-4  # a gap at which validation losses are good to about 1e-4
EXACT = 1e-9  # least squares is the answer if its certificate costs no more than this
BINDING = 1e-4  # an inequality binds if its price is this share of the objective; a slack one's is near the gap
TOUCHING = 1e-9  # an eigenvalue above minus this may be a zero, rounded


@dataclass(frozen=True)
class Optimum:
    certificate: Certificate
    x: np.ndarray
    solution: Solution
    value: float
    gap: float  # to the optimum, relative to the objective, after the repair
    binding: tuple[bool, ...]  # for each proof, whether its inequality holds the fit back


def holds_at_nodes(cone: Cone, x: np.ndarray) -> bool:
    """A quick necessary test of feasibility."""
    columns = (cone.operator @ x + cone.offset).reshape(-1, cone.space.size).T
    values = cone.space.evaluation @ columns
    return bool(np.linalg.eigvalsh(values[:, entries(cone.side)[2]]).min() > -TOUCHING)


def _is_plainly_feasible(cone: Cone, x: np.ndarray) -> bool:
    """A quick sufficient test: the constant matrix outweighs the other coefficients."""
    matrices = (cone.operator @ x + cone.offset).reshape(-1, cone.space.size).T[:, entries(cone.side)[2]]
    return bool(np.linalg.eigvalsh(matrices[0] - np.diag(np.abs(matrices[1:]).sum(axis=(0, 1)))).min() >= 0)


def _match(cone: Cone, x: np.ndarray, factors: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """Factors of the Gram matrices nearest to the given ones (or to zero) that meet the cone's equations at x."""
    space, m = cone.space, cone.side
    residual = (cone.operator @ x + cone.offset).reshape(-1, space.size).T
    grams = [F @ F.mT for F in factors]
    for stack, Q in zip(space.stacks, grams):
        residual -= stack.map @ split_blocks(Q, m)
    multipliers = space.inverse_normal @ residual
    changes = [join_blocks(stack.map.T @ multipliers, m, stack) for stack in space.stacks]
    return [psd_factors(change + grams[i] if grams else change) for i, change in enumerate(changes)]


class Optimiser:
    """Minimises objectives over one encoding. Their variables are the encoding's, then `n_extra` free ones."""

    def __init__(self, encoding: Encoding, n_extra: int, solver: str, settings: Settings) -> None:
        self.encoding, self.solver, self.settings = encoding, solver, settings
        self.cones = encoding.cones(len(encoding.free) + n_extra)
        self.inside = interior(encoding)
        self._trail: Sequence[object] = ()
        self.enough = max(OPTIMAL, 10 * (settings.tol or 0))

    def certify(self, objective: Quadratic, rows: QuantileRows | None = None) -> Optimum:
        """The best certified polynomial that the solvers find."""
        program = Program(objective, self.cones, rows)
        if not len(objective.q):  # the shapes leave a single polynomial
            program = Program(Quadratic(objective.P, objective.q, program.value(objective.q)), ())
        promising = program.rows is None and all(holds_at_nodes(cone, objective.minimiser) for cone in self.cones)
        best = self._least_squares(program, None) if promising and (self.solver == "auto" or not self.cones) else None
        if best is None:
            best = self._solve(program)
            best = (self._least_squares(program, best.solution) if promising else None) or best
        if not best.certificate.verify():
            raise RuntimeError(
                f"The answer of the solver {best.solution.solver!r} could not be certified. Lower `degree`, or try "
                "another `solver`."
            )
        return best

    def estimate(self, objective: Quadratic, rows: QuantileRows | None, roughly: bool) -> Solution | None:
        """The optimum without its certificate, for a fit that is only scored; None if that takes the full path.

        Each call starts from the one before it.
        """
        if rows is None and all(_is_plainly_feasible(cone, objective.minimiser) for cone in self.cones):
            return Solution(objective.minimiser, [], [], 0.0, 1, "least_squares", True)
        # On ill-conditioned rows, a small gap in the objective can hide a large change in the predictions.
        rough = roughly and rows is None and objective.is_well_conditioned
        settings = replace(self.settings, trail=self._trail, tol=self.settings.tol or (ROUGH if rough else None))
        found = (
            solvers.attempts(Program(objective, self.cones, rows), self.solver, settings) if len(objective.q) else ()
        )
        solution = next((each for each in found if each.converged), None)
        self._trail = solution.trail if solution else ()
        return solution

    def _solve(self, program: Program) -> Optimum:
        found = []
        for solution in solvers.attempts(program, self.solver, self.settings):
            found.append(self._repair(program, solution))
            if found[-1].gap <= (2 * self.settings.tol if self.settings.tol else OPTIMAL):
                break
        return min(found, key=lambda optimum: optimum.value)

    def _least_squares(self, program: Program, near: Solution | None) -> Optimum | None:
        """The unconstrained minimiser, if Gram matrices near a solver's (or near zero) certify it."""
        x = program.objective.minimiser
        factors = [_match(cone, x, near.factors[i] if near else ()) for i, cone in enumerate(self.cones)]
        n_iter, name = (near.n_iter, near.solver) if near else (1, "least_squares")
        found = self._repair(program, Solution(x, factors, [0.0] * len(factors), program.value(x), n_iter, name, True))
        return found if found.gap <= EXACT or not self.cones else None

    def _repair(self, program: Program, solution: Solution) -> Optimum:
        encoding = self.encoding
        answer = Candidate.measure(encoding, encoding.coefficients(solution.x), solution.factors)
        certificate, t = repair(encoding, answer, self.inside)
        x, count = solution.x.copy(), len(encoding.free)
        x[:count] += t * (encoding.variables(self.inside.c) - x[:count])
        value = program.value(x, solution.effects)
        binds = (relative(price, value) > BINDING for price in solution.prices)
        binding = tuple(bool(each.side and next(binds)) for each in encoding.constraints)
        return Optimum(certificate, x, solution, value, relative(value - max(solution.bound, 0.0), value), binding)
