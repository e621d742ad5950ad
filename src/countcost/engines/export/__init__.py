"""A decision rule as code that runs without countcost: traced once, then written out."""
