"""What charts are drawn from: a whole result, or one bare ranking."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from countcost.core.money import COST, Money, money_of
from countcost.evaluation.curves.traces import Trace, equal_cost_slope, traces
from countcost.evaluation.findings import Findings, ModelResult, RequirementResult, Segment
from countcost.evaluation.learned_on import learned_on
from countcost.evaluation.lift_findings import LiftFindings
from countcost.metrics.ranking import Ranking
from countcost.policy.policy_file import PolicyFile
from countcost.policy.probes import beside
from countcost.policy.rules import ExpectedCostRule
from countcost.report import grid, missing_text, sentences

# There are no more colours that everyone can tell apart.
MOST_MODELS = 7


class Curves(ABC):
    """All that the charts of ranks need. The defaults are for scores that come with no costs."""

    @property
    @abstractmethod
    def ranked(self) -> list[str]:
        """The models, the one to draw on top first."""

    @property
    @abstractmethod
    def shown(self) -> list[str]:
        """The models that get a colour, in the order of the colours."""

    @property
    @abstractmethod
    def traces(self) -> list[Trace]:
        """The models to draw."""

    @property
    @abstractmethod
    def positive(self) -> str:
        """The class that high scores point to."""

    @property
    def scored(self) -> list[Trace]:
        return [trace for trace in self.traces if trace.ranking is not None]

    @property
    def words(self) -> list[str]:
        """The user's words, which need fonts."""
        return [*self.ranked, self.positive]

    @property
    def action(self) -> str | None:
        """The action for high scores, where "flag" would not say what it is."""
        return None

    @property
    def budget_depth(self) -> float | None:
        return None

    @property
    def evaluation(self) -> Findings | None:
        return None

    @property
    def is_bounded(self) -> bool:
        """Whether missing outcomes leave only bounds."""
        missing = self.evaluation and self.evaluation.unlabelled
        return bool(missing and missing.bounded)

    @property
    def has_equal_cost(self) -> bool:
        return False

    @property
    def money(self) -> Money:
        return COST

    def notes(self, chart: str) -> Iterator[str]:
        """What a reader of one chart should know of what it shows."""
        return iter(())


@dataclass(frozen=True)
class Scores(Curves):
    """One ranking, under a label. `earlier` are the labels of those already on the axes."""

    ranking: Ranking
    label: str
    earlier: tuple[str, ...] = ()

    @property
    def ranked(self) -> list[str]:
        return [*self.earlier, self.label]

    @property
    def shown(self) -> list[str]:
        return self.ranked

    @property
    def traces(self) -> list[Trace]:
        totals = self.ranking.positives, self.ranking.negatives
        return [Trace(self.label, *totals, self.ranking, None, math.nan, None, None)]

    @property
    def positive(self) -> str:
        return self.ranking.positive


@dataclass(frozen=True)
class Subject(Curves):
    """A result, and what its charts have in common."""

    found: Findings | LiftFindings
    seed: int = 0

    @cached_property
    def ranked(self) -> list[str]:
        """The models, cheapest first."""
        found = self.found
        if isinstance(found, Findings):
            return list(grid.ordered(found))
        return sorted(found.models, key=lambda name: found.models[name].best.total_cost)

    @cached_property
    def shown(self) -> list[str]:
        """The models that get a colour, in the order given."""
        return [name for name in self.found.models if name in self.ranked[:MOST_MODELS]]

    @cached_property
    def traces(self) -> list[Trace]:
        every = {} if self.is_bounded else traces(self.found)
        return [every[name] for name in self.ranked[:MOST_MODELS] if name in every]

    @property
    def positive(self) -> str:
        return self.found.positive or ""

    @property
    def words(self) -> list[str]:
        found, winner = self.found, self.winner
        limits = [*winner._workings.inputs] if winner else []
        limits += [one.requirement for one in (winner and winner.requirements) or ()]
        limits += [name for one in self.segments for name in (one.column, one.segment)]
        return [*found.models, *found.classes, *found.actions, found.costs.unit or "", *limits]

    @property
    def action(self) -> str | None:
        return sentences.flagged_action(self.found)

    @property
    def budget_depth(self) -> float | None:
        if isinstance(self.found, Findings):
            return None
        budget = next(iter(self.found.models.values())).at_budget
        return budget.depth if budget else None

    @property
    def money(self) -> Money:
        return money_of(self.found.costs)

    def notes(self, chart: str) -> Iterator[str]:
        if chart in ("actions", "requirements", "segment_costs", "segment_shares"):
            yield from [f"Under {self.ranked[0]}."] * (len(self.ranked) > 1)
            return
        if missing_text.are_estimates(self.evaluation):
            yield "Estimated from the cases with an outcome."
        if len(self.shown) < len(self.ranked):
            some = self.money.cheapest if self.is_comparable else "first"
            yield f"The {len(self.shown)} {some} of {len(self.ranked)} models."
        if self.found.prevalence:
            whose = "file's own prevalence" if chart == "calibration" else "prevalence given"
            yield f"At the {whose}."
        if chart != "confusion" and any(trace.is_binned for trace in self.traces):
            yield "Drawn from bins of scores."

    @property
    def evaluation(self) -> Findings | None:
        return self.found if isinstance(self.found, Findings) else None

    @property
    def winner(self) -> ModelResult | None:
        """The model that the verdict names."""
        found = self.evaluation
        return found.models.get(found.verdict.best) if found and found.verdict else None

    @cached_property
    def policy(self) -> PolicyFile | None:
        """The winner's policy, if it weighs each case's costs and breaks no requirement."""
        if (winner := self.winner) is None or winner._fails:
            return None
        rule, scores = winner._workings.rule, winner._workings.score_range
        if not isinstance(rule, ExpectedCostRule):
            return None
        return PolicyFile(rule, score_range=scores, learned_on=learned_on(winner))

    @property
    def has_action_map(self) -> bool:
        """Whether the policy weighs a number beside its one score."""
        if (stored := self.policy) is None or not stored.rule.model.has_one_score:
            return False
        return bool(stored.score_range and beside(stored.rule, stored.columns).numbers)

    @property
    def frontiers(self) -> list[RequirementResult]:
        """The winner's requirements whose costs are known at other bounds."""
        every = (self.winner and self.winner.requirements) or ()
        return [one for one in every if one._frontier and len(one._frontier.points[0]) > 1]

    @property
    def segments(self) -> tuple[Segment, ...]:
        """The segments under the first of the ranked models."""
        return (self.evaluation and self.evaluation.models[self.ranked[0]].segments) or ()

    @property
    def learned_on(self) -> str:
        """The cases that the winner's policy was learned on, as the reader knows them."""
        is_apart = self.winner is not None and self.winner._workings.learned_from
        return "the cases learned from" if is_apart else "these cases"

    @property
    def is_comparable(self) -> bool:
        """Whether the models were tested on the same cases."""
        return self.found.baseline is not None

    @property
    def has_break_even(self) -> bool:
        return self.evaluation is not None and self.evaluation.break_even is not None

    @property
    def has_equal_cost(self) -> bool:
        return self.is_comparable and equal_cost_slope(self.traces[0]) is not None

    @property
    def decides_by_case(self) -> bool:
        """Whether the policies of scores weigh each case's own costs, and so have no threshold."""
        cuts = self.scored[0].chosen
        return bool(self.evaluation and cuts and math.isnan(cuts.thresholds[0]))

    @property
    def dot(self) -> str:
        """What the marker on each curve stands for."""
        return "policy" if self.evaluation else f"{self.money.cheapest} depth"
