"""Which solver to use, from estimates of each one's memory and time."""

from collections.abc import Iterator
from dataclasses import replace

from sosreg.limits import memory_limit, require_memory
from sosreg.solvers import interior_point, splitting, via_cvxpy
from sosreg.solvers.program import GramSpace, Program, Settings, Sizes, Solution

SOLVERS = ("auto", "interior_point", "splitting", "scs", "clarabel")


def _equations(space: GramSpace, side: int) -> int:
    return side * (side + 1) // 2 * space.size


def memory(name: str, n_variables: int, cones: Sizes) -> float:
    """The bytes that a solver needs at its peak, roughly."""
    floats = 6.0 * n_variables**2
    for space, side in cones:
        equations = _equations(space, side)
        blocks = [(count, (side * size) ** 2) for count, size in space.dimensions]
        if name == "interior_point":
            products = sum(count for count, _ in blocks) * (side * space.size) ** 2
            floats += 2 * equations**2 + 4 * equations * n_variables + 3 * products + 2 * side**4
        elif name == "clarabel":
            floats += sum(7 * count * (squared / 2) ** 2 for count, squared in blocks) + equations**2
        else:
            floats += 60 * sum(count * squared for count, squared in blocks)
    return 8 * (floats + sum(6 * space.size**2 for space in {space for space, _ in cones}))


def _seconds(n_variables: int, cones: Sizes) -> tuple[float, float]:
    """The time of the interior point method and of one iteration of splitting, on one machine; only their ratio matters."""
    newton = sum(
        (e := _equations(space, side)) ** 2 * (e / 3 + n_variables + 250) + e * n_variables**2 for space, side in cones
    )
    projection = sum(count * (side * size) ** 3 for space, side in cones for count, size in space.dimensions)
    return 12 * (5e-4 + newton / 3e10), 2e-4 + projection / 6e9


def _candidates(solver: str, n_variables: int, cones: Sizes, has_rows: bool) -> list[str]:
    if solver != "auto":
        return [solver]
    if has_rows:
        return ["interior_point"]
    direct, iteration = _seconds(n_variables, cones)
    return ["interior_point"] if direct <= 300 * iteration else ["splitting", "interior_point"]


def require_size(solver: str, n_variables: int, cones: Sizes, has_rows: bool = False) -> None:
    """Refuse a program that would not fit in memory, before any of it is built."""
    needed = min(memory(name, n_variables, cones) for name in _candidates(solver, n_variables, cones, has_rows))
    side = max((side * space.dimensions[0][1] for space, side in cones), default=0)
    require_memory(
        needed,
        f"A program with {n_variables:,} coefficients, {sum(_equations(*cone) for cone in cones):,} equations and "
        f"Gram matrices of side up to {side:,}",
        "Lower `degree` or `order`, or give the shapes fewer features",
    )


def attempts(program: Program, solver: str, settings: Settings) -> Iterator[Solution]:
    """The answers of the solvers that are worth trying, one after another, until the caller has a good one."""
    n_variables, cones = len(program.objective.q), program.sizes
    require_size(solver, n_variables, cones, program.rows is not None)
    names = _candidates(solver, n_variables, cones, program.rows is not None)
    names = [name for name in names if memory(name, n_variables, cones) <= memory_limit()]
    if len(names) > 1 and not settings.max_iter:
        direct, iteration = _seconds(n_variables, cones)
        settings = replace(settings, patience=direct / iteration)
    for name in names[:1] if settings.max_iter else names:
        if name == "interior_point":
            yield interior_point.solve(program, settings)
        elif name == "splitting":
            yield splitting.solve(program, settings)
        else:
            yield via_cvxpy.solve(program, settings, name)
