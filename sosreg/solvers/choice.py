"""Which solvers to try, and in what order."""

from collections.abc import Iterator
from functools import partial
from math import inf

from sosreg.limits import memory_limit, require_memory
from sosreg.solvers import interior_point, splitting, via_cvxpy
from sosreg.solvers.costs import iteration_seconds, memory
from sosreg.solvers.program import Program, Settings, Sizes, Solution, WarmStart, n_equations
from sosreg.solvers.signs import solve_with_signs_as_cones

SOLVERS = ("auto", "interior_point", "splitting", "scs", "clarabel")
NEWTON_ITERATIONS = 12  # as they usually come out
SPLITTING_ITERATIONS = 150  # likewise, for a matrix that only has a sign, on well-conditioned rows
HARDER = 3.0  # splitting's work grows by this factor without such a matrix, and again on ill-conditioned rows
NEGLIGIBLE_SECONDS = 0.02  # a program this small always gets the more accurate method
REPEATABLE_SECONDS = 1.0  # the most to spend on a repeatable answer when the rows do not determine one


def ranked(program: Program) -> tuple[list[str], float]:
    """The solvers that "auto" tries, and how many iterations of splitting cost as much as the other."""
    if program.rows is not None or program.nonnegative or not program.cones:
        return ["interior_point"], inf
    newton_step, splitting_step = iteration_seconds(program)
    newton = NEWTON_ITERATIONS * newton_step
    if newton < NEGLIGIBLE_SECONDS:
        return ["interior_point"], inf

    expected = SPLITTING_ITERATIONS * splitting_step
    if not program.has_signed_matrix:
        expected *= HARDER
    if not program.is_well_conditioned:
        expected *= HARDER
        # Among equally good fits, only the interior point method picks the same one every time.
        if newton <= REPEATABLE_SECONDS and not program.objective.is_determined:
            expected = inf
    names = ["interior_point", "splitting"] if newton < expected else ["splitting", "interior_point"]
    return names, newton / splitting_step


def require_size(solver: str, n_variables: int, cones: Sizes, has_rows: bool = False) -> None:
    """Refuse a program that would not fit in memory, before any of it is built."""
    names = [solver]
    if solver == "auto":
        names = ["interior_point"] if has_rows else ["interior_point", "splitting"]
    largest_side = max((side * space.dimensions[0][1] for space, side in cones), default=0)
    require_memory(
        min(memory(name, n_variables, cones) for name in names),
        f"A program with {n_variables:,} coefficients, {sum(n_equations(*cone) for cone in cones):,} equations and "
        f"Gram matrices of side up to {largest_side:,}",
        "Lower `degree` or `order`, or give the shapes fewer features",
    )


def attempts(program: Program, solver: str, settings: Settings, start: WarmStart | None = None) -> Iterator[Solution]:
    """The answers of the solvers that are worth trying, one after another, until the caller has a good one."""
    if solver == "splitting" and program.rows is not None:
        raise ValueError("solver='splitting' cannot fit a quantile loss. Use solver='auto'.")
    n_variables, cones = len(program.objective.q), program.sizes
    candidates, patience = ranked(program) if solver == "auto" else ([solver], inf)
    names = [name for name in candidates if memory(name, n_variables, cones) <= memory_limit()]
    if not names:
        require_size(candidates[0], n_variables, cones)
    if settings.max_iter:  # the user has set the budget
        names = names[:1]
    if len(names) == 1:
        patience = inf

    for name in names:
        if name == "interior_point" or (name == "splitting" and not program.cones):
            yield interior_point.solve(program, settings, start)
        elif name == "splitting":
            solve = partial(splitting.solve, settings=settings, start=start, patience=patience)
            yield solve_with_signs_as_cones(solve, program)
        else:
            yield solve_with_signs_as_cones(partial(via_cvxpy.solve, settings=settings, name=name), program)
