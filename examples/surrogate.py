# %% [markdown]
# # Optimise a simulator through a convex surrogate
#
# A simulator is slow and noisy, and has no derivatives. If its output is convex in the decisions, a few hundred runs
# give a polynomial that is proved convex. CVXPY can then optimise that polynomial, globally, under any convex
# constraints.
#
# Here jobs pass through three machines in a row. We choose each machine's speed, and the simulator reports a job's mean
# time in the shop. For such a line, that time is convex and decreasing in the speeds.

# %%
import os

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sosreg import SOSRegressorCV

QUICK = bool(os.environ.get("SOSREG_QUICK"))
N_RUNS, N_JOBS = (80, 2000) if QUICK else (400, 20_000)
MACHINES = ["cutting", "welding", "painting"]
rng = np.random.default_rng(0)


def simulate(speeds, n_jobs=N_JOBS):
    """The mean time in the shop, when one job arrives an hour on average."""
    arrivals = ready = np.cumsum(rng.exponential(size=n_jobs))
    for speed in speeds:
        work = rng.exponential(1 / speed, n_jobs)
        finished = np.cumsum(work)
        # A job leaves after its own work, and after all the work since the machine was last idle.
        ready = finished + np.maximum.accumulate(ready - finished + work)
    return np.mean(ready - arrivals)


runs = pd.DataFrame(rng.uniform(1.5, 4, (N_RUNS, 3)), columns=MACHINES)
hours = np.array([simulate(speeds) for speeds in runs.to_numpy()])

# %% [markdown]
# ## Fit the surrogate

# %%
model = SOSRegressorCV(shape=["convex", "decreasing"], box=dict.fromkeys(MACHINES, (1.5, 4))).fit(runs, hours)
assert model.certificate_.verify(exact=True)
model.summary()

# %% [markdown]
# ## The quickest shop that a budget buys
#
# `to_cvxpy` gives the surrogate's value, and constraints that go into the problem with it. The budget's dual value is
# the time that one more unit of money saves.

# %%
prices = np.array([1.0, 2.0, 4.0])
speeds, budget = cp.Variable(3), cp.Parameter(value=17.0)
time, constraints = model.to_cvxpy(speeds)
affordable = prices @ speeds <= budget
quickest = cp.Problem(cp.Minimize(time), [affordable, *constraints])
quickest.solve(solver="CLARABEL")

# Queueing theory knows this line's answer: each machine's spare speed goes with the inverse root of its price.
theory = 1 + (budget.value - prices.sum()) / np.sqrt(prices) / np.sqrt(prices).sum()
print(pd.DataFrame({"surrogate": speeds.value, "theory": theory}, index=MACHINES).round(2))
print(f"Promised {time.value:.3f} hours; a long fresh run takes {simulate(speeds.value, 20 * N_JOBS):.3f}.")
print(f"One more unit of budget saves {affordable.dual_value:.3f} hours.")

# %% [markdown]
# ## The cheapest shop that keeps a promise
#
# The surrogate serves in a constraint too, beside any others. Here welding may not outrun painting by more than 0.3.

# %%
promise = [time <= 2.0, speeds[1] - speeds[2] <= 0.3]
cost = cp.Problem(cp.Minimize(prices @ speeds), [*promise, *constraints]).solve(solver="CLARABEL")
print(f"Two hours cost {cost:.2f}, at the speeds {speeds.value.round(2)}.")

# %% [markdown]
# ## What money buys

# %%
budgets, best = np.linspace(12, 26, 3 if QUICK else 15), []
for amount in budgets:
    budget.value = amount
    best.append(quickest.solve(solver="CLARABEL"))

figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
ax.plot(runs @ prices, hours, ".", color="0.7", label="runs of the simulator")
ax.plot(budgets, best, label="optimum of the surrogate")
ax.set(xlabel="cost of the machines", ylabel="hours in the shop")
ax.legend(frameon=False)
plt.show()
