# %% [markdown]
# # Production functions
#
# Theory says that output rises with each input, and at a falling rate. Cobb-Douglas gets that shape from a formula
# with one exponent an input. Here the shape is the only assumption, and it is proved for the fitted function.
#
# The data are Munnell's: 48 US states from 1970 to 1986. For the last section, set the environment variable
# `SOSREG_KLEMS` to the path of a KLEMS file (see `klems.py`).

# %%
import os

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.metrics import root_mean_squared_error

from sosreg import SOSRegressor, SOSRegressorCV
from sosreg.baselines import CobbDouglas
from sosreg.datasets import load_munnell
from sosreg.plotting import IsoquantDisplay, SliceDisplay, ValidationCurveDisplay
from sosreg.production import ProductionFunction

search = {"degrees": (1, 2), "alphas": (0, 0.01)} if os.environ.get("SOSREG_QUICK") else {}
shape = ["concave", "increasing"]

munnell = load_munnell(as_frame=True)
table = munnell.frame
print(table.head())

# %% [markdown]
# ## Is the shape right?
#
# Concavity in all inputs rules out increasing returns to scale. Across states, Cobb-Douglas's exponents add up to a
# little over 1, so the best concave function is close to a plane, and cross-validation prefers a low degree. A state's
# years resemble each other, so `groups` makes each fold hold out whole states.

# %%
exponents = CobbDouglas(constrained=False).fit(munnell.data, munnell.target).coef_
print(f"Cobb-Douglas's returns to scale: {exponents.sum():.2f}")
levels = SOSRegressorCV(shape=shape, cv=5, **search).fit(munnell.data, munnell.target, groups=table["state"])
print("degree in levels:", levels.degree_)

# %% [markdown]
# ## Fit and validate
#
# Diminishing returns may show once size is divided out. Under constant returns to scale, output per worker is a concave
# function of capital per worker. That also stops the largest states from deciding the fit. The last four years are
# kept for a test.

# %%
X = table[["private_capital", "public_capital"]].div(table["employment"], axis=0).add_suffix("_per_worker")
y = (table["output"] / table["employment"]).rename("output_per_worker")
past = table["year"] <= 1982

model = SOSRegressorCV(shape=shape, cv=5, **search).fit(X[past], y[past], groups=table["state"][past])
print(f"degree {model.degree_}, alpha {model.alpha_}, proved: {model.certificate_.verify()}")
for name, fit in {"polynomial": model, "Cobb-Douglas": CobbDouglas().fit(X[past], y[past])}.items():
    print(f"{name}: RMSE {root_mean_squared_error(y[~past], fit.predict(X[~past])):.2f} on 1983-1986")

ValidationCurveDisplay.from_estimator(model)

# %% [markdown]
# ## Look at it
#
# Each slice holds the other input at its median. The shape is proved on the shaded box, and the dashed continuation
# keeps it outside. Away from the dots, the isoquants rest on the shape more than on data.

# %%
slices = SliceDisplay.from_estimator(model, X[past], y[past])
IsoquantDisplay.from_estimator(model, X[past])
if os.environ.get("SOSREG_FIGURE"):  # the README shows this one
    slices.figure_.savefig(os.environ["SOSREG_FIGURE"], dpi=90)

# %% [markdown]
# ## Elasticities
#
# Cobb-Douglas gives every state the same elasticities. Here they vary with the mix of inputs. Per worker, their sum is
# the return to the two kinds of capital together, and labor's elasticity is 1 less that sum.

# %%
production = ProductionFunction(model)
states = X.set_axis(table["state"])[table["year"].to_numpy() == 1982].loc[["CA", "LA", "OH", "VT"]]
print(production.output_elasticities(states).assign(labor=1 - production.returns_to_scale(states)).round(2))
print(production.substitution_elasticities(states).round(2))

# %% [markdown]
# ## Choosing inputs
#
# Price each kind of capital at its marginal product in Ohio, and then make private capital 5% dearer. What is the
# cheapest way to keep Ohio's output, and what earns most if public capital is given? Concavity makes both answers
# global on the box. An `edge` in the table says that the box, not the prices, stopped that input.

# %%
ohio = states.loc[["OH"]]
prices = production.marginal_products(ohio).iloc[0] * [1.05, 1]
print(ohio, production.minimize_cost(prices, model.predict(ohio)[0]), sep="\n\n")

private = ProductionFunction(model, inputs=["private_capital_per_worker"])
print(private.maximize_profit(prices[private.inputs], given=ohio.iloc[0]))

# %% [markdown]
# ## Efficiency
#
# A fit to the 0.9 quantile is a frontier that about one row in ten exceeds.

# %%
frontier = SOSRegressor(model.degree_, shape=shape, loss="quantile", quantile=0.9).fit(X, y)
efficiency = ProductionFunction(frontier).efficiency(X, y).groupby(table["state"]).mean().sort_values()
print(pd.concat([efficiency.head(3), efficiency.tail(3)]).round(2))

# %% [markdown]
# ## State effects and a trend
#
# States differ in ways that the inputs miss. One intercept a state and a linear trend stay outside the shape.

# %%
panel = X.join(table[["state", "year"]])
within = SOSRegressorCV(shape=shape, fixed_effects=["state"], linear=["year"], **search).fit(panel, y)
print(ProductionFunction(within).output_elasticities(panel).median().round(2))

# %% [markdown]
# ## One industry of US KLEMS
#
# Train on 1947-2000 and forecast 2001-2014. `klems.py` does this for all 65 industries.

# %%
if os.environ.get("SOSREG_KLEMS"):
    import klems

    farms = klems.read_klems(os.environ["SOSREG_KLEMS"]).query("industry == 'Farms'")
    train, test = klems.split(farms, "forward")
    ax = farms.plot.scatter("year", "output", color="0.35", s=9, title="Farms")
    ax.axvspan(test["year"].min(), test["year"].max(), color="0.9", zorder=0, label="test years")
    rivals = {"polynomial": SOSRegressorCV(shape=shape, **search), "Cobb-Douglas": CobbDouglas(constrained=False)}
    for name, rival in rivals.items():
        ax.plot(farms["year"], rival.fit(train[klems.INPUTS], train["output"]).predict(farms[klems.INPUTS]), label=name)
    ax.legend()

plt.show()
