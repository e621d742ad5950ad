"""Labels, costs, counts, metrics and curves: arrays in, numbers out."""
