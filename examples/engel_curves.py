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

from sosreg import Concave, NonCrossingQuantiles, Slope, SOSRegressor, SOSRegressorCV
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
SliceDisplay.from_estimator(SOSRegressor(degree=6).fit(X, y), X, margin=0, ax=display.axes_, label="free")
shaped.summary()

# %% [markdown]
# ## Quantiles
#
# Spending spreads out as income grows, which a mean does not show. Each quantile gets its own degree and penalty,
# chosen by its own loss. Fitted one by one, the curves could cross where data are scarce. Here each is proved to stay
# on its own side of its neighbour.

# %%
quantiles = [0.1, 0.25, 0.5, 0.75, 0.9]
curves = NonCrossingQuantiles(SOSRegressorCV(shape=shape, **search), quantiles).fit(X, y)
_, ax = plt.subplots(layout="constrained")
SliceDisplay.from_estimator(curves, X, y, ax=ax)
for curve in curves.estimators_:
    below = (y < curve.predict(X)).mean()
    proved = curve.certificate_.verify(exact=True)
    print(f"quantile {curve.quantile}: degree {curve.degree}, {below:.0%} of households below, proved: {proved}")

# %% [markdown]
# ## Engel's law
#
# The law says that food's share of the budget falls with income, which is an income elasticity under 1. The shapes
# do not impose that.

# %%
incomes = pd.DataFrame({"income": [500.0, 1000.0, 2000.0]})
elasticities = {
    f"quantile {curve.quantile}": incomes["income"] * curve.gradient(incomes)[:, 0] / curve.predict(incomes)
    for curve in curves.estimators_
}
print(incomes.join(pd.DataFrame(elasticities)).round(2).to_string())

plt.show()
