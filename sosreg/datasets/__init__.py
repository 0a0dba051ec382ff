"""Two small real tables that ship with the library. Each one's `DESCR` gives its columns, credit and terms."""

from importlib.resources import files
from typing import Any

from sklearn.utils import Bunch

__all__ = ["load_engel", "load_munnell"]


def load_munnell(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load Munnell's production data: 48 US states from 1970 to 1986.

    The features are `private_capital`, `employment` and `public_capital`; the target is `output`.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return the pair (data, target) alone.
    as_frame : bool, default=False
        Give data and target as a pandas frame and series, not as arrays.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        With `data` of shape (816, 3), `target` of shape (816,), `feature_names`, `target_names`, `DESCR`, and
        `frame`: the whole table, which also has `state`, `year`, `unemployment` and the parts of public capital.
    """
    return _load("munnell", ["private_capital", "employment", "public_capital"], "output", return_X_y, as_frame)


def load_engel(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load Engel's budgets of 235 Belgian households.

    The feature is `income`; the target is `food`, the expenditure on food.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return the pair (data, target) alone.
    as_frame : bool, default=False
        Give data and target as a pandas frame and series, not as arrays.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        With `data` of shape (235, 1), `target` of shape (235,), `feature_names`, `target_names`, `DESCR`, and
        `frame`: the whole table.
    """
    return _load("engel", ["income"], "food", return_X_y, as_frame)


def _load(name: str, features: list[str], target: str, return_X_y: bool, as_frame: bool) -> Any:
    import pandas as pd

    folder = files(__name__)
    with (folder / f"{name}.csv").open("rb") as file:
        frame = pd.read_csv(file, dtype=dict.fromkeys([*features, target], float))
    X, y = frame[features], frame[target]
    if not as_frame:
        X, y = X.to_numpy(copy=True), y.to_numpy(copy=True)
    if return_X_y:
        return X, y
    description = (folder / f"{name}.txt").read_text(encoding="utf-8")
    return Bunch(data=X, target=y, frame=frame, feature_names=features, target_names=[target], DESCR=description)
