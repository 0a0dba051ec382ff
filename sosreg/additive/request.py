"""An additive estimator's parameters, checked, and the terms and coding that they mean for a particular table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np

from sosreg.additive.columns.coding import Coding, Coordinates
from sosreg.additive.columns.distribution import Distribution
from sosreg.additive.columns.schema import Rows, Schema
from sosreg.additive.rules import Rules, split_shapes
from sosreg.additive.terms import MOST_COLUMNS, Term, main_effects, term_of
from sosreg.checks import whole
from sosreg.limits import require_memory
from sosreg.polynomials import LEVELS, Box, Logarithms
from sosreg.polynomials.box import Feature
from sosreg.regression.fitting.losses import Loss, SmoothLoss
from sosreg.regression.fitting.specification import Specification, penalty
from sosreg.regression.tables.numbers import require_moderate

MOST_TABLE_COLUMNS = 500  # the screen of all pairs, and the polynomial's exponents, grow as the square of this
HIGHEST_DEGREE = 44
MATRIX_COPIES = 12  # of the normal matrix, that a fit holds at once
STAND_IN = Box([0.0], [0.0], ["(no numeric column)"])


def require_coefficients(count: int) -> None:
    require_memory(
        8.0 * MATRIX_COPIES * count**2,
        f"A sum of terms with {count:,} coefficients",
        "Lower `degree`, merge rare levels, or use fewer columns or interactions",
    )


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _read_interactions(value: Any) -> tuple[int | None, tuple[tuple[Feature, ...], ...]]:
    """How many to seek (None for as many as gain clearly), and the given ones."""
    if isinstance(value, str) and value == "auto":
        return None, ()
    if isinstance(value, Integral):
        return whole("interactions", value, 0), ()
    groups = list(value) if _is_collection(value) else [None]
    if not all(map(_is_collection, groups)):
        raise ValueError(
            f"interactions must be 'auto', a number, or a list such as [('age', 'income')]; got {value!r}."
        )
    return 0, tuple(map(tuple, groups))


def _read_alpha(value: Any) -> float | dict[str, float] | None:
    if isinstance(value, Mapping):
        return {name: penalty(f"alpha[{name!r}]", each) for name, each in value.items()}
    return None if value is None else penalty("alpha", value)


@dataclass(frozen=True)
class Request:
    spec: Specification  # what `SOSRegressor` takes too; its `fixed_effects` are the columns declared categorical
    loss: SmoothLoss
    degree: int
    chooses_logarithms: bool
    n_sought: int | None
    interactions: tuple[tuple[Feature, ...], ...]
    alpha: float | dict[str, float] | None

    @classmethod
    def of(cls, parameters: Mapping[str, Any], loss: Loss) -> "Request":
        if not isinstance(loss, SmoothLoss):
            raise ValueError(
                f"loss={loss.name!r} is not available for a sum of terms. Use 'huber' or 'expectile', or SOSRegressor."
            )
        degree = whole("degree", parameters["degree"], 1)
        if degree > HIGHEST_DEGREE:
            raise ValueError(f"degree must be at most {HIGHEST_DEGREE}; got {degree}.")
        chooses_logarithms = isinstance(parameters["log_x"], str) and parameters["log_x"] == "auto"
        shared = {name: parameters[name] for name in ("shape", "box", "solver", "tol", "max_iter")}
        estimator = SimpleNamespace(
            **shared,
            log_x=False if chooses_logarithms else parameters["log_x"],
            fixed_effects=parameters["categorical"],
            linear=(),
            order=None,
            loss="squared_error",
            quantile=None,
            extrapolation="shape",
        )
        n_sought, interactions = _read_interactions(parameters["interactions"])
        alpha = _read_alpha(parameters["alpha"])
        return cls(Specification.of(estimator), loss, degree, chooses_logarithms, n_sought, interactions, alpha)

    def given_alpha(self, term: Term) -> float | None:
        return self.alpha.get(term.name) if isinstance(self.alpha, dict) else self.alpha

    def code(self, schema: Schema, rows: Rows, weights: np.ndarray | None, shares: np.ndarray) -> tuple[Coding, Rules]:
        """The factors for some rows of positive weight, and what the shapes ask of each column."""
        shapes, orders = split_shapes(self.spec.shapes, schema)
        spec = replace(self.spec, shapes=shapes)
        columns = replace(schema.columns, fixed=tuple(schema.levels))
        self._require_numeric(schema)
        if not schema.numeric:
            coordinates = Coordinates(schema, STAND_IN, LEVELS, np.zeros(1))
            return Coding.of(coordinates, (), orders, rows, shares), Rules.of(schema, (), orders, STAND_IN, False)

        found = [Distribution.of(rows.columns[position], weights) for position in schema.numeric]
        extent = np.array([each.values[[0, -1]] for each in found]).T
        for position, size in zip(schema.numeric, np.abs(extent).max(axis=0).tolist()):
            require_moderate(size, columns.label(position))
        box = spec.box_for(columns, extent)
        rules = Rules.of(schema, spec.shapes_for(columns), orders, box, self.loss.log_link)

        degrees, offsets = [], spec.logarithms_for(columns).offsets
        for axis, (position, distribution) in enumerate(zip(schema.numeric, found)):
            degrees.append(min(self.degree, max(len(distribution.values) - 1, rules.least_degree(position))))
            if position in rules.metric and axis in offsets:
                raise ValueError(
                    f"In a sum of terms, {columns.label(position)!r} cannot have both a logarithm and a curvature, "
                    "Slope or Lipschitz shape. Drop it from `log_x`, or use SOSRegressor."
                )
            if self.chooses_logarithms and position not in rules.metric:
                offset = distribution.least_skewed_offset(box.lower[axis], box.upper[axis])
                if offset is not None:
                    offsets[axis] = offset
        require_coefficients(sum(degrees) + sum(map(len, schema.levels.values())))
        medians = np.array([each.median for each in found])
        coordinates = Coordinates(schema, box, Logarithms(offsets, self.loss.log_link), medians)
        return Coding.of(coordinates, tuple(degrees), orders, rows, shares), rules

    def _require_numeric(self, schema: Schema) -> None:
        """Refuse a range or a logarithm for a column of labels."""
        ranged = self.spec.box if isinstance(self.spec.box, Mapping) else {}
        logged = {} if isinstance(self.spec.log_x, bool) else dict(self.spec.log_x)
        for name, features in ("box", ranged), ("log_x", logged):
            for feature in features:
                if schema.columns.locate(feature) in schema.levels:
                    raise ValueError(f"Column {feature!r} holds labels, so it cannot be in `{name}`.")

    def first_terms(self, coding: Coding, rules: Rules) -> list[Term]:
        """The main effects, and the interactions that were given."""
        groups: dict[tuple[int, ...], None] = {}
        for features in self.interactions:
            positions = _checked_group(features, rules)
            # The shapes are proved over whole polynomials in a term's features, so three features bring their pairs.
            groups |= dict.fromkeys([*combinations(positions, 2), positions])
        for positions in groups:
            if not set(positions) <= set(coding.axes):
                widths = [1 if position in coding.axes else len(coding.places[position]) for position in positions]
                require_coefficients(widths[0] * widths[1])
        given = [term_of(coding, positions) for positions in groups]
        terms = main_effects(coding) + [term for term in given if term.size]
        require_coefficients(sum(term.size for term in terms))
        self._require_known_names(terms)
        return terms

    def _require_known_names(self, terms: list[Term]) -> None:
        names = [term.name for term in terms]
        unknown = [name for name in self.alpha if name not in names] if isinstance(self.alpha, dict) else []
        if unknown:
            raise ValueError(
                f"`alpha` names {unknown}, but the terms are {names}. An interaction must be listed in `interactions`."
            )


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
