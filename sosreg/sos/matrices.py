"""Each bound of an inequality as a matrix of polynomials M that must be positive semidefinite on a region.

M is expanded in the Chebyshev basis of the region: its coefficients have shape (U, E), for U functions and the E
entries on and above the diagonal. Everything here runs on floats, or exactly on fractions.

Two things may make M smaller. A `face` restricts it to one face of the region. A `divisor` (a, s) replaces M by the
quotient Q in  M = (1 - s z_a) Q + (M on the face z_a = s),  for an M that must vanish on that face.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import inf, isqrt, prod
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import Basis, Box, chebyshev
from sosreg.polynomials.basis import Axes
from sosreg.shapes.inequality import Entry, Inequality
from sosreg.sos.exact import fractions, is_exact, multiply
from sosreg.sos.pieces import Piece, pieces_of
from sosreg.symmetric import entries

DENSE_ENTRIES = 100_000  # below this many, a sparse array's overhead outweighs its savings

Face = tuple[int, int]  # a feature, and -1 or 1 for its lower or upper end


class Layer(NamedTuple):
    """At most one weighted derivative for each entry. The layers add up to M's operator."""

    derivatives: tuple[Axes | None, ...]
    weights: np.ndarray


class Formula(NamedTuple):
    layers: list[Layer]
    constants: np.ndarray

    @classmethod
    def of(cls, listed: Sequence[Entry], dtype: type) -> "Formula":
        layers = []
        for k in range(max(len(entry.terms) for entry in listed)):
            weights, derivatives = zip(*(entry.terms[k] if k < len(entry.terms) else (0, None) for entry in listed))
            layers.append(Layer(derivatives, np.array(weights, dtype)))
        return cls(layers, np.array([entry.constant for entry in listed], dtype))


@lru_cache(maxsize=512)
def _derivatives(basis: Basis, target: Basis, derivatives: tuple[Axes | None, ...], face: Face | None) -> Any:
    """The map from p's coefficients to those of each derivative in the target basis, one after another."""
    none = np.zeros(0, dtype=int)
    rows, columns, weights = [none], [none], [np.zeros(0)]
    for i, axes in enumerate(derivatives):
        if axes is not None:
            part = basis.derivative(axes).tocoo()
            exponents, signs = basis.exponents[part.row], 1.0
            if face is not None:
                signs = float(face[1]) ** exponents[:, face[0]]
                exponents[:, face[0]] = 0
            places = target.places(exponents)
            assert (places < target.size).all()
            rows.append(places + i * target.size)
            columns.append(part.col)
            weights.append(part.data * signs)
    shape = len(derivatives) * target.size, basis.size
    stacked = sp.csr_array((np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))), shape=shape)
    return stacked.toarray() if prod(shape) < DENSE_ENTRIES else stacked


@dataclass(frozen=True)
class MatrixInequality:
    """M >= 0 on the inequality's region, for polynomials in a basis on a box. `sign` is 1 for a lower bound."""

    inequality: Inequality
    sign: int
    box: Box
    basis: Basis
    face: Face | None = None
    divisors: tuple[Face, ...] = ()

    def __str__(self) -> str:
        return str(replace(self.inequality, upper=inf) if self.sign > 0 else replace(self.inequality, lower=-inf))

    @cached_property
    def entries(self) -> list[Entry]:
        return self.inequality.entries(self.sign, self.box.scale.tolist())

    @cached_property
    def formula(self) -> Formula:
        return Formula.of(self.entries, float)

    @cached_property
    def side(self) -> int:
        return isqrt(2 * len(self.entries))

    @cached_property
    def diagonal(self) -> np.ndarray:
        """The places of the diagonal among the entries."""
        return entries(self.side)[2].diagonal()

    @cached_property
    def is_on_box(self) -> bool:
        """Whether M is expanded in the polynomial's own coordinates."""
        return self.inequality.box == self.box and not self.divisors

    @cached_property
    def _flattened(self) -> Axes:
        """The features in which the region has no width, though the box has."""
        region, box = self.inequality.box, self.box
        if self.is_on_box:
            return ()
        return tuple(np.flatnonzero((region.lower == region.upper) & (box.lower < box.upper)).tolist())

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        a, b, _ = entries(self.side)
        listed = zip(a.tolist(), b.tolist(), self.entries)
        pattern = tuple((row, column, axes) for row, column, entry in listed for _, axes in entry.terms)
        fixed = self._flattened + ((self.face[0],) if self.face else ())
        return pieces_of(self.basis, pattern, self.side, fixed, len(self.divisors), self.inequality.is_divisible)

    @cached_property
    def support(self) -> Basis:
        """The least basis that M is expanded in."""
        return Basis.of_terms(self.box.n_features, [piece.term for piece in self.pieces])

    def coefficients(self, c: np.ndarray, target: Basis) -> np.ndarray:
        """M's coefficients in a basis that holds its support, from those of p."""
        formula = self.formula
        if is_exact(c):
            formula = Formula.of(self.inequality.entries(self.sign, [h for _, h in self.box.exact_map()]), object)
        c = self._less_reference(c)
        result = np.zeros((target.size, len(self.entries)), dtype=c.dtype)
        for derivatives, weights in formula.layers:
            result += self._differentiate(c, derivatives, target) * weights
        if not self.divisors:  # a constant belongs to the remainder of the first division
            result[0] += formula.constants
        return result

    def operator(self, target: Basis, chosen: np.ndarray, factors: np.ndarray) -> Any:
        """The linear part of `coefficients` for the chosen entries, each times its factor: (E U, N)."""
        parts = []
        for layer in self.formula.layers:
            derivatives = tuple(layer.derivatives[i] for i in chosen.tolist())
            if self.is_on_box:
                stacked = _derivatives(self.basis, target, derivatives, self.face)
            else:
                by_entry = self._differentiate(np.eye(self.basis.size), derivatives, target).swapaxes(0, 1)
                stacked = by_entry.reshape(-1, self.basis.size)
            parts.append(stacked * (layer.weights[chosen] * factors).repeat(target.size)[:, None])
        total = sum(parts[1:], parts[0])
        return sp.csr_array(total) if sp.issparse(total) else total

    def magnitudes(self, c: np.ndarray) -> np.ndarray:
        """For each entry, the size of what is added up in it, without the constants. Rounding is a share of that."""
        sizes = np.abs(c) + np.abs(self._less_reference(0 * c))
        sizes[0] = 0.0
        total = np.zeros(len(self.entries))
        for derivatives, weights in self.formula.layers:
            stacked = _derivatives(self.basis, self.basis, derivatives, None)  # which has no negative entry
            total += np.abs(weights) * (stacked @ sizes).reshape(len(total), -1).sum(axis=1)
        return total

    def leftovers(self) -> list["MatrixInequality"]:
        """What each division leaves on its face."""
        return [replace(self, face=face, divisors=self.divisors[:k]) for k, face in enumerate(self.divisors)]

    def _less_reference(self, c: np.ndarray) -> np.ndarray:
        reference = self.inequality.reference
        if reference is None:
            return c
        difference, subtracted = c.copy(), reference.coefficients
        difference[self.basis.embedding(reference.basis)] -= fractions(subtracted) if is_exact(c) else subtracted
        return difference

    def _differentiate(self, c: np.ndarray, derivatives: tuple[Axes | None, ...], target: Basis) -> np.ndarray:
        """Some derivatives of p on the region, of shape (U, derivatives, ...) for c of shape (N, ...)."""
        basis = target if self.is_on_box else self.basis
        stacked = _derivatives(self.basis, basis, derivatives, self.face if self.is_on_box else None)
        columns = multiply(stacked, c).reshape(len(derivatives), basis.size, *c.shape[1:]).swapaxes(0, 1)
        if self.is_on_box:
            return columns
        moved = basis.transform(columns, self._exact_maps if is_exact(c) else self._float_maps)
        return np.concatenate([moved, np.zeros_like(moved[:1])])[basis.places(target.exponents)]

    @cached_property
    def _exact_maps(self) -> list[np.ndarray | None]:
        """For each feature, the map from the box to the region, then the divisions, then the face."""
        degree = self.basis.degree
        maps: list[np.ndarray | None] = [None] * self.box.n_features
        steps = []
        for a, (old, new) in enumerate(zip(self.box.exact_map(), self.inequality.box.exact_map())):
            stretch = 0 if a in self._flattened else new[1] / old[1]
            if stretch != 1 or new != old:
                steps.append((a, chebyshev.substitution(degree, (new[0] - old[0]) / old[1], stretch)))
        steps += [(a, chebyshev.division(degree, side)) for a, side in self.divisors]
        if self.face is not None:
            steps.append((self.face[0], chebyshev.at_end(degree, self.face[1])))
        for a, step in steps:
            earlier = maps[a]
            maps[a] = step if earlier is None else step @ earlier
        return maps

    @cached_property
    def _float_maps(self) -> list[np.ndarray | None]:
        return [None if each is None else each.astype(float) for each in self._exact_maps]


def matrix_inequalities(inequalities: Iterable[Inequality], box: Box, basis: Basis) -> list[MatrixInequality]:
    return [MatrixInequality(each, sign, box, basis) for each in inequalities for sign in each.signs()]
