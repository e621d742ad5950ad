"""A saved policy, set against its promise period by period."""
