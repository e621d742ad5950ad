"""Errors, labels, wording, row-wise operations, costs and formulas."""
