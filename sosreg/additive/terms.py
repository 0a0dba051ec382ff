"""The terms of the sum. Each is a few products of factors, with a prior variance for each product's coefficient.

kind          columns                products                                          variance
"polynomial"  one numeric            its factors, of degree k                          k^-3
"polynomial"  two or three numeric   of degrees i, j (, k), 1 or more, with sum <= 4   (i j k)^-2
"levels"      one or two of labels   of their levels' factors                          1
"slopes"      numeric and labels     the first degree times each level's factor        1
"missing"     any one                its gaps' factor                                  1
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, product
from typing import Literal

import numpy as np

from sosreg.additive.columns.coding import ONE, Coding
from sosreg.additive.columns.schema import MISSING_SUFFIX
from sosreg.polynomials.box import Feature

Kind = Literal["polynomial", "levels", "slopes", "missing"]
MOST_COLUMNS = 3  # in one term
INTERACTION_DEGREE = 4  # higher total degrees gained under 1% on real tables
CURVE_DECAY = 3.0  # about the prior of a curve with kinks
INTERACTION_DECAY = 2.0


@dataclass(frozen=True)
class Term:
    """One term of an additive model.

    Attributes
    ----------
    name : str
        "age" for one column, "age:income" for an interaction, "age (missing)" for the intercept of its gaps. A
        column whose name could be taken for another term's is put in backticks.
    kind : {"polynomial", "levels", "slopes", "missing"}
        A polynomial in numeric columns, an intercept for each level (or pair of levels), a slope for each level, or
        an intercept for missing values.
    features : tuple of str or int
        Its columns, by name if X had names. Those of "slopes" are the numeric one and then the labels.
    positions : tuple of int
        The same columns, by position in X.
    """

    name: str
    kind: Kind
    features: tuple[Feature, ...]
    positions: tuple[int, ...] = field(repr=False)
    # The places of the factors in each product, of shape (size, len(positions)), and each product's prior variance.
    products: np.ndarray = field(repr=False, compare=False)
    variances: np.ndarray = field(repr=False, compare=False)
    # Whether adding one number to all coefficients changes nothing but the penalty, as for levels without an order.
    sums_to_zero: bool = field(repr=False, compare=False)

    @property
    def size(self) -> int:
        return len(self.variances)

    @property
    def is_interaction(self) -> bool:
        return len(self.positions) > 1

    def __str__(self) -> str:
        return self.name


@cache
def _degrees(highest: tuple[int, ...]) -> np.ndarray:
    """The degree of each factor in each product of a polynomial term."""
    found = list(product(*(range(1, degree + 1) for degree in highest)))
    if len(highest) > 1:
        found = [degrees for degrees in found if sum(degrees) <= INTERACTION_DEGREE]
    return np.array(found, dtype=int).reshape(-1, len(highest))


def polynomial_degrees(coding: Coding, positions: Sequence[int]) -> np.ndarray:
    """The degree in each of these numeric columns of each product of their term, of shape (size, len(positions))."""
    return _degrees(tuple(coding.degrees[coding.axes[position]] for position in positions))


def _named(coding: Coding, kind: Kind, positions: Sequence[int], products: np.ndarray, variances: np.ndarray) -> Term:
    columns = coding.schema.columns
    name = ":".join(coding.schema.names_in_terms[position] for position in positions)
    name += MISSING_SUFFIX if kind == "missing" else ""
    sums_to_zero = kind in ("levels", "slopes") and positions[0] not in coding.orders
    return Term(name, kind, tuple(map(columns.key, positions)), tuple(positions), products, variances, sums_to_zero)


def term_of(coding: Coding, positions: Sequence[int]) -> Term:
    """The term of some columns: up to three numeric ones, or any two."""
    numeric = sorted(position for position in positions if position in coding.axes)
    labels = sorted(position for position in positions if position not in coding.axes)
    if not labels:
        degrees = polynomial_degrees(coding, numeric)
        products = np.column_stack([coding.places[position][k - 1] for position, k in zip(numeric, degrees.T)])
        decay = INTERACTION_DECAY if len(numeric) > 1 else CURVE_DECAY
        return _named(coding, "polynomial", numeric, products, degrees.prod(axis=1) ** -decay)
    places = [coding.places[position][:1] for position in numeric] + [coding.places[position] for position in labels]
    products = np.array(list(product(*places)), dtype=int).reshape(-1, len(places))
    return _named(coding, "slopes" if numeric else "levels", numeric + labels, products, np.ones(len(products)))


def missing_term(coding: Coding, position: int) -> Term:
    return _named(coding, "missing", [position], np.array([[coding.missing_places[position]]]), np.ones(1))


def main_effects(coding: Coding) -> list[Term]:
    """A term for each column that varies, and one for its gaps."""
    terms = []
    for position in range(coding.schema.columns.count):
        fewest_factors = 1 if position in coding.axes or position in coding.orders else 2
        if len(coding.places[position]) >= fewest_factors:
            terms.append(term_of(coding, [position]))
        if position in coding.missing_shares:
            terms.append(missing_term(coding, position))
    return terms


class Products:
    """The products of some terms, in one list that starts with the constant. Coefficients come in this order."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = tuple(terms)
        sizes = [term.size for term in terms]
        ends = np.cumsum([1, *sizes]).tolist()
        self.size = ends[-1]
        self.slices = [slice(start, end) for start, end in pairwise(ends)]
        self.owners = np.repeat(np.arange(len(terms)), sizes)  # each product's term, without the constant
        self.variances = np.concatenate([np.empty(0), *(term.variances for term in terms)])
        self._places = np.full((MOST_COLUMNS, self.size), ONE)
        for term, part in zip(terms, self.slices):
            self._places[: len(term.positions), part] = term.products.T

    def at(self, factors: np.ndarray) -> np.ndarray:
        """Their values, of shape (size, n_rows), from all factors at some rows."""
        values = factors[self._places[0]]
        for places in self._places[1:]:
            further = np.flatnonzero(places != ONE)
            if len(further):
                # Interactions follow the main effects, so a slice wastes little and saves a copy.
                values[further[0] :] *= factors[places[further[0] :]]
        return values

    def by_term(self, values: np.ndarray) -> np.ndarray:
        """Each term's sum, of a number for every product but the constant."""
        return np.bincount(self.owners, values, minlength=len(self.terms))

    def ridge(self, alphas: np.ndarray) -> np.ndarray:
        """The penalty on each coefficient's square, given one alpha a term. The constant has none."""
        return np.concatenate([[0.0], alphas[self.owners] / self.variances])
