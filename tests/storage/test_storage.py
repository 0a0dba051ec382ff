import hashlib
import os

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.model_selection import KFold, RepeatedKFold

import sosreg
from sosreg import (
    Bounded,
    Box,
    Concave,
    Convex,
    Homogeneous,
    Increasing,
    Lipschitz,
    Slope,
    SOSRegressor,
    SOSRegressorCV,
    Value,
)
from tests.samples import wavy

X, Y = wavy(n_features=3)
NAMES = ["lambda", "a b", "__import__('os')"]
FRAME = pd.DataFrame(X, columns=NAMES)
PANEL = FRAME.assign(E=np.resize(pd.date_range("2020", periods=4), len(Y)), I=np.arange(len(Y)) % 3)


@pytest.mark.parametrize(
    ("model", "frame"),
    [
        (SOSRegressor(4, ["convex", Lipschitz(constant=6)], box={"a b": (0, np.float32(4))}), FRAME),
        (SOSRegressor(3, [Bounded(lower=0), Increasing(0, within={1: (2, np.inf)})], box=Box([0] * 3, [5] * 3)), FRAME),
        (
            SOSRegressor(2, Slope(0, lower=2, upper=2), loss="absolute_error", linear=[2], fixed_effects=["E", "I"]),
            PANEL,
        ),
        (SOSRegressor(3, {"a b": 1}, log_x={"lambda": 30}, loss="huber", log_y=True), FRAME),
        (SOSRegressor(3, [Increasing(["a b"]), Value({"a b": 0}, 12)], log_x={"lambda": 30}, loss="gamma"), FRAME),
        (SOSRegressorCV(np.arange(1, 3), shape="convex", cv=RepeatedKFold(n_repeats=1, random_state=0)), FRAME),
    ],
)
def test_a_loaded_model_is_the_same(model, frame, tmp_path):
    model.fit(frame, Y).save(tmp_path / "model")
    assert os.listdir(tmp_path) == ["model"]
    loaded = sosreg.load(tmp_path / "model")
    rows = pd.concat([frame, frame.assign(**{name: 4 * frame[name] - 5 for name in NAMES})])
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows))
    assert repr(loaded.get_params()).replace("np.float32(4.0)", "4.0") == repr(model.get_params()).replace(
        "np.float32(4.0)", "4.0"
    )
    assert (loaded.fixed_effects_, loaded.n_iter_, loaded.box_) == (model.fixed_effects_, model.n_iter_, model.box_)
    np.testing.assert_equal(getattr(loaded, "cv_results_", None), getattr(model, "cv_results_", None))
    assert loaded.certificate_.verify(exact=True)
    for name, table in model.summary_tables().items():
        pd.testing.assert_frame_equal(loaded.summary_tables()[name], table)


def test_a_homogeneous_model_keeps_its_logarithms_and_the_users_box(tmp_path):
    shape = [Concave(power=0.5), Homogeneous(degree=1.5)]
    SOSRegressor(2, shape, log_x=True, log_y=True).fit(X, Y).save(tmp_path / "model")
    loaded = sosreg.load(tmp_path / "model")
    assert loaded.box_ == Box(X.min(axis=0), X.max(axis=0))
    assert loaded.predict(100 * X) == pytest.approx(1000 * loaded.predict(X), rel=1e-9)


def test_a_subclass_and_parameters_that_are_code_are_saved_as_far_as_they_can_be(tmp_path):
    class Mine(SOSRegressorCV):
        pass

    model = Mine([1, 2], cv=KFold(3, shuffle=True, random_state=np.random.RandomState(0))).fit(X, Y)
    model.save(tmp_path / "model")
    loaded = sosreg.load(tmp_path / "model")
    assert type(loaded) is SOSRegressorCV and (loaded.cv.n_splits, loaded.cv.random_state) == (3, None)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def resealed(content):
    body = content.split(b"\n", 1)[1]
    return b"sosreg-model 2 " + hashlib.sha256(body).hexdigest().encode() + b"\n" + body


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-9], "truncated or altered"),
        (lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:], "truncated or altered"),
        (lambda content: b"", "not a sosreg model"),
        (lambda content: content.replace(b"model 2", b"model 3"), "newer"),
        (lambda content: resealed(content.replace(b"Convex", b"Concave")), "does not prove"),
        (lambda content: resealed(content.replace(b'"proofs"', b'"other"')), "does not describe"),
        (lambda content: resealed(content.replace(b"SOSRegressor", b"Path")), "does not describe"),
        (lambda content: resealed(b"\n" + b"[" * 100_000 + b"]" * 100_000), "does not describe"),
        (lambda content: resealed(b"\n" + b'{"tuple": [' * 50_000 + b"]}" * 50_000), "does not describe"),
        (lambda content: resealed(content.replace(b'"box", {"box": [[1.', b'"box", {"box": [[0.', 1)), "its box"),
        (lambda content: resealed(content.replace(b'["count", 3]', b'["count", 4]')), "its columns"),
        (lambda content: resealed(b"\n{}"), "does not describe"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path):
    path = tmp_path / "model"
    SOSRegressor(3, "convex").fit(X, Y).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        sosreg.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model"
    SOSRegressor(1).fit(X, Y).save(path)
    before = path.read_bytes()

    def full_disk(_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        SOSRegressor(2).fit(X, Y).save(path)
    assert path.read_bytes() == before and os.listdir(tmp_path) == ["model"]


@pytest.mark.parametrize("names", [NAMES, ["E", "I", "v0"]])
def test_column_names_stay_text_in_sympy(names):
    model = SOSRegressor(2, Convex(*names)).fit(pd.DataFrame(X, columns=names), Y)
    symbols = list(map(sympy.Symbol, names))
    assert model.polynomial_.to_sympy().subs(dict(zip(symbols, X[0]))) == pytest.approx(model.polynomial_(X)[0])
    assert all(name in str(model.certificate_) for name in names)
    assert not set(model.certificate_.to_sympy()[0].directions) & set(symbols)
