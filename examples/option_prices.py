# %% [markdown]
# # Option prices and their implied density
#
# Without arbitrage, the price of a call is convex in its strike, never negative, and falls by at most the rise in the
# strike. Its second derivative is then the density that the market implies for the price at expiry, times the discount
# factor, which is taken as 1 here. Differences of noisy quotes give a wild density. A fit that is proved convex gives
# one that is never negative.
#
# The quotes are simulated, so the true density is known. For your own, set the environment variable `SOSREG_OPTIONS`
# to the path of a CSV file with the columns `strike`, `call_bid` and `call_ask`, for one expiry.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import lognorm, norm

from sosreg import Bounded, Convex, Slope, SOSRegressor, SOSRegressorCV

search = {"degrees": (8, 12), "alphas": (0,)} if os.environ.get("SOSREG_QUICK") else {}
path = os.environ.get("SOSREG_OPTIONS")

# A calm market and a crash: each with its probability, mean price, and standard deviation of the logarithm.
SCENARIOS = [(0.85, 102.0, 0.06), (0.15, 88.0, 0.12)]


def true_density(strike):
    return sum(chance * lognorm.pdf(strike, sd, scale=mean * np.exp(-(sd**2) / 2)) for chance, mean, sd in SCENARIOS)


def true_price(strike):
    """Black's formula, averaged over the scenarios."""
    price = 0.0
    for chance, mean, sd in SCENARIOS:
        d = np.log(mean / strike) / sd + sd / 2
        price += chance * (mean * norm.cdf(d) - strike * norm.cdf(d - sd))
    return price


def simulated_quotes():
    """Spreads that widen with the price, and hold the true price at a random place."""
    strike = np.arange(60, 130.5, 0.5)
    price = true_price(strike)
    spread = 0.02 + 0.01 * price
    bid = np.maximum(price - spread * np.random.default_rng(0).random(len(strike)), 0)
    return pd.DataFrame({"strike": strike, "call_bid": bid, "call_ask": bid + spread})


quotes = pd.read_csv(path).sort_values("strike") if path else simulated_quotes()
X = quotes[["strike"]]
mid = (quotes["call_bid"] + quotes["call_ask"]) / 2
spread = quotes["call_ask"] - quotes["call_bid"]

# %% [markdown]
# ## Fit
#
# A narrow spread says more than a wide one, so each quote is weighed by one over its squared spread. The weights have
# a mean of 1, so that the table counts as its own number of rows.

# %%
weights = 1 / spread.clip(lower=spread[spread > 0].min()) ** 2
weights /= weights.mean()
no_arbitrage = [Convex(), Slope(lower=-1, upper=0), Bounded(lower=0)]
model = SOSRegressorCV(shape=no_arbitrage, **search).fit(X, mid, sample_weight=weights)
model.summary()

fitted = pd.Series(model.predict(X), X.index)
print(f"{fitted.between(quotes['call_bid'], quotes['call_ask']).mean():.0%} of fitted prices lie within the spread")
print("proved in integer arithmetic:", model.certificate_.verify(exact=True))

# %% [markdown]
# ## The density
#
# One plus the slope is the implied probability of ending under a strike, and `hessian` is the density. A polynomial of
# the same degree without the shape fits the prices as well, but its density goes negative. Where spreads are wide, the
# quotes fix the density poorly, and its ripples there are noise.

# %%
strikes = pd.DataFrame({"strike": np.linspace(X["strike"].min(), X["strike"].max(), 500)})
density = model.hessian(strikes)[:, 0, 0]
free = SOSRegressor(model.degree_, alpha=model.alpha_).fit(X, mid, sample_weight=weights)
free_density = free.hessian(strikes)[:, 0, 0]
probability = 1 + model.gradient(strikes)[:, 0]
print(f"probability between the lowest and the highest strike: {probability[-1] - probability[0]:.3f}")
print(f"least density: {density.min():.2g} with the shape, {free_density.min():.2g} without")

_, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
left.scatter(X["strike"], mid, color="0.35", s=9, label="mid quotes")
left.plot(strikes, model.predict(strikes), label="fit")
left.set(xlabel="strike", ylabel="price of a call")
left.legend(frameon=False)

middle.vlines(X["strike"], quotes["call_bid"] - fitted, quotes["call_ask"] - fitted, color="0.6", linewidth=1)
middle.axhline(0)
middle.set(xlabel="strike", ylabel="bid and ask, less the fit")

right.plot(strikes, density, label="proved convex", linewidth=2, zorder=3)
right.plot(strikes, free_density, label="without the shape", linewidth=1)
if not path:
    right.plot(strikes, true_density(strikes["strike"]), color="k", linestyle=":", label="truth", zorder=4)
right.axhline(0, color="k", linewidth=0.8)
right.set(xlabel="price at expiry", ylabel="implied density", ylim=(-0.3 * density.max(), 1.2 * density.max()))
right.legend(frameon=False)

plt.show()
