import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from sosreg import Box, Polynomial, SOSRegressor
from sosreg.polynomials import Basis
from sosreg.yconvex import Surplus, approximate, as_yconvex, fit_menu, transform

GIVEN = {"year": 2012, "town": "b", "age": 0.4}  # these add 0.1 + 1 + 0.16 to income times quality


@pytest.fixture
def sales(rng):
    X = pd.DataFrame({"year": rng.integers(2010, 2020, 200), "town": rng.choice(["a", "b"], 200)})
    X[["income", "age", "quality"]] = rng.random((200, 3))
    return X, X["income"] * X["quality"] + 0.05 * (X["year"] - 2010) + (X["town"] == "b") + X["age"] ** 2


@pytest.fixture
def model(sales):
    return SOSRegressor(2, linear=["year"], fixed_effects=["town"]).fit(*sales)


def test_given_columns_are_held_at_their_values(model):
    phi = Surplus.from_polynomial(model, x=["income"], y=["quality"], given=GIVEN)
    assert_allclose(phi([0.5], [0.2, 0.5]), [[1.36, 1.51]], atol=1e-5)
    below = as_yconvex(model, tol=1e-2, given=GIVEN).function([[0.5, 0.5]])
    assert 1.5 - 1e-5 <= below <= 1.51 + 1e-5


def test_positions_are_those_of_the_models_columns(sales):
    model = SOSRegressor(2, linear=[0], fixed_effects=[1]).fit(sales[0].to_numpy(), sales[1])
    phi = Surplus.from_polynomial(model, x=[2], y=[4], given={0: 2012, 1: "b", 3: 0.4})
    assert phi([0.5], [0.5]) == pytest.approx(1.51, abs=1e-5)


def test_no_call_drops_a_control_silently(model):
    phi = Surplus.inner_product(model.box_, model.box_)
    row = model.box_.center[None]
    for call in [
        lambda: Surplus.from_polynomial(model, ["income", "age"], ["quality"]),
        lambda: as_yconvex(model),
        lambda: transform(phi, model, row),
        lambda: approximate(phi, model),
        lambda: fit_menu(phi, row, cost=model),
    ]:
        with pytest.raises(ValueError, match=r"\['year', 'town'\]"):
            call()


@pytest.mark.parametrize("settings", [{"log_x": True}, {"log_y": True}, {"loss": "poisson"}])
def test_a_model_in_logarithms_is_not_taken_for_its_polynomial(build, rng, settings):
    X = rng.uniform(1, 2, (50, 2))
    model = SOSRegressor(2, **settings).fit(X, X.prod(axis=1))
    with pytest.raises(ValueError, match="logarithms"):
        Surplus.from_polynomial(model, [0], [1])
    with pytest.raises(ValueError, match="logarithms"):
        transform(build.inner(2, x=(1.2, 1.8)), model, [[0, 0]])


def test_a_sparse_polynomial_keeps_its_values(build, rng):
    basis, box = Basis.of_terms(3, [([0], 4), ([1, 2], 2)]), Box([0, 0, 0], [1, 2, 3])
    p, X = Polynomial(rng.normal(size=basis.size), box, basis), build.rows(rng, box, 5)
    assert_allclose(Surplus.from_polynomial(p, [0, 1], [2])(X[:, :2], X[:, 2]).diagonal(), p(X))
    result = as_yconvex(p)
    assert_allclose(result.function(X), p(X), atol=result.error_bound)


def test_bad_input_is_named(model):
    for given, message in [
        (GIVEN | {"town": "c"}, "town"),
        (GIVEN | {"year": np.nan}, "year"),
        (GIVEN | {"age": 3}, "'age' at a number in its range"),
        (GIVEN | {"income": 0.5}, "cannot also vary"),
        (GIVEN | {"height": 1}, "Unknown feature"),
        ([2012], "given must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            Surplus.from_polynomial(model, ["income"], ["quality"], given)
    with pytest.raises(ValueError, match="got LinearRegression"):
        Surplus.from_polynomial(LinearRegression(), [0], [1])
