"""Files of every format version open whole, and predict as they did when they were written."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sosreg
from sosreg import Convex, Increasing
from sosreg.storage.loading import ESTIMATORS

FILES = Path(__file__).parent / "files"


def test_a_search_of_version_1_opens_whole():
    """It holds an exact fit of x^2 + x y + y^2 + 3 t + (0 or 2 by group), for x and y in [0, 1]."""
    model = sosreg.load(FILES / "version-1.sosreg")
    rows = pd.DataFrame({"x": [0.5, 2], "y": [0.25, 1], "t": [1, 0], "group": ["a", "b"]})
    np.testing.assert_allclose(model.predict(rows), [0.4375 + 3, 3 + 3 + 2], atol=1e-6)
    assert model.certificate_.shapes == (Convex(), Increasing("x")) and model.certificate_.verify(exact=True)
    assert (model.degree_, model.alpha_, model.cv.n_splits) == (4, 0.0, 3)


@pytest.mark.parametrize("name", ["convex", "lipschitz", "dates", "opposites", "quadratic", "regions", "equal"])
def test_files_of_version_1_predict_as_they_did_and_still_do_once_saved_again(name, tmp_path):
    """predictions.csv holds what sosreg 0.1.0 predicted from each file, mostly outside the box."""
    recorded = pd.read_csv(FILES / "version-1" / "predictions.csv")
    rows = recorded[["a", "b"]]
    if name == "dates":
        rows = rows.assign(day=[datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)] * 4)
    model = sosreg.load(FILES / "version-1" / f"{name}.sosreg")
    model.save(tmp_path / "again")
    for each in model, sosreg.load(tmp_path / "again"):
        np.testing.assert_allclose(each.predict(rows), recorded[name], rtol=1e-9)
        assert each.certificate_.verify(exact=True)
        assert each.summary_tables()["fit"].at[0, "n_rows"] == 120


VERSION_2 = sorted(FILES.glob("version-2/*.sosreg"))


@pytest.mark.parametrize("path", VERSION_2, ids=lambda path: path.stem)
def test_files_of_version_2_predict_as_they_did(path):
    """predictions.csv holds each model's predictions, or their last column, from before it was saved."""
    recorded = pd.read_csv(path.with_name("predictions.csv"))
    model = sosreg.load(path)
    predict = getattr(model, "predict_proba", model.predict)
    predicted = predict(recorded[model.feature_names_in_]).reshape(len(recorded), -1)
    np.testing.assert_allclose(predicted[:, -1], recorded[path.stem], rtol=1e-7)


def test_every_kind_of_model_has_a_file():
    assert {type(sosreg.load(path)) for path in VERSION_2} == set(ESTIMATORS)
