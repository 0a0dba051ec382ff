"""The model file. `loading` lies above the estimators, since it builds them; the rest lies below them."""
