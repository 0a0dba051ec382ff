"""Designs, their derivatives and their terms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sosreg import SOSAdditiveRegressor, SOSRegressor
from sosreg.inference.subjects.reading import subject_of
from sosreg.inference.subjects.warps import Warp

EVERYWHERE = slice(None)


def table(n_rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.lognormal(size=n_rows), "b": rng.uniform(1, 3, n_rows), "c": rng.normal(size=n_rows)})
    return X, np.exp(np.sqrt(X.a) / 3 + X.b * X.c / 5 + 0.1 * rng.normal(size=n_rows))


def warped_polynomial():
    X, y = table()
    return SOSRegressor(2, log_x={"b": 0.5}, log_y=True, linear="c").fit(X, y), X, y


def sum_with_slopes_by_level():
    X, y = table()
    X["kind"] = np.resize(["p", "q", "r"], len(X))
    y = y + (X.kind == "q") * X.b
    model = SOSAdditiveRegressor(interactions=[("b", "c"), ("b", "kind")], degree=4, box={"b": (0, 5)})
    return model.fit(X, y), X, y


@pytest.mark.parametrize("make", [warped_polynomial, sum_with_slopes_by_level])
def test_slopes_are_the_designs_differences(make):
    model, X, y = make()
    subject = subject_of(model, X, y, None)
    X = X[(X[["a", "b", "c"]].rank(pct=True) - 0.5).abs().max(axis=1) < 0.48]
    rows, step = subject.read(X), 1e-6
    for k, name in enumerate("abc"):
        above, below = (
            subject.design(subject.read(X.assign(**{name: X[name] + h})), EVERYWHERE) for h in (step, -step)
        )
        found = np.zeros_like(above)
        columns, values = subject.slopes(rows, subject.design(rows, EVERYWHERE), subject.numbers(rows, EVERYWHERE), k)
        found[:, columns] = values
        assert_allclose(found, (above - below) / (2 * step), atol=1e-5)


@pytest.mark.parametrize("axes", [(), (0,), (1,), (0, 0), (0, 1)])
def test_an_average_over_one_point_is_the_derivative_there(axes):
    subject = subject_of(*warped_polynomial(), None)
    curves, point, step = subject.curves, np.array([-0.8, 0.3]), 1e-5
    assert list(subject.families[1].warps) == [0]

    def derivative(z, axes):
        if not axes:
            return subject.curve_design(curves.logarithms.from_logs(curves.box.from_unit(z[None])))[0, :-1]
        move = step * np.eye(2)[axes[0]]
        return (derivative(z + move, axes[1:]) - derivative(z - move, axes[1:])) / (2 * step)

    columns, values = subject.averaged(None, None, lambda axis: (point[[axis]], np.ones((1, 1))), axes)
    found = np.zeros(subject.size - 1)
    found[columns] = values[0]
    assert_allclose(found, derivative(point, axes), rtol=1e-4, atol=1e-2)


def test_term_designs_split_the_models_own_function_into_its_contributions():
    model, X, y = sum_with_slopes_by_level()
    subject = subject_of(model, X, y, None)
    theta = np.linalg.lstsq(subject.design(subject.rows, EVERYWHERE), model.predict(X), rcond=1e-12)[0]
    contributions = model.contributions(X)
    for term in model.terms_:
        columns, values = subject.term_design(term, subject.rows)
        assert_allclose(values @ theta[columns], contributions[term.name], atol=1e-5)


def test_a_warp_evens_out_long_tails_and_leaves_even_rows_alone():
    rng = np.random.default_rng(0)
    assert Warp.of(rng.uniform(-1, 1, 500)) is None
    x = rng.lognormal(size=2000)
    z = 2 * (x - x.min()) / np.ptp(x) - 1
    warp = Warp.of(z)
    assert_allclose(warp.value(np.array([-1.0, 1.0])), [-1, 1])
    assert np.ptp(np.quantile(z, [0.1, 0.9])) < 0.4 < 0.8 < np.ptp(np.quantile(warp.value(z), [0.1, 0.9]))
