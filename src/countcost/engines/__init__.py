"""Where rows are counted: in memory, in a stream, on Dask, or in SQL on DuckDB and Spark."""
