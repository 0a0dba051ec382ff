"""The scikit-learn estimators of sums of terms."""
