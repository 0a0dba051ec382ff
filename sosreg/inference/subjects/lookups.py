"""The columns of an additive model's design that are no polynomials: levels, slopes by level, and gaps."""

from collections.abc import Sequence

import numpy as np

from sosreg.additive.columns.coding import Coding
from sosreg.additive.columns.schema import Rows
from sosreg.additive.terms import Products, Term
from sosreg.inference.smoothing.posterior import Block
from sosreg.inference.subjects.curves import Part
from sosreg.inference.subjects.subject import Ordering
from sosreg.shapes import Decreasing, Increasing

COMMON_LEVEL = 0.02  # a level with less of the weight has too few residuals to tell its own noise


class Lookups:
    """Those of some terms, placed in the smoother's design from column `start` on."""

    def __init__(self, coding: Coding, terms: Sequence[Term], start: int) -> None:
        self._coding, self._products = coding, Products(terms)
        self.size = self._products.size - 1  # without the constant
        self._columns = {
            term: start - 1 + np.arange(part.start, part.stop) for term, part in zip(terms, self._products.slices)
        }

    def blocks(self) -> list[Block]:
        return [Block(columns, (np.diag(np.sqrt(term.variances)),)) for term, columns in self._columns.items()]

    def design(self, rows: Rows) -> np.ndarray:
        if not self.size:
            return np.empty((len(rows), 0))
        return self._products.at(self._coding.factors(rows))[1:].T

    def term_design(self, term: Term, rows: Rows) -> Part:
        return Part(self._columns[term], Products([term]).at(self._coding.factors(rows))[1:].T)

    def slopes(self, rows: Rows, position: int) -> Part:
        """The derivative in a numeric column's unit coordinate."""
        columns, values = [np.empty(0, dtype=int)], [np.empty((0, len(rows)))]
        for term, own in self._columns.items():
            if term.kind == "slopes" and term.positions[0] == position:
                labels = term.positions[1]
                columns.append(own)
                values.append(self._coding.contrasts[labels][:, rows.columns[labels]])
        return Part(np.concatenate(columns), np.vstack(values).T)

    def indicators(self, rows: Rows) -> np.ndarray:
        """Whether each row has each of the common levels."""
        found = [np.empty((len(rows), 0))]
        for position, shares in self._coding.level_shares.items():
            found.append(rows.columns[position][:, None] == np.flatnonzero(shares >= COMMON_LEVEL))
        return np.hstack(found)

    def ordering(self, position: int, sign: int) -> Ordering:
        """The claim that the intercepts of an ordered column rise (sign 1) or fall, at the mean of the others."""
        schema = self._coding.schema
        source = repr((Increasing if sign > 0 else Decreasing)(schema.columns.key(position)))
        seen = np.flatnonzero(self._coding.level_shares[position])
        heights = Part(np.empty(0, dtype=int), np.empty((len(seen), 0)))
        for term, columns in self._columns.items():
            if term.kind == "levels" and term.positions == (position,):
                heights = Part(columns, sign * self._coding.contrasts[position][:, seen].T)
        levels = [schema.levels[position][code] for code in seen]
        return Ordering(source, schema.columns.label(position), levels, heights)
