"""Every combination of options is right against brute force, or is refused in words."""

import itertools
import json
import math

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import countcost as cc

COSTS = {
    "constant": {"a": {"a": -1, "b": 4}, "b": {"a": 1.5, "b": 0.25}},
    "per_row": {"a": {"a": 0.5, "b": "amount"}, "b": {"a": "1 + 0.1 * amount", "b": 0}},
    "three_actions": {
        "a": {"pass": "amount", "check": 0.7, "block": 0},
        "b": {"pass": 0, "check": 0.7, "block": 3},
    },
    "three_classes": {
        "a": {"a": 0, "b": 3, "c": 7},
        "b": {"a": 1, "b": -1, "c": 2},
        "c": {"a": 2, "b": 1, "c": 0},
    },
}
RULES = {"tuned": {}, "bayes": {"rule": "bayes"}, "threshold": {"threshold": 0.4}}
SIZES = {"": {}, "count": {"count": "n"}, "weight": {"weight": "w"}}
SIZES["both"] = SIZES["count"] | SIZES["weight"]
CAPACITIES = {"": None, "cases": (7, None), "daily": (2, "day"), "share": (0.2, "day")}
CASES = list(itertools.product(COSTS, RULES, SIZES, CAPACITIES, (None, 0.1)))


def make_table(classes, seed, rows=45):
    random = np.random.default_rng(seed)
    # Twentieths make ties, and sum to 1.
    chances = random.multinomial(20, random.dirichlet(np.ones(len(classes)), rows)) / 20
    actual = [random.choice(classes, p=0.8 * p + 0.2 / len(classes)) for p in chances]
    table = {f"p_{label}": chances[:, k] for k, label in enumerate(classes)}
    return pl.DataFrame(
        table
        | {
            "actual": [*classes, *actual[len(classes) :]],
            "amount": random.integers(1, 12, rows) + 0.37,
            "n": [*[1] * len(classes), *random.integers(0, 4, rows - len(classes))],
            "w": random.uniform(0.2, 3, rows),
            "day": random.choice(["mon", "tue", "wed"], rows),
            "shop": random.choice(["north", "south"], rows),
        }
    )


class Brute:
    """The definitions, case by case."""

    def __init__(self, table, costs, sizes, capacity, prevalence):
        self.classes, self.actions = list(costs), list(costs["a"])
        self.cases = [r for r in table.to_dicts() for _ in range(r["n"] if "count" in sizes else 1)]
        self.actual = np.array([self.classes.index(case["actual"]) for case in self.cases])
        self.observed = np.array([case["w"] if "weight" in sizes else 1.0 for case in self.cases])
        self.all_costs = np.array(
            [
                [
                    [eval(str(x), {"amount": c["amount"]}) for x in row.values()]
                    for row in costs.values()
                ]
                for c in self.cases
            ]
        )
        self.own = self.all_costs[np.arange(len(self.cases)), self.actual]
        shares = np.bincount(self.actual, self.observed) / self.observed.sum()
        self.shares = shares
        if prevalence:
            self.shares = np.append(prevalence, shares[1:] * (1 - prevalence) / shares[1:].sum())
        self.factors = self.shares / shares
        self.weight = self.observed * self.factors[self.actual]
        self.capped, self.periods = None, []
        if capacity:
            limit, per = capacity
            self.capped = 1 if len(self.actions) == 3 else 0
            days = np.array([case[per] if per else "" for case in self.cases])
            for day in np.unique(days):
                members = np.flatnonzero(days == day)
                room = limit * self.weight[members].sum() if limit < 1 else limit
                whole = "weight" not in sizes and not prevalence
                self.periods.append((members, math.floor(room + 1e-9) if whole else room))

    def cost(self, actions):
        return float(self.weight @ self.own[np.arange(len(self.cases)), actions])

    def fits(self, actions):
        used = self.weight * (np.asarray(actions) == self.capped)
        return all(used[members].sum() <= room + 1e-9 for members, room in self.periods)

    def serve(self, otherwise, wants, key):
        """The actions, row by row. `even` becomes the cost when equal claims share the room."""
        actions, self.even = np.array(otherwise), self.cost(otherwise)
        change = self.weight * (self.own[:, self.capped] - self.own[range(len(actions)), actions])
        for members, room in self.periods:
            line = sorted((i for i in members if wants[i]), key=key)
            for i in line:
                ahead = sum(self.weight[j] for j in line if key(j)[:-1] < key(i)[:-1])
                level = sum(self.weight[j] for j in line if key(j)[:-1] == key(i)[:-1])
                self.even += np.clip((room - ahead) / level, 0, 1) * change[i]
            for i in line:
                room -= self.weight[i]
                if room < -1e-9:
                    break
                actions[i] = self.capped
        return actions

    def by_expectation(self, chances, ties):
        expected = np.einsum("nk,nka->na", chances, self.all_costs)
        if self.capped is None:
            return expected.round(12).argmin(axis=1)
        others = np.where(np.arange(len(self.actions)) == self.capped, np.inf, expected)
        gain = others.min(axis=1) - expected[:, self.capped]
        return self.serve(others.argmin(axis=1), gain > 0, lambda i: (-gain[i], -ties[i], i))

    def by_threshold(self, scores, threshold):
        if self.capped is None:
            return np.where(scores >= threshold, 0, 1)
        return self.serve(np.ones(len(scores), int), scores >= threshold, lambda i: (-scores[i], i))

    def baseline(self):
        totals = []
        for action in (a for a in range(len(self.actions)) if a != self.capped):
            totals.append(self.cost(action))
            change = self.weight * (self.own[:, self.capped or 0] - self.own[:, action])
            fills = [
                min(1, room / self.weight[m].sum()) * change[m].sum() for m, room in self.periods
            ]
            totals.append(totals[-1] + sum(fills))
        return min(totals)

    def perfect(self):
        others = np.where(np.arange(len(self.actions)) == self.capped, np.inf, self.own).min(axis=1)
        total = self.weight @ others
        for members, room in self.periods:
            gains = others[members] - self.own[members, self.capped]
            for gain, weight in sorted(zip(gains, self.weight[members], strict=True), reverse=True):
                total -= max(gain, 0) * min(weight, room)
                room = max(room - weight, 0)
        return total


def calibrated(policy, scores, amounts):
    """The probabilities that the documented policy format gives."""
    columns = []
    if scaling := policy["scaling"]:
        logs = np.log(np.maximum(scores, scaling["floor"]))
        scores = softmax(logs / scaling["temperature"] + scaling["biases"], axis=1)
    for k, (curve, score) in enumerate(zip(policy["calibration"], scores.T, strict=False)):
        score = np.clip(score, 1e-12, 1 - 1e-12)
        line = np.interp(np.log(score / (1 - score)), curve["knots"], curve["log_odds"])
        for shift in policy["shifts"] or ():
            scale = np.log if shift["log"] else np.asarray
            inside = np.clip(amounts, shift["low"], shift["high"])
            line += shift["slopes"][k] * (scale(inside) - scale(shift["centre"]))
        columns.append(1 / (1 + np.exp(-line)))
    return np.column_stack(columns if len(columns) > 1 else [columns[0], 1 - columns[0]])


@pytest.mark.parametrize(("kind", "rule", "size", "cap", "prevalence"), CASES)
def test_options_in_combination(kind, rule, size, cap, prevalence, tmp_path, monkeypatch):
    # The brute force takes the class shares as every case's odds, and learns nothing from amounts.
    monkeypatch.setattr("countcost.evaluation.baselines.learned_rule", lambda _: None)
    costs, sizes, capacity = COSTS[kind], SIZES[size], CAPACITIES[cap]
    table = make_table(list(costs), CASES.index((kind, rule, size, cap, prevalence)))
    brute = Brute(table, costs, sizes, capacity, prevalence)
    options = RULES[rule] | sizes | {"prevalence": prevalence and {"a": prevalence}}
    if capacity:
        options |= {"capacity": {brute.actions[brute.capped]: capacity[0]}, "per": capacity[1]}

    def run():
        return cc.evaluate(
            table, actual="actual", proba="p_{}", costs=costs, positive="a", by="shop", **options
        )

    if cap in ("cases", "daily") and (prevalence or "weight" in sizes):
        with pytest.raises(cc.InputError, match="must be a share"):
            run()
        return
    if rule == "threshold" and kind.startswith("three"):
        with pytest.raises(cc.InputError, match="threshold needs two classes"):
            run()
        return
    result = run()
    model, saved = result.models["p_{}"], result.policy().to_dict()
    json.dumps(result.to_dict(), allow_nan=False)
    assert "p_{}" in result.to_text(details=True)

    chances = np.array([[case[f"p_{k}"] for k in brute.classes] for case in brute.cases])
    scores = chances[:, 0] if len(brute.classes) == 2 else np.zeros(len(chances))
    if rule == "threshold" or (rule == "tuned" and kind == "constant"):
        actions = brute.by_threshold(scores, float(saved["threshold"]))
    else:
        amounts = [case["amount"] for case in brute.cases]
        believed = chances if rule == "bayes" else calibrated(saved, chances, amounts)
        believed = believed * brute.factors
        actions = brute.by_expectation(believed / believed.sum(axis=1, keepdims=True), scores)
    if not (capacity and kind == "three_classes"):
        # There, unlike probabilities give equal gains, which rounding may put in either order.
        counts = np.zeros(model.confusion.counts.shape)
        np.add.at(counts, (brute.actual, actions), brute.observed)
        assert model.confusion.counts == pytest.approx(counts)
        assert model.total_cost == pytest.approx(brute.cost(actions))
        north = np.array([case["shop"] == "north" for case in brute.cases])
        spent = brute.weight * brute.own[np.arange(len(actions)), actions]
        assert model.segments[0].total_cost == pytest.approx(spent[north].sum())
    elif rule == "tuned":
        assert model.total_cost == pytest.approx(brute.cost(actions))

    if rule != "tuned" and not (capacity and kind == "three_classes"):
        even = brute.even / brute.observed.sum() if capacity else model.mean_cost
        assert model.expected.mean_cost == pytest.approx(even)
    assert model.cases == len(brute.cases)
    assert model.mean_cost == pytest.approx(model.total_cost / brute.observed.sum())
    assert result.baseline.total_cost == pytest.approx(brute.baseline())
    assert result.perfect.total_cost == pytest.approx(brute.perfect())
    assert model.total_cost >= result.perfect.total_cost - 1e-9
    if kind in ("per_row", "three_actions"):
        flat = brute.by_expectation(np.tile(brute.shares, (len(scores), 1)), 0 * scores)
        assert result.no_model.total_cost == pytest.approx(
            brute.even if capacity else brute.cost(flat)
        )
    if kind in ("constant", "per_row"):
        cuts = [(t, np.where(scores >= t, 0, 1)) for t in [math.inf, *np.unique(scores)]]
        cost, cut = min((round(brute.cost(a), 9), -t) for t, a in cuts if brute.fits(a))
        assert (model.hindsight.total_cost, model.hindsight.threshold) == (
            pytest.approx(cost),
            -cut,
        )

    result.policy().save(tmp_path / "policy.json")
    again = cc.evaluate(table, actual="actual", policy=tmp_path / "policy.json")
    assert again.models["p_{}"].confusion.counts == pytest.approx(model.confusion.counts, rel=1e-12)
    if not (capacity and (prevalence or "count" in sizes)):
        decided = cc.Policy.load(tmp_path / "policy.json").decide(table.drop("actual"))
        mass = (table["n"] if "count" in sizes else 1) * (table["w"] if "weight" in sizes else 1)
        mass = np.broadcast_to(mass, len(table))
        counts = [
            [mass[(table["actual"] == k) & (decided["action"] == a)].sum() for a in brute.actions]
            for k in brute.classes
        ]
        assert model.confusion.counts == pytest.approx(np.array(counts), rel=1e-12)
