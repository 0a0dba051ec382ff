"""A table as lines of text, for `summary()`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

INDENT = "  "
GUTTER = "  "


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value + 0:.6g}"  # adding 0 turns -0 into 0
    return f"{value:,}" if isinstance(value, int) else str(value)


def as_lines(table: "pd.DataFrame", header: bool = True) -> list[str]:
    """The rows, indented and aligned. An index that has a name is shown as the first column."""
    if table.index.name:
        table = table.reset_index()
    rows = [[_cell(value) for value in row] for row in table.itertuples(index=False)]
    if header:
        rows.insert(0, [name.replace("_", " ") for name in table.columns])
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [(INDENT + GUTTER.join(map(str.ljust, row, widths))).rstrip() for row in rows]
