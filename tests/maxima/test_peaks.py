"""Newton's ascent and the branch and bound on plain polynomials, against closed forms and dense grids."""

import numpy as np
import pytest
import sympy

from sosreg import Polynomial
from sosreg.maxima.ascent import ascend
from sosreg.maxima.branching import maximize
from sosreg.maxima.cells import Cells
from sosreg.maxima.peaks import Peaks
from sosreg.polynomials import Basis

a, b = sympy.symbols("a b")


def random_columns(basis, count, seed):
    h = np.random.default_rng(seed).normal(size=(basis.size, count))
    return h / np.abs(h).sum(axis=0)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (-((a - 0.3) ** 2) - (a + b) ** 2 - (a - 0.3) ** 4, [0.3, -0.3]),
        (-((a - 2) ** 2) - (b - a / 2) ** 2, [1, 0.5]),
        (-100 * (a - b) ** 2 + (a + b) / 1000, [1, 1]),
        (a**2 - b**2, [1, 0]),
    ],
    ids=["inside", "on an edge", "along a ridge", "off a saddle"],
)
def test_ascent_reaches_the_local_maximum(expression, expected):
    p = Polynomial.from_sympy(expression, {a: (-1, 1), b: (-1, 1)})
    column = p.coefficients[:, None] / np.abs(p.coefficients).sum()
    point, _ = ascend(column, p.basis, np.array([[0.1, 0.6]]))
    np.testing.assert_allclose(point[0], expected, atol=1e-9)


@pytest.mark.parametrize("radius", [0.5, 0.1, 0.02])
def test_no_point_of_a_cell_exceeds_its_bound(radius):
    basis, rng, count = Basis.full(2, 5), np.random.default_rng(0), 400
    h = random_columns(basis, count, seed=1)
    cells = Cells(rng.uniform(radius - 1, 1 - radius, (count, 2)), np.full((count, 2), radius))
    found = Peaks(h, basis, np.full(count, -np.inf)).examine(np.arange(count), cells)
    for u in np.clip(rng.uniform(-1.3, 1.3, (300, 2)), -1, 1):
        assert ((basis.design(cells.center + radius * u) * h).sum(axis=0) <= found.upper + 1e-14).all()


@pytest.mark.parametrize(("n", "degree", "cuts"), [(1, 9, 2000), (2, 5, 100), (3, 4, 24)])
def test_the_highest_of_many_peaks_is_found(n, degree, cuts):
    basis = Basis.full(n, degree)
    h = random_columns(basis, 40, seed=n)
    found = maximize(Peaks(h, basis, np.full(40, -np.inf)), 1e-10, max_cells=5000, insist=True)
    on_grid = (basis.design(np.clip(1.1 * Cells.grid(n, cuts).center, -1, 1)).T @ h).max(axis=0)
    assert (found.lower >= on_grid - 1e-10).all()
    np.testing.assert_allclose((basis.design(found.maximizers) * h).sum(axis=0), found.upper, atol=1e-10)
