"""A document of format version 1, rewritten as one of the current version."""

from sosreg.polynomials import Polynomial
from sosreg.sos.certificate import Certificate
from sosreg.sos.proof import Proof
from sosreg.storage.savable import Document


def upgraded(old: Document) -> Document:
    """The same model, with the settings under which it predicts as it did."""
    parameters = old["parameters"]
    if parameters["extrapolation"] == "shape":
        parameters = parameters | {"extrapolation": "faces"}
    polynomial = Polynomial(old["coefficients"], old["box"])
    fitted = {
        "columns": old["columns"] | {"levels_as_printed": True},
        "box": old["box"],
        "certificate": Certificate(polynomial, old["shapes"], tuple(Proof(**proof) for proof in old["proofs"])),
        "slopes": old["slopes"],
        "intercepts": old["intercepts"],
        "diagnostics": old["diagnostics"],
        "selected": old["selected"],
    }
    return {"estimator": old["estimator"], "parameters": parameters, "templates": {}, "fitted": fitted, "members": []}
