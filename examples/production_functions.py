# %% [markdown]
# # Production functions
#
# Theory says that output rises with each input, and that isoquants are convex. Cobb-Douglas has that shape, but gives
# every producer the same elasticities. A translog lets them vary, but least squares does not keep its shape. Here a
# translog is fitted with the shape, and the shape is proved over the whole range of the data.
#
# The data are Munnell's: 48 US states from 1970 to 1986. For the section on KLEMS, set the environment variable
# `SOSREG_KLEMS` to the path of a KLEMS file (see `klems.py`).

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, cross_val_predict

from sosreg import Concave, Increasing, Inference, SOSRegressor, SOSRegressorCV
from sosreg.baselines import CobbDouglas
from sosreg.datasets import load_munnell
from sosreg.plotting import IsoquantDisplay, SliceDisplay, ValidationCurveDisplay
from sosreg.production import ProductionFunction

is_quick = bool(os.environ.get("SOSREG_QUICK"))

munnell = load_munnell(as_frame=True)
table, X, y = munnell.frame, munnell.data, munnell.target
state = table["state"]

# %% [markdown]
# ## A translog that is proved regular
#
# The largest state produces a hundred times what the smallest does, and errors grow with size, so the fit is in
# logarithms. Degree 2 is the translog. The shapes are those of output itself, not of its logarithm.
# `Concave(power=0.5)` says that the square root of output is concave. That keeps isoquants convex and allows returns
# to scale of up to 2, where plain concavity in logarithms would cap them at 1.

# %%
regular = {"shape": [Increasing(), Concave(power=0.5)], "log_x": True, "log_y": True}
model = SOSRegressor(degree=2, **regular).fit(X, y)
model.summary()
print("proved in integer arithmetic:", model.certificate_.verify(exact=True))

# %% [markdown]
# ## What the shape buys
#
# The free translog has a negative marginal product in many rows. A state's years resemble each other, so each fold of
# the comparison holds out whole states.

# %%
rivals = {
    "regular translog": model,
    "free translog": SOSRegressor(degree=2, log_x=True, log_y=True),
    "Cobb-Douglas": CobbDouglas(constrained=False),
}
for name, rival in rivals.items():
    held_out = cross_val_predict(rival, X, y, groups=state, cv=GroupKFold(4))
    is_falling = (ProductionFunction(rival.fit(X, y)).marginal_products(X) < 0).any(axis=1)
    error = np.abs(np.log(held_out / y)).mean()
    print(f"{name:17} held-out error in logarithms {error:.3f}; a negative marginal product in {is_falling.mean():.0%}")

# %% [markdown]
# Would another degree do better? Forty-eight states say little about curvature: the error bars overlap, and
# Cobb-Douglas, which is degree 1, is hard to beat. Read the elasticities of substitution below with that in mind.

# %%
candidates = {"degrees": (1, 2) if is_quick else (1, 2, 3, 4), "alphas": (1e-4, 1e-3, 1e-2, 0.1, 1)}
selected = SOSRegressorCV(**regular, **candidates).fit(X, y, groups=state)
print(f"selected: degree {selected.degree_}, alpha {selected.alpha_:g}")
ValidationCurveDisplay.from_estimator(selected)

# %% [markdown]
# ## Elasticities and isoquants
#
# Elasticities vary with a state's mix of inputs. The isoquants hold public capital at its median; away from the dots,
# they rest on the shape more than on data. On logarithmic axes, Cobb-Douglas's would be straight, and those of a
# higher elasticity of substitution bow outward.

# %%
production = ProductionFunction(model)
states = X.set_axis(state)[table["year"].to_numpy() == 1982].loc[["CA", "LA", "OH", "VT"]]
print(production.output_elasticities(states).assign(returns_to_scale=production.returns_to_scale(states)).round(2))
print(production.substitution_elasticities(states).round(2))
IsoquantDisplay.from_estimator(model, X, features=["private_capital", "employment"], margin=0)

# %% [markdown]
# ## Choosing inputs
#
# Price each input at its marginal product in Ohio, and then make private capital 5% dearer. What is the cheapest way
# to keep Ohio's output, and how many should work if both kinds of capital are given? Both answers are global on the
# box. An `edge` in the table says that the box, not the prices, stopped that input.

# %%
ohio = states.loc[["OH"]]
prices = production.marginal_products(ohio).iloc[0] * [1.05, 1, 1]
print(ohio, production.minimize_cost(prices, model.predict(ohio)[0]), sep="\n\n")

short_run = ProductionFunction(model, inputs=["employment"])
print(short_run.maximize_profit({"employment": 1.05 * prices["employment"]}, given=ohio.iloc[0]))  # a wage 5% higher

# %% [markdown]
# ## Efficiency
#
# A fit to the 0.9 quantile is a frontier that about one row in ten exceeds.

# %%
frontier = SOSRegressor(degree=2, loss="quantile", quantile=0.9, **regular).fit(X, y)
efficiency = ProductionFunction(frontier).efficiency(X, y).groupby(state).mean().sort_values()
print(pd.concat([efficiency.head(3), efficiency.tail(3)]).round(2))

# %% [markdown]
# ## State effects and a trend
#
# States differ in ways that the inputs miss. One intercept a state and a linear trend stay outside the shape. Within
# states, public capital has no positive effect left, and only the shape keeps its elasticity from turning negative.

# %%
panel = X.join(table[["state", "year"]])
within = SOSRegressor(degree=2, fixed_effects=["state"], linear=["year"], **regular).fit(panel, y)
print(ProductionFunction(within).output_elasticities(panel).mean().round(2))

# %% [markdown]
# ## One industry of US KLEMS
#
# Train on 1947-2000 and forecast 2001-2014. `klems.py` does this for all 65 industries, in levels.

# %%
if os.environ.get("SOSREG_KLEMS"):
    import klems

    farms = klems.read_klems(os.environ["SOSREG_KLEMS"]).query("industry == 'Farms'")
    train, test = klems.split(farms, "forward")
    ax = farms.plot.scatter("year", "output", color="0.35", s=9, title="Farms")
    ax.axvspan(test["year"].min(), test["year"].max(), color="0.9", zorder=0, label="test years")
    rivals = {
        "concave polynomial": SOSRegressorCV(shape=["concave", "increasing"]),
        "Cobb-Douglas": CobbDouglas(constrained=False),
    }
    for name, rival in rivals.items():
        rival.fit(train[klems.INPUTS], train["output"])
        ax.plot(farms["year"], rival.predict(farms[klems.INPUTS]), label=name)
    ax.legend()

# %% [markdown]
# ## For the paper
#
# Average elasticities with 95% intervals, clustered by state, and a test of the shape that was imposed.
# `paper.to_latex(escape=True)` typesets the table, and `figure.savefig("fit.pdf")` saves the figure.

# %%
inference = Inference(model, X, y, groups=state)
names = {
    "private_capital": "Private capital",
    "employment": "Employment",
    "public_capital": "Public capital",
    "total": "Returns to scale",
}
effects = inference.effects("elasticity")
paper = pd.DataFrame(
    {
        "Elasticity": effects["estimate"].map("{:.3f}".format),
        "95% interval": [f"[{lower:.3f}, {upper:.3f}]" for lower, upper in zip(effects["lower"], effects["upper"])],
    }
).rename(index=names)
print(paper)
print(f"{len(X)} rows in {state.nunique()} states. Test of the shape: p = {inference.test().p_value:.2f}.")

# %% [markdown]
# Each panel holds the other inputs at their medians, and draws each row at its residual's distance from the curve.
# The shape is proved on the shaded box. Inputs move together, so no state lies near the ends of a slice, and the band
# widens there.

# %%
display = SliceDisplay.from_estimator(model, X, y, inference=inference, margin=0, label="regular translog")
for ax, column in zip(display.axes_, X.columns):
    ax.set_xlabel(names[column])
display.axes_[0].set_ylabel("Gross state product")
figure = display.figure_
if os.environ.get("SOSREG_FIGURE"):  # the README shows this one
    figure.savefig(os.environ["SOSREG_FIGURE"], dpi=100)

plt.show()
