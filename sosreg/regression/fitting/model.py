"""A fitted model: the function that it predicts with, its certificate, and how the fit went."""

from dataclasses import dataclass, field, replace

from sosreg.regression.fitting.losses import Loss, loss_named
from sosreg.regression.function.predictor import Predictor
from sosreg.sos.certificate import Certificate


@dataclass(frozen=True)
class Diagnostics:
    """Plain values, so that a model file can hold them."""

    n_rows: int
    alpha: float
    loss: str
    quantile: float | None
    training_loss: float
    solver: str
    n_iter: int
    gap: float  # to the optimum, relative to the objective
    binding: tuple[bool, ...]  # for each proof of the certificate
    r_squared: float | None = None  # on the training rows, of log y under `log_y`; None if unknown or y is constant
    loss_constants: dict[str, float] = field(default_factory=dict)  # the loss's fields, as the fit left them

    @property
    def fitted_loss(self) -> Loss:
        return replace(loss_named(self.loss, self.quantile), **self.loss_constants)


@dataclass(frozen=True, eq=False)
class Model:
    predictor: Predictor
    certificate: Certificate
    diagnostics: Diagnostics
