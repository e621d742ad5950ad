"""Random formulas come to NumPy's answer in Python and in SQL, infinities and NaN included."""

import itertools
import random

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.core.formulas import parse_formula
from countcost.policy.policy_file import from_dict
from tests.shipping.test_agreement import attempt, exported

GRID = pl.DataFrame(list(itertools.product([-2, 0, 1, 3], repeat=2)), ["a", "b"], orient="row")
FORMS = (
    *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} / {})", "(-{})", "abs({})"),
    *("min({}, {})", "max({}, {})", "log({})", "exp(min({}, 3))", "({} ** 2)", "({} ** -1)"),
    *("({} ** 0.5)", "({} ** b)", "({} if {} > {} else 2)", "({} != {})", "(not {})"),
    *("({} <= {} or a == 1)", "(0 < {} < 3)"),
)
CUT = 0.731
COUNTS = {"python": 100, "sqlite": 100, "duckdb": 25, "postgres": 25}


def formula(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "a", "b", "0", "2", "0.3"])
    form = rng.choice(FORMS)
    return form.format(*(formula(rng, rng.randrange(depth)) for _ in range(form.count("{}"))))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("way", COUNTS)
def test_a_random_score_is_cut_as_numpy_cuts_it(way, request):
    rng, columns = random.Random(0), {c.name: c.to_numpy().astype(float) for c in GRID}
    # evaluate would refuse most of these scores, so each is put into a stored policy.
    table, seen = {"y": [1, 0], "a": [1, 2], "b": [1, 2]}, set()
    template = cc.evaluate(table, actual="y", score="a + b", threshold=CUT).policy().to_dict()
    for term in ["((a / a) ** b) ** 0.5", *(formula(rng, 4) for _ in range(COUNTS[way]))]:
        text = f"a * 0.01 + {term}"
        scores = parse_formula(text, GRID.columns).evaluate(columns)
        wanted = np.where(np.isfinite(scores), np.where(scores >= CUT, "1", "0"), None).tolist()
        model = template["model"] | {"name": text, "columns": [text], "source": text}
        policy = cc.Policy(from_dict(template | {"model": model}))
        if way == "python":
            decide = exported(policy)
            found = [attempt(decide, case, ValueError) for case in GRID.to_dicts()]
        else:
            _, rows = request.getfixturevalue(way)(policy.to_sql(way), GRID)
            found = [row[-1] for row in sorted(rows, key=lambda row: row[:2])]
        assert found == wanted, text
        seen.update(wanted)
    assert seen == {"0", "1", None}
