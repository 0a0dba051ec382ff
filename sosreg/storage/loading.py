"""From a model file to a fitted estimator."""

import json
from typing import Any

from sosreg.additive import SOSAdditiveClassifier, SOSAdditiveRegressor
from sosreg.regression.estimators.cross_validated import SOSRegressorCV
from sosreg.regression.estimators.quantiles import NonCrossingQuantiles
from sosreg.regression.estimators.regressor import SOSRegressor
from sosreg.storage import file, version_1
from sosreg.storage.savable import Document, Savable
from sosreg.storage.values import decode
from sosreg.yconvex.learning.regressor import YConvexRegressor

ESTIMATORS: tuple[type[Savable], ...] = (
    NonCrossingQuantiles,
    SOSRegressor,
    SOSRegressorCV,
    SOSAdditiveRegressor,
    SOSAdditiveClassifier,
    YConvexRegressor,
)
# What building from a document that is not a model's can raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def load(path: file.FilePath) -> Any:
    """Read an estimator that `save` wrote, and check its certificate again.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a newer version of sosreg.
    """
    version, body = file.read(path)
    try:
        document = json.loads(body, object_hook=decode)
        estimator = _fitted(version_1.upgraded(document) if version == 1 else document)
        proved = _is_proved(estimator)
    except MALFORMED as error:
        raise ValueError(f"{path} is damaged: it does not describe a model ({error!r}).") from None
    if not proved:
        raise ValueError(f"{path} is damaged: its certificate does not prove its shapes. Restore it, or fit again.")
    return estimator


def _unfitted(recipe: Document) -> Savable:
    kind = {each.__name__: each for each in ESTIMATORS}[recipe["estimator"]]
    templates = {name: _unfitted(each) for name, each in recipe["templates"].items()}
    return kind(**(recipe["parameters"] | templates))


def _fitted(document: Document) -> Savable:
    estimator = _unfitted(document)
    estimator._restore(document["fitted"] | {"members": [_fitted(each) for each in document["members"]]})
    return estimator


def _is_proved(estimator: Savable) -> bool:
    certificate = getattr(estimator, "certificate_", None)
    return (certificate is None or certificate.verify()) and all(map(_is_proved, estimator._members()))
