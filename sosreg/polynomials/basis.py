"""The functions that a polynomial is a combination of: products T_e(z) of Chebyshev polynomials on the unit box.

A basis is a union of terms. A term holds every exponent e that uses only its features, up to its total degree and
each feature's cap. So with each exponent a basis holds all lower ones, and is closed under differentiation and under a
change of box. Exponents are in graded order: the constant comes first.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import chebyshev
from sosreg.polynomials.monomials import basis_size, monomial_basis, positions

Axes = tuple[int, ...]  # a derivative, as the sorted features that it is taken along


class Term(NamedTuple):
    features: tuple[int, ...]
    degree: int

    def covers(self, other: "Term") -> bool:
        """Whether this term holds all of the other's exponents."""
        return other.degree == 0 or (other.degree <= self.degree and set(other.features) <= set(self.features))

    def survives(self, axes: Axes) -> bool:
        """Whether the term's derivative along the axes can be other than 0."""
        return len(axes) <= self.degree and set(axes) <= set(self.features)


def maximal(terms: Iterable[Term]) -> list[Term]:
    """The distinct terms that no other covers, in order. Each must have a feature and a degree."""
    distinct = sorted(set(terms))
    with_feature = defaultdict(list)
    for term in distinct:
        for feature in term.features:
            with_feature[feature].append(term)
    return [term for term in distinct if sum(other.covers(term) for other in with_feature[term.features[0]]) == 1]


@dataclass(frozen=True)
class Basis:
    """Make one with `full` or `of_terms`, which share what a basis has computed between its users."""

    n_features: int
    terms: tuple[Term, ...]
    caps: tuple[int, ...] | None = None  # the highest power of each feature, as for one with few distinct values

    @staticmethod
    @lru_cache(maxsize=256)
    def full(n_features: int, degree: int) -> "Basis":
        """All exponents up to a total degree."""
        return Basis.of_terms(n_features, [(range(n_features), degree)])

    @staticmethod
    def of_terms(
        n_features: int, terms: Iterable[tuple[Iterable[int], int]], caps: Iterable[int] | None = None
    ) -> "Basis":
        """The union of terms (features, degree). It always holds the constant."""
        given = {Term(tuple(sorted(map(int, features))), int(degree)) for features, degree in terms}
        varying = [term for term in given if term.features and term.degree]
        kept = maximal(varying)
        constant = Term(tuple(range(n_features)), 0)
        return _shared(n_features, tuple(kept) or (constant,), None if caps is None else tuple(map(int, caps)))

    def __reduce__(self) -> tuple[Callable[..., "Basis"], tuple[Any, ...]]:
        return _shared, (self.n_features, self.terms, self.caps)

    @cached_property
    def degree(self) -> int:
        return max(term.degree for term in self.terms)

    @cached_property
    def is_full(self) -> bool:
        return len(self.terms) == 1 and len(self.terms[0].features) == self.n_features and self.caps is None

    @cached_property
    def size(self) -> int:
        return basis_size(self.n_features, self.degree) if self.is_full else len(self.exponents)

    @cached_property
    def exponents(self) -> np.ndarray:
        """Read-only, of shape (size, n_features)."""
        if self.is_full:
            return monomial_basis(self.n_features, self.degree)
        listed = np.concatenate([self.term_exponents(term) for term in self.terms])
        if self.caps is not None:
            listed = listed[(listed <= self.caps).all(axis=1)]
        distinct = np.array(list({row.tobytes(): row for row in listed}.values()))
        exponents = distinct[np.lexsort([*-distinct.T[::-1], distinct.sum(axis=1)])]
        exponents.flags.writeable = False
        return exponents

    def term_exponents(self, term: Term) -> np.ndarray:
        """A term's exponents in all the features, in the term's own graded order, whatever the caps."""
        own = monomial_basis(len(term.features), term.degree)
        exponents = np.zeros((len(own), self.n_features), dtype=np.intp)
        exponents[:, list(term.features)] = own
        return exponents

    @cached_property
    def _place_of(self) -> dict[bytes, int]:
        return {row.tobytes(): place for place, row in enumerate(self.exponents)}

    def places(self, exponents: np.ndarray) -> np.ndarray:
        """The place of each exponent (along the last axis) in the basis; `size` for one that it lacks."""
        if self.is_full:
            return np.minimum(positions(exponents), self.size)
        rows = exponents.reshape(-1, self.n_features).astype(np.intp)
        found = [self._place_of.get(row.tobytes(), self.size) for row in rows]
        return np.array(found, dtype=np.intp).reshape(exponents.shape[:-1])

    def embedding(self, smaller: "Basis") -> np.ndarray:
        """The places here of a smaller basis's functions."""
        if self.is_full and smaller.is_full:
            return np.arange(smaller.size)
        return self.places(smaller.exponents)

    def survives(self, axes: Axes) -> bool:
        """Whether the derivative along the axes can be other than 0."""
        if self.caps is not None and any(axes.count(a) > self.caps[a] for a in axes):
            return False
        return any(term.survives(axes) for term in self.terms)

    def lowered(self) -> "Basis":
        """A basis that holds all first derivatives."""
        terms = [(features, max(degree - 1, 0)) for features, degree in self.terms]
        return Basis.of_terms(self.n_features, terms, self.caps)

    def design(self, Z: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The basis at the rows of Z, of shape (size, n_rows)."""
        if self.is_full:
            return chebyshev.design(Z, self.degree, out)
        if out is None:
            out = np.empty((self.size, len(Z)))
        table = chebyshev.waves(Z, self.degree)
        out[0] = 1.0
        for place, power, axis, earlier in self._recipe:
            np.multiply(out[earlier], table[power, axis], out=out[place])
        return out

    @cached_property
    def _recipe(self) -> list[tuple[int, int, int, int]]:
        """Steps (place, power, axis, earlier): a function is T_power(z_axis) times an earlier one."""
        rest = self.exponents[1:].copy()
        rows, axes = np.arange(len(rest)), (rest > 0).argmax(axis=1)
        powers = rest[rows, axes]
        rest[rows, axes] = 0
        return list(zip((rows + 1).tolist(), powers.tolist(), axes.tolist(), self.places(rest).tolist()))

    def derivative(self, axes: Axes) -> sp.csr_array:
        """The (size, size) matrix of whole numbers that differentiates once in z along each of the axes."""
        return _derivative(self, axes)

    def axis_map(self, axis: int, matrix: np.ndarray) -> sp.csr_array:
        """The sparse (size, size) form of a one-variable map that raises no degree."""
        power, source = np.nonzero(matrix[:, self.exponents[:, axis]])
        target = self.exponents[source]
        weights = matrix[power, target[:, axis]].astype(float)
        target[:, axis] = power
        return sp.csr_array((weights, (self.places(target), source)), shape=(self.size, self.size))

    def transform(self, coefficients: np.ndarray, matrices: Sequence[np.ndarray | None]) -> np.ndarray:
        """Apply to each feature a one-variable map that raises no degree (None: the identity).

        Column k of a matrix holds the image of the k-th function. `coefficients` has shape (size, ...), and may hold
        floats or exact numbers.
        """
        for axis, matrix in enumerate(matrices):
            if matrix is not None:
                padded = np.concatenate([coefficients, np.zeros_like(coefficients[:1])])
                weights = matrix[self.exponents[:, axis]]
                coefficients = np.einsum("ek,ek...->e...", weights, padded[_lines(self, axis)])
        return coefficients

    def penalty(self, region: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        """The matrix C for which c' C c is the mean over the unit box of the Hessian's squared Frobenius norm.

        With a region (lower, upper) in z, it is the part of that mean which the region contributes.
        """
        lower, upper = region or (-np.ones(self.n_features), np.ones(self.n_features))
        return _penalty(self, tuple(zip(lower.tolist(), upper.tolist())))


@lru_cache(maxsize=512)
def _shared(n_features: int, terms: tuple[Term, ...], caps: tuple[int, ...] | None) -> Basis:
    return Basis(n_features, terms, caps)


@lru_cache(maxsize=1024)
def _derivative(basis: Basis, axes: Axes) -> sp.csr_array:
    if not axes:
        return sp.eye_array(basis.size, format="csr")
    if len(axes) > 1:
        return basis.derivative(axes[:1]) @ basis.derivative(axes[1:])
    return basis.axis_map(axes[0], chebyshev.differentiation(basis.degree))


@lru_cache(maxsize=256)
def _lines(basis: Basis, axis: int) -> np.ndarray:
    """Entry (e, k) is the place of exponent e with its power of `axis` set to k."""
    varied = np.repeat(basis.exponents[:, None, :], basis.degree + 1, axis=1)
    varied[:, :, axis] = np.arange(basis.degree + 1)
    return basis.places(varied)


@lru_cache(maxsize=24)
def _penalty(basis: Basis, region: tuple[tuple[float, float], ...]) -> np.ndarray:
    low = basis.lowered().lowered()
    mass = np.ones((low.size, low.size))
    for powers, ends in zip(low.exponents.T, region):
        mass *= chebyshev.product_integrals(low.degree, *ends)[np.ix_(powers, powers)] / 2
    pairs = sorted({pair for term in basis.terms for pair in combinations_with_replacement(term.features, 2)})
    kept = basis.embedding(low)
    maps = [basis.derivative(pair)[kept] for pair in pairs]
    weighted = np.vstack([(1 if a == b else 2) * mass @ D for (a, b), D in zip(pairs, maps)])
    form = sp.vstack(maps).T @ weighted
    form.flags.writeable = False
    return form
