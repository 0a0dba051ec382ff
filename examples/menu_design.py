# %% [markdown]
# # Designing a menu
#
# A seller cannot tell buyers apart, so it posts products with prices and lets each buyer choose. `fit_menu` searches
# for the most profitable menu from a sample of buyers. Two problems with known answers show what it finds.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import qmc

from sosreg import Box
from sosreg.yconvex import Surplus, fit_menu

power = 10 if os.environ.get("SOSREG_QUICK") else 16


def buyers(n_features, seed):
    """Evenly spread types, which stand for a uniform population better than random ones."""
    return qmc.Sobol(n_features, seed=seed).random_base2(power)


# %% [markdown]
# ## A line of qualities
#
# A buyer of taste t values quality q at t q, and making it costs q²/2. A seller who knew t would supply q = t.
# Mussa and Rosen showed that one who does not supplies 2t - 1, and nothing below t = 1/2: poor low-end products keep
# the keen buyers paying. With k products the best profit is (1 - 1/(2k+1)²)/12.

# %%
phi = Surplus.inner_product(Box(0, 1, ["taste"]), Box(0, 1, ["quality"]))
line = fit_menu(phi, buyers(1, seed=0), n_points=5, cost=lambda q: q[:, 0] ** 2 / 2)
print(line)
print(f"profit on fresh buyers {line.profit(buyers(1, seed=1)):.5f}, best possible {(1 - 1 / 11**2) / 12:.5f}")

tastes = np.linspace(0, 1, 1001)
bought = np.append(line.points[:, 0], 0)[line.purchase(tastes)]  # the purchase -1 is nothing
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.plot(tastes, bought, label="fitted menu of 5")
left.plot(tastes, np.maximum(2 * tastes - 1, 0), "--", label="best unlimited menu")
left.plot(tastes, tastes, ":", color="gray", label="if tastes were known")
left.set(xlabel="taste", ylabel="quality bought", title="Who buys what")
left.legend()
right.plot(line.points[:, 0], line.prices, "o", label="fitted prices")
right.plot(tastes, tastes / 2 + tastes**2 / 4, "--", label="best unlimited menu")
right.plot(tastes, tastes**2 / 2, ":", color="gray", label="cost")
right.set(xlabel="quality", ylabel="price", title="The price list")
right.legend()

# %% [markdown]
# ## Two items
#
# Now a type is a value for each of two items, and a product is the chance of getting each. The best menu sells either
# item for 2/3 and both for (4 - √2)/3 = 0.862, and earns 0.5492. Selling them separately earns 0.5. The search is told
# nothing about bundles.

# %%
square = Box([0, 0], [1, 1], ["first", "second"])
menu = fit_menu(Surplus.inner_product(square, square), buyers(2, seed=0), n_points=8)
print(menu)
print(f"revenue on fresh buyers {menu.profit(buyers(2, seed=1)):.4f}")

types = qmc.Sobol(2, seed=2).random_base2(13)
purchase = menu.purchase(types)
figure, ax = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
ax.scatter(*types[purchase < 0].T, s=6, color="lightgray", label="nothing")
for j, (point, price) in enumerate(zip(menu.points, menu.prices)):
    ax.scatter(*types[purchase == j].T, s=6, label=f"({point[0]:.2f}, {point[1]:.2f}) for {price:.3f}")
corner = (4 - np.sqrt(2)) / 3 - 2 / 3
for path in [(0, corner, corner), (2 / 3, 2 / 3, 1)], [(2 / 3, 2 / 3, 1), (0, corner, corner)]:
    ax.plot(*path, color="black", linewidth=1)
ax.plot([corner, 2 / 3], [2 / 3, corner], color="black", linewidth=1, label="borders of the best menu")
ax.set(xlabel="value of the first item", ylabel="value of the second item", aspect="equal", xlim=(0, 1), ylim=(0, 1))
figure.legend(loc="outside right upper", markerscale=3)

plt.show()
