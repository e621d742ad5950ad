"""Judge classifiers by what their mistakes cost."""
