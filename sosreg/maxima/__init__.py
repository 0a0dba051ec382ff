"""Global maxima of polynomials on a box, by branch and bound."""
