"""The choice of penalties and interactions, by the marginal likelihood of the fit without shapes."""
