"""A matrix inequality as a solver sees it: scaled, without the rows that are 0, and with a cone for each piece.

The pieces of a sum of terms overlap, and need not be semidefinite as they stand. So they may pass polynomials in their
shared features to each other. Each coefficient of M goes to the first piece that has a place for it; every later piece
with such a place gets a free *transfer*, which the first one pays. The transfers cancel, so a proof never shows them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosreg.polynomials.basis import Term
from sosreg.solvers.program import Cone, dense
from sosreg.sos.matrices import MatrixInequality
from sosreg.sos.parametrisation import Parametrisation
from sosreg.sos.proof import Clique, Proof, places_within
from sosreg.sos.spaces import AffineSpace, PutinarSpace, affine_space, putinar_space
from sosreg.symmetric import entries

POLYNOMIAL, TRANSFERS = "polynomial", "transfers"  # blocks of the parametrisation

GramFactors = Sequence[Sequence[np.ndarray]]  # a solver's Gram factors, for each cone and each of its stacks


@dataclass(frozen=True)
class Part:
    """One cone. It has no clique if its proof needs no square."""

    term: Term
    rows: tuple[int, ...]
    space: PutinarSpace | AffineSpace
    clique: Clique | None

    @classmethod
    def of(cls, term: Term, rows: tuple[int, ...], least_order: int) -> "Part":
        if term.degree == 1 and len(rows) == 1:
            return cls(term, rows, affine_space(len(term.features)), None)
        clique = Clique(term.features, rows, max((term.degree + 1) // 2, least_order) if term.degree else 0)
        return cls(clique.term, rows, putinar_space(clique.putinar.n, clique.order), clique)


class Constraint:
    def __init__(self, matrix: MatrixInequality, scaling: np.ndarray, live: np.ndarray, least_order: int) -> None:
        self.matrix, self.scaling = matrix, scaling
        self.live = live  # a mask of rows
        self.parts = []
        for term, rows in matrix.pieces:
            if kept := tuple(row for row in rows if live[row]):
                self.parts.append(Part.of(term, kept, least_order))
        cliques = tuple(part.clique for part in self.parts if part.clique)
        order = max((clique.order for clique in cliques), default=0)
        self.bare = Proof(scaling, order, (), 0.0, cliques, matrix.face, matrix.divisors)  # without any square

    @cached_property
    def _places(self) -> list[np.ndarray]:
        """For each part's equations, their places among M's coefficients, which are listed entry by entry."""
        basis = self.bare.basis(self.matrix)
        tables = [places_within(basis, self.matrix.side, part.term, part.rows) for part in self.parts]
        return [(functions + basis.size * chosen).T.ravel() for functions, chosen in tables]

    @cached_property
    def n_transfers(self) -> int:
        if len(self.parts) < 2:
            return 0
        places = np.concatenate(self._places)
        return len(places) - len(np.unique(places))

    def cones(self, parametrisation: Parametrisation, first_transfer: int = 0) -> list[Cone]:
        """The cones in the parametrisation's variables, given where this constraint's transfers start among all."""
        matrix, basis = self.matrix, self.bare.basis(self.matrix)
        a, b, _ = entries(matrix.side)
        is_whole = len(self.parts) == 1 and self.parts[0].space.size == basis.size
        chosen = np.flatnonzero(self.live[a] & self.live[b]) if is_whole else np.arange(len(a))
        operator = matrix.operator(basis, chosen, (self.scaling[a] * self.scaling[b])[chosen])
        start = parametrisation.offset[parametrisation.blocks[POLYNOMIAL]]
        offset = self.bare.target(matrix, start)[:, chosen].T.ravel()
        if is_whole:
            (part,) = self.parts
            return [Cone(part.space, len(part.rows), parametrisation.pull(operator, POLYNOMIAL), offset)]

        places = np.concatenate(self._places)
        _, firsts, kinds = np.unique(places, return_index=True, return_inverse=True)
        payers = firsts[kinds]
        is_first = payers == np.arange(len(places))
        L = parametrisation.pull(dense(operator[places]) * is_first[:, None], POLYNOMIAL)
        if self.n_transfers:
            block = parametrisation.blocks[TRANSFERS]
            receivers, own = np.flatnonzero(~is_first), first_transfer + np.arange(self.n_transfers)
            passed = np.zeros((len(places), block.stop - block.start))
            passed[receivers, own] = 1.0
            passed[payers[receivers], own] = -1.0
            L = L + parametrisation.pull(passed, TRANSFERS)
        cuts = np.cumsum([len(each) for each in self._places[:-1]], dtype=int)
        pieces = zip(self.parts, np.split(L, cuts), np.split(offset[places] * is_first, cuts))
        return [Cone(part.space, len(part.rows), rows, constants) for part, rows, constants in pieces]

    def proof(self, factors: GramFactors) -> Proof:
        """The proof that a solver's factors for these cones make, in the plain bases."""
        plain = []
        for part, stacks in zip(self.parts, factors):
            if isinstance(part.space, PutinarSpace):
                plain += [F * np.tile(norms, len(part.rows))[:, :, None] for F, norms in zip(stacks, part.space.norms)]
        return replace(self.bare, factors=tuple(plain))
