"""Solving for an estimator's model, at once or when it is first asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from sklearn.exceptions import NotFittedError

from sosreg.regression.fitting.model import Model
from sosreg.regression.fitting.problem import Problem
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import NO_ROWS, Specification
from sosreg.regression.tables.table import Columns, Table
from sosreg.solvers.program import Progress
from sosreg.threads import single_thread


@contextmanager
def solver_progress(verbose: bool) -> Iterator[Progress | None]:
    """A callback that shows each iteration's error on standard error, or None."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="Solving", unit=" iterations") as bar:

        def advance(iteration: int, error: float) -> None:
            bar.set_postfix_str(f"error {error:.1e}", refresh=False)
            bar.update(iteration - bar.n)

        yield advance


def solve(
    spec: Specification, columns: Columns, summary: RowSummary, alpha: float, table: Table | None, verbose: bool
) -> Model:
    """The certified fit to the summarised rows. Only some losses need the `table` of the rows themselves."""
    with single_thread(), solver_progress(verbose) as progress:
        return Problem(spec, columns, summary, summary.degree, table, progress).fit(alpha)


class State:
    """All that a fit leaves behind. An estimator takes it in one assignment, so it is never half fitted."""

    def __init__(
        self, columns: Columns, model: Model | Callable[[], Model] | None, rows: RowSummary | None = None
    ) -> None:
        self.columns = columns
        self._model = model  # or the call that will solve for it, or None while there are no rows
        self.rows = rows  # kept if `partial_fit` may add to them

    @property
    def is_empty(self) -> bool:
        return self._model is None

    @cached_property
    def model(self) -> Model:
        if self._model is None:
            raise NotFittedError(NO_ROWS)
        return self._model if isinstance(self._model, Model) else self._model()
