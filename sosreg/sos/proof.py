"""The proof of one matrix inequality, and its check.

With D a positive diagonal scaling and Q_j = F_j F_j', the remainder is

    E = D M D - sum over cliques of  sum_j g_j (I kron b_j)' Q_j (I kron b_j),        g_0 = 1,  g_j = 1 - z_j^2.

The sums are positive semidefinite on the box whatever the factors are. E has Chebyshev coefficients E_k, and
|T_k| <= 1, so E is diagonally dominant at every point if each row's slack is at least 0: its diagonal entry of E_0,
less the absolute sum of everything else in the row over all k.

An equality cannot hold exactly in floats. A proof that admits a violation is checked for M plus a diagonal allowance
for rounding. The allowance follows from the polynomial and the shape alone, so no choice of D can enlarge it.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sosreg.polynomials.basis import Basis, Term
from sosreg.sos.exact import fractions, gram_matrices, is_exact, multiply
from sosreg.sos.gram import Putinar, putinar
from sosreg.sos.matrices import Face, MatrixInequality
from sosreg.symmetric import entries, psd_factors, split_blocks

# What the check in floats may be off by: this share of the matrix's size, and a few roundings of its constants,
# which can be far larger than the matrix. Certificates keep that much slack, so the exact check passes too.
ROUNDING = 1e-12
CONSTANT_ROUNDING = 8 * np.finfo(float).eps
ALLOWANCE = 1e-13  # the share of an entry's magnitude by which an equality may fail: some hundreds of roundings
SCALING_RANGE = 1e150  # a scaling or a factor beyond this would overflow when squared


@dataclass(frozen=True)
class Clique:
    """A sum of squares of some order, in some features and some of M's rows."""

    features: tuple[int, ...]
    rows: tuple[int, ...]
    order: int

    @property
    def putinar(self) -> Putinar:
        return putinar(max(len(self.features), 1), self.order)

    @property
    def term(self) -> Term:
        return Term(self.features, 2 * self.order)


@lru_cache(maxsize=1024)
def _joint_basis(support: Basis, cliques: tuple[Clique, ...]) -> Basis:
    return Basis.of_terms(support.n_features, [*support.terms, *(clique.term for clique in cliques)])


@lru_cache(maxsize=4096)
def places_within(basis: Basis, side: int, term: Term, rows: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The index of a term's functions and some rows' entries in M's table of coefficients."""
    a, b, _ = entries(len(rows))
    chosen = np.array(rows)
    return basis.places(basis.term_exponents(term))[:, None], entries(side)[2][chosen[a], chosen[b]]


@dataclass(frozen=True)
class Proof:
    """That D M D + violation I is positive semidefinite.

    Each clique in turn has factors of shape (1, m k_0, rank) for Q_0, then (n, m k_1, rank) if its order is above 0.
    Factors without cliques are those of one sum of squares of `order`, in all features and rows.
    """

    scaling: np.ndarray
    order: int
    factors: tuple[np.ndarray, ...]
    violation: float = 0.0
    cliques: tuple[Clique, ...] = ()
    face: Face | None = None  # where M is least, by another of the certificate's inequalities
    divisors: tuple[Face, ...] = ()  # the faces on which M vanishes

    def _cliques(self, matrix: MatrixInequality) -> tuple[Clique, ...]:
        if self.cliques or not self.factors:
            return self.cliques
        return (Clique(tuple(range(matrix.box.n_features)), tuple(range(matrix.side)), self.order),)

    def squares(self, matrix: MatrixInequality) -> list[tuple[Clique, list[np.ndarray]]]:
        """Each clique with its factors."""
        stacks = iter(self.factors)
        cliques = self._cliques(matrix) if self.factors else ()
        return [(clique, [next(stacks) for _ in clique.putinar.dimensions]) for clique in cliques]

    def basis(self, matrix: MatrixInequality) -> Basis:
        """The basis that holds M and the squares."""
        return _joint_basis(matrix.support, self._cliques(matrix))

    def fits(self, matrix: MatrixInequality) -> bool:
        """Whether the arrays are finite, and of the shapes that a proof for this matrix has."""
        arrays = (self.scaling, *self.factors)
        if not all(isinstance(each, np.ndarray) and each.dtype == np.float64 for each in arrays):
            return False  # integers would overflow unnoticed
        expected = []
        for clique in self._cliques(matrix):
            if not (_rises_below(clique.features, matrix.box.n_features) and _rises_below(clique.rows, matrix.side)):
                return False
            if clique.order < 0 or not clique.rows or (clique.order and not clique.features):
                return False
            expected += [(count, len(clique.rows) * size) for count, size in clique.putinar.dimensions]
        return (
            self.scaling.shape == (matrix.side,)
            and bool(((self.scaling > 1 / SCALING_RANGE) & (self.scaling < SCALING_RANGE)).all())
            and (not self.factors or [F.shape[:-1] for F in self.factors] == expected)
            and all(np.abs(F).max(initial=0) < SCALING_RANGE for F in self.factors)
        )

    def target(self, matrix: MatrixInequality, c: np.ndarray) -> np.ndarray:
        """The coefficients of D M D, of shape (U, E)."""
        a, b, _ = entries(matrix.side)
        d = fractions(self.scaling) if is_exact(c) else self.scaling
        return matrix.coefficients(c, self.basis(matrix)) * (d[a] * d[b])

    def remainder(self, matrix: MatrixInequality, target: np.ndarray) -> np.ndarray:
        """The coefficients of E, from those of D M D; exact if they are."""
        remainder, basis = target.copy(), self.basis(matrix)
        for clique, stacks in self.squares(matrix):
            places = places_within(basis, matrix.side, clique.term, clique.rows)
            for plain, F in zip(clique.putinar.plain_maps, stacks):
                Q, unit = gram_matrices(F) if is_exact(target) else (F @ F.mT, 1)
                remainder[places] -= multiply(plain, split_blocks(Q, len(clique.rows))) * unit
        return remainder

    def slack(self, matrix: MatrixInequality, c: np.ndarray) -> np.ndarray:
        """Each row's slack, for the polynomial with coefficients c. A matrix that vanishes somewhere has none."""
        slack = row_slack(self.remainder(matrix, self.target(matrix, c)), matrix.side)
        bare = Proof(self.scaling, 0, ())
        for leftover in reversed(matrix.leftovers()):  # each linear factor lies between 0 and 2
            slack = 2 * np.minimum(slack, 0) - _row_sums(bare.target(leftover, c), matrix.side)
        return slack

    def safe_slack(self, matrix: MatrixInequality, c: np.ndarray, live: np.ndarray) -> np.ndarray:
        """Each row's slack after any division, less what rounding could hide. Rows not `live` hold only constants."""
        target = self.target(matrix, c)
        size, constants = np.abs(target).sum(), np.abs(matrix.formula.constants)
        reference = matrix.inequality.reference
        if matrix.face or reference or not matrix.is_on_box:  # M may be small by cancellation
            size += self._scaled_sums(matrix, matrix.magnitudes(c)).sum()
        if reference:
            constants += abs(reference.coefficients[0])
        margin = CONSTANT_ROUNDING * self._scaled_sums(matrix, constants) + ROUNDING * size * live
        return row_slack(self.remainder(matrix, target), matrix.side) - margin

    def _scaled_sums(self, matrix: MatrixInequality, by_entry: np.ndarray) -> np.ndarray:
        return np.abs(by_entry)[entries(matrix.side)[2]] @ self.scaling * self.scaling

    def allowance(self, matrix: MatrixInequality, c: np.ndarray) -> np.ndarray:
        """By how much each row's slack may fall short of 0 through rounding alone."""
        shares = np.array([CONSTANT_ROUNDING if entry.terms else ALLOWANCE for entry in matrix.entries])
        by_entry = ALLOWANCE * matrix.magnitudes(c) + shares * np.abs(matrix.formula.constants)
        return by_entry[matrix.diagonal] * self.scaling**2

    def admitting(self, matrix: MatrixInequality, c: np.ndarray) -> "Proof":
        """This proof, with the violation that its slack and the rounding of that slack leave."""
        sizes = 4 * matrix.magnitudes(c) + np.abs(matrix.formula.constants)
        shortfall = CONSTANT_ROUNDING * self._scaled_sums(matrix, sizes) - self.slack(matrix, c)
        return replace(self, violation=max(0.0, float(shortfall.max())))

    def shortfall(self, matrix: MatrixInequality, c: np.ndarray, exact: bool = False) -> np.ndarray:
        """By how much each row's slack falls short of 0."""
        try:
            with np.errstate(all="raise"):  # a breach must not vanish by underflow
                return -self.slack(matrix, fractions(c) if exact else c)
        except FloatingPointError:
            return -self.slack(matrix, fractions(c))


def constant_proof(matrix: MatrixInequality, scaling: np.ndarray, c: np.ndarray) -> Proof:
    """The proof for a matrix that is constant. Squares are needed only where it is not diagonally dominant."""
    proof = Proof(scaling, 0, (), face=matrix.face)
    allowance = proof.allowance(matrix, c)
    if (proof.slack(matrix, c) < -allowance / 2).any():
        constant = proof.target(matrix, c)[0, entries(matrix.side)[2]]
        margin = 4 * ROUNDING * np.abs(constant).sum()
        is_definite = np.linalg.eigvalsh(constant)[0] > margin
        shift = -margin * np.eye(matrix.side) if is_definite else np.diag(allowance / 2)
        proof = replace(proof, factors=(psd_factors((constant + shift)[None]),))
    return proof.admitting(matrix, c)


def _rises_below(numbers: tuple[int, ...], end: int) -> bool:
    return all(low < high for low, high in zip((-1, *numbers), (*numbers, end)))


def _row_sums(coefficients: np.ndarray, side: int) -> np.ndarray:
    return np.abs(coefficients).sum(axis=0)[entries(side)[2]].sum(axis=1)


def row_slack(remainder: np.ndarray, side: int) -> np.ndarray:
    diagonal = remainder[0, entries(side)[2].diagonal()]
    return diagonal + np.abs(diagonal) - _row_sums(remainder, side)
