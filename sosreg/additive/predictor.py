"""What an additive model predicts with:

    eta = P(u) + sum of the tables' intercepts + sum of the tables' slopes times (z - mean of z),

with P the certified polynomial, u the numeric columns (medians for gaps, and some in logarithms), and z one of them
mapped to [-1, 1]. Beyond the box, eta is flat in each column whose shapes allow that. In the others P goes on by the
face formula, and a slope by level goes on straight.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosreg.additive import lookups
from sosreg.additive.centring import centring_map
from sosreg.additive.certificate import Comparison
from sosreg.additive.columns.coding import Coding
from sosreg.additive.columns.schema import Rows
from sosreg.additive.rules import Rules
from sosreg.additive.terms import Products, Term
from sosreg.limits import require_memory
from sosreg.polynomials import Polynomial, chebyshev
from sosreg.regression.function.continuation import Continuation
from sosreg.shapes import inequalities


@dataclass(frozen=True, eq=False)
class SumOfTerms:
    coding: Coding
    rules: Rules
    terms: tuple[Term, ...]
    polynomial: Polynomial
    tables: dict[int, np.ndarray]  # for each term that is not a polynomial, by its place in `terms`

    @cached_property
    def continuation(self) -> Continuation:
        logarithms = self.coding.coordinates.logarithms
        stated = inequalities(self.rules.shapes, self.polynomial.box, logarithms)
        return Continuation(self.polynomial, stated, logarithms, "faces", flat=True)

    def comparisons(self) -> tuple[Comparison, ...]:
        """What the shapes ask of the tables."""
        signs = {i: self.rules.sign_of(self.terms[i]) for i in self.tables}
        return tuple(lookups.comparison(self.terms[i], self.tables[i], sign) for i, sign in signs.items() if sign)

    @cached_property
    def _is_continued(self) -> np.ndarray:
        """For each of the polynomial's features, whether its shapes may not allow eta to stay flat beyond the box."""
        is_continued = np.zeros(self.polynomial.n_features, dtype=bool)
        is_continued[[self.coding.axes[position] for position in self.rules.metric]] = True
        return is_continued

    def _chunks(self, rows: Rows, width: int) -> Iterator[tuple[slice, Rows, np.ndarray, np.ndarray]]:
        """Runs of rows, with x and with u. That is clipped to the box wherever eta is flat beyond it."""
        coordinates = self.coding.coordinates
        for part in chebyshev.chunks(len(rows), width):
            some = rows.take(part)
            x = coordinates.filled(some)
            held = np.where(self._is_continued, x, coordinates.box.clip(x))
            yield part, some, x, coordinates.logarithms.to_logs(held)

    def _polynomial_part(self, u: np.ndarray, order: int) -> np.ndarray:
        if self._is_continued.any():
            return self.continuation.evaluate(u, order)
        return self.polynomial.evaluate(u, order)

    def _table_values(self, rows: Rows, u: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        for i, table in self.tables.items():
            term = self.terms[i]
            values = lookups.look_up(self.coding, term, table, rows)
            if term.kind == "slopes":
                values = values * self._centred_unit(u, term.positions[0])
            yield i, values

    def linear_predictor(self, rows: Rows) -> np.ndarray:
        """eta at each row."""
        eta = np.empty(len(rows))
        for part, some, _, u in self._chunks(rows, self.polynomial.n_features):
            eta[part] = self._polynomial_part(u, 0)
            for _, values in self._table_values(some, u):
                eta[part] += values
        return eta

    def gradient(self, rows: Rows) -> np.ndarray:
        """Of eta, with an entry for every column of X. It is 0 for labels, and where a value is missing."""
        schema, coordinates = self.coding.schema, self.coding.coordinates
        count = schema.columns.count
        require_memory(8.0 * len(rows) * count, f"Gradients at {len(rows):,} rows", "Pass fewer rows at a time")
        result = np.zeros((len(rows), count))
        for part, some, x, u in self._chunks(rows, count):
            slopes = self._polynomial_part(u, 1)
            for i, table in self.tables.items():
                if self.terms[i].kind == "slopes":
                    axis = self.coding.axes[self.terms[i].positions[0]]
                    extra = lookups.look_up(self.coding, self.terms[i], table, some)
                    slopes[:, axis] += extra / self.polynomial.box.scale[axis]
            for axis in coordinates.logarithms.axes:
                slopes[:, axis] *= np.exp(-u[:, axis])
            slopes[(x != coordinates.box.clip(x)) & ~self._is_continued] = 0.0
            for position, axis in self.coding.axes.items():
                result[part, position] = np.where(schema.is_missing(some, position), 0.0, slopes[:, axis])
        return result

    @cached_property
    def _centred(self) -> tuple[Products, np.ndarray]:
        """The polynomial terms' products, and their coefficients."""
        products = Products([term for term in self.terms if term.kind == "polynomial"])
        return products, centring_map(self.coding, products, self.polynomial.basis) @ self.polynomial.coefficients

    @property
    def constant(self) -> float:
        """eta, less the sum of `term_values`."""
        return float(self._centred[1][0])

    def term_values(self, rows: Rows) -> np.ndarray:
        """Each term at each row, of shape (n_rows, n_terms)."""
        n_terms, (products, coefficients) = len(self.terms), self._centred
        require_memory(8.0 * len(rows) * n_terms, f"Terms at {len(rows):,} rows", "Pass fewer rows at a time")
        places = [i for i, term in enumerate(self.terms) if term.kind == "polynomial"]
        own_place = {self.terms[i].positions[0]: i for i in places if not self.terms[i].is_interaction}
        result = np.zeros((n_terms, len(rows)))
        for part, some, _, u in self._chunks(rows, self.coding.n_factors):
            values = products.at(self.coding.factors(some))
            for i, own in zip(places, products.slices):
                result[i, part] = coefficients[own] @ values[own]
            for position in self.rules.metric:
                result[own_place[position], part] += self._beyond(u, self.coding.axes[position])
            for i, looked_up in self._table_values(some, u):
                result[i, part] = looked_up
                if self.terms[i].kind == "slopes":
                    # The slope of an unseen level is the mean one, which belongs to the feature's own term.
                    position = self.terms[i].positions[0]
                    mean = self.tables[i][-1] * self._centred_unit(u, position)
                    result[i, part] -= mean
                    result[own_place[position], part] += mean
        return result.T

    def _beyond(self, u: np.ndarray, axis: int) -> np.ndarray:
        """What the face formula adds for one feature."""
        inside = self.polynomial.box.clip(u)
        moved = inside.copy()
        moved[:, axis] = u[:, axis]
        added = np.zeros(len(u))
        passed = np.flatnonzero(moved[:, axis] != inside[:, axis])
        if len(passed):
            added[passed] = self.continuation.evaluate(moved[passed]) - self.polynomial.evaluate(inside[passed])
        return added

    def _centred_unit(self, u: np.ndarray, position: int) -> np.ndarray:
        """z - mean of z, for one column."""
        axis = self.coding.axes[position]
        return np.asarray(self.polynomial.box.select([axis]).to_unit(u[:, axis]) - self.coding.means[0, axis])
