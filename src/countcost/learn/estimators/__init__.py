"""scikit-learn classifiers and scorers that know the costs."""
