"""The smoother's values and slopes at some rows, each as a linear function of the error in its coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sosreg.inference.smoothing.smoother import Fit, Smoother
from sosreg.inference.subjects.curves import Part
from sosreg.inference.subjects.subject import Rows, Subject
from sosreg.polynomials.chebyshev import chunks

NO_COLUMNS = np.empty(0, dtype=int)
WIDEST_USE = 1000  # numbers for each row of a chunk: the draws of a simultaneous band
UNDETERMINED = 1e-6  # a quantity that follows an undetermined coefficient by more than this share is undetermined


@dataclass(frozen=True)
class Quantity:
    """One number for each row. To first order, its error is  on_eta (eta's error) + direct @ (theta's error)."""

    values: np.ndarray
    on_eta: np.ndarray
    direct: Part

    def changes(self, of_theta: np.ndarray, of_eta: np.ndarray) -> np.ndarray:
        """How it follows several changes of theta, given how eta does. Each change is a column."""
        if not len(self.direct.columns) and self.on_eta.any():
            return self.on_eta[:, None] * of_eta
        changes = self.direct.values @ of_theta[self.direct.columns]
        if self.on_eta.any():
            changes += self.on_eta[:, None] * of_eta
        return np.asarray(changes)

    def scaled(self, factors: np.ndarray) -> "Quantity":
        direct = Part(self.direct.columns, self.direct.values * factors[:, None])
        return Quantity(self.values * factors, self.on_eta * factors, direct)


def follow_eta(quantities: list[Quantity]) -> bool:
    return any(quantity.on_eta.any() for quantity in quantities)


@dataclass(frozen=True)
class Smoothed:
    """A model's rows, smoothed under one set of penalties."""

    subject: Subject
    smoother: Smoother
    fit: Fit

    def visit(self, rows: Rows) -> Iterator[tuple[slice, "Points"]]:
        for part in chunks(len(rows), max(self.subject.size, WIDEST_USE)):
            yield part, Points(self, rows.take(part))

    def is_undetermined(self, columns: np.ndarray | slice, rows: np.ndarray) -> np.ndarray:
        """For each of the linear functions rows @ theta[columns], whether the data leave it open."""
        drift = np.abs(rows @ self.smoother.posterior.undetermined[columns]).max(axis=1, initial=0.0)
        return np.asarray(drift > UNDETERMINED * np.abs(rows).sum(axis=1))


class Points:
    """One chunk of rows.

    Attributes
    ----------
    design : ndarray of shape (rows, size)
        Without the fixed effects, so that eta's error is design @ (theta's error), plus that of the rows' intercepts.
    """

    def __init__(self, smoothed: Smoothed, rows: Any) -> None:
        self.subject, self.fit, self.rows = smoothed.subject, smoothed.fit, rows
        problem = smoothed.smoother.problem
        self._intercepts, self._undetermined = problem.intercepts, smoothed.smoother.posterior.undetermined
        self.places = self.subject.places(rows)
        self._whole_design = self.subject.design(rows, slice(None))
        self.design = self._intercepts.take_out(self._whole_design, self.places)
        self.eta = self.design @ self.fit.theta + problem.offsets(self.places)

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.subject.numbers(self.rows, slice(None))

    @cached_property
    def intercept_errors(self) -> np.ndarray:
        """The standard error of the part of each eta that comes from the fixed effects alone."""
        noise = self.fit.level_noise[self.places].max(axis=1, initial=0.0)
        return np.asarray(np.sqrt(noise * self._intercepts.variances(self.places)))

    def linear_predictor(self) -> Quantity:
        return Quantity(self.eta, np.ones(len(self.eta)), Part(NO_COLUMNS, np.empty((len(self.eta), 0))))

    def linear(self, part: Part) -> Quantity:
        """Some columns times their coefficients."""
        return Quantity(part.values @ self.fit.theta[part.columns], np.zeros(len(self.eta)), part)

    def slope(self, k: int, factors: np.ndarray, factor_slopes: np.ndarray) -> Quantity:
        """eta's slope in the k-th numeric column, times a function of eta with these values and derivatives."""
        slopes = self.subject.slopes(self.rows, self._whole_design, self.numbers, k)
        values = slopes.values @ self.fit.theta[slopes.columns]
        direct = Part(slopes.columns, slopes.values * factors[:, None])
        return Quantity(values * factors, values * factor_slopes, direct)

    def gradient(self) -> list[Quantity]:
        """The slopes that the model's `gradient` estimates, for each numeric column."""
        link = self.subject.gradient_link
        first, second = link.first(self.eta), link.second(self.eta)
        return [self.slope(k, first, second) for k in range(len(self.subject.numeric))]

    def standard_errors(self, quantities: list[Quantity]) -> np.ndarray:
        """Of shape (rows, quantities); infinite where the rows cannot tell a quantity from a control or a feature."""
        root, undetermined = self.fit.root, self._undetermined
        of_eta = self.design @ root if follow_eta(quantities) else np.empty(0)
        errors = np.empty((len(self.eta), len(quantities)))
        for k, quantity in enumerate(quantities):
            changes = quantity.changes(root, of_eta)
            variances = np.einsum("ij,ij->i", changes, changes) + (quantity.on_eta * self.intercept_errors) ** 2
            errors[:, k] = np.sqrt(variances)
            if undetermined.size:
                # The design is of size 1, so this is what the quantity could follow a coefficient by.
                reach = np.abs(quantity.on_eta) + np.abs(quantity.direct.values).sum(axis=1)
                drift = np.abs(quantity.changes(undetermined, self.design @ undetermined)).max(axis=1)
                errors[drift > UNDETERMINED * reach, k] = np.inf
        return errors
