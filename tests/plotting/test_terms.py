"""The plot of an additive model's terms."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from sosreg import SOSAdditiveRegressor, SOSRegressor
from sosreg.plotting import TermsDisplay
from tests.additive.tables import GRADES, mixed_table, targets

X, TRUTH = mixed_table(1000)
Y = targets(TRUTH, "squared_error")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_curves_are_the_true_effects():
    model = SOSAdditiveRegressor({"age": -1, "grade": 1}).fit(X, Y)
    display = TermsDisplay.from_estimator(model, X, terms=["age", "grade"])
    x, drawn = display.axes_[0].lines[1].get_data()
    assert np.ptp(drawn - np.exp(-x / 2)) < 0.25
    assert [tick.get_text() for tick in display.axes_[1].get_xticklabels()] == GRADES
    heights = display.panels[1].lines[0].values
    assert heights - heights[0] == pytest.approx([0, 0.5, 0.5, 1], abs=0.1)


@pytest.mark.parametrize("table", [X, X.to_numpy()], ids=["frame", "array"])
def test_every_kind_of_term_is_drawn(table):
    model = SOSAdditiveRegressor(interactions=[(0, 3), (0, 1, 2), (3, 4), (1, 5)]).fit(table, Y)
    display = TermsDisplay.from_estimator(model, terms=model.terms_)
    assert [axes.get_title() for axes in display.axes_] == [term.name for term in model.terms_]
    assert [len(panel.lines) for panel in display.panels[-7:]] == [4, 3, 3, 3, 9, 4, 2]


def test_the_most_important_terms_come_first():
    model = SOSAdditiveRegressor().fit(X, Y + 5 * X.garden)
    assert TermsDisplay.from_estimator(model).panels[0].term == "garden"


def test_other_models_and_unknown_terms_are_refused():
    with pytest.raises(ValueError, match="SliceDisplay"):
        TermsDisplay.from_estimator(SOSRegressor())
    with pytest.raises(ValueError, match="aera"):
        TermsDisplay.from_estimator(SOSAdditiveRegressor().fit(X, Y), terms=["aera"])
