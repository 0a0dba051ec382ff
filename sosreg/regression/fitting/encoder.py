"""The encoder with a basis and a parametrisation, until `sos.encoding` takes them itself."""

from typing import Any

from sosreg.sos import encoding
from sosreg.sos.parametrisation import Parametrisation


class Encoding(encoding.Encoding):
    def __init__(self, shapes: Any, box: Any, basis: Any, order: Any, level: Any, spread: Any, logarithms: Any) -> None:
        if logarithms and any(type(shape).__name__ not in ("Increasing", "Decreasing") for shape in shapes):
            raise NotImplementedError("The encoder does not take these shapes in logarithms yet.")
        super().__init__(shapes, box, basis.degree, order, level, spread)
        self.parametrisation = Parametrisation.diagonal("polynomial", self.offset, self.scale)

    def cones(self, variables: Any) -> Any:
        return super().cones(getattr(variables, "n_variables", variables))

    def binding(self, flags: Any) -> tuple[bool, ...]:
        binds = iter(flags)
        return tuple(bool(each.side and next(binds)) for each in self.constraints)
