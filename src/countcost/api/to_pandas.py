"""From Polars to pandas."""

from typing import Any

import polars as pl


def to_pandas(frame: pl.DataFrame) -> Any:
    """By way of NumPy, since Polars' own conversion would need PyArrow."""
    import pandas as pd

    return pd.DataFrame({values.name: values.to_numpy(writable=True) for values in frame})
