"""Fit a concave, increasing production function to the US states, and show what was proved."""

from time import perf_counter

from sosreg import SOSRegressor
from sosreg.datasets import load_munnell

X, y = load_munnell(return_X_y=True, as_frame=True)
start = perf_counter()
model = SOSRegressor(degree=4, shape=["concave", "increasing"]).fit(X, y)
print(f"Fitted and certified in {1000 * (perf_counter() - start):.0f} ms, with R^2 = {model.score(X, y):.4f}\n")

model.summary()
print(f"\n{model.certificate_}")
print("\nThe certificate, checked again in integer arithmetic:", model.certificate_.verify(exact=True))
