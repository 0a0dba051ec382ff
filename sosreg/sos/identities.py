"""Proofs as sympy expressions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.basis import Basis
from sosreg.polynomials.expressions import box_symbols, to_expression, unit_variable
from sosreg.sos.matrices import Face, MatrixInequality
from sosreg.sos.proof import Clique, Proof
from sosreg.symmetric import entries


@dataclass(frozen=True)
class Identity:
    """``expression = sum(multiplier * sum(q**2 for q in squares) for multiplier, squares in terms) + remainder``.

    Attributes
    ----------
    statement : str
        The inequality that the identity proves.
    expression : sympy expression
        What must not be negative on the box, up to a positive factor. For a matrix M it is the form ``v' M v`` in
        the `directions` v, each scaled by a positive factor.
    terms : list of (multiplier, squares)
        Each multiplier is 1, or a quadratic in one feature that is not negative on the box.
    remainder : sympy expression
        What is left. Its constant part outweighs the rest.
    directions : list of sympy symbols
        Empty for an inequality between numbers.
    """

    statement: str
    expression: sympy.Expr
    terms: list[tuple[sympy.Expr, list[sympy.Expr]]]
    remainder: sympy.Expr
    directions: list[sympy.Symbol]


def _second_kind(degree: int) -> np.ndarray:
    """The map from coefficients of U_k to those of T_k:  U_k = 2 (T_k + T_{k-2} + ...), with T_0 halved."""
    i, k = np.indices((degree + 1, degree + 1))
    return ((i <= k) & ((k - i) % 2 == 0)) * np.where(i, 2.0, 1.0)


def _squares(
    clique: Clique, stacks: Sequence[np.ndarray], region: Box, directions: Sequence[sympy.Expr]
) -> Iterator[tuple[sympy.Expr, list[sympy.Expr]]]:
    """Each multiplier of a clique, with the polynomials whose squares it multiplies."""
    box = region.select(clique.features or [0])
    symbols = [box_symbols(region)[a] for a in clique.features or [0]]
    for (exponents, multipliers), stack in zip(clique.putinar.bases, stacks):
        basis = Basis.full(box.n_features, int(exponents.max()))
        for j, wide in zip(multipliers, stack):
            F = np.transpose(np.linalg.qr(wide.T, mode="r"))  # the same Gram matrix, from no more squares than its side
            by_function = F[:, F.any(axis=0)].reshape(len(clique.rows), basis.size, -1).swapaxes(0, 1)
            maps = [_second_kind(basis.degree) if a == j else None for a in range(box.n_features)]
            squares = []
            for by_row in basis.transform(by_function, maps).T:
                parts = zip(clique.rows, by_row)
                squares.append(
                    sympy.Add(*(directions[row] * to_expression(c, basis, box, symbols) for row, c in parts))
                )
            yield sympy.S.One if j is None else 1 - unit_variable(symbols[j], box, j) ** 2, squares


def _statement(matrix: MatrixInequality) -> str:
    region = matrix.inequality.box

    def place(face: Face) -> str:
        a, side = face
        return f"{region.labels[a]} = {region.lower[a] if side < 0 else region.upper[a]:.6g}"

    notes = [f"over its distance from {place(face)}" for face in matrix.divisors]
    if matrix.face:
        notes.append(f"where {place(matrix.face)}")
    return ", ".join([str(matrix), *notes])


def identity(polynomial: Polynomial, matrix: MatrixInequality, proof: Proof, labels: Sequence[str]) -> Identity:
    """`labels` name the polynomial's features."""
    region = Box(matrix.inequality.box.lower, matrix.inequality.box.upper, labels)
    directions = [sympy.Dummy(f"v{a}") for a in range(matrix.side)] if matrix.side > 1 else []
    v = directions or [sympy.S.One]

    def form(columns: np.ndarray) -> sympy.Expr:
        parts = []
        for a, b, column in zip(*entries(matrix.side)[:2], columns.T):
            entry = to_expression(column, proof.basis(matrix), region, box_symbols(region))
            parts.append((1 if a == b else 2) * v[a] * v[b] * entry)
        return sympy.Add(*parts)

    terms = [term for clique, stacks in proof.squares(matrix) for term in _squares(clique, stacks, region, v)]
    target = proof.target(matrix, polynomial.coefficients)
    return Identity(_statement(matrix), form(target), terms, form(proof.remainder(matrix, target)), directions)
