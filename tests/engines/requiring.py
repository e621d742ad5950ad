"""Requirements, incumbents and gates outside memory."""

import polars as pl
import pytest
from scipy.stats import beta

import countcost as cc
from countcost.problem import drawing
from tests.engines.contract import (
    BY_ROW,
    CONSTANT,
    FEW,
    KINDS,
    MANY,
    REVIEW,
    assert_same_evaluation,
    cases,
)

GOOD = {"score": "good"}
REQUIRED = {
    "a threshold": CONSTANT
    | GOOD
    | {"require": ["recall >= 90%", "share(0) >= 20%"], "against": "said", "gate": "5%"},
    "prices": {"actual": "actual", "score": "good", "costs": REVIEW, "weight": "weight"}
    | {"require": "share(decline, of=1) >= 70%", "force": "approve if amount < 2"},
    "a total": BY_ROW | GOOD | {"require": "total(amount, among=1) <= 400", "per": "region"},
    "three classes": {"actual": "kind", "proba": "p_{}", "costs": KINDS, "rule": "bayes"}
    | {"require": "share(a) >= 50%"},
    "a conflict": CONSTANT | GOOD | {"require": ["recall >= 90%", "fpr <= 5%"]},
    "fixed": CONSTANT | {"predicted": "said", "require": "recall >= 50%", "prevalence": "1=0.1"},
}


class RequiringContract:
    required = tuple(REQUIRED)

    def test_holds_to_requirements_as_in_memory(self, on, subtests):
        table = cases(FEW)
        for name in self.required:
            with subtests.test(name):
                ours, theirs = (cc.evaluate(t, **REQUIRED[name]) for t in (on(table), table))
                assert_same_evaluation(ours, theirs)

    def test_compares_with_a_saved_policy_as_in_memory(self, on):
        table = cases(FEW)
        old = cc.evaluate(table, **BY_ROW, score="tied", rule="tuned").policy()
        options = BY_ROW | GOOD | {"against": old, "gate": 0, "by": "region"}
        ours = cc.evaluate(on(table), **options)
        assert ours.swaps and ours.gate is not None
        assert_same_evaluation(ours, cc.evaluate(table, **options))

    def test_searches_a_sample_and_tests_on_every_row(self, on, monkeypatch):
        monkeypatch.setattr(drawing, "MOST_AT_HAND", 4_000)
        table, options = cases(MANY), CONSTANT | GOOD | {"require": "recall >= 90%"}
        ours, theirs = (cc.evaluate(t, **options, against="said") for t in (on(table), table))
        model = ours.models["good"]
        scores = table.filter(pl.col("actual") == 1)["good"]
        caught, (found,) = (scores >= model.threshold).sum(), model.requirements
        assert found.met and found.value == pytest.approx(caught / len(scores))
        assert found.interval[0] == pytest.approx(beta.ppf(0.05, caught, len(scores) - caught + 1))
        assert 0.9 <= found.interval[0] < 0.925
        assert ours.baseline.total_cost == pytest.approx(theirs.baseline.total_cost)
        assert ours.perfect == theirs.perfect
        codes = {one.code for one in ours.warnings}
        assert codes >= {"requirements_sampled", "incumbent_fails_requirement"}
