"""Holding policies and baselines to the user's requirements."""
