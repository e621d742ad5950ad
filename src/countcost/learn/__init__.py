"""Cost-sensitive estimators for scikit-learn."""
