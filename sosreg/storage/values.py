"""Values as JSON, in which every object has one key that names its type. docs/storage.md lists the types.

Decoding builds only those types, and runs no code from the file.
"""

import base64
import inspect
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.basis import Basis
from sosreg.polynomials.logarithms import Logarithms
from sosreg.shapes import SHAPES, Shape
from sosreg.sos.certificate import Certificate
from sosreg.sos.proof import Clique, Proof

DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}  # by numpy's letter for the kind
RECORDS: dict[str, type] = {"certificate": Certificate, "proof": Proof, "clique": Clique}  # written field by field
RECORD_NAMES = {kind: name for name, kind in RECORDS.items()}


class UnstorableError(TypeError):
    """The format has no type for a value."""


def _splitter_named(name: str) -> type | None:
    from sklearn import model_selection  # slow to import, and a plain fit does not need it

    kind = vars(model_selection).get(name)
    return kind if isinstance(kind, type) and hasattr(kind, "split") else None


def encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in DTYPES:
        dtype = DTYPES[value.dtype.kind]
        return {"array": [dtype, value.shape, base64.b64encode(value.astype(dtype).tobytes()).decode()]}
    if isinstance(value, Mapping):
        return {"dict": [encode([key, item]) for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [encode(item) for item in value]}
    if hasattr(value, "__len__") and hasattr(value, "__iter__"):
        return [encode(item) for item in value]
    name, parts = _take_apart(value)
    return {name: encode(parts)}


def _take_apart(value: Any) -> tuple[str, Any]:
    """The name of an object's type in the file, and the parts from which `decode` builds it."""
    kind = type(value)
    if isinstance(value, Box):
        return "box", [value.lower.tolist(), value.upper.tolist(), value.names]
    if isinstance(value, Shape):
        return "shape", [kind.__name__, value.features, value.options, dict(value.within)]
    if isinstance(value, Polynomial):
        return "polynomial", [value.coefficients, value.box, value.basis]
    if isinstance(value, Basis):
        return "basis", [value.n_features, [list(term) for term in value.terms], value.caps]
    if isinstance(value, Logarithms):
        return "logarithms", [value.offsets, value.log_y]
    if kind in RECORD_NAMES:
        return RECORD_NAMES[kind], {each.name: getattr(value, each.name) for each in fields(value) if each.init}
    if _splitter_named(kind.__name__) is kind:
        given = vars(value) | vars(value).get("cvargs", {})  # repeated splitters keep `n_splits` there
        options = {name: given[name] for name in inspect.signature(kind).parameters if name in given}
        return "splitter", [kind.__name__, {name: storable(option) for name, option in options.items()}]
    raise UnstorableError(f"A model file cannot hold a {kind.__name__}.")


def storable(parameter: Any) -> Any:
    """The parameter, or None if it is code, such as a random generator: a fitted model does not need that."""
    try:
        encode(parameter)
    except UnstorableError:
        return None
    return parameter


def decode(tagged: dict[str, Any]) -> Any:
    """The value of one JSON object whose own parts are decoded already."""
    match list(tagged.items()):
        case [("float", text)]:
            return float(text)
        case [("array", [dtype, shape, text])] if dtype in DTYPES.values():
            return np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
        case [("dict", pairs)]:
            return dict(pairs)
        case [("tuple", items)]:
            return tuple(items)
        case [("box", [lower, upper, names])]:
            return Box(lower, upper, names)
        case [("shape", [name, features, options, within])]:
            return SHAPES[name](*features, **options, **({"within": within} if within else {}))
        case [("polynomial", [coefficients, box, basis])]:
            return Polynomial(coefficients, box, basis)
        case [("basis", [n_features, terms, caps])]:
            return Basis.of_terms(n_features, terms, caps)
        case [("logarithms", [offsets, log_y])]:
            return Logarithms(offsets, log_y)
        case [("splitter", [name, options])] if splitter := _splitter_named(name):
            return splitter(**options)
        case [(name, parts)] if name in RECORDS:
            return RECORDS[name](**parts)
    raise ValueError(f"unknown entry {list(tagged)}")
