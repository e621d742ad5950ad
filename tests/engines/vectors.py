"""A column of vectors as a model's probabilities, on the engines that speak SQL."""

import numpy as np
import polars as pl

import countcost as cc
from tests.engines.contract import CONSTANT, FEW, KINDS, assert_same_evaluation, cases, refusal

BY_KIND = {"actual": "kind", "proba": "probability", "classes": list("abc"), "costs": KINDS}


def with_vectors(rows):
    """Many of the entries are 0, in every place, so that a sparse vector leaves them out."""
    table = cases(rows)
    chances = table.select("p_a", "p_b", "p_c").to_numpy()
    chances = np.where(chances < 0.1, 0, chances)
    chances /= chances.sum(axis=1, keepdims=True)
    return table.select(
        "kind",
        "actual",
        probability=pl.Series(chances.tolist()),
        pair=pl.concat_list(1 - pl.col("good"), "good"),
    )


def as_records(vectors):
    """Vectors as Spark saves them in Parquet."""

    def record(values):
        if all(values):
            return {"type": 1, "size": None, "indices": None, "values": values}
        places = np.flatnonzero(values).tolist()
        return {"type": 0, "size": 3, "indices": places, "values": [values[k] for k in places]}

    fields = {"type": pl.Int8, "size": pl.Int32, "indices": pl.List(pl.Int32)}
    dtype = pl.Struct(fields | {"values": pl.List(pl.Float64)})
    return pl.Series(vectors.name, list(map(record, vectors.to_list())), dtype)


class VectorContract:
    def test_vectors_given_as_a_score_are_pointed_to_proba(self, on):
        message = refusal(on(with_vectors(FEW)), **CONSTANT, score="pair")
        assert "proba=" in message and "'pair[1]'" in message

    def test_takes_a_list_as_in_memory(self, on):
        table, options = with_vectors(FEW), CONSTANT | {"proba": "pair", "score": "probability[2]"}
        ours, theirs = (cc.evaluate(t, **options) for t in (on(table), table))
        assert_same_evaluation(ours, theirs)
        assert ours.policy("pair").to_dict()["model"] == theirs.policy("pair").to_dict()["model"]

    def test_takes_saved_dense_and_sparse_vectors(self, on):
        table = with_vectors(FEW)
        saved = table.with_columns(as_records(table["probability"]))
        assert set(saved["probability"].struct["type"]) == {0, 1}
        assert_same_evaluation(cc.evaluate(on(saved), **BY_KIND), cc.evaluate(table, **BY_KIND))

    def test_refuses_vectors_that_do_not_fit(self, on):
        table = with_vectors(FEW)

        def with_one(vector):
            vectors = table["probability"].to_list()
            return on(table.with_columns(probability=pl.Series([*vectors[:-1], vector])))

        assert "from 3 to 4 entries" in refusal(with_one([0.2, 0.3, 0.5, 0.0]), **BY_KIND)
        assert f"row {FEW}, column 'probability[0]'" in refusal(with_one(None), **BY_KIND)
        assert "no entry 2" in refusal(on(table), **CONSTANT, score="pair[2]")
        assert "have 2 entries" in refusal(on(table), **BY_KIND | {"proba": "pair"})
