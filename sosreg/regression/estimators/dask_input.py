"""Dask arrays and frames: summarised where their partitions lie, and predicted lazily."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.function.predictor import Predictor
from sosreg.regression.tables.containers import as_table, is_frame, is_lazy
from sosreg.regression.tables.numbers import require_length
from sosreg.regression.tables.table import Columns, Table

FAN_IN = 8  # summaries added by one task


def _require_rows(data: Any, name: str) -> None:
    """Refuse bags and delayed values, whose rows Dask cannot tell apart."""
    if not isinstance(getattr(data, "ndim", None), int):
        raise ValueError(f"{name} is a Dask {type(data).__name__}; pass a Dask array or frame, or compute it first.")


def empty_like(X: Any) -> Any:
    """A table with X's columns and no rows, without computing anything."""
    _require_rows(X, "X")
    if X.ndim != 2:
        raise ValueError(
            f"X must have two dimensions, but it has {X.ndim}. For one feature, pass X.to_frame() or X[:, None]."
        )
    if not is_frame(X):
        return np.empty((0, X.shape[1]), dtype=X.dtype)
    import pandas as pd

    by_position = {i: pd.Series(dtype=dtype) for i, dtype in enumerate(X.dtypes)}
    return pd.DataFrame(by_position).set_axis(X.columns, axis=1)


def _partitions(data: Any) -> list[Any]:
    """The delayed partitions of an array, frame or series, each of whole rows."""
    if hasattr(data, "map_partitions"):
        return list(data.to_delayed())
    whole_rows = data if data.ndim == 1 else data.rechunk({1: -1})
    return list(whole_rows.to_delayed().flat)


def _lengths(data: Any) -> tuple[int, ...]:
    """The number of rows in each of `_partitions(data)`."""
    import dask

    if hasattr(data, "chunks") and not np.isnan(data.shape[0]):
        return tuple(data.chunks[0])
    return tuple(dask.compute(*map(dask.delayed(len), _partitions(data))))


def _split_like(values: Any, name: str, lengths: tuple[int, ...]) -> list[Any]:
    """y or the weights in partitions of these lengths, whether they come in memory or split in another way."""
    import dask.array as da

    if values is None or np.isscalar(values):
        return [values] * len(lengths)
    if not is_lazy(values):
        values = da.from_array(np.asanyarray(values), chunks=-1, name=False)
    _require_rows(values, name)
    if is_frame(values) and values.ndim == 2:
        if len(values.columns) != 1:
            raise ValueError(f"{name} must have one number a row; got the columns {list(values.columns)}.")
        values = values[values.columns[0]]
    if hasattr(values, "to_dask_array"):
        # Dask merges the partitions of Parquet files as it optimises, so they must be counted afterwards.
        values = values.optimize().to_dask_array(lengths=True)
    elif np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    require_length(len(values), name, sum(lengths))
    return _partitions(values.rechunk({0: lengths}))


def _read(columns: Columns, partition: Any) -> Table:
    return columns.read(as_table(partition, keep_objects=bool(columns.fixed), fewest_rows=0))


def _add(*summaries: RowSummary | None) -> RowSummary | None:
    present = [each for each in summaries if each is not None]
    return sum(present[1:], present[0]) if present else None


class LazyTable:
    """The rows of positive weight, in partitions. Only extents and summaries travel."""

    def __init__(self, columns: Columns, X: Any, y: Any, sample_weight: Any) -> None:
        from dask import delayed

        def read(rows: Any, targets: Any, weights: Any) -> Table:
            return _read(columns, rows).with_targets(targets, weights).weighty()

        lengths = _lengths(X)
        parts = zip(_partitions(X), _split_like(y, "y", lengths), _split_like(sample_weight, "sample_weight", lengths))
        self.tables = [delayed(read)(*part) for part in parts]

    def extent(self) -> NDArray[np.float64]:
        """As `Table.extent`."""
        import dask

        ends = np.array(dask.compute(*(table.extent() for table in self.tables)))
        return np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])

    def summarise(self, summarise: Callable[[Table], RowSummary]) -> RowSummary | None:
        """The sum of the partitions' summaries, or None if they have no rows."""
        from dask import delayed

        task = delayed(lambda table: summarise(table) if len(table) else None)
        tasks = [task(table) for table in self.tables]
        while len(tasks) > 1:
            tasks = [delayed(_add)(*tasks[i : i + FAN_IN]) for i in range(0, len(tasks), FAN_IN)]
        return tasks[0].compute()


def evaluate(predictor: Predictor, X: Any, order: int, extrapolation: str) -> Any:
    """A lazy array of predictions or their derivatives, split as X's rows are."""
    import dask.array as da
    from dask import delayed

    task = delayed(lambda part: predictor.evaluate(_read(predictor.columns, part), order, extrapolation))
    parts = _partitions(X)
    lengths = [np.nan] * len(parts) if is_frame(X) else X.chunks[0]
    tail = (predictor.columns.count,) * order
    return da.concatenate([da.from_delayed(task(part), (length, *tail), float) for part, length in zip(parts, lengths)])
