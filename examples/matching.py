# %% [markdown]
# # From fitted complementarities to a matching and its wages
#
# We observe the output of workers at firms, fit it as a polynomial, and ask who should work where and for what pay.
# The data are simulated, so the answer can be checked against the truth.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sosreg import Increasing, SOSRegressor, Supermodular
from sosreg.yconvex import Surplus, transport

n_workers = 2000 if os.environ.get("SOSREG_QUICK") else 20_000
rng = np.random.default_rng(0)


def true_output(analytic, social, technology):
    """Analytic skill pays most at a firm with much technology; social skill pays at any firm."""
    return np.sqrt((0.2 + analytic) * (0.2 + technology)) * (1 + analytic) + social * (0.5 + 0.3 * technology)


# %% [markdown]
# ## Fit the surplus
#
# The observed jobs mix all kinds of workers with all kinds of firms. That matters: in a perfectly sorted market the
# data lie on a curve, and say nothing about the pairs that never form.

# %%
jobs = pd.DataFrame(rng.random((3000, 3)), columns=["analytic", "social", "technology"])
output = true_output(**jobs) + 0.1 * rng.standard_normal(len(jobs))
shape = [Increasing(), Supermodular("analytic", "technology"), Supermodular("social", "technology")]
model = SOSRegressor(degree=3, shape=shape, box=dict.fromkeys(jobs, (0, 1))).fit(jobs, output)
phi = Surplus.from_polynomial(model, x=["analytic", "social"], y=["technology"])

# %% [markdown]
# ## Match
#
# Six kinds of firm offer given shares of the jobs. The plan says who works where. The potential is the wage schedule,
# and its prices are the firms' profits a job; both are fixed only up to a constant, here by a first profit of zero.

# %%
workers = pd.DataFrame(rng.beta(2, 2, (n_workers, 2)), columns=["analytic", "social"])
firms = pd.DataFrame({"technology": np.linspace(0.05, 0.95, 6), "share": [0.25, 0.25, 0.2, 0.15, 0.1, 0.05]})
market = transport(phi, workers, firms, masses=firms["share"])
wage = market.potential
print(firms.assign(profit=wage.prices).round(3))

truth = true_output(workers[["analytic"]].to_numpy(), workers[["social"]].to_numpy(), firms["technology"].to_numpy())
print(f"mean output: {market.total:.4f} predicted, {market.plan.multiply(truth).sum():.4f} in truth")
print(f"under random matching: {truth.mean(axis=0) @ firms['share']:.4f}")

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
shown = workers[:3000]
dots = left.scatter(*shown.to_numpy().T, c=wage.points[wage.choice(shown), 0], s=6)
figure.colorbar(dots, label="technology of the employer")
left.set(xlabel="analytic skill", ylabel="social skill", title="Who works where")

line = pd.DataFrame({"analytic": np.linspace(0, 1, 200), "social": 0.5})
offers = phi(line, firms) - wage.prices
right.plot(line["analytic"], wage(line), color="black", linewidth=3, label="wage: the best offer")
for offer, technology in zip(offers.T, firms["technology"]):
    right.plot(line["analytic"], offer, color=dots.to_rgba(technology), linewidth=1)
right.set(xlabel="analytic skill (social skill 0.5)", ylabel="output less the firm's profit", title="Offers and wages")
right.legend()

# %% [markdown]
# ## The wages prove the plan
#
# No worker and firm can produce more together than they now earn, so no plan can beat the sum of all earnings.
# This plan reaches that sum.

# %%
earnings = wage(workers).mean() + firms["share"] @ wage.prices
print(f"wages plus profits, less output: {earnings - market.total:.1e}")
print("mean return to each skill:", wage.gradient(workers).mean(axis=0).round(3))

# %% [markdown]
# ## Fewer jobs than workers
#
# With `unmatched=True` the masses count jobs, and anyone may stay single for a surplus of 0. That fixes the level of
# wages: the last worker to be hired earns next to nothing, and the firms keep the rest.

# %%
places = np.round(0.8 * n_workers * firms["share"])
slack = transport(phi, workers, firms, masses=places, unmatched=True)
is_hired, pay = slack.plan.sum(axis=1) > 0, slack.potential(workers)
print(f"{is_hired.sum()} of {n_workers} are hired, at wages from {pay[is_hired].min():.3f} to {pay.max():.3f}")
print(firms.assign(jobs=places, profit=slack.potential.prices).round(3))

plt.show()
