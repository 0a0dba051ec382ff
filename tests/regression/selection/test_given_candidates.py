"""Searches whose candidates or folds the user has given."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit

from sosreg import Bounded, Concave, Curvature, SOSRegressor, SOSRegressorCV
from tests.samples import bowl, wavy

X, Y = wavy()
DEGREES, ALPHAS = [1, 2, 4], [0.0, 1e-3, 1.0]
GROUPS = np.arange(len(Y)) % 7


def log_error(y, predicted):
    return np.mean(np.log(y / predicted) ** 2)


@pytest.mark.parametrize(
    ("parameters", "cv", "scoring"),
    [
        ({"shape": ["convex", "increasing"]}, KFold(4), "neg_mean_squared_error"),
        ({"shape": "increasing"}, TimeSeriesSplit(3), "neg_mean_squared_error"),
        ({"shape": "convex", "linear": [1], "loss": "absolute_error"}, GroupKFold(3), "neg_mean_absolute_error"),
        ({"shape": "increasing", "loss": "poisson"}, KFold(3), "neg_mean_poisson_deviance"),
        ({"loss": "gamma", "log_x": True}, KFold(3), "neg_mean_gamma_deviance"),
        ({"shape": "concave", "log_x": True, "log_y": True}, KFold(3), make_scorer(log_error, greater_is_better=False)),
        (
            {"loss": "quantile", "quantile": 0.8},
            KFold(3),
            make_scorer(mean_pinball_loss, alpha=0.8, greater_is_better=False),
        ),
    ],
)
def test_scores_and_choice_equal_a_grid_search(parameters, cv, scoring):
    groups = GROUPS if isinstance(cv, GroupKFold) else None
    ours = SOSRegressorCV(DEGREES, ALPHAS, cv=cv, **parameters).fit(X, Y, groups=groups)
    grid = GridSearchCV(SOSRegressor(**parameters), {"degree": DEGREES, "alpha": ALPHAS}, cv=cv, scoring=scoring)
    grid.fit(X, Y, groups=groups)
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], grid.cv_results_["mean_test_score"], rtol=1e-3)
    assert {"alpha": ours.alpha_, "degree": ours.degree_} == grid.best_params_
    np.testing.assert_array_equal(ours.predict(X), grid.predict(X))


def test_a_number_of_folds_keeps_groups_together_and_workers_change_nothing(capsys):
    first = SOSRegressorCV(DEGREES, ALPHAS, "convex", cv=3, n_jobs=2, verbose=True).fit(X, Y, groups=GROUPS)
    second = SOSRegressorCV(DEGREES, ALPHAS, "convex", cv=GroupKFold(3)).fit(X, Y, groups=GROUPS)
    np.testing.assert_allclose(first.cv_results_["mean_test_score"], second.cv_results_["mean_test_score"])
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("cv", [None, KFold(3)])
def test_fixed_effects_work_with_folds_that_do_or_do_not_see_every_level(cv):
    x, level = np.random.default_rng(0).uniform(size=120), np.arange(120) // 10
    frame = pd.DataFrame({"x": x, "level": level})
    model = SOSRegressorCV([1, 2], [0], "convex", cv=cv, fixed_effects=["level"], box={"x": (0, 1)}).fit(
        frame, x**2 + level**2
    )
    assert model.degree_ == 2 and model.cv_results_["mean_test_score"][1] == pytest.approx(0, abs=1e-12)


def test_shapes_without_a_continuation_share_one_box():
    order = np.argsort(X[:, 0])
    for shape in Curvature(lower=0.5, upper=9), [Concave(), Bounded(lower=11)]:
        model = SOSRegressorCV(alphas=[0], shape=shape).fit(X[order], Y[order])
        assert np.isfinite(model.cv_results_["mean_test_score"]).all() and model.certificate_.verify()


def test_a_failing_candidate_raises():
    with pytest.raises(ValueError, match="degree=1"):
        SOSRegressorCV([1, 2], shape=Curvature(lower=1)).fit(X, Y)


def test_a_linear_truth_gets_nearly_the_linear_fit():
    U, _ = bowl()
    y = U.sum(axis=1) + 0.2 * np.random.default_rng(1).normal(size=len(U))
    chosen, plane = SOSRegressorCV([1, 2, 3], shape="convex").fit(U, y), SOSRegressor(1).fit(U, y)
    assert np.abs(chosen.predict(U) - plane.predict(U)).max() < 0.1


def test_unseen_levels_of_counts_take_their_own_rate():
    x, level = np.random.default_rng(0).uniform(size=120), np.arange(120) // 10
    rates = np.exp(x**2) * level  # the first level has only zeros
    model = SOSRegressorCV([1, 2], [0], loss="poisson", cv=[(np.arange(60, 120), np.arange(60))], fixed_effects=[1])
    model.set_params(box={0: (0, 1)}).fit(np.c_[x, level], rates)
    plane, parabola = -model.cv_results_["mean_test_score"]
    assert parabola < 1e-6 < plane


def test_a_fold_without_a_count_is_named():
    with pytest.raises(ValueError, match=r"one fold.*`cv`.*all are zero"):
        SOSRegressorCV([1], loss="poisson", cv=3).fit(X, np.arange(len(X)) == 0)


def test_every_given_degree_is_reported_and_every_given_penalty():
    assert set(SOSRegressorCV([0, 1, 5, 2], shape="convex").fit(X, Y).cv_results_["param_degree"]) == {0, 1, 2, 5}
    results = SOSRegressorCV(alphas=ALPHAS, shape="convex").fit(X, Y).cv_results_
    assert results["param_alpha"][results["param_degree"] == 3].tolist() == ALPHAS


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
@pytest.mark.parametrize("alphas", [None, ALPHAS])
def test_the_back_end_changes_no_choice(backend, alphas):
    serial = SOSRegressorCV([1, 2, 3], alphas, "convex").fit(X, Y)
    with joblib.parallel_config(backend=backend):
        parallel = SOSRegressorCV([1, 2, 3], alphas, "convex", n_jobs=2).fit(X, Y)
    assert parallel.cv_results_["params"] == serial.cv_results_["params"]
    assert (parallel.degree_, parallel.alpha_) == (serial.degree_, serial.alpha_)
