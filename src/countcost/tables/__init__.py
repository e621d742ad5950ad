"""Files, data frames and engines, read into a problem."""
