"""Dates and durations, which must not be read as numbers: their count depends on a unit that the user never chose."""

import datetime

import numpy as np
from numpy.typing import ArrayLike


def refuse_dates(values: ArrayLike, what: str) -> None:
    """Raise ValueError if any value is a date or a duration. `what` is the subject of the message."""
    array = np.asarray(values)
    if array.dtype.kind == "O":
        temporal = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
        found = any(issubclass(kind, temporal) for kind in set(map(type, array.flat)))
    else:
        found = array.dtype.kind in "Mm"
    if found:
        raise ValueError(
            f"{what} must hold numbers, not dates or durations. Count them in a unit of your choice, such as "
            "(dates - start) / pd.Timedelta(days=1)."
        )
