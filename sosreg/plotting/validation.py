"""The validation loss of each degree and penalty."""

from typing import Any

import numpy as np

from sosreg.plotting.canvas import panels

LOG_SPAN = 10  # over a smaller ratio of losses, a logarithmic axis has no round ticks


class ValidationCurveDisplay:
    """Validation loss against the penalty, one curve a degree. Build it with `from_estimator`.

    Attributes
    ----------
    degrees, alphas, losses : ndarray of shape (n_candidates,)
    chosen : int
        The place of the chosen candidate in those arrays.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(self, degrees: np.ndarray, alphas: np.ndarray, losses: np.ndarray, chosen: int) -> None:
        self.degrees, self.alphas, self.losses, self.chosen = degrees, alphas, losses, chosen

    @classmethod
    def from_estimator(cls, model: Any, *, ax: Any = None) -> "ValidationCurveDisplay":
        """Draw the search that a model has made, with a ring around its choice. Nothing is fitted again.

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
        degrees, alphas, scores = (
            np.asarray(model.cv_results_[key], dtype=float)
            for key in ("param_degree", "param_alpha", "mean_test_score")
        )
        chosen = int(np.argmax((degrees == model.degree_) & (alphas == model.alpha_)))
        return cls(degrees.astype(int), alphas, -scores, chosen).plot(ax)

    def plot(self, ax: Any = None) -> "ValidationCurveDisplay":
        """Draw the curves again, on new axes or on `ax`."""
        (self.ax_,) = panels(ax, 1, size=(5.5, 3.8))
        # Penalties span many powers of ten and include 0, so they are evenly spaced by rank.
        ticks, places = np.unique(self.alphas, return_inverse=True)
        for degree in np.unique(self.degrees):
            mine = np.flatnonzero(self.degrees == degree)
            mine = mine[np.argsort(places[mine])]
            if degree <= 1:  # no curvature, so the penalty changes nothing
                self.ax_.axhline(self.losses[mine].min(), color="0.4", linestyle=":", label=f"degree {degree}")
            else:
                self.ax_.plot(places[mine], self.losses[mine], marker="o", markersize=4, label=f"degree {degree}")
        self.ax_.scatter(
            places[self.chosen], self.losses[self.chosen], s=140, facecolors="none", edgecolors="k", label="chosen"
        )
        self.ax_.set_xticks(range(len(ticks)), [f"{alpha:.2g}" for alpha in ticks])
        wide = 0 < LOG_SPAN * self.losses.min() < self.losses.max()
        self.ax_.set(xlabel="alpha", ylabel="mean validation loss", yscale="log" if wide else "linear")
        self.ax_.legend(frameon=False)
        self.figure_ = self.ax_.figure
        return self
