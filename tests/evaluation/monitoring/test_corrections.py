"""Estimates without outcomes, where a policy's probabilities are not of its promise's cases."""

import json

import polars as pl
import pytest

import countcost as cc
from tests.evaluation.monitoring.worlds import OPTIONS, actual_of, cases, past, policy

COMMONER = {"share": 0.45, "kinds": (0.1, 0.7, 0.2)}
LATER = cases(4_000, 20, **COMMONER)


def errors(saved, table, actual="actual"):
    """Each estimate over what the table really cost."""
    (period,) = cc.monitor(table.with_columns(time=0), policy=saved, time="time").periods
    (model,) = cc.evaluate(table, actual=actual, policy=saved).models.values()
    return [estimate / model.mean_cost for estimate in vars(period.estimated).values()]


def blocked(table):
    """Half of the positives, and no other case, are on a list that the score does not know."""
    return table.with_columns(listed=pl.col("actual") * (pl.int_range(pl.len()) % 2))


@pytest.mark.parametrize("name", ["by row", "several"])
@pytest.mark.parametrize("how", ["test set", "new promise"])
def test_they_start_from_the_cases_of_the_promise(name, how):
    if how == "test set":
        both = pl.concat([past().with_columns(late=0), LATER.with_columns(late=1)])
        saved = cc.evaluate(both, test="late == 1", **OPTIONS[name]).policy()
    else:
        saved = cc.evaluate(LATER, actual=actual_of(name), policy=policy(name)).policy()
    assert errors(saved, LATER, actual_of(name)) == pytest.approx([1, 1], abs=0.05)
    # The class shares move back, which only the second follows.
    assert errors(saved, past(), actual_of(name))[1] == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("name", ["tuned", "by row"])
def test_forced_cases_have_their_own_class_shares(name):
    force = f"{'1' if name == 'tuned' else 'decline'} if listed == 1"
    saved = cc.evaluate(blocked(past()), force=force, **OPTIONS[name]).policy()
    assert errors(saved, blocked(past())) == pytest.approx([1, 1], abs=0.05)
    assert errors(saved, blocked(LATER))[1] == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("damaged", [[[1, 0], [1, 1]], [[1, 1]], [[1], [1]], "1"])
def test_damaged_factors_are_refused(damaged, tmp_path):
    policy("forced").save(path := tmp_path / "policy.json")
    data = json.loads(path.read_text("utf-8"))
    data["learned_on"]["corrections"] = damaged
    path.write_text(json.dumps(data), "utf-8")
    with pytest.raises(cc.InputError, match="'learned_on' is damaged"):
        cc.Policy.load(path)
