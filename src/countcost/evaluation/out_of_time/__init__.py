"""Learn on some rows and charge on others: a test set, or each next period."""
