"""Sums of terms, for tables with many columns, categories and missing values.

A fit flows through `columns` (read and code the table), `terms` and `design`, `search` (penalties and interactions,
without the shapes) and `shaped` (one certified solve), to a `predictor`. `fitting` strings these together.
"""

from sosreg.additive.estimators.classifier import SOSAdditiveClassifier
from sosreg.additive.estimators.regressor import SOSAdditiveRegressor

__all__ = ["SOSAdditiveClassifier", "SOSAdditiveRegressor"]
