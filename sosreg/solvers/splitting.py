from sosreg.solvers.interior_point import solve  # noqa: F401
