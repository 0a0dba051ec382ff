"""A fitted model: the function that it predicts with, its certificate, and how the fit went."""

from dataclasses import dataclass

from sosreg.regression.function.predictor import Predictor
from sosreg.sos.certificate import Certificate


@dataclass(frozen=True)
class Diagnostics:
    n_rows: int
    alpha: float
    loss: str
    quantile: float | None
    training_loss: float
    solver: str
    n_iter: int
    gap: float  # to the optimum, relative to the objective
    binding: tuple[bool, ...]  # for each proof of the certificate


@dataclass(frozen=True, eq=False)
class Model:
    predictor: Predictor
    certificate: Certificate
    diagnostics: Diagnostics
