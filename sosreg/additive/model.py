"""A fitted additive model, and the plain values in which it is saved."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from sosreg.additive.certificate import AdditiveCertificate
from sosreg.additive.columns.coding import Coding, Coordinates
from sosreg.additive.columns.schema import Schema
from sosreg.additive.predictor import SumOfTerms
from sosreg.additive.rules import Rules
from sosreg.additive.terms import missing_term, term_of
from sosreg.regression.fitting.losses import LOSSES, Logistic, SmoothLoss
from sosreg.regression.tables.table import Columns
from sosreg.sos.certificate import Certificate


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """How the fit went. Arrays have an entry for each term."""

    n_rows: int
    training_loss: float
    alphas: np.ndarray
    freedoms: np.ndarray  # degrees of freedom, in the fit without shapes
    means: np.ndarray  # of the term over the training rows
    importances: np.ndarray  # its standard deviation there
    solver: str
    n_iter: int
    gap: float  # to the optimum, relative to the objective
    binding: tuple[bool, ...]  # for each proof of the certificate


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    predictor: SumOfTerms
    proved: Certificate  # of the predictor's polynomial
    loss: SmoothLoss  # with any constant that it took from the residuals
    diagnostics: Diagnostics

    @cached_property
    def certificate(self) -> AdditiveCertificate:
        parts = {field.name: getattr(self.proved, field.name) for field in fields(self.proved)}
        return AdditiveCertificate(**parts, comparisons=self.predictor.comparisons())

    def contents(self) -> dict[str, Any]:
        coding = self.predictor.coding
        return {
            "columns": asdict(coding.schema.columns),
            "levels": coding.schema.levels,
            "ordered": coding.schema.ordered,
            "box": coding.coordinates.box,
            "medians": coding.coordinates.medians,
            "degrees": coding.degrees,
            "means": coding.means,
            "level_shares": coding.level_shares,
            "missing_shares": coding.missing_shares,
            "orders": coding.orders,
            "terms": [(term.kind, term.positions) for term in self.predictor.terms],
            "tables": self.predictor.tables,
            "certificate": self.proved,
            "loss": (self.loss.name, asdict(self.loss)),
            "diagnostics": asdict(self.diagnostics),
        }

    @classmethod
    def from_contents(cls, saved: dict[str, Any]) -> "AdditiveModel":
        """The inverse of `contents`. It predicts with the certificate's own polynomial, shapes and logarithms."""
        proved = saved["certificate"]
        schema = Schema(Columns(**saved["columns"]), saved["levels"], saved["ordered"])
        coordinates = Coordinates(schema, saved["box"], proved.logarithms, saved["medians"])
        names = "degrees", "means", "level_shares", "missing_shares", "orders"
        coding = Coding(coordinates, **{name: saved[name] for name in names})
        rules = Rules.of(schema, proved.shapes, coding.orders, coordinates.box, proved.logarithms.log_y)
        terms = tuple(
            missing_term(coding, *positions) if kind == "missing" else term_of(coding, positions)
            for kind, positions in saved["terms"]
        )
        name, constants = saved["loss"]
        kinds: dict[str, Any] = {**LOSSES, Logistic.name: Logistic}
        predictor = SumOfTerms(coding, rules, terms, proved.polynomial, saved["tables"])
        return cls(predictor, proved, kinds[name](**constants), Diagnostics(**saved["diagnostics"]))
