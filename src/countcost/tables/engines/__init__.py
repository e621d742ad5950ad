"""Counting rows that are not in memory: large local files, DuckDB, Dask and Spark."""
