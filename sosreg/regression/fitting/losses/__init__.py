"""The losses. A new one is a subclass of `Loss` or `SmoothLoss`, and an entry in `LOSSES`."""

from sosreg.regression.fitting.losses.deviances import Gamma, Logistic, Poisson
from sosreg.regression.fitting.losses.expectile import Expectile
from sosreg.regression.fitting.losses.huber import Huber
from sosreg.regression.fitting.losses.loss import Loss, Methods, SmoothLoss
from sosreg.regression.fitting.losses.quantile import AbsoluteError, Quantile
from sosreg.regression.fitting.losses.squared import SquaredError

__all__ = ["LOSSES", "Logistic", "Loss", "Methods", "SmoothLoss", "SquaredError", "loss_named"]

_FOR_REGRESSION: tuple[type[Loss], ...] = (SquaredError, AbsoluteError, Quantile, Huber, Expectile, Poisson, Gamma)
LOSSES = {kind.name: kind for kind in _FOR_REGRESSION}


def loss_named(name: str, quantile: float | None = None) -> Loss:
    """The loss with this name in `LOSSES`. Only one that takes a level reads `quantile`."""
    kind = LOSSES[name]
    arguments = (quantile,) if kind.takes_quantile else ()
    return kind(*arguments)
