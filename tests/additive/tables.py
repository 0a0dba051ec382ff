"""A mixed table with known effects, which the tests of additive models share."""

import numpy as np
import pandas as pd

GRADES = ["low", "middle", "high", "top"]
REGIONS = {"east": -0.5, "north": 0.0, "south": 0.2, "west": 0.6}


def mixed_table(n_rows=400, seed=0, gaps=True):
    """X, and a truth that rises in area and grade and falls in age, with the slope in area differing by region."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": rng.lognormal(0, 0.6, n_rows),
            "age": rng.uniform(0, 10, n_rows),
            "noise": rng.normal(size=n_rows),
            "region": rng.choice(list(REGIONS), n_rows),
            "grade": pd.Categorical(rng.choice(GRADES, n_rows), GRADES, ordered=True),
            "garden": rng.random(n_rows) < 0.4,
        }
    )
    slope = np.where(X.region == "west", 0.0, 1.0)
    steps = np.array([0.0, 0.5, 0.5, 1.0])[X.grade.cat.codes]
    truth = slope * np.log(X.area) + np.exp(-X.age / 2) + X.region.map(REGIONS) + steps + 0.3 * X.garden
    if gaps:
        for name in "age", "region", "grade":
            X.loc[rng.random(n_rows) < 0.05, name] = np.nan
    return X, truth.to_numpy(float) - 0.8


def targets(truth, loss, seed=0):
    """Draws around a linear predictor, of the kind that a loss is for."""
    rng = np.random.default_rng(seed + 1000)
    if loss == "logistic":
        return (rng.logistic(size=len(truth)) < 2 * truth).astype(int)
    if loss == "poisson":
        return rng.poisson(2 * np.exp(truth))
    if loss == "gamma":
        return rng.gamma(4, np.exp(truth) / 4)
    return truth + 0.3 * (rng.standard_t(2, len(truth)) if loss == "huber" else rng.normal(size=len(truth)))


def estimator(loss, **parameters):
    from sosreg import SOSAdditiveClassifier, SOSAdditiveRegressor

    if loss == "logistic":
        return SOSAdditiveClassifier(**parameters)
    return SOSAdditiveRegressor(loss=loss, quantile=0.8 if loss == "expectile" else None, **parameters)


def shaped_function(model):
    """The method that has the shapes."""
    return getattr(model, "decision_function", model.predict)


def sum_of_terms(model, X):
    values = shaped_function(model)(X)
    return np.log(values) if getattr(model, "loss", None) in ("poisson", "gamma") else values


LOSSES = ["squared_error", "huber", "expectile", "poisson", "gamma", "logistic"]
SIGNS = {"area": 1, "age": -1, "grade": 1}
