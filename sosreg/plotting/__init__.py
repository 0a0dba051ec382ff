"""Pictures of a fitted model, in the manner of scikit-learn's displays. They need the extra `plot`."""

from sosreg.plotting.isoquants import IsoquantDisplay
from sosreg.plotting.slices import SliceDisplay
from sosreg.plotting.terms import TermsDisplay
from sosreg.plotting.validation import ValidationCurveDisplay

__all__ = ["IsoquantDisplay", "SliceDisplay", "TermsDisplay", "ValidationCurveDisplay"]
