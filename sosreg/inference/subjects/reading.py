"""The arguments of `Inference`, read and checked."""

from functools import partial
from typing import Any

import numpy as np

from sosreg.additive.estimators.base import BaseSOSAdditive
from sosreg.inference.smoothing.sample import Sample
from sosreg.inference.subjects.single import SinglePolynomial
from sosreg.inference.subjects.subject import Subject
from sosreg.inference.subjects.sums import Sum
from sosreg.regression.estimators.base import BaseSOSRegressor
from sosreg.regression.tables.containers import is_lazy
from sosreg.regression.tables.levels import read_levels
from sosreg.regression.tables.numbers import require_length

FEWEST_CLUSTERS = 5  # with fewer, the spread between clusters says next to nothing


def subject_of(model: Any, X: Any, y: Any, sample_weight: Any) -> Subject:
    if is_lazy(X):
        raise ValueError("Inference needs all rows in memory; call .compute() on X and y first.")
    if isinstance(model, BaseSOSRegressor):
        return SinglePolynomial(model, X, y, sample_weight)
    if isinstance(model, BaseSOSAdditive):
        return Sum(model, X, y, sample_weight)
    raise ValueError(
        "Inference needs a fitted SOSRegressor, SOSRegressorCV, SOSAdditiveRegressor or SOSAdditiveClassifier; got a "
        f"{type(model).__name__}. From a pipeline or a search, pass the estimator itself, with the X that it saw."
    )


def sample_of(subject: Subject, groups: Any) -> Sample:
    weights = np.ones(len(subject.y)) if subject.weights is None else subject.weights / subject.weights.mean()
    return Sample(
        design=partial(subject.design, subject.rows),
        size=subject.size,
        blocks=subject.blocks,
        loss=subject.loss,
        y=subject.y,
        weights=weights,
        start=subject.fitted_eta(subject.rows),
        levels=subject.levels,
        clusters=None if groups is None else _clusters(subject, groups),
    )


def _clusters(subject: Subject, groups: Any) -> np.ndarray:
    """The code of each row of positive weight."""
    if np.ndim(groups) != 1:
        raise ValueError(f"groups must hold one label a row, such as X['firm']; got shape {np.shape(groups)}.")
    require_length(len(groups), "groups", subject.n_given)
    codes = read_levels(np.array(groups, dtype=object) if isinstance(groups, list | tuple) else groups)[0][subject.kept]
    if (codes < 0).any():
        raise ValueError("groups contains a missing value. Drop those rows or give them a label.")
    is_used = np.bincount(codes) > 0
    if is_used.sum() < FEWEST_CLUSTERS:
        raise ValueError(
            f"Clustered intervals need at least {FEWEST_CLUSTERS} groups; got {is_used.sum()}. Use smaller clusters, "
            "or give these intercepts of their own with `fixed_effects`."
        )
    return np.asarray((np.cumsum(is_used) - 1)[codes])
