"""Averages over rows of  factor(eta) x (eta's slope in a column),  with intervals by the delta method.

With m the link from eta to the prediction:

    kind          factor
    slope         m'
    elasticity    x m' / m
    coefficient   1
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sosreg.inference.bands import student
from sosreg.inference.points import Points, Quantity, Smoothed
from sosreg.inference.stated import confined, slope_signs
from sosreg.inference.subjects.subject import Rows, Subject
from sosreg.polynomials.box import Feature

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("slope", "elasticity", "coefficient")
# The smoothing error is computed as if the truth were as rough as the relaxed penalties allow. With all of it, the
# intervals of averages were up to four times too wide.
SMOOTHING_SHARE = 0.3


def _factors(subject: Subject, kind: str, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factor at each row, apart from an elasticity's x, and its derivative in eta."""
    if kind == "coefficient":
        return np.ones_like(eta), np.zeros_like(eta)
    first, second = subject.link.first(eta), subject.link.second(eta)
    if kind == "slope":
        return first, second
    values = subject.link.value(eta)
    if values.min() <= 0:
        raise ValueError(
            f"An elasticity needs a positive function, but the fit, with or without its shapes, falls to "
            f"{values.min():.3g}. Fit with log_y=True, or average over other rows with `X=`."
        )
    return first / values, second / values - (first / values) ** 2


class Averages:
    """The weighted means for some numeric columns. Those of `kind="elasticity"` end with their total."""

    def __init__(self, smoothed: Smoothed, kind: str, chosen: Sequence[int]) -> None:
        self._smoothed, self._subject, self._kind, self._chosen = smoothed, smoothed.subject, kind, chosen
        count = len(chosen) + (kind == "elasticity")
        self.fitted = np.zeros(count)  # under the model
        self._centres = np.zeros(count)
        self._on_theta = np.zeros((count, smoothed.subject.size))
        self._on_levels = np.zeros((count, len(smoothed.fit.level_noise)))

    def add(self, rows: Rows, shares: np.ndarray) -> None:
        subject = self._subject
        for part, points in self._smoothed.visit(rows):
            eta = subject.fitted_eta(points.rows)
            gradient = subject.fitted_gradient(points.rows)
            own_factors = _factors(subject, self._kind, eta)[0] / subject.gradient_link.first(eta)
            factors = _factors(subject, self._kind, points.eta)
            for i, k in enumerate(self._chosen):
                weights = shares[part] * self._multipliers(points, k)
                own = float(weights @ (own_factors * gradient[:, subject.numeric[k]]))
                lines = [i, -1] if self._kind == "elasticity" else [i]
                self.fitted[lines] += own
                self._add_smoothed(lines, points, points.slope(k, *factors), weights)

    def _multipliers(self, points: Points, k: int) -> np.ndarray:
        x = points.numbers[:, k]
        if self._kind != "elasticity":
            return np.ones_like(x)
        if x.min() < 0:
            label = self._subject.columns.label(self._subject.numeric[k])
            raise ValueError(
                f"Column {label!r} falls to {x.min():.3g}, and a negative number has no elasticity. Name the other "
                "columns in `features=`."
            )
        return x

    def _add_smoothed(self, lines: list[int], points: Points, quantity: Quantity, weights: np.ndarray) -> None:
        on_eta = weights * quantity.on_eta
        on_theta = on_eta @ points.design if on_eta.any() else np.zeros(self._subject.size)
        on_theta[quantity.direct.columns] += weights @ quantity.direct.values
        self._centres[lines] += weights @ quantity.values
        self._on_theta[lines] += on_theta
        for places in points.places.T:
            self._on_levels[lines] += np.bincount(places, on_eta, self._on_levels.shape[1])

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        fit = self._smoothed.fit
        covariance = fit.sampling + SMOOTHING_SHARE * fit.smoothing
        variances = np.einsum("ij,ij->i", self._on_theta @ covariance, self._on_theta)
        if self._on_levels.any():
            solved = self._smoothed.smoother.problem.intercepts.solve(self._on_levels.T)
            variances += np.abs((self._on_levels.T * solved).sum(axis=0)) * fit.level_noise.mean()
        margins = student(fit, level) * np.sqrt(np.maximum(variances, 0.0))
        margins[self._smoothed.is_undetermined(slice(None), self._on_theta)] = np.inf
        return self._centres - margins, self._centres + margins


def _chosen(subject: Subject, kind: str, features: Iterable[Feature] | Feature | None) -> list[int]:
    """The places among the numeric columns of those to report."""
    linear = subject.numeric[len(subject.features) :]
    if features is None:
        positions = {"slope": subject.numeric, "elasticity": subject.features, "coefficient": linear}[kind]
    else:
        listed = features if isinstance(features, Iterable) and not isinstance(features, str) else [features]
        positions = tuple(dict.fromkeys(map(subject.columns.locate, listed)))
    allowed, what = (linear, "`linear`") if kind == "coefficient" else (subject.numeric, "numeric")
    if not positions:
        raise ValueError(f"kind={kind!r} needs a {what} column to report, and there is none.")
    if wrong := [subject.columns.label(position) for position in positions if position not in allowed]:
        raise ValueError(f"kind={kind!r} is for {what} columns, and {wrong} are not. Leave them out of `features`.")
    if features is None:
        positions = tuple(sorted(positions)) if kind == "slope" else positions
    return [subject.numeric.index(position) for position in positions]


def effects_table(
    smoothed: Smoothed,
    kind: str,
    features: Iterable[Feature] | Feature | None,
    rows: Rows,
    weights: np.ndarray,
    level: float,
) -> "pd.DataFrame":
    import pandas as pd

    subject = smoothed.subject
    chosen = _chosen(subject, kind, features)
    averages = Averages(smoothed, kind, chosen)
    averages.add(rows, weights / weights.sum())
    lower, upper = averages.interval(level)
    for i, k in enumerate(chosen):
        lower[i], upper[i] = confined(lower[i], upper[i], *slope_signs(subject, k))
    labels = [subject.columns.label(subject.numeric[k]) for k in chosen]
    if kind == "elasticity":
        labels.append("total")
    estimates = averages.fitted
    table = {"estimate": estimates, "lower": np.minimum(lower, estimates), "upper": np.maximum(upper, estimates)}
    return pd.DataFrame(table, index=labels)
