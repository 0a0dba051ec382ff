import numpy as np
import pytest
import sympy

from sosreg import Box, Polynomial, monomial_basis
from sosreg.yconvex import Surplus


class Build:
    """The surpluses, polynomials and grids that the tests share."""

    @staticmethod
    def inner(n=1, x=(0, 1), y=(0, 1)):
        return Surplus.inner_product(Box([x[0]] * n, [x[1]] * n), Box([y[0]] * n, [y[1]] * n))

    @staticmethod
    def cubic():
        """Phi = x y (x + y), the surplus of the counterexample."""
        x, y = sympy.symbols("x y")
        return Surplus.from_sympy(x * y * (x + y), {x: (0, 1)}, {y: (0, 2)})

    @staticmethod
    def of_x(function, low=-1, high=1):
        x = sympy.Symbol("x")
        return Polynomial.from_sympy(function(x), {x: (low, high)})

    @staticmethod
    def polynomial(rng, box, degree):
        degrees = monomial_basis(box.n_features, degree).sum(axis=1)
        return Polynomial(rng.normal(size=len(degrees)) / (1 + degrees), box)

    @classmethod
    def surplus(cls, rng, nx, ny, degree):
        lower = rng.uniform(-2, 2, nx + ny)
        polynomial = cls.polynomial(rng, Box(lower, lower + rng.uniform(0.5, 3, nx + ny)), degree)
        return Surplus.from_polynomial(polynomial, range(nx), range(nx, nx + ny))

    @staticmethod
    def rows(rng, box, size):
        return rng.uniform(box.lower, box.upper, (size, box.n_features))

    @staticmethod
    def grid(box, side):
        axes = np.linspace(box.lower, box.upper, side).T
        return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, box.n_features)


@pytest.fixture
def build():
    return Build


@pytest.fixture
def rng():
    return np.random.default_rng(0)
