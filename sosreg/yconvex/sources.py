"""From a user's polynomial or fitted model to a polynomial in the full basis, which equals its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from sklearn.base import BaseEstimator

from sosreg.limits import require_memory
from sosreg.polynomials import Basis, Box, Polynomial
from sosreg.polynomials.box import Feature
from sosreg.regression.estimators.base import BaseSOSRegressor
from sosreg.regression.tables.table import Columns


def _in_full_basis(coefficients: np.ndarray, exponents: np.ndarray, box: Box) -> Polynomial:
    """The sum of the terms with those exponents, which may repeat."""
    basis = Basis.full(box.n_features, int(exponents.sum(axis=1).max()))
    what = f"A full polynomial of degree {basis.degree} in {box.n_features} features"
    require_memory(8 * basis.size * (box.n_features + 1), what, "Use fewer features or a lower degree")
    return Polynomial(np.bincount(basis.places(exponents), coefficients, basis.size), box)


def _controls(model: BaseSOSRegressor, columns: Columns, held: Mapping[int, Any]) -> float:
    """What the linear columns and the fixed effects add to a prediction, at the values held."""
    import pandas as pd

    center = model.polynomial_.box.center
    values = {**held, **dict(zip(columns.polynomial, center))}
    row = pd.DataFrame({columns.label(i): [values[i]] for i in range(columns.count)})
    prediction = model.predict(row if columns.names else row.astype(object).to_numpy())
    return float(prediction[0] - model.polynomial_(center[None])[0])


@dataclass(frozen=True)
class Source:
    """A polynomial, and the positions of its features among the columns of whatever it came from."""

    polynomial: Polynomial
    columns: Columns
    positions: list[int]

    @classmethod
    def read(cls, source: Any, given: Mapping[Feature, Any] | None, advice: str) -> "Source":
        """Hold the columns in `given`. `advice` says what to do about a control that is not among them."""
        if isinstance(source, Polynomial):
            p, columns = source, Columns(source.n_features, source.box.names, (), ())
        elif isinstance(source, BaseSOSRegressor):
            predictor = source._fitted.model.predictor
            p, columns = predictor.polynomial, predictor.columns
            if predictor.logarithms:
                raise ValueError(
                    "This model is fitted in logarithms (log_x, log_y, or a loss with the logarithmic link), so its "
                    "predictions are not a polynomial. Fit it in levels."
                )
        else:
            raise ValueError(
                f"Expected a Polynomial, or a fitted SOSRegressor or SOSRegressorCV; got {type(source).__name__}. "
                "Fit one of those, or convert an expression with Polynomial.from_sympy."
            )

        if given is not None and not hasattr(given, "items"):
            raise ValueError(f"given must be {{column: value}}; got {given!r}.")
        held = {} if given is None else {columns.locate(column): value for column, value in given.items()}
        controls = columns.linear + columns.fixed
        if missing := [columns.key(i) for i in controls if i not in held]:
            raise ValueError(f"The model's predictions also depend on the columns {missing}. {advice}")
        free = [axis for axis, position in enumerate(columns.polynomial) if position not in held]
        if not free:
            raise ValueError("given holds every feature of the polynomial; leave some free.")

        coefficients = p.coefficients.copy()
        for axis, position in enumerate(columns.polynomial):
            if position in held:
                coefficients *= _waves_at(held[position], p, axis)[p.exponents[:, axis]]
        if controls:
            coefficients[0] += _controls(source, columns, held)
        polynomial = _in_full_basis(coefficients, p.exponents[:, free], p.box.select(free))
        return cls(polynomial, columns, [columns.polynomial[axis] for axis in free])

    def axis(self, feature: Feature) -> int:
        """The place among the polynomial's features of a column of the source."""
        position = self.columns.locate(feature)
        if position not in self.positions:
            raise ValueError(f"Column {feature!r} is held in `given`, so it cannot also vary.")
        return self.positions.index(position)


def _waves_at(value: Any, p: Polynomial, axis: int) -> np.ndarray:
    """T_0 to T_degree of one feature, at a value in its range."""
    side = p.box.select([axis])
    if not isinstance(value, Real) or not side.lower[0] <= float(value) <= side.upper[0]:
        raise ValueError(f"given must hold {p.box.labels[axis]!r} at a number in its range ({side}); got {value!r}.")
    return chebvander(side.to_unit(np.array([float(value)])), p.degree)[0]


def with_given(source: Any, given: Mapping[Feature, Any] | None) -> Source:
    """The source of a call that has the argument `given`."""
    return Source.read(source, given, "Hold each at a value with given={column: value}.")


def is_source(value: Any) -> bool:
    """Whether the value is meant as a polynomial or a model, and not as a plain function."""
    return isinstance(value, Polynomial | BaseEstimator)


def restricted(source: Any, box: Box, name: str) -> Polynomial:
    """The source's polynomial on a box inside its own. Features are matched by name where both have names."""
    advice = f"Give {name} as model.polynomial_ to leave them out, or as a function that sets them."
    polynomial = Source.read(source, None, advice).polynomial
    own = polynomial.box
    named = own.names is not None and box.names is not None
    if own.n_features != box.n_features or (named and set(own.labels) != set(box.labels)):
        raise ValueError(f"{name} has the features {list(own.labels)}, but the surplus has {list(box.labels)}.")
    order = [own.index(label) for label in box.labels] if named else list(range(box.n_features))
    own = own.select(order)
    own.require_inside(np.array([box.lower, box.upper]), f"The box of {name} must cover that of the surplus.")
    return _in_full_basis(polynomial.coefficients, polynomial.exponents[:, order], own).on(box)
