"""From a request and a table to the coded rows, and the terms that the search starts with."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from sosreg.additive.columns.coding import Coding, Coordinates
from sosreg.additive.columns.distribution import Distribution
from sosreg.additive.columns.schema import Schema
from sosreg.additive.columns.weights import count_rows
from sosreg.additive.design import Sample
from sosreg.additive.request import Request
from sosreg.additive.rules import Rules, split_shapes
from sosreg.additive.terms import MOST_COLUMNS, Term, main_effects, term_of
from sosreg.limits import require_memory
from sosreg.polynomials import LEVELS, Box, Logarithms
from sosreg.polynomials.box import Feature
from sosreg.regression.fitting.specification import NO_ROWS, Specification
from sosreg.regression.tables.numbers import require_moderate
from sosreg.regression.tables.table import Columns

MOST_TABLE_COLUMNS = 500  # the screen of all pairs, and the polynomial's exponents, grow as the square of this
MATRIX_COPIES = 12  # of the normal matrix, that a fit holds at once
# By default the curves start with this many coefficients in all, within a range of degrees. Monotone curves gained
# about 2% on real tables from degree 8 to 16, and only a few gain beyond.
CURVE_COEFFICIENTS = 400
DEFAULT_DEGREES = 8, 16
HIGHEST_RAISED_DEGREE = 36
STAND_IN = Box([0.0], [0.0], ["(no numeric column)"])


class Prepared(NamedTuple):
    sample: Sample
    rules: Rules
    ceilings: tuple[int, ...]  # the degree to which the search may raise each numeric column's own term


def _require_coefficients(sizes: Mapping[str, int]) -> None:
    """Refuse terms that are too large together, given their numbers of coefficients by name."""
    count = sum(sizes.values())
    largest = max(sizes, key=sizes.__getitem__, default="")
    require_memory(
        8.0 * MATRIX_COPIES * count**2,
        f"A sum of terms with {count:,} coefficients ({sizes.get(largest, 0):,} of them for {largest!r})",
        "Lower `degree`, merge rare levels, or use fewer columns or interactions",
    )


def _read_schema(spec: Specification, X: Any, weights: np.ndarray | None) -> Schema:
    columns = Columns.of(X)
    if columns.count > MOST_TABLE_COLUMNS:
        raise ValueError(f"X has {columns.count:,} columns, over the limit of {MOST_TABLE_COLUMNS}. Select some first.")
    schema = Schema.of(X, columns, {columns.locate(feature) for feature in spec.fixed_effects}, weights)
    ranged = spec.box if isinstance(spec.box, Mapping) else {}
    logged = {} if isinstance(spec.log_x, bool) else dict(spec.log_x)
    for name, features in ("box", ranged), ("log_x", logged):
        for feature in features:
            if columns.locate(feature) in schema.levels:
                raise ValueError(f"Column {feature!r} holds labels, so it cannot be in `{name}`.")
    return schema


def prepare(request: Request, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Prepared:
    """Read and code the rows of positive weight."""
    schema = _read_schema(request.spec, X, weights)
    rows = schema.read(X)
    if weights is not None and not weights.all():
        if not weights.any():
            raise ValueError(NO_ROWS)
        kept = np.flatnonzero(weights)
        rows, y, weights = rows.take(kept), y[kept], weights[kept]
    request.loss.check(y)

    shapes, orders = split_shapes(request.spec.shapes, schema)
    if schema.numeric:
        spec, columns = replace(request.spec, shapes=shapes), replace(schema.columns, fixed=tuple(schema.levels))
        found = [Distribution.of(rows.columns[position], weights) for position in schema.numeric]
        box = spec.box_for(columns, _extent(found, [columns.label(position) for position in schema.numeric]))
        rules = Rules.of(schema, spec.shapes_for(columns), orders, box, request.loss.log_link)
        coordinates = _coordinates(request, columns, rules, box, found)
        degree = request.degree or int(np.clip(CURVE_COEFFICIENTS // len(found), *DEFAULT_DEGREES))
        counts = zip(schema.numeric, (len(each.values) for each in found))
        useful = [rules.useful_degree(position, count) for position, count in counts]
        degrees = tuple(min(degree, each) for each in useful)
        ceilings = tuple(min(request.degree or HIGHEST_RAISED_DEGREE, each) for each in useful)
    else:
        rules = Rules.of(schema, (), orders, STAND_IN, request.loss.log_link)
        coordinates, degrees, ceilings = Coordinates(schema, STAND_IN, LEVELS, np.zeros(1)), (), ()
    sizes = dict(zip(schema.numeric, degrees)) | {position: len(each) for position, each in schema.levels.items()}
    _require_coefficients({schema.columns.label(position): size for position, size in sizes.items()})

    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    coding = Coding.of(coordinates, degrees, orders, rows, shares)
    sample = Sample(coding, rows, y, shares, *count_rows(rows, y, weights, request.is_binary))
    return Prepared(sample, rules, ceilings)


def _extent(found: Sequence[Distribution], labels: Sequence[str]) -> np.ndarray:
    """Each numeric column's least and greatest value, of shape (2, n_numeric)."""
    extent = np.array([each.values[[0, -1]] for each in found]).T
    for size, label in zip(np.abs(extent).max(axis=0).tolist(), labels):
        require_moderate(size, label)
    return extent


def _coordinates(
    request: Request, columns: Columns, rules: Rules, box: Box, found: Sequence[Distribution]
) -> Coordinates:
    """Choose what the user has left open: each column's logarithm, and whether its range leaves out outliers."""
    offsets, given_ranges = request.spec.logarithms_for(columns).offsets, request.spec.given_ranges(columns)
    lower, upper = box.lower.copy(), box.upper.copy()
    for axis, (position, distribution) in enumerate(zip(rules.schema.numeric, found)):
        if position in rules.metric and axis in offsets:
            raise ValueError(
                f"In a sum of terms, {columns.label(position)!r} cannot have both a logarithm and a curvature, "
                "Slope or Lipschitz shape. Drop it from `log_x`, or use SOSRegressor."
            )
        if position in rules.metric or axis in offsets:
            continue
        if axis not in given_ranges:
            distribution = distribution.without_outliers()
            lower[axis], upper[axis] = distribution.values[[0, -1]]
        if request.chooses_logarithms:
            offset = distribution.least_skewed_offset(lower[axis], upper[axis])
            if offset is not None:
                offsets[axis] = offset
    medians = np.clip([each.median for each in found], lower, upper)
    return Coordinates(rules.schema, Box(lower, upper, box.names), Logarithms(offsets, request.loss.log_link), medians)


def first_terms(request: Request, coding: Coding, rules: Rules) -> list[Term]:
    """The main effects, and the interactions that were given."""
    groups: dict[tuple[int, ...], None] = {}
    for features in request.interactions:
        positions = _checked_group(features, rules)
        # The shapes are proved over whole polynomials in a term's features, so three features bring their pairs.
        groups |= dict.fromkeys([*combinations(positions, 2), positions])
    for positions in groups:
        if not set(positions) & set(coding.axes):
            name = ":".join(map(coding.schema.columns.label, positions))
            _require_coefficients({name: prod(len(coding.places[position]) for position in positions)})
    given = [term_of(coding, positions) for positions in groups]
    terms = main_effects(coding) + [term for term in given if term.size]
    _require_coefficients({term.name: term.size for term in terms})

    names = [term.name for term in terms]
    if isinstance(request.alpha, dict) and (unknown := [name for name in request.alpha if name not in names]):
        raise ValueError(
            f"`alpha` names {unknown}, but the terms are {names}. An interaction must be listed in `interactions`."
        )
    return terms


def _checked_group(features: tuple[Feature, ...], rules: Rules) -> tuple[int, ...]:
    """The positions of a given interaction's columns, in order."""
    positions = tuple(sorted(map(rules.schema.columns.locate, features)))
    has_labels = any(position in rules.schema.levels for position in positions)
    if not 2 <= len(set(positions)) == len(positions) <= (2 if has_labels else MOST_COLUMNS):
        raise ValueError(f"An interaction takes two distinct columns, or three numeric ones; got {features!r}.")
    if not rules.open_pairs()[positions[:2]]:
        raise ValueError(
            f"The interaction {features!r} cannot keep the shapes: ordered levels with a sign take no interaction, and "
            "a slope that is bounded on both sides cannot differ by level. Drop the interaction, or the shape."
        )
    return positions
