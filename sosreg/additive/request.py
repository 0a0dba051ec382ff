"""An additive estimator's parameters, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from types import SimpleNamespace
from typing import Any

from sosreg.additive.terms import Term
from sosreg.checks import whole
from sosreg.polynomials.box import Feature
from sosreg.regression.fitting.losses import Loss, SmoothLoss
from sosreg.regression.fitting.specification import Specification, penalty

HIGHEST_DEGREE = 44  # as in the search of SOSRegressorCV


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _read_interactions(value: Any) -> tuple[int | None, tuple[tuple[Feature, ...], ...]]:
    """How many to seek (None for as many as gain clearly), and the given ones."""
    if isinstance(value, str) and value == "auto":
        return None, ()
    if isinstance(value, Integral):
        return whole("interactions", value, 0), ()
    groups: list[Any] = list(value) if _is_collection(value) else [None]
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
    is_binary: bool  # whether y is a class, whose dispersion is known
    degree: int | None
    chooses_logarithms: bool
    n_sought: int | None
    interactions: tuple[tuple[Feature, ...], ...]
    alpha: float | dict[str, float] | None

    @classmethod
    def of(cls, parameters: Mapping[str, Any], loss: Loss, is_binary: bool) -> "Request":
        if not isinstance(loss, SmoothLoss):
            raise ValueError(
                f"loss={loss.name!r} is not available for a sum of terms. Use 'huber' or 'expectile', or SOSRegressor."
            )
        degree = None if parameters["degree"] is None else whole("degree", parameters["degree"], 1)
        if degree and degree > HIGHEST_DEGREE:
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
        spec = Specification.of(estimator)
        return cls(spec, loss, is_binary, degree, chooses_logarithms, n_sought, interactions, alpha)

    def given_alpha(self, term: Term) -> float | None:
        return self.alpha.get(term.name) if isinstance(self.alpha, dict) else self.alpha
