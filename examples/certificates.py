# %% [markdown]
# # What a certificate is
#
# To check a shape at many points is not to prove it. A certificate is an algebraic identity that proves it at every
# point of a box at once, and that can be checked without trusting the solver that found it.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import sympy

from sosreg import Polynomial, SOSRegressor, bounds, certify, sum_of_squares
from sosreg.datasets import load_munnell

x, y = sympy.symbols("x y")

# %% [markdown]
# ## Sums of squares
#
# A sum of squares is never negative. Finding the squares is a semidefinite program; checking them is algebra.

# %%
quartic = 2 * x**4 + 2 * x**3 * y - x**2 * y**2 + 5 * y**4
found = sum_of_squares(quartic)
squares = [square.as_expr() for square in found.squares]
print(found.status, *(sympy.N(square, 3) for square in squares), sep="\n")
left_over = sympy.Poly(quartic - sum(square**2 for square in squares), x, y)
print(f"largest coefficient left over: {float(max(map(abs, left_over.coeffs()))):.1g}")

# %% [markdown]
# The converse fails. Motzkin's polynomial is never negative, yet is no sum of squares.

# %%
motzkin = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1
print(sum_of_squares(motzkin).status)

# %% [markdown]
# ## On a box
#
# Map the box to $[-1, 1]^n$, where each $1 - z_j^2$ is non-negative. If $s_0, \dots, s_n$ are sums of squares, then
#
# $$p = s_0 + (1 - z_1^2)\, s_1 + \dots + (1 - z_n^2)\, s_n$$
#
# is non-negative on the box. By Putinar's theorem, every polynomial that is positive there has this form, with
# squares of high enough degree. That gives proved bounds even for Motzkin's, whose range on this box is [0, 81].

# %%
print(bounds(Polynomial.from_sympy(motzkin, {x: (-2, 2), y: (-2, 2)})))

# %% [markdown]
# ## Shapes
#
# "Increasing" says that a derivative is non-negative, and "convex" says the same of the Hessian, a matrix. So both
# have certificates. The cubic below falls only on a stretch of length 0.008, which a grid of 101 points steps over.

# %%
dip = Polynomial.from_sympy((x - 0.505) ** 3 / 3 - 1.6e-5 * x, {x: (0, 1)})
print("least slope on the grid:", dip.gradient(np.linspace(0, 1, 101)).min())
verdict = certify(dip, "increasing")
print(verdict.status, "at", verdict.witness, "where the slope is", dip.gradient(np.atleast_2d(verdict.witness)).item())

near = np.linspace(0.489, 0.521, 200)
_, ax = plt.subplots(layout="constrained")
ax.plot(near, dip.gradient(near), label="slope")
ax.plot(np.linspace(0.49, 0.52, 4), dip.gradient(np.linspace(0.49, 0.52, 4)), "o", label="grid")
ax.axvline(np.ravel(verdict.witness)[0], color="C3", linestyle=":", label="witness")
ax.axhline(0, color="k", linewidth=0.8)
ax.legend()

# %% [markdown]
# With the sign of the small term turned, the slope is positive everywhere, and there is a proof.

# %%
print(certify(Polynomial.from_sympy((x - 0.505) ** 3 / 3 + 1.6e-5 * x, {x: (0, 1)}), "increasing").status)

# %% [markdown]
# ## The certificate of a fit
#
# A fit searches for the polynomial and its squares together. `verify()` multiplies the squares out, and checks that
# what rounding has left over is too small to change a sign anywhere in the box. With `exact=True` it does so in
# integer arithmetic, which makes it a proof.

# %%
X, output = load_munnell(return_X_y=True, as_frame=True)
degree = 3 if os.environ.get("SOSREG_QUICK") else 4
model = SOSRegressor(degree, shape=["concave", "increasing"]).fit(X, output)
print(*model.certificate_.inequalities, sep="\n")
print("verified:", model.certificate_.verify(), "and exactly:", model.certificate_.verify(exact=True))

# %% [markdown]
# Plain least squares of the same degree does not have the shape, and `certify` says where.

# %%
verdict = certify(SOSRegressor(degree).fit(X, output).polynomial_, ["concave", "increasing"])
print(verdict.status, "at", verdict.witness)

plt.show()
