import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit

from sosreg import Bounded, Concave, Curvature, SOSRegressor, SOSRegressorCV
from sosreg.regression.estimators.cross_validated import default_degrees
from tests.samples import bowl, wavy

X, Y = wavy()
DEGREES, ALPHAS = [1, 2, 4], [0.0, 1e-3, 1.0]
GROUPS = np.arange(len(Y)) % 7


@pytest.mark.parametrize(
    ("parameters", "cv", "scoring"),
    [
        ({"shape": ["convex", "increasing"]}, KFold(4), "neg_mean_squared_error"),
        ({"shape": "increasing"}, TimeSeriesSplit(3), "neg_mean_squared_error"),
        ({"shape": "convex", "linear": [1], "loss": "absolute_error"}, GroupKFold(3), "neg_mean_absolute_error"),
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


def test_default_degrees_shrink_with_the_problem():
    assert [max(default_degrees(n, rows)) for n, rows in [(1, 500), (3, 54), (5, 500), (10, 500), (40, 500)]] == [
        6,
        4,
        4,
        2,
        1,
    ]


def test_a_linear_truth_gets_nearly_the_linear_fit():
    U, _ = bowl()
    y = U.sum(axis=1) + 0.2 * np.random.default_rng(1).normal(size=len(U))
    chosen, plane = SOSRegressorCV([1, 2, 3], shape="convex").fit(U, y), SOSRegressor(1).fit(U, y)
    assert np.abs(chosen.predict(U) - plane.predict(U)).max() < 0.1
