"""US KLEMS under the published and the forward split: each model against unconstrained Cobb-Douglas.

PATH is either file that examples/klems.py reads. A ratio is a model's RMSE on the test years over Cobb-Douglas's.
"""

import sys
from pathlib import Path

import numpy as np
from experiment import command_line, panels, save, show

from sosreg.baselines import CobbDouglas, ConvexLeastSquares

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import klems

QUICK_INDUSTRIES = 2


def main():
    parser = command_line(__doc__)
    parser.add_argument("path", metavar="PATH")
    arguments = parser.parse_args()
    table = klems.read_or_exit(arguments.path)
    models = {
        "selected": klems.polynomial(select=True).set_params(n_jobs=-1),
        "degree 4": klems.polynomial(),
        "piecewise affine": ConvexLeastSquares(klems.SHAPE),
        "constrained Cobb-Douglas": CobbDouglas(),
    }
    if arguments.quick:
        table = table[table["industry"].isin(table["industry"].unique()[:QUICK_INDUSTRIES])]
        models["selected"].set_params(degrees=(1, 2), alphas=(0.01,), n_jobs=1)
    figure, axes = panels(1, len(klems.TEST_YEARS), size=(5.0, 3.8), sharey=True)
    for protocol, ax in zip(klems.TEST_YEARS, axes):
        results = klems.compare(table, protocol, models)
        summary, title = klems.summarize(results), f"{protocol.capitalize()} split"
        show(f"{title}: both polynomials certified in {results['certified'].sum()} of {len(results)}", summary)
        for name, wins in summary["wins"].items():
            ax.plot(np.arange(len(results)) + 1, np.sort(results[name]), label=f"{name}: {wins} wins")
        ax.axhline(1, color="k", linewidth=0.8)
        ax.set(title=title, xlabel="industries, sorted for each model", yscale="log")
        ax.legend(frameon=False)
    axes[0].set_ylabel("test RMSE over Cobb-Douglas's")
    save(figure, arguments.figure)


if __name__ == "__main__":
    main()
