"""One reading of every kind of fitted model, and cuts through it, for `production` and `plotting`."""

from sosreg.sections.fitted import Fitted, column
from sosreg.sections.section import Section

__all__ = ["Fitted", "Section", "column"]
