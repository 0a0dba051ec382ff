"""The validation loss of each degree and penalty."""

from typing import Any

import numpy as np

from sosreg.plotting.canvas import panels

LOG_SPAN = 10  # over a smaller ratio of losses, a logarithmic axis has no round ticks
LOWEST_BAR = 0.1  # of its loss: where an error bar that would reach 0 ends on a logarithmic axis
MARGIN = 3.2  # the factor by which the axis passes the outermost penalties: enough to always span a power of ten


class ValidationCurveDisplay:
    """Validation loss against the penalty, one curve a degree, with error bars. Build it with `from_estimator`.

    Attributes
    ----------
    degrees, alphas, losses : ndarray of shape (n_candidates,)
    chosen : int
        The place of the chosen candidate in those arrays.
    errors : ndarray of shape (n_candidates,)
        The standard error of each mean loss over the folds; 0 if there is a single fold.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(
        self, degrees: np.ndarray, alphas: np.ndarray, losses: np.ndarray, chosen: int, errors: np.ndarray | None = None
    ) -> None:
        self.degrees = degrees
        self.alphas = alphas
        self.losses = losses
        self.chosen = chosen
        self.errors = np.zeros(len(losses)) if errors is None else errors

    @classmethod
    def from_estimator(cls, model: Any, *, ax: Any = None) -> "ValidationCurveDisplay":
        """Draw the search that a model has made, with a ring around its choice. Nothing is fitted again.

        A bar reaches one standard error each way. A default search lists only the candidates that it scored on every
        fold; give `degrees` and `alphas` for whole curves.

        Parameters
        ----------
        model : fitted SOSRegressorCV
        ax : matplotlib Axes, optional

        Returns
        -------
        ValidationCurveDisplay
        """
        if not hasattr(model, "cv_results_"):
            raise ValueError(f"Validation curves need a fitted SOSRegressorCV; this {type(model).__name__} is not one.")
        results = model.cv_results_
        degrees = np.asarray(results["param_degree"], dtype=int)
        alphas = np.asarray(results["param_alpha"], dtype=float)
        losses = -np.asarray(results["mean_test_score"])
        n_folds = sum(key.startswith("split") for key in results)
        errors = np.asarray(results["std_test_score"]) / np.sqrt(max(n_folds - 1, 1))
        chosen = int(np.argmax((degrees == model.degree_) & (alphas == model.alpha_)))
        return cls(degrees, alphas, losses, chosen, errors).plot(ax)

    def plot(self, ax: Any = None) -> "ValidationCurveDisplay":
        """Draw the curves again, on new axes or on `ax`."""
        (self.ax_,) = panels(ax, 1, size=(5.5, 3.8))
        is_wide = 0 < LOG_SPAN * self.losses.min() < self.losses.max()
        below = np.minimum(self.errors, (1 - LOWEST_BAR) * self.losses) if is_wide else self.errors
        bars = np.array([below, self.errors])
        for degree in np.unique(self.degrees):
            self._draw_degree(degree, bars)
        left = self._scale_penalties()
        ring = self.alphas[self.chosen] if self.degrees[self.chosen] > 1 else left
        self.ax_.scatter(ring, self.losses[self.chosen], s=140, facecolors="none", edgecolors="k", label="chosen")
        self.ax_.set(xlabel="alpha", ylabel="mean validation loss", yscale="log" if is_wide else "linear")
        self.ax_.legend(frameon=False)
        self.figure_ = self.ax_.figure
        return self

    def _draw_degree(self, degree: int, bars: np.ndarray) -> None:
        mine = np.flatnonzero(self.degrees == degree)
        mine = mine[np.argsort(self.alphas[mine])]
        alphas, losses, label = self.alphas[mine], self.losses[mine], f"degree {degree}"
        if degree <= 1:  # no curvature, so the penalty changes nothing
            below, above = bars[:, mine[0]]
            self.ax_.axhline(losses[0], color="0.4", linestyle=":" if degree else "--", label=label)
            self.ax_.axhspan(losses[0] - below, losses[0] + above, color="0.4", alpha=0.1, linewidth=0)
        else:
            (line,) = self.ax_.plot(alphas, losses, marker="o", markersize=4, label=label)
            self.ax_.vlines(alphas, losses - bars[0, mine], losses + bars[1, mine], color=line.get_color(), alpha=0.6)

    def _scale_penalties(self) -> float:
        """Give the penalties a logarithmic axis, with a place for 0 if it is among them. Return the least."""
        shown = self.alphas[self.degrees > 1]
        positive = shown[shown > 0]
        if not len(positive):
            self.ax_.set(xlim=(-1, 1), xticks=[0])
            return 0.0
        if len(positive) == len(shown):
            self.ax_.set(xscale="log", xlim=(positive.min() / MARGIN, positive.max() * MARGIN))
            self.ax_.tick_params(axis="x", which="minor", labelbottom=False)
            return float(positive.min())
        first_decade = 10 ** np.floor(np.log10(positive.min()))
        self.ax_.set_xscale("symlog", linthresh=first_decade)
        self.ax_.set_xlim(-first_decade / MARGIN, positive.max() * MARGIN)
        return 0.0
