"""The model file: a line `sosreg-model VERSION SHA256`, then the JSON document that the digest covers.

docs/storage.md describes the document. Reading it builds only the types listed here, and runs no code from it.
"""

import base64
import hashlib
import inspect
import json
import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sosreg.polynomials import Box, Polynomial
from sosreg.regression.estimators.base import BaseSOSRegressor, State
from sosreg.regression.estimators.cross_validated import SOSRegressorCV
from sosreg.regression.estimators.regressor import SOSRegressor
from sosreg.regression.function.model import Diagnostics, Model, Predictor
from sosreg.regression.tables.table import Columns
from sosreg.shapes import SHAPES, Shape
from sosreg.sos.certificate import Certificate
from sosreg.sos.proof import Proof

MAGIC = b"sosreg-model"
VERSION = 1
LONGEST_HEADER = 200
ESTIMATORS = {"SOSRegressor": SOSRegressor, "SOSRegressorCV": SOSRegressorCV}
SELECTED = ("degree_", "alpha_", "cv_results_")
DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}


def _splitters() -> dict[str, type]:
    from sklearn import model_selection

    return {name: each for name in model_selection.__all__ if hasattr(each := vars(model_selection).get(name), "split")}


def _encode(value: Any) -> Any:
    """JSON for a value. Every JSON object has one key, which names its type."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in DTYPES:
        dtype = DTYPES[value.dtype.kind]
        return {"array": [dtype, value.shape, base64.b64encode(value.astype(dtype).tobytes()).decode()]}
    if isinstance(value, Box):
        return {"box": _encode([value.lower.tolist(), value.upper.tolist(), value.names])}
    if isinstance(value, Shape):
        return {"shape": _encode([type(value).__name__, value.features, value.options, dict(value.within)])}
    if isinstance(value, Mapping):
        return {"dict": [_encode([key, item]) for key, item in value.items()]}
    if isinstance(value, Iterable):
        items = [_encode(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if _splitters().get(type(value).__name__) is type(value):
        given = vars(value) | vars(value).get("cvargs", {})
        options = {name: given[name] for name in inspect.signature(type(value)).parameters if name in given}
        return {"splitter": _encode([type(value).__name__, options])}
    return None  # a splitter of the user's own, or a random generator: code, which a fitted model does not need


def _decode(tagged: dict[str, Any]) -> Any:
    match next(iter(tagged.items())):
        case "float", text:
            return float(text)
        case "array", [dtype, shape, text] if dtype in DTYPES.values():
            return np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
        case "box", [lower, upper, names]:
            return Box(lower, upper, names)
        case "shape", [name, features, options, within]:
            return SHAPES[name](*features, within=within, **options)
        case "dict", pairs:
            return dict(pairs)
        case "tuple", items:
            return tuple(items)
        case "splitter", [name, options]:
            return _splitters()[name](**options)
    raise ValueError(f"unknown entry {list(tagged)}")


def save(estimator: BaseSOSRegressor, path: str | os.PathLike[str]) -> None:
    model = estimator._fitted.model
    predictor = model.predictor
    name, kind = next((name, kind) for name, kind in ESTIMATORS.items() if isinstance(estimator, kind))
    document = {
        "estimator": name,
        "parameters": {key: getattr(estimator, key) for key in inspect.signature(kind).parameters},
        "selected": {key: getattr(estimator, key) for key in SELECTED if hasattr(estimator, key)},
        "columns": asdict(predictor.columns),
        "box": predictor.polynomial.box,
        "coefficients": predictor.polynomial.coefficients,
        "slopes": predictor.slopes,
        "intercepts": predictor.intercepts,
        "shapes": predictor.shapes,
        "proofs": [vars(proof) for proof in model.certificate.proofs],
        "diagnostics": asdict(model.diagnostics),
    }
    body = json.dumps(_encode(document), allow_nan=False).encode()
    header = b"%s %d %s\n" % (MAGIC, VERSION, hashlib.sha256(body).hexdigest().encode())

    target = Path(path).resolve()
    draft = target.with_name(f".sosreg-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(header + body)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            draft.chmod(target.stat().st_mode)
        os.replace(draft, target)
    except FileNotFoundError:
        raise FileNotFoundError(f"Cannot save to {path}: the folder {target.parent} does not exist.") from None
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> SOSRegressor | SOSRegressorCV:
    """Read a model that `save` wrote, and check its certificate again.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a newer version of sosreg.
    """
    with Path(path).open("rb") as file:
        header = file.readline(LONGEST_HEADER).removesuffix(b"\n").split(b" ")
        if len(header) != 3 or header[0] != MAGIC or not header[1].isdigit() or not int(header[1]):
            raise ValueError(f"{path} is not a sosreg model, or its first line is damaged.")
        if int(header[1]) > VERSION:
            raise ValueError(
                f"{path} has format version {int(header[1])}, newer than the {VERSION} that this sosreg reads; "
                "upgrade sosreg."
            )
        body = file.read()
    if hashlib.sha256(body).hexdigest().encode() != header[2]:
        raise ValueError(f"{path} is damaged: it was truncated or altered after saving. Restore it, or fit again.")
    try:
        estimator = _build(json.loads(body, object_hook=_decode))
        proved = estimator.certificate_.verify()
    except (ValueError, TypeError, LookupError, AttributeError, StopIteration) as error:
        raise ValueError(f"{path} is damaged: it does not describe a model ({error!r}).") from None
    if not proved:
        raise ValueError(f"{path} is damaged: its certificate does not prove its shapes. Restore it, or fit again.")
    return estimator


def _build(document: dict[str, Any]) -> SOSRegressor | SOSRegressorCV:
    columns, shapes = Columns(**document["columns"]), document["shapes"]
    polynomial = Polynomial(document["coefficients"], document["box"])
    model = Model(
        Predictor(columns, polynomial, shapes, document["slopes"], document["intercepts"]),
        Certificate(polynomial, shapes, tuple(Proof(**proof) for proof in document["proofs"])),
        Diagnostics(**document["diagnostics"]),
    )
    estimator = ESTIMATORS[document["estimator"]](**document["parameters"])
    estimator._adopt(State(columns, model), **{k: v for k, v in document["selected"].items() if k in SELECTED})
    return estimator
