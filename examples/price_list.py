# %% [markdown]
# # Recovering a price list from observed utilities
#
# A rival sells broadband plans, and we cannot see its price list. A survey tells us each household's needs and, with
# noise, what its plan is worth to it after paying. If every household takes its best plan, that utility is
# `max_j value(needs, plan_j) - price_j`: a finitely Y-convex function. Fitting one recovers the plans and their prices.
# The data are simulated, so the answer can be checked against the truth.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy

from sosreg.yconvex import FiniteYConvex, Surplus, YConvexRegressor

n_households = 600 if os.environ.get("SOSREG_QUICK") else 2000
rng = np.random.default_rng(0)

# %% [markdown]
# ## What a plan is worth
#
# We must know this much, or have fitted it from other data. Streaming gains from download speed, with diminishing
# returns. Working from home gains from upload speed, and a little from download speed. All four run from 0 to 1.

# %%
streaming, working, download, upload = sympy.symbols("streaming working download upload")
value = 60 * streaming * (download - download**2 / 4) + 40 * working * (upload + download / 4) + 20 * download
phi = Surplus.from_sympy(value, x={streaming: (0, 1), working: (0, 1)}, y={download: (0, 1), upload: (0, 1)})

plans = pd.DataFrame({"download": [0.2, 0.3, 0.8, 0.9], "upload": [0.1, 0.8, 0.2, 0.9], "price": [4, 23, 35, 54]})
truth = FiniteYConvex(phi, plans, plans["price"])
households = pd.DataFrame(rng.random((n_households, 2)), columns=["streaming", "working"])
utility = truth(households) + 0.5 * rng.standard_normal(n_households)

# %% [markdown]
# ## Fit
#
# The regressor is told neither who bought what, nor how many plans there are.

# %%
model = YConvexRegressor(phi).fit(households, utility)
fitted = model.function_
found = pd.DataFrame(fitted.points, columns=["download", "upload"]).assign(price=fitted.prices)
found["share"] = np.bincount(fitted.choice(households), minlength=model.n_points_) / n_households
plans["share"] = np.bincount(truth.choice(households), minlength=len(plans)) / n_households
print("found", found.sort_values("price").round(2).to_string(index=False), sep="\n")
print("true", plans.round(2).to_string(index=False), sep="\n")

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.scatter(households["streaming"], households["working"], c=fitted.choice(households), s=6)
left.set(xlabel="streaming", ylabel="working from home", title="Who is inferred to buy which plan")
right.scatter(plans["download"], plans["upload"], s=200, facecolors="none", edgecolors="black", label="true")
right.scatter(found["download"], found["upload"], c=found.index, label="found")
for plan in found.itertuples():
    right.annotate(f"{plan.price:.1f}", (plan.download, plan.upload), xytext=(10, 6), textcoords="offset points")
right.set(xlabel="download", ylabel="upload", xlim=(0, 1.05), ylim=(0, 1.05), title="The plans and their prices")
right.legend(loc="center")

# %% [markdown]
# ## What the data cannot show
#
# A plan that no household buys leaves no trace in the utilities, so the fit holds only plans in demand. A plan's
# features are read from how utility changes with needs among its buyers, so one with few buyers is poorly measured.
# And if all utilities are off by a constant, so are all prices.

# %%
print(f"error of the fitted utilities: {np.std(model.predict(households) - truth(households)):.3f}, at a noise of 0.5")

plt.show()
