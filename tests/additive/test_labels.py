"""Labels and column names that could be mistaken for something else."""

import numpy as np
import pytest

from sosreg import SOSAdditiveRegressor, load
from tests.additive.tables import mixed_table, targets

pytestmark = pytest.mark.filterwarnings("error")
X, TRUTH = mixed_table(300)
Y = targets(TRUTH, "squared_error")


def test_columns_named_like_terms_do_not_hide_them():
    named = X.assign(**{"area:age": X.noise**2, "age (missing)": X.noise > 1})
    model = SOSAdditiveRegressor(interactions=[("area", "age")]).fit(named, Y)
    assert {"area:age", "`area:age`", "age (missing)", "`age (missing)`"} <= set(model.importances_)
    assert len(model.alphas_) == len(model.terms_)
    assert model.contributions(named).columns.is_unique


def test_a_colon_that_confuses_nothing_is_left_alone():
    model = SOSAdditiveRegressor().fit(X.rename(columns={"area": "area:m2"}), Y)
    assert "area:m2" in model.importances_


def test_codes_in_place_of_text_are_refused():
    model = SOSAdditiveRegressor().fit(X, Y)
    with pytest.raises(ValueError, match=r"'grade' holds .* such as 'low'"):
        model.predict(X.assign(grade=X.grade.cat.codes))
    assert np.isfinite(model.predict(X.assign(grade="unseen", region=np.nan))).all()


def test_numbered_levels_spelt_as_text_are_refused():
    coded = X.assign(grade=X.grade.cat.codes)
    model = SOSAdditiveRegressor(categorical=["grade"]).fit(coded, Y)
    with pytest.raises(ValueError, match=r"'grade' holds .* another type"):
        model.predict(coded.astype({"grade": str}))
    np.testing.assert_array_equal(model.predict(coded.assign(grade="other")), model.predict(coded.assign(grade=99)))


def test_a_category_of_booleans_takes_a_sign(tmp_path):
    table = X.astype({"garden": "category"})
    SOSAdditiveRegressor({"garden": -1}).fit(table, Y).save(tmp_path / "model.sosreg")  # against the truth
    model = load(tmp_path / "model.sosreg")
    assert model.certificate_.verify(exact=True)
    assert (model.predict(X.assign(garden=True)) <= model.predict(X.assign(garden=False))).all()


def test_a_summary_whose_only_shape_orders_levels():
    shapes = SOSAdditiveRegressor({"grade": 1}).fit(X, Y).summary_tables()["shapes"]
    assert shapes.inequality.tolist() == ["grade is increasing"]
    assert not shapes.isna().any(axis=None)
