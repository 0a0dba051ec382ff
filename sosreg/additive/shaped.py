"""The fit under the shapes, for given terms and penalties.

With theta* the minimiser without shapes and A the normal matrix, a local model of the objective is

    (theta - theta*)' A (theta - theta*) + its least value.

Coefficients that no shape concerns are eliminated: given the others they follow by least squares. The others are
linear in the polynomial's coefficients c, and in extras e >= 0 that carry the signs, s = 1 or -1:

    ordered levels     each step is  s e_l;
    slopes by level    level l adds  s e_l  to the polynomial's slope, and an unseen level the mean of that.

So the polynomial holds the least favourable level's slope, and its certificate covers every level.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve

from sosreg.additive.centring import basis_of, centring_map
from sosreg.additive.columns.coding import Coding
from sosreg.additive.rules import Rules
from sosreg.additive.search.evidence import Posterior
from sosreg.additive.terms import Products
from sosreg.regression.fitting.specification import Specification
from sosreg.solvers.objective import Quadratic
from sosreg.solvers.program import Progress, Settings
from sosreg.sos.encoding import Encoding
from sosreg.sos.optimise import Optimiser, Optimum


@dataclass(frozen=True)
class Solved:
    optimum: Optimum
    coefficients: np.ndarray  # theta
    extras: np.ndarray  # s e, each at the place of its term's coefficient, and 0 elsewhere


def _extras_map(coding: Coding, products: Products, signs: np.ndarray) -> np.ndarray:
    """The matrix that takes e to theta, given the sign s (or 0) of each coefficient."""
    signed = np.flatnonzero(signs)
    matrix = np.zeros((products.size, len(signed)))
    matrix[signed, np.arange(len(signed))] = signs[signed]
    pairs = list(zip(products.terms, products.slices))
    linear_places = {term.positions: part.start for term, part in pairs if term.kind == "polynomial"}
    for term, part in pairs:
        if term.kind == "slopes" and signs[part.start]:
            feature, labels = term.positions
            # The levels' factors are centred, so the mean slope belongs to the feature's own term.
            matrix[linear_places[(feature,)]] += coding.level_shares[labels] @ matrix[part]
            matrix[part] -= matrix[part].mean(axis=0)  # this changes no prediction, and has the least penalty
    return matrix


class ShapedProblem:
    """The certified minimisers of local models. The first model sets the scale of the solver's variables."""

    def __init__(
        self,
        spec: Specification,
        coding: Coding,
        rules: Rules,
        first: Posterior,
        shift: float,
        progress: Progress | None,
    ) -> None:
        products, equations, coordinates = first.products, first.equations, coding.coordinates
        basis = basis_of(coding, products)
        spread = np.sqrt(max(equations.constant + shift, 0.0) / equations.gram[0, 0])
        box, level = coordinates.polynomial_box, equations.origin[0]
        self.encoding = encoding = Encoding(rules.shapes, box, basis, None, level, spread, coordinates.logarithms)

        term_signs = np.array([rules.sign_of(term) for term in products.terms], dtype=float)
        self.signs = np.concatenate([[0.0], term_signs[products.owners]])
        n_extras = int(np.count_nonzero(self.signs))
        encoding.require_size(spec.solver, n_extras, False)
        self.parametrisation = parametrisation = encoding.parametrisation.extended(
            "extras", np.full(n_extras, encoding.unit)
        )
        nonnegative = range(parametrisation.n_variables)[parametrisation.columns("extras")]
        settings = Settings(spec.tol, spec.max_iter, progress)
        self.optimiser = Optimiser(encoding, parametrisation, spec.solver, settings, nonnegative=nonnegative)

        # theta = offset + map @ x, for the coefficients that are not eliminated.
        centring, extras = (
            centring_map(coding, products, basis),
            sp.csr_array(_extras_map(coding, products, self.signs)),
        )
        is_polynomial = np.array([term.kind == "polynomial" for term in products.terms], dtype=bool)
        is_kept = np.concatenate([[True], is_polynomial[products.owners]]) | (self.signs != 0)
        self.kept, self.eliminated = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
        self.offset = (centring @ parametrisation.offset[parametrisation.blocks["polynomial"]])[self.kept]
        self.map = (parametrisation.pull(centring, "polynomial") + parametrisation.pull(extras, "extras"))[self.kept]

    def solve(self, posterior: Posterior, shift: float) -> Solved:
        """The minimiser of the local model that has these equations and this shift, with the posterior's penalties."""
        kept, eliminated, free_fit = self.kept, self.eliminated, posterior.coefficients
        A = posterior.equations.gram + np.diag(posterior.ridge)
        form, following = A[np.ix_(kept, kept)], np.zeros((0, len(kept)))
        if len(eliminated):
            coupling = A[np.ix_(eliminated, kept)]
            following = cho_solve(cho_factor(A[np.ix_(eliminated, eliminated)]), coupling)
            form -= coupling.T @ following

        least = max(posterior.equations.value(free_fit) + posterior.ridge @ free_fit**2 + shift, 0.0)
        distance = free_fit[kept] - self.offset
        pulled = self.map.T @ form
        scale = A[0, 0] * self.encoding.unit**2
        P = self.map.T @ pulled.T / scale
        constant = (distance @ form @ distance + least) / (2 * scale)
        optimum = self.optimiser.certify(Quadratic((P + P.T) / 2, pulled @ distance / scale, constant))

        coefficients = free_fit.copy()
        coefficients[kept] = self.offset + self.map @ optimum.x
        coefficients[eliminated] -= following @ (coefficients[kept] - free_fit[kept])
        extras = self.signs.copy()
        extras[self.signs != 0] *= self.parametrisation.coefficients(optimum.x, "extras")
        return Solved(optimum, coefficients, extras)
