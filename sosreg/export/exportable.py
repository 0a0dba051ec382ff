"""The methods that hand a fitted model to other programs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sosreg.export.formula import Formula

if TYPE_CHECKING:
    import cvxpy
    import sympy


class Exportable:
    def _formula(self) -> Formula:
        raise NotImplementedError

    def to_sympy(
        self, symbols: "Sequence[sympy.Expr] | None" = None, *, given: Mapping[Any, Any] | None = None
    ) -> "sympy.Expr":
        """The whole model on its box, in your units, in a form that keeps its digits under `lambdify` and `ccode`.

        A classifier gives its log odds.

        Parameters
        ----------
        symbols : list of sympy symbols, optional
            One for each numeric column that is not given, in the order of X. By default they have the columns' names.
        given : {column: value}, optional
            Columns to hold fixed. Any other column of labels gets a symbol such as ``state[OHIO]`` for each level,
            which stands for 1 at that level and 0 elsewhere.
        """
        from sosreg.export.to_sympy import to_sympy

        return to_sympy(self._formula(), symbols, given)

    def to_cvxpy(
        self, x: Any, given: Mapping[Any, Any] | None = None
    ) -> "tuple[cvxpy.Expression, list[cvxpy.Constraint]]":
        """The model at x, for a CVXPY problem. It must be proved convex or concave in x. A classifier gives log odds.

        Parameters
        ----------
        x : CVXPY vector, list of scalars, or {column: scalar}
            One affine entry for each column that is not given, in the order of X.
        given : {column: value}, optional
            The other columns, which include all columns of labels.

        Returns
        -------
        value : CVXPY expression
            Convex or concave, as the model is. In a constraint that does not bind, `value.value` is only a bound.
        constraints : list
            To add to the problem. They also keep x in the box.
        """
        from sosreg.export.to_cvxpy import to_cvxpy

        return to_cvxpy(self._formula(), x, given)
