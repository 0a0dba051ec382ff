# %% [markdown]
# # Engel curves
#
# Engel's budgets of 235 Belgian households show spending on food against income. A richer household should spend
# more on food, but not more than its extra income, and less of each further franc: the curve is concave, with a
# slope between 0 and 1.

# %%
import os

import matplotlib.pyplot as plt
import pandas as pd

from sosreg import Concave, Slope, SOSRegressor, SOSRegressorCV
from sosreg.datasets import load_engel
from sosreg.plotting import SliceDisplay

search = {"degrees": (1, 2), "alphas": (0, 0.01)} if os.environ.get("SOSREG_QUICK") else {}
shape = [Concave(), Slope(lower=0, upper=1)]
X, y = load_engel(return_X_y=True, as_frame=True)

# %% [markdown]
# ## What the shape buys
#
# Few households are rich. There a free polynomial of degree 6 swings; one of the same degree with the shape cannot.

# %%
shaped = SOSRegressor(degree=6, shape=shape).fit(X, y)
display = SliceDisplay.from_estimator(shaped, X, y, margin=0, label="with the shape")
SliceDisplay.from_estimator(SOSRegressor(degree=6).fit(X, y), X, margin=0, ax=display.axes_, color="C3", label="free")
shaped.summary()

# %% [markdown]
# ## Quantiles
#
# Spending spreads out as income grows, which a mean does not show. Each quantile gets its own degree and penalty,
# chosen by its own loss. The curves are fitted one by one, so nothing stops two from crossing where data are scarce.

# %%
curves = {
    quantile: SOSRegressorCV(shape=shape, loss="quantile", quantile=quantile, **search).fit(X, y)
    for quantile in (0.1, 0.5, 0.9)
}
_, ax = plt.subplots(layout="constrained")
for k, (quantile, curve) in enumerate(curves.items()):
    SliceDisplay.from_estimator(curve, X, y if k == 0 else None, ax=ax, color=f"C{k}", label=f"quantile {quantile}")
    print(f"quantile {quantile}: degree {curve.degree_}, {(y < curve.predict(X)).mean():.0%} of households below")

# %% [markdown]
# ## Engel's law
#
# The law says that food's share of the budget falls with income, which is an income elasticity under 1. The shapes
# do not impose that.

# %%
incomes = pd.DataFrame({"income": [500.0, 1000.0, 2000.0]})
elasticities = {q: incomes["income"] * c.gradient(incomes)[:, 0] / c.predict(incomes) for q, c in curves.items()}
print(incomes.join(pd.DataFrame(elasticities)).round(2))

plt.show()
