"""Fits reach the optimum of an independent CVXPY model, with every shape, loss and solver."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_pinball_loss

from sosreg import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Increasing,
    Lipschitz,
    Slope,
    SOSRegressor,
    Submodular,
    Supermodular,
)
from tests import oracle
from tests.samples import bowl, mse, wavy

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

SHAPES = [
    [Convex()],
    [Concave(0)],
    [Increasing()],
    [Decreasing(1)],
    [Concave(), Increasing()],
    [Curvature(lower=-3, upper=8)],
    [Curvature(lower=2)],
    [Slope(lower=0.5, upper=4)],
    [Lipschitz(constant=4)],
    [Lipschitz(constant=3, norm=1)],
    [Bounded(lower=12, upper=17)],
    [Supermodular()],
    [Submodular()],
    [Convex(), Increasing(), Lipschitz(constant=5)],
    [Convex(within={0: (1.0, 1.4)}), Concave(within={0: (1.6, 2.0)})],
    [Increasing(0, within={1: (1.5, 2.5)}), Bounded(upper=14, within={0: (1.2, 1.8)})],
    [Slope(0, lower=3), Bounded(lower=11, upper=18)],
    [Convex(), Concave(0)],
    [Increasing(0, 1), Decreasing(0)],
    [Slope(0, lower=2, upper=2), Convex(1)],
]


@pytest.mark.parametrize("degree", [3, 4])
@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_each_shape_matches_the_oracle(shapes, degree):
    X, y = wavy()
    model = SOSRegressor(degree, shapes).fit(X, y)
    assert model.certificate_.verify(exact=True)
    assert mse(model, X, y) == pytest.approx(
        np.mean((oracle.fit(X, y, degree, shapes, on_faces=True) - y) ** 2), rel=1e-5
    )


def test_bounding_slopes_on_a_face_fits_better_than_on_the_whole_box():
    X, y = wavy()
    shapes = [Convex(), Increasing(), Lipschitz(constant=5)]
    assert mse(SOSRegressor(3, shapes).fit(X, y), X, y) < np.mean((oracle.fit(X, y, 3, shapes) - y) ** 2)


@pytest.mark.parametrize(
    ("solver", "rel"), [("interior_point", 1e-5), ("splitting", 1e-4), ("scs", 1e-5), ("clarabel", 1e-5)]
)
@pytest.mark.parametrize("shapes", [[Convex(), Increasing()], [Lipschitz(constant=4)], [Convex(), Concave(0)]], ids=str)
def test_each_solver_is_certified_at_the_optimum(solver, rel, shapes):
    X, y = wavy()
    model = SOSRegressor(4, shapes, solver=solver).fit(X, y)
    assert model.solver_ == solver
    assert model.certificate_.verify(exact=True)
    assert mse(model, X, y) == pytest.approx(np.mean((oracle.fit(X, y, 4, shapes, on_faces=True) - y) ** 2), rel=rel)


def test_auto_splits_a_large_program_and_agrees_with_newton():
    X, y = bowl(1500, 6)
    model, exact = (SOSRegressor(4, "convex", solver=name).fit(X, y) for name in ("auto", "interior_point"))
    assert model.solver_ == "splitting"
    assert 0 < mse(model, X, y) / mse(exact, X, y) - 1 < 1e-4


def test_a_higher_order_matches_the_oracle_and_fits_better():
    X = bowl()[0]
    y = X.max(axis=1)
    low, high = (mse(SOSRegressor(4, "convex", order=order).fit(X, y), X, y) for order in (None, 2))
    assert high < 0.999 * low
    assert high == pytest.approx(np.mean((oracle.fit(X, y, 4, [Convex()], order=2) - y) ** 2), rel=1e-5)


@pytest.mark.parametrize("solver", ["interior_point", "splitting", "scs"])
def test_stopping_early_warns_and_still_certifies(solver):
    X, y = wavy()
    with pytest.warns(ConvergenceWarning, match="gap"):
        model = SOSRegressor(4, ["convex", "increasing"], solver=solver, max_iter=3).fit(X, y)
    assert model.certificate_.verify(exact=True)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("shapes", [[], [Convex(), Increasing()]], ids=str)
def test_quantile_loss_matches_the_oracle(shapes, quantile, solver):
    X, y = wavy()
    w = np.random.default_rng(1).uniform(0.2, 3, len(y))
    loss = {"loss": "absolute_error"} if quantile == 0.5 else {"loss": "quantile", "quantile": quantile}
    fitted = SOSRegressor(3, shapes, solver=solver, **loss).fit(X, y, w).predict(X)
    expected = oracle.fit(X, y, 3, shapes, quantile=quantile, weights=w, on_faces=True)
    ours, theirs = (mean_pinball_loss(y, each, alpha=quantile, sample_weight=w) for each in (fitted, expected))
    assert ours == pytest.approx(theirs, rel=1e-5)


@pytest.mark.parametrize("quantile", [None, 0.7])
@pytest.mark.parametrize("fixed", [["firm"], ["year", "firm"]], ids=str)
def test_linear_columns_and_fixed_effects_match_dummies(fixed, quantile):
    (X, y), rng = wavy(200), np.random.default_rng(2)
    frame = pd.DataFrame(
        {"firm": rng.choice(list("abcdefg"), 200), "p": X[:, 0], "trend": rng.normal(500, 9, 200), "q": X[:, 1]}
    )
    frame["year"] = rng.integers(2000, 2004, 200)
    y = y + 0.3 * frame.trend.to_numpy() + 4 * (frame.firm == "c").to_numpy()
    frame = frame if "year" in fixed else frame.drop(columns="year")
    loss = {"loss": "quantile", "quantile": quantile} if quantile else {}
    model = SOSRegressor(3, Convex("p", 3), linear=["trend"], fixed_effects=fixed, **loss).fit(frame, y)

    extra = np.column_stack([(frame.trend - 500) / 9, pd.get_dummies(frame[fixed].astype(str), drop_first=True)])
    fits = model.predict(frame), oracle.fit(X, y, 3, [Convex()], quantile=quantile, extra=extra.astype(float))
    ours, theirs = (mean_pinball_loss(y, f, alpha=quantile) if quantile else np.mean((f - y) ** 2) for f in fits)
    assert ours == pytest.approx(theirs, rel=1e-5)
    parts = model.polynomial_(frame) + model.linear_coef_[0] * frame.trend
    parts += sum(frame[name].map(model.fixed_effects_[name]) for name in fixed)
    np.testing.assert_allclose(parts, fits[0])


def test_thousands_of_levels_are_recovered():
    rng = np.random.default_rng(3)
    x, level, effects = rng.uniform(size=20_000), np.arange(20_000) % 5000, rng.normal(size=5000)
    model = SOSRegressor(2, "convex", fixed_effects=[1]).fit(np.column_stack([x, level]), x**2 + effects[level])
    np.testing.assert_allclose([model.fixed_effects_[1][i] for i in range(5000)], effects - effects.mean(), atol=1e-8)


def test_the_penalty_has_its_closed_form():
    x = np.linspace(2, 6, 50)
    y, z, alpha = np.exp(x / 2), (x - 4) / 2, 0.03
    A = np.vander(z, 3)  # the second derivative is twice the first coefficient
    expected = A @ np.linalg.solve(A.T @ A / 50 + np.diag([4 * alpha, 0, 0]), A.T @ y / 50)
    np.testing.assert_allclose(SOSRegressor(2, alpha=alpha).fit(x[:, None], y).predict(x[:, None]), expected)


@pytest.mark.parametrize("degree", [2, 4])
def test_least_squares_is_the_answer_when_it_has_the_shape(degree):
    X, _ = bowl()
    y = (X**2).sum(axis=1) + np.exp(X.sum(axis=1) / 2)
    shaped, free = (SOSRegressor(degree, shape).fit(X, y) for shape in ("convex", ()))
    np.testing.assert_allclose(shaped.predict(X), free.predict(X), atol=1e-10)


@pytest.mark.parametrize("factor", [1e-8, 1e8])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_units_do_not_matter(factor, loss):
    X, y = wavy(n_features=3)
    w, new = np.random.default_rng(4).uniform(0.5, 2, len(y)), 1.3 * wavy(n_features=3, seed=1)[0] - 0.4

    def predictions(x_scale=1.0, x_shift=0.0, y_scale=1.0, y_shift=0.0, w_scale=1.0):
        model = SOSRegressor(4, ["convex", "increasing"], loss=loss)
        model.fit(X * x_scale + x_shift, y * y_scale + y_shift, w * w_scale)
        return (model.predict(new * x_scale + x_shift) - y_shift) / y_scale

    first = np.array([1.0, 0, 0])
    changes = [{"x_scale": factor**first}, {"y_scale": factor}, {"w_scale": factor}]
    changes += [{"x_shift": 1e6 * np.ptp(X[:, 0]) * first}, {"y_shift": 1e6 * np.ptp(y)}]
    for change in changes:
        np.testing.assert_allclose(predictions(**change), predictions(), rtol=0, atol=1e-5 * np.ptp(y))


def test_the_size_of_outliers_does_not_move_a_median_fit():
    X, y = wavy()
    model, signs = (
        SOSRegressor(4, ["convex", "increasing"], loss="absolute_error"),
        np.eye(len(y))[3] - np.eye(len(y))[9],
    )
    near, far = (model.fit(X, y + size * signs).predict(X) for size in (1e2, 1e8))
    np.testing.assert_allclose(far, near, atol=1e-3)


@pytest.mark.parametrize("shape", [(), "convex"])
@pytest.mark.parametrize("alpha", [1e7, 1e12])
def test_a_huge_penalty_gives_the_plane(shape, alpha):
    X, y = wavy()
    plane = SOSRegressor(1).fit(X, y).predict(X)
    np.testing.assert_allclose(SOSRegressor(6, shape, alpha=alpha).fit(X, y).predict(X), plane, atol=1e-4)
