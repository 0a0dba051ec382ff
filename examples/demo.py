"""Fit a translog production function to the US states, and show what was proved."""

from time import perf_counter

from sosreg import Concave, Increasing, SOSRegressor
from sosreg.datasets import load_munnell
from sosreg.production import ProductionFunction

X, y = load_munnell(return_X_y=True, as_frame=True)
shape = [Increasing(), Concave(power=0.5)]  # convex isoquants, and returns to scale of up to 2
start = perf_counter()
model = SOSRegressor(degree=2, shape=shape, log_x=True, log_y=True).fit(X, y)
print(f"Fitted and certified in {1000 * (perf_counter() - start):.0f} ms\n")

model.summary()
production = ProductionFunction(model)
elasticities = production.output_elasticities(X).assign(returns_to_scale=production.returns_to_scale(X))
print(f"\nOutput elasticities over the states\n{elasticities.agg(['min', 'median', 'max']).round(2)}")
print(f"\n{model.certificate_}")
print("\nThe certificate, checked again in integer arithmetic:", model.certificate_.verify(exact=True))
