"""Which solver to use, from estimates of each one's memory and time."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from sosreg.limits import memory_limit, require_memory
from sosreg.solvers import interior_point
from sosreg.solvers.program import Program, Settings, Sizes, Solution, WarmStart, n_equations

SOLVERS = ("auto", "interior_point", "splitting", "scs", "clarabel")
NEWTON_ITERATIONS, SPLITTING_ITERATIONS = 12, 150  # as they usually come out
NEGLIGIBLE_SECONDS = 0.02  # a program this small always gets the more accurate method
REPEATABLE_SECONDS = 1.0  # the most to spend on a repeatable answer when the rows do not determine one


def memory(name: str, n_variables: int, cones: Sizes) -> float:
    """The bytes that a solver needs at its peak, roughly."""
    floats = 8.0 * n_variables**2
    for space, side in cones:
        equations = n_equations(space, side)
        blocks = [(count, (side * size) ** 2) for count, size in space.dimensions]
        if name == "interior_point":
            products = sum(count for count, _ in blocks) * (side * space.size) ** 2
            floats += 2 * equations**2 + 4 * equations * n_variables + 3 * products + 2 * side**4
        elif name == "clarabel":
            floats += sum(7 * count * (squared / 2) ** 2 for count, squared in blocks) + equations**2
        else:
            floats += 60 * sum(count * squared for count, squared in blocks) + 2 * space.size**2
    for space in {space for space, _ in cones}:  # the operators that cones of one space share
        floats += space.size * (6 * space.size + 3 * sum(count * size**2 for count, size in space.dimensions))
    return 8 * floats


def _seconds(n_variables: int, cones: Sizes) -> tuple[float, float]:
    """The time of the interior point method, and of one iteration of splitting. Only their ratio matters."""
    families, flops, products, elements = len(set(cones)), 0.0, 0, 0
    for space, side in cones:
        equations = n_equations(space, side)
        flops += equations**2 * (equations / 3 + n_variables + 100) + equations * n_variables**2
        products += sum(count for count, _ in space.dimensions) * (side * space.size) ** 2
        elements += sum(count * (side * size) ** 2 for count, size in space.dimensions)
    newton = 4e-4 * families + flops / 3.3e10 + 4e-9 * products + 3e-7 * elements
    return NEWTON_ITERATIONS * newton, 1.3e-4 * families + 3.3e-8 * elements + 4e-10 * n_variables**2


def _ranked(program: Program) -> tuple[list[str], float]:
    """The solvers that "auto" tries, and how many iterations of splitting cost as much as the other."""
    direct, iteration = _seconds(len(program.objective.q), program.sizes)
    if program.rows is not None or program.nonnegative or direct < NEGLIGIBLE_SECONDS:
        return ["interior_point"], inf
    expected = SPLITTING_ITERATIONS * (1.0 if program.has_signed_matrix else 3.0)
    if not program.objective.is_well_conditioned:
        # Among equally good fits, only the interior point method picks the same one every time.
        expected = 3 * expected if direct > REPEATABLE_SECONDS or program.objective.is_determined else inf
    names = ["splitting", "interior_point"]
    return names[::-1] if direct < expected * iteration else names, direct / iteration


def require_size(solver: str, n_variables: int, cones: Sizes, has_rows: bool = False) -> None:
    """Refuse a program that would not fit in memory, before any of it is built."""
    names = [solver] if solver != "auto" else ["interior_point"] + ["splitting"] * (not has_rows)
    needed = min(memory(name, n_variables, cones) for name in names)
    side = max((side * space.dimensions[0][1] for space, side in cones), default=0)
    require_memory(
        needed,
        f"A program with {n_variables:,} coefficients, {sum(n_equations(*cone) for cone in cones):,} equations and "
        f"Gram matrices of side up to {side:,}",
        "Lower `degree` or `order`, or give the shapes fewer features",
    )


def attempts(program: Program, solver: str, settings: Settings, start: WarmStart | None = None) -> Iterator[Solution]:
    """The answers of the solvers that are worth trying, one after another, until the caller has a good one."""
    start = start or settings.trail or None  # type: ignore[assignment]
    n_variables, cones = len(program.objective.q), program.sizes
    names, patience = _ranked(program) if solver == "auto" else ([solver], inf)
    names = [name for name in names if memory(name, n_variables, cones) <= memory_limit()]
    if not names:
        require_size("interior_point" if solver == "auto" else solver, n_variables, cones)
    if settings.max_iter:  # the user has set the budget
        names = names[:1]
    for name in names:
        if name == "interior_point":
            yield interior_point.solve(program, settings, start)
        elif name == "splitting":
            from sosreg.solvers import splitting

            yield splitting.solve(program, replace(settings, patience=patience if len(names) > 1 else inf), start)
        else:
            from sosreg.solvers import via_cvxpy

            yield via_cvxpy.solve(program, settings, name)
