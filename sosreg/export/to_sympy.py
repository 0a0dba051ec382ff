"""The whole model as one sympy expression."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy

from sosreg.export.formula import Formula, Lookup
from sosreg.polynomials.box import Feature
from sosreg.polynomials.expressions import number, times

LARGEST_CONSTANT = 50.0


def to_sympy(formula: Formula, symbols: Sequence[Any] | None, given: Mapping[Feature, Any] | None) -> sympy.Expr:
    values, constant = formula.read_given(given)
    x = _variables(formula, symbols, values)
    polynomial, logarithms = formula.certificate.polynomial, formula.certificate.logarithms
    u = [sympy.S.Zero] * polynomial.n_features
    for position, axis in formula.axes.items():
        offset = logarithms.offsets.get(axis)
        u[axis] = x[position] if offset is None else sympy.log(x[position] + number(offset) if offset else x[position])

    parts = [polynomial.in_variables(u), number(constant)]
    parts += [number(slope) * x[position] for position, slope in formula.slopes.items()]
    for lookup in formula.lookups:
        entry = _entry(formula, lookup, values)
        parts.append(entry if lookup.axis is None else entry * times(1.0, u[lookup.axis] - number(lookup.origin)))
    eta = sympy.Add(*parts)
    return _exponential(eta) if logarithms.log_y else eta


def _exponential(eta: sympy.Expr) -> sympy.Expr:
    """sympy splits exp(constant + rest) into two factors, which may overflow. It leaves a float's power whole."""
    constant = sympy.Add(*(sympy.expand_mul(part, deep=False) for part in sympy.Add.make_args(eta))).as_coeff_Add()[0]
    return sympy.exp(eta) if abs(constant) < LARGEST_CONSTANT else number(math.e) ** eta


def _variables(formula: Formula, symbols: Sequence[Any] | None, values: dict[int, Any]) -> dict[int, sympy.Expr]:
    """A symbol or a given number for each numeric column."""
    numeric = sorted({*formula.axes, *formula.slopes})
    free = [position for position in numeric if position not in values]
    if symbols is None:
        symbols = [sympy.Symbol(name) for name in formula.names(free)]
    if len(symbols) != len(free) or not all(isinstance(symbol, sympy.Expr) for symbol in symbols):
        raise ValueError(f"Give one sympy symbol for each of the columns {formula.names(free)}; got {symbols!r}.")
    return dict(zip(free, symbols)) | {position: number(values[position]) for position in numeric if position in values}


def _entry(formula: Formula, lookup: Lookup, values: dict[int, Any]) -> sympy.Expr:
    """The table at the given levels, and at an indicator for each level of the other columns."""
    table = lookup.table[tuple(values.get(position, slice(None)) for position in lookup.positions)]
    indicators = []
    for position in (each for each in lookup.positions if each not in values):
        name = formula.columns.label(position)
        known = [sympy.Symbol(f"{name}[{level}]") for level in formula.levels[position]]
        indicators.append([*known, 1 - sympy.Add(*known)])
    terms = []
    for places, value in np.ndenumerate(table):
        if value:
            terms.append(sympy.Mul(number(value), *(each[place] for each, place in zip(indicators, places))))
    return sympy.Add(*terms)
