"""The folds, and how groups reach them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline

from sosreg import SOSRegressorCV
from sosreg.regression.selection.repeats import Repeats
from sosreg.regression.selection.runs import default_folds
from sosreg.regression.selection.splits import splits
from sosreg.regression.tables.table import Columns
from tests.samples import wavy

X, Y = wavy(60)
GROUPS = np.arange(len(Y)) % 7


def folds_of(X, y, cv=None, groups=None, curved_share=0.0):
    """The fold that validates each row, or -1."""
    table = Columns.of(X, (), ()).read(X).with_targets(y, None)
    fold = np.full(len(y), -1)
    pairs = splits(cv, X, table, {"groups": groups}, lambda: default_folds(table, Repeats.of(table), curved_share))
    for k, (train, test) in enumerate(pairs):
        assert not set(train) & set(test)
        fold[test] = k
    return fold


def scores(model):
    return model.cv_results_["mean_test_score"].tolist()


def search(**parameters):
    return SOSRegressorCV([1, 2], [0.01], **parameters)


@pytest.mark.parametrize(("n_rows", "n_runs"), [(9, 3), (54, 3), (108, 6), (540, 30)])
def test_a_trend_is_cut_into_runs_that_are_dealt_round(n_rows, n_runs):
    time = np.arange(float(n_rows))
    expected = np.repeat(np.arange(n_runs) % 3, n_rows // n_runs)
    np.testing.assert_array_equal(folds_of(np.c_[time, np.exp(-time / 50)], time), expected)


@pytest.mark.parametrize("digits", [0, 1, 8])
def test_a_row_has_its_fold_in_any_order(digits):
    X, y = wavy(300)
    X, order = X.round(digits), np.random.default_rng(0).permutation(300)
    np.testing.assert_array_equal(folds_of(X[order], y[order]), folds_of(X, y)[order])


def test_a_table_far_from_a_plane_is_dealt_point_by_point():
    time = np.arange(30.0)
    np.testing.assert_array_equal(folds_of(time[:, None], time, curved_share=0.5), time % 3)


def test_a_stray_row_is_not_validated_on_but_fast_growth_is():
    mistyped = np.r_[np.linspace(0, 1, 59), 1000.0]
    assert np.flatnonzero(folds_of(mistyped[:, None], Y) < 0).tolist() == [59]
    assert folds_of(2.0 ** np.arange(60)[:, None], Y).min() == 0


def test_copies_share_a_fold():
    assert not np.ptp(folds_of(np.tile(X, (8, 1)), np.tile(Y, 8)).reshape(8, -1), axis=0).any()


def test_every_fold_has_each_of_a_few_doses():
    dose = np.repeat(np.arange(5.0), 12)
    assert (pd.crosstab(dose, folds_of(dose[:, None], Y)).to_numpy() == 4).all()


def test_a_number_of_folds_keeps_the_order_of_the_rows():
    np.testing.assert_array_equal(folds_of(X, Y, cv=4), np.repeat(np.arange(4), 15))


@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pl.Series])
def test_groups_are_the_same_in_every_container(container):
    names = [f"firm {group}" for group in GROUPS]
    np.testing.assert_array_equal(folds_of(X, Y, groups=container(names)), folds_of(X, Y, GroupKFold(3), GROUPS))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (np.where(GROUPS == 2, np.nan, GROUPS), "groups.*missing"),
        ([None, *"a" * 29, *"b" * 30], "groups.*missing"),
        ([np.nan, *"a" * 29, *"b" * 30], "groups.*missing"),
        (pd.Series([pd.NA, *GROUPS[1:]], dtype="Int64"), "groups.*missing"),
        (GROUPS[:-1], "groups has 59"),
        (np.c_[GROUPS, GROUPS], "one label a row"),
        (np.zeros(60), "`groups` has 1"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        search().fit(X, Y, groups=groups)


def test_metadata_routing_brings_groups_to_the_folds():
    expected = scores(search().fit(X, Y, groups=GROUPS))
    with sklearn.config_context(enable_metadata_routing=True):
        for model, keyword in [
            (search(), "groups"),
            (search(cv=GroupKFold(3)), "groups"),
            (search().set_fit_request(groups="firm"), "firm"),
            (search(cv=GroupKFold(3).set_split_request(groups="firm")), "firm"),
        ]:
            assert scores(make_pipeline(model).fit(X, Y, **{keyword: GROUPS})[-1]) == expected


def test_groups_for_an_outer_splitter_stay_out_of_folds_that_do_not_want_them():
    train = next(GroupKFold(2).split(X, groups=GROUPS))[0]
    with sklearn.config_context(enable_metadata_routing=True):
        for model in search(cv=KFold(3)), search(cv=3).set_fit_request(groups=False):
            nested = cross_validate(model, X, Y, cv=GroupKFold(2), params={"groups": GROUPS}, return_estimator=True)
            assert scores(nested["estimator"][0]) == scores(search(cv=3).fit(X[train], Y[train]))


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="weights"):
        search().fit(X, Y, weights=Y)
