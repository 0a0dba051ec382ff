"""From the polynomial's Chebyshev coefficients to those of the centred terms.

With phi_k = T_k - m_k for each feature, a function of the basis is

    prod_a T_(e_a)  =  sum over subsets A of its features of  prod_(a in A) phi_(e_a)  prod_(a not in A) m_(e_a),

and each product of phi is one of the terms' products, or the constant.
"""

from itertools import combinations
from math import prod

import numpy as np
import scipy.sparse as sp

from sosreg.additive.columns.coding import Coding
from sosreg.additive.terms import INTERACTION_DEGREE, Products, polynomial_degrees
from sosreg.polynomials import Basis

Powers = tuple[tuple[int, int], ...]  # the (axis, degree) of each factor of a product


def basis_of(coding: Coding, products: Products) -> Basis:
    """The basis that the polynomial terms span."""
    terms = []
    for term in products.terms:
        if term.kind == "polynomial":
            axes = [coding.axes[position] for position in term.positions]
            terms.append((axes, INTERACTION_DEGREE if term.is_interaction else coding.degrees[axes[0]]))
    return Basis.of_terms(coding.coordinates.box.n_features, terms, caps=coding.degrees or (0,))


def centring_map(coding: Coding, products: Products, basis: Basis) -> sp.csr_array:
    """The matrix, of shape (products.size, basis.size), that takes a polynomial to its terms' coefficients."""
    place_of: dict[Powers, int] = {(): 0}
    for term, part in zip(products.terms, products.slices):
        if term.kind == "polynomial":
            axes = [coding.axes[position] for position in term.positions]
            for place, degrees in enumerate(polynomial_degrees(coding, term.positions).tolist(), start=part.start):
                place_of[tuple(zip(axes, degrees))] = place

    means = coding.means.tolist()
    rows, columns, weights = [], [], []
    for column, exponent in enumerate(basis.exponents.tolist()):
        powers = [(axis, degree) for axis, degree in enumerate(exponent) if degree]
        for count in range(len(powers) + 1):
            for kept in combinations(powers, count):
                rows.append(place_of[kept])
                columns.append(column)
                weights.append(prod(means[degree - 1][axis] for axis, degree in powers if (axis, degree) not in kept))
    return sp.csr_array((np.array(weights, dtype=float), (rows, columns)), shape=(products.size, basis.size))
