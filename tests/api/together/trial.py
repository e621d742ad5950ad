"""One scenario, run by countcost and set up for the brute force."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from pytest import approx

import countcost as cc
from countcost.policy import policy_file
from tests.api.together import policies
from tests.api.together.cases import Cases
from tests.api.together.limits import Limits
from tests.api.together.scenarios import TEST, Scenario


def close(expected):
    return approx(expected, rel=1e-6, abs=1e-6, nan_ok=True)


def rule_of(model):
    """A model's policy file, which `policy()` withholds if it fails a requirement or a gate."""
    return policy_file.to_dict(policy_file.PolicyFile(model._workings.rule))


@dataclass
class Trial:
    """A scenario's result, beside the brute force's."""

    scenario: Scenario

    @cached_property
    def saved(self):
        """A policy that was learned on other cases, with whichever requirements it could meet."""
        other = replace(self.scenario, missing="", rival=False)
        table = replace(other, seed=other.seed + 10**6).table
        options = other.options() | {"require": self.scenario.require}
        rule = cc.evaluate(table, **options).models["p_{}"]._workings.rule
        return cc.Policy(policy_file.PolicyFile(rule))

    @cached_property
    def incumbent(self):
        """It has a model, costs and a forced action of its own, and perhaps a capacity."""
        one = self.scenario
        costs = {k: dict(row) for k, row in one.costs.items()}
        costs["a"][one.actions[-1]] = 3.3
        limits = {"capacity": {one.actions[1]: 0.3}, "per": "day"} if one.against == "queue" else {}
        options = {"costs": costs, "rule": "bayes", "force": f"{one.actions[1]} if age > 65"}
        table = replace(one, missing="").table
        return cc.evaluate(
            table, actual="actual", positive="a", proba="q_{}", **options, **limits
        ).policy()

    def evaluate(self, **more):
        one = self.scenario
        options = one.options()
        if one.rule == "saved":
            per = {"per": "day"} if one.per and not one.caps else {}
            options = one.counting() | per | {"policy": self.saved}
        options |= {"test": {"test": TEST}, "time": {"time": "week"}}.get(one.split, {})
        if one.against:
            options["against"] = "today" if one.against == "column" else self.incumbent
        options |= {"gate": "5%" if one.gate else None, "by": "shop" if one.by else None}
        return cc.evaluate(one.data(), id="id" if one.join == "id" else None, **options | more)

    @cached_property
    def result(self):
        return self.evaluate()

    @property
    def learns(self):
        one = self.scenario
        return one.rule == "tuned" or (one.rule == "bayes" and (one.requires or one.prevalence))

    @cached_property
    def pasts(self):
        """By the first week that it decides: the evaluation of a file of the earlier rows alone."""
        one, table = self.scenario, self.scenario.table
        if not (one.split and self.learns):
            return {}
        count = pl.col("n") if one.count else pl.lit(1)
        table = table.with_columns(cases=count)
        weeks = sorted(set(table.filter(pl.col("cases") > 0)["week"]))

        def is_enough(week):
            past = table.filter(pl.col("week") < week)
            by_class = past.group_by("actual").agg(pl.col("cases").sum())["cases"]
            coming = table.filter(pl.col("week") == week)["cases"].sum()
            return (by_class >= 5).sum() >= 2 and by_class.sum() >= coming / 4

        first = 3 if one.split == "test" else next(filter(is_enough, weeks[1:]), weeks[-1])
        found = {
            week: cc.evaluate(table.filter(pl.col("week") < week), **one.options())
            for week in range(first, 4)
        }
        shown = (w for w, past in found.items() if not all(m._fails for m in past.models.values()))
        first = next(shown, first)
        return {week: past for week, past in found.items() if week >= first}

    @cached_property
    def table(self):
        """The rows that are charged."""
        first = min(self.pasts, default=3 if self.scenario.split == "test" else 0)
        return self.scenario.table.filter(pl.col("week") >= first)

    @cached_property
    def cases(self):
        return Cases(self.table, self.scenario)

    @cached_property
    def limits(self):
        one = self.scenario
        return Limits(self.cases, one.force, one.capacity, one.per)

    def given(self, name):
        """What each case gets under a model, and the mean of that over the orders of equals."""
        cases, policy = self.cases, rule_of(self.result.models[name])
        if self.scenario.rule == "bayes" and not self.learns:
            # Its threshold must come to the same as the least expected cost.
            policy["threshold"] = None
        costs, ties = policies.preferences(policy, cases)
        for week, past in self.pasts.items():
            later = cases["week"] >= week
            costs[later] = policies.preferences(rule_of(past.models[name]), cases)[0][later]
        whole, even = self.limits.allocate(costs, ties)
        return self.whole_rows(name, costs, even) if whole is None else whole, even

    def whole_rows(self, name, costs, even):
        """Weighted rows go whole under several caps, so they need only be near the best."""
        segments = self.evaluate(by="id").models[name].segments
        shares = {one.segment: list(one.action_shares.values()) for one in segments}
        cases, limits = self.cases, self.limits
        whole = np.array([shares[case] for case in cases["id"]])
        assert limits.fits(whole)
        assert whole[~limits.free] == close(limits.obeying(0)[~limits.free])
        excess = cases.size @ (costs * (whole - even)).sum(axis=1)
        one_row = (cases.size * np.ptp(costs, axis=1)).max()
        assert -1e-6 <= excess <= 2 * one_row * len(limits.periods)
        return whole

    @cached_property
    def assignments(self):
        return {name: self.given(name) for name in self.result.models}

    @cached_property
    def today(self):
        if self.scenario.against == "column":
            return (self.cases.named("today"),) * 2
        policy, is_queue = self.incumbent.to_dict(), self.scenario.against == "queue"
        capacity = {policy["capacity"]["action"]: 0.3} if is_queue else {}
        forces = [f"{one['action']} if {one['condition']}" for one in policy["forced"]]
        limits = Limits(self.cases, forces, capacity, is_queue)
        return limits.allocate(*policies.preferences(policy, self.cases))

    @cached_property
    def binding(self):
        """If every model fails, the baselines are let off whatever one of them fails."""
        models = self.result.models.values()
        failed = {r.requirement for m in models for r in m.requirements or () if r._fails}
        failed = failed if all(model._fails for model in models) else ()
        return [text for text in self.scenario.require if text not in failed]
