"""NannyML's estimate of each batch's cost, for `benchmarks.monitoring`, which runs this file.

It imports nothing of countcost, as NannyML has an environment of its own.

    python benchmarks/nannyml_costs.py REFERENCE.parquet BATCHES.parquet SIZE FN FP
"""

import json
import sys

import nannyml
import pandas as pd

if __name__ == "__main__":
    reference, batches = map(pd.read_parquet, sys.argv[1:3])
    size, fn, fp = map(int, sys.argv[3:])
    estimator = nannyml.CBPE(
        y_pred_proba="score",
        y_pred="action",
        y_true="actual",
        metrics=["business_value"],
        business_value_matrix=[[0, fp], [fn, 0]],
        problem_type="classification_binary",
        chunk_size=size,
    )
    found = estimator.fit(reference).estimate(batches.drop(columns="actual"))
    table = found.filter(period="analysis").to_df()
    # Its own "per_prediction" divides each action's cost by that action's cases, not by them all.
    print(json.dumps((table["business_value"]["value"] / size).tolist()))
