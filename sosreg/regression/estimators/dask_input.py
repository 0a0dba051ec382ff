"""Dask arrays and frames: summarised where their partitions lie, and predicted lazily."""

from typing import Any

import numpy as np

from sosreg.polynomials import Box
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.function.model import Predictor
from sosreg.regression.tables.table import Columns, Table, as_table, is_frame

FAN_IN = 8  # summaries added by one task


def is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def empty_like(X: Any) -> Any:
    """A table with X's columns and no rows, without computing anything."""
    if is_frame(X):
        import pandas as pd

        return pd.DataFrame({i: pd.Series(dtype=dtype) for i, dtype in enumerate(X.dtypes)}).set_axis(X.columns, axis=1)
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions; got {X.ndim}.")
    return np.empty((0, X.shape[1]), dtype=X.dtype)


def _whole_rows(X: Any) -> Any:
    return X if hasattr(X, "map_partitions") or X.ndim == 1 else X.rechunk({1: -1})


def _pieces(data: Any) -> list[Any]:
    pieces = data.to_delayed()
    return pieces if isinstance(pieces, list) else list(pieces.flat)


def _aligned(X: Any, others: list[Any]) -> list[tuple[Any, ...]]:
    """Each partition of X with the same rows of the others, which may be split differently, in memory, or None."""
    import dask
    import dask.array as da

    parts = _pieces(_whole_rows(X))
    lengths = dask.compute(*map(dask.delayed(len), parts)) if is_frame(X) or np.isnan(X.shape[0]) else X.chunks[0]
    columns = []
    for name, data in zip(("y", "sample_weight"), others):
        if data is None or np.isscalar(data):
            columns.append([data] * len(parts))
            continue
        if hasattr(data, "to_dask_array"):
            data = data.to_dask_array(lengths=True)
        data = data if is_lazy(data) else da.from_array(np.asarray(data))
        data = data.copy().compute_chunk_sizes() if np.isnan(data.shape[0]) else data
        if len(data) != sum(lengths):
            raise ValueError(f"X has {sum(lengths)} rows but {name} has {len(data)}: inconsistent numbers of samples.")
        columns.append(_pieces(_whole_rows(data.rechunk({0: tuple(lengths)}))))
    return list(zip(parts, *columns))


def _read(columns: Columns, X: Any, y: Any, weights: Any) -> Table:
    return columns.read(as_table(X, bool(columns.fixed), fewest_rows=0)).with_targets(y, weights).weighty()


def _summarise(table: Table, box: Box, degree: int) -> RowSummary | None:
    return RowSummary.of(table, box, degree) if len(table) else None


def _add(*summaries: RowSummary | None) -> RowSummary | None:
    present = [each for each in summaries if each is not None]
    return sum(present[1:], present[0]) if present else None


class LazyTable:
    """A table in partitions. Only extents and summaries travel."""

    def __init__(self, columns: Columns, X: Any, y: Any, sample_weight: Any) -> None:
        from dask import delayed

        read = delayed(lambda *part: _read(columns, *part))
        self.tables = [read(*part) for part in _aligned(X, [y, sample_weight])]

    def extent(self) -> np.ndarray:
        import dask

        ends = np.array(dask.compute(*(table.extent() for table in self.tables)))
        return np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])

    def summarise(self, box: Box, degree: int) -> RowSummary | None:
        from dask import delayed

        summarise = delayed(lambda table: _summarise(table, box, degree))
        tasks = [summarise(table) for table in self.tables]
        while len(tasks) > 1:
            tasks = [delayed(_add)(*tasks[i : i + FAN_IN]) for i in range(0, len(tasks), FAN_IN)]
        return tasks[0].compute()


def evaluate(predictor: Predictor, X: Any, order: int, extrapolation: str) -> Any:
    """A lazy array of predictions or their derivatives, split as X's rows are."""
    import dask.array as da
    from dask import delayed

    def on_partition(part: Any) -> np.ndarray:
        table = predictor.columns.read(as_table(part, bool(predictor.columns.fixed), fewest_rows=0))
        return predictor.evaluate(table, order, extrapolation)

    parts, task = _pieces(_whole_rows(X)), delayed(on_partition)
    lengths = [np.nan] * len(parts) if is_frame(X) else X.chunks[0]
    tail = (predictor.columns.count,) * order
    pieces = [da.from_delayed(task(part), (length, *tail), float) for part, length in zip(parts, lengths)]
    return da.concatenate(pieces)
