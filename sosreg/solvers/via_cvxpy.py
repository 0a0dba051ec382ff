"""The same program through CVXPY, with SCS or Clarabel, as a second opinion."""

import warnings
from typing import Any

import numpy as np

from sosreg.solvers.program import Program, Settings, Solution, block_map
from sosreg.symmetric import entries, psd_factors

TOL = 1e-9  # these solvers' tolerances are absolute, and the objective is often 1e-4 of y's variance
MAX_ITER = {"scs": 100_000, "clarabel": 200}
SCS_INTERRUPTED = -5


def solve(program: Program, settings: Settings, name: str) -> Solution:
    import cvxpy as cp

    spectrum, rows = program.objective.spectrum, program.rows
    x: Any = cp.Variable(len(spectrum.linear))
    root = np.sqrt(spectrum.curvatures)
    objective: Any = cp.sum_squares((root[:, None] * spectrum.inverse) @ x - spectrum.linear / root) / 2
    effects: Any = None
    if rows is not None:
        residuals = rows.target - rows.design @ x
        if rows.levels:
            effects = cp.Variable(sum(rows.levels.sizes))
            residuals -= rows.levels.indicators @ effects
        objective += rows.weights @ (cp.pos(residuals) + (rows.quantile - 1) * residuals)

    grams, equations = [], []
    for cone in program.cones:
        stacks = cone.space.stacks
        grams.append([[cp.Variable((cone.side * s.size,) * 2, PSD=True) for _ in range(s.count)] for s in stacks])
        squares = sum(
            block_map(stack.map, stack.size, cone.side) @ cp.hstack([cp.vec(Q, order="C") for Q in matrices])
            for stack, matrices in zip(stacks, grams[-1])
        )
        equations.append(squares == cone.operator @ x + cone.offset)

    signs = [x[list(program.nonnegative)] >= 0] if program.nonnegative else []
    problem = cp.Problem(cp.Minimize(objective), equations + signs)
    status = _run(
        problem, name if equations or signs or rows else "clarabel", settings
    )  # SCS refuses to run unconstrained
    if x.value is None:
        raise RuntimeError(f"{name} stopped without an answer ({status}). Raise max_iter, or use solver='auto'.")
    found = None if effects is None else effects.value
    slackness = sum(abs(e.dual_value @ (c.operator @ x.value + c.offset)) for e, c in zip(equations, program.cones))
    duals = [e.dual_value.reshape(-1, cone.space.size) for e, cone in zip(equations, program.cones)]
    prices = [abs(y[entries(cone.side)[2].diagonal(), 0].sum()) for y, cone in zip(duals, program.cones)]
    factors: list[Any] = [[psd_factors(np.array([Q.value for Q in stack])) for stack in cone] for cone in grams]
    # When SCS hits a limit, its iterate says nothing about the optimum.
    unknown = status != cp.OPTIMAL and (name == "scs" or status != cp.OPTIMAL_INACCURATE)
    bound = program.objective.floor if unknown else program.value(x.value, found) - slackness
    n_iter = max(problem.solver_stats.num_iters or 1, 1)
    return Solution(program.with_signs(x.value), factors, prices, bound, n_iter, name, status == cp.OPTIMAL, found)


def _run(problem: Any, name: str, settings: Settings) -> str:
    """Solve in CVXPY's three steps, because its one-step call reports Ctrl-C under SCS as a failure."""
    import cvxpy as cp

    tol, max_iter = settings.tol or TOL, settings.max_iter or MAX_ITER[name]
    options = {
        "scs": {"eps_abs": tol, "eps_rel": tol, "max_iters": max_iter},
        "clarabel": {"tol_gap_abs": tol / 100, "tol_gap_rel": tol, "tol_feas": tol, "max_iter": max_iter},
    }[name]
    data, chain, inverse = problem.get_problem_data(name.upper(), solver_opts=options)
    raw = chain.solve_via_data(problem, data, verbose=settings.progress is not None, solver_opts=options)
    if name == "scs" and raw["info"]["status_val"] == SCS_INTERRUPTED:
        raise KeyboardInterrupt
    try:
        with warnings.catch_warnings(action="ignore"):  # the certificate step measures the inaccuracy
            problem.unpack_results(raw, chain, inverse)
    except cp.SolverError:
        return "numerical failure"
    return problem.status
