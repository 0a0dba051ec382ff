"""Estimates of each solver's time and memory, from a program's sizes.

The time of an iteration is a sum of amounts of work, each at its rate. Only ratios of times decide anything, so the
rates need not be this machine's. `examples/comparisons/solver_costs.py` fits them again.
"""

from typing import NamedTuple

import numpy as np

from sosreg.solvers.program import GramSpace, Program, Sizes, n_equations


class NewtonWork(NamedTuple):
    families: float  # of like cones, each with its own calls
    operations: float  # in factorisations and triangular solves
    products: float  # of two nodes' values, which form the Schur complements
    elements: float  # of Gram matrices


class SplittingWork(NamedTuple):
    families: float
    elements: float
    entries: float  # of the N x N factor and of the operators, which each iteration reads


NEWTON_SECONDS = NewtonWork(families=4e-4, operations=3e-11, products=4e-9, elements=3e-7)
SPLITTING_SECONDS = SplittingWork(families=1.3e-4, elements=3.3e-8, entries=4e-10)
SCHUR_ENTRY = 100  # moving an entry of a Schur complement into place costs about as much as this many operations
SPARSE_ENTRY = 4  # an operator's entry is read twice, with its index, and so counts as this many of a factor

# Copies held at a solver's peak, in floats for each thing counted.
NORMAL_COPIES = 8  # of an N x N matrix
SPLITTING_COPIES = 90  # of the Gram matrices; about half are what acceleration remembers
CLARABEL_COPIES = 7  # of the square of a Gram matrix's triangle


def _elements(space: GramSpace, side: int) -> int:
    return sum(count * (side * size) ** 2 for count, size in space.dimensions)


def _products(space: GramSpace, side: int) -> int:
    return sum(count for count, _ in space.dimensions) * (side * space.size) ** 2


def newton_work(program: Program) -> NewtonWork:
    sizes = program.sizes
    operations = len(program.objective.q) ** 3 / 3
    for cone in program.cones:
        equations, width = len(cone.offset), len(cone.touched)
        operations += equations**2 * (equations / 3 + width + SCHUR_ENTRY) + equations * width**2
    return NewtonWork(
        families=len(set(sizes)),
        operations=operations,
        products=sum(_products(*cone) for cone in sizes),
        elements=sum(_elements(*cone) for cone in sizes),
    )


def splitting_work(program: Program) -> SplittingWork:
    sizes = program.sizes
    entries = len(program.objective.q) ** 2 + SPARSE_ENTRY * sum(cone.n_nonzeros for cone in program.cones)
    return SplittingWork(len(set(sizes)), sum(_elements(*cone) for cone in sizes), entries)


def iteration_seconds(program: Program) -> tuple[float, float]:
    """For the interior point method, and for splitting."""
    newton = np.dot(NEWTON_SECONDS, newton_work(program))
    splitting = np.dot(SPLITTING_SECONDS, splitting_work(program))
    return float(newton), float(splitting)


def memory(name: str, n_variables: int, cones: Sizes) -> float:
    """The bytes that a solver needs at its peak, roughly."""
    floats = float(NORMAL_COPIES * n_variables**2)
    for space, side in cones:
        equations = n_equations(space, side)
        if name == "interior_point":
            schur = 2 * equations**2 + 3 * _products(space, side) + 2 * side**4  # with the tables of its pairings
            floats += schur + 4 * equations * n_variables
        elif name == "clarabel":
            triangles = sum(count * ((side * size) ** 2 / 2) ** 2 for count, size in space.dimensions)
            floats += CLARABEL_COPIES * triangles + equations**2
        else:
            floats += SPLITTING_COPIES * _elements(space, side) + 2 * space.size**2
    for space in {space for space, _ in cones}:  # the operators that cones of one space share
        floats += space.size * (6 * space.size + 3 * _elements(space, 1))
    return 8 * floats
