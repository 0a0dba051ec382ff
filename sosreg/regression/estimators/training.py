"""The arguments of `fit`, read and checked."""

from dataclasses import dataclass, replace
from typing import Any

from sosreg.regression.fitting.specification import Specification
from sosreg.regression.tables.containers import as_table, is_lazy
from sosreg.regression.tables.gradients import read_gradients
from sosreg.regression.tables.table import Columns, Table


@dataclass(frozen=True)
class Training:
    """Training data in memory, in the user's units."""

    X: Any  # an array or a frame, for splitters
    columns: Columns
    table: Table  # every row
    rows: Table  # those of positive weight

    @classmethod
    def read(
        cls, spec: Specification, X: Any, y: Any, sample_weight: Any, gradients: Any = None, fewest_rows: int = 1
    ) -> "Training":
        if is_lazy(X):
            raise ValueError("This fit needs all rows in memory; call .compute() on X and y first.")
        X = as_table(X, keep_objects=bool(spec.fixed_effects), fewest_rows=fewest_rows)
        columns = Columns.of(X, spec.linear, spec.fixed_effects)
        table = columns.read(X).with_targets(y, sample_weight)
        if gradients is not None:
            table = replace(table, gradients=read_gradients(gradients, columns, len(table)))
        return cls(X, columns, table, table.weighty())
