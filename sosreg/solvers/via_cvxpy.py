"""The same program through CVXPY, with SCS or Clarabel, as a second opinion.

Their status is not taken as a bound: that is computed from their multipliers, as for splitting.
"""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from sosreg.solvers.duality import lower_bound, price
from sosreg.solvers.objective import QuantileRows
from sosreg.solvers.program import Cone, Program, Settings, Solution, block_map
from sosreg.symmetric import psd_factors

if TYPE_CHECKING:  # importing CVXPY takes longer than most fits
    import cvxpy as cp

TOL = 1e-9  # these solvers' tolerances are absolute, and the objective is often 1e-4 of y's variance
MAX_ITER = {"scs": 100_000, "clarabel": 200}
SCS_INTERRUPTED = -5


class _ConeModel:
    """A cone's Gram matrices and its equation."""

    def __init__(self, cone: Cone, x: "cp.Variable") -> None:
        import cvxpy as cp

        self.stacks = []  # each stack's flattened Gram matrices, and their side
        squares: cp.Expression = cp.Constant(0)
        for stack in cone.space.stacks:
            side = cone.side * stack.size
            flat: cp.Expression
            if side == 1:
                flat = cp.Variable(stack.count, nonneg=True)
            else:
                flat = cp.hstack([cp.vec(cp.Variable((side, side), PSD=True), order="C") for _ in range(stack.count)])
            self.stacks.append((flat, side))
            squares += block_map(stack.map, stack.size, cone.side) @ flat
        self.equation = squares == cone.operator @ x + cone.offset

    def factors(self) -> list[np.ndarray]:
        return [psd_factors(np.asarray(flat.value).reshape(-1, side, side)) for flat, side in self.stacks]


class _RowModel:
    """A quantile loss, with each residual as the difference of two parts that are not negative."""

    def __init__(self, rows: QuantileRows, x: "cp.Variable") -> None:
        import cvxpy as cp

        residuals = rows.target - rows.design @ x
        self.effects = None
        if rows.levels:
            self.effects = cp.Variable(rows.n_levels)
            residuals -= rows.levels.indicators @ self.effects
        above = cp.Variable(len(rows.target), nonneg=True)
        below = cp.Variable(len(rows.target), nonneg=True)
        self.loss = rows.weights @ (rows.quantile * above + (1 - rows.quantile) * below)
        self.equation = residuals == above - below


def solve(program: Program, settings: Settings, name: str) -> Solution:
    import cvxpy as cp

    spectrum = program.objective.spectrum
    x = cp.Variable(len(spectrum.linear))
    root = np.sqrt(spectrum.curvatures)
    objective = cp.sum_squares((root[:, None] * spectrum.inverse) @ x - spectrum.linear / root) / 2
    cones = [_ConeModel(cone, x) for cone in program.cones]
    equations = [cone.equation for cone in cones]
    rows = _RowModel(program.rows, x) if program.rows else None
    if rows:
        objective += rows.loss
        equations.append(rows.equation)

    problem = cp.Problem(cp.Minimize(objective), equations)
    status = _run(problem, name if equations else "clarabel", settings)  # SCS refuses to run unconstrained
    if x.value is None:
        raise RuntimeError(f"{name} stopped without an answer ({status}). Raise max_iter, or use solver='auto'.")
    found = np.asarray(x.value)
    multipliers = [np.atleast_1d(cone.equation.dual_value) for cone in cones]
    effects = np.asarray(rows.effects.value) if rows and rows.effects is not None else None
    return Solution(
        x=found,
        factors=[cone.factors() for cone in cones],
        prices=[price(cone, y) for cone, y in zip(program.cones, multipliers)],
        bound=lower_bound(program, found, multipliers, effects, rows.equation.dual_value if rows else None),
        n_iter=problem.solver_stats.num_iters or 1,
        solver=name,
        converged=status == cp.OPTIMAL,
        effects=effects,
    )


def _run(problem: "cp.Problem", name: str, settings: Settings) -> str:
    """Solve in CVXPY's three steps, because its one-step call reports Ctrl-C under SCS as a failure."""
    import cvxpy as cp

    tol = settings.tol or TOL
    max_iter = settings.max_iter or MAX_ITER[name]
    if name == "scs":
        options = {"eps_abs": tol, "eps_rel": tol, "max_iters": max_iter}
    else:
        options = {"tol_gap_abs": tol / 100, "tol_gap_rel": tol, "tol_feas": tol, "max_iter": max_iter}
    data, chain, inverse = problem.get_problem_data(name.upper(), solver_opts=options)
    raw = chain.solve_via_data(problem, data, verbose=settings.progress is not None, solver_opts=options)
    if name == "scs" and raw["info"]["status_val"] == SCS_INTERRUPTED:
        raise KeyboardInterrupt
    try:
        with warnings.catch_warnings(action="ignore"):  # the certificate step measures the inaccuracy
            problem.unpack_results(raw, chain, inverse)
    except cp.SolverError:
        return "numerical failure"
    return str(problem.status)
