"""The terms that are tables: intercepts by level, slopes by level, and the intercepts of gaps.

A table has an axis for each column of labels. Its last entry along an axis is for an unseen or missing label. The
table of a "missing" term has two entries, for a value that is present and for one that is not.
"""

import numpy as np

from sosreg.additive.certificate import Comparison
from sosreg.additive.columns.coding import Coding
from sosreg.additive.columns.schema import Rows
from sosreg.additive.terms import Term


def label_positions(coding: Coding, term: Term) -> list[int]:
    """The columns along the axes of a term's table."""
    return [position for position in term.positions if position not in coding.axes]


def table_of(coding: Coding, term: Term, coefficients: np.ndarray, extras: np.ndarray | None) -> np.ndarray:
    """A term's table, from its coefficients; or from its signed extras if it has some, so that signs are exact."""
    if term.kind == "missing":
        return np.asarray(coefficients * (np.array([0.0, 1.0]) - coding.missing_shares[term.positions[0]]))
    labels = label_positions(coding, term)
    if extras is not None:
        shares = coding.level_shares[labels[0]]
        if term.kind == "slopes":
            return np.append(extras, shares @ extras)
        heights = np.concatenate([[0.0], np.cumsum(extras)])
        return np.append(heights - shares @ heights, 0.0)
    first = coding.contrasts[labels[0]]
    if len(labels) == 1:
        return np.asarray(coefficients @ first)
    return np.asarray(first.T @ coefficients.reshape(len(first), -1) @ coding.contrasts[labels[1]])


def look_up(coding: Coding, term: Term, table: np.ndarray, rows: Rows) -> np.ndarray:
    """Each row's entry."""
    if term.kind == "missing":
        return np.where(coding.schema.is_missing(rows, term.positions[0]), table[1], table[0])
    return np.asarray(table[tuple(rows.columns[position] for position in label_positions(coding, term))])


def comparison(term: Term, table: np.ndarray, sign: int) -> Comparison:
    """What a sign shape asks of a table."""
    if term.kind == "slopes":
        feature, labels = term.features
        verb = "lowers" if sign > 0 else "raises"
        return Comparison(f"no level of {labels} {verb} the slope in {feature}", sign * table, np.zeros(len(table)))
    heights = sign * table[:-1]
    return Comparison(f"{term.name} is {'increasing' if sign > 0 else 'decreasing'}", heights[1:], heights[:-1])
