"""What the charts of `monitor` are drawn from, and each of them declared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from countcost.core.money import Money, money_of
from countcost.evaluation.curves.traces import Trace
from countcost.report.charts.catalogue import Chart
from countcost.report.charts.subjects import Curves

if TYPE_CHECKING:
    from countcost.evaluation.monitoring.findings import MonitorFindings


@dataclass(frozen=True)
class Watched(Curves):
    """A policy's record. It has no models to compare."""

    found: "MonitorFindings"

    @property
    def charts(self) -> Mapping[str, Chart]:
        return CHARTS

    @property
    def ranked(self) -> list[str]:
        return []

    @property
    def shown(self) -> list[str]:
        return []

    @property
    def traces(self) -> list[Trace]:
        return []

    @property
    def positive(self) -> str:
        return self.found.positive or ""

    @property
    def words(self) -> list[str]:
        found = self.found
        periods = [one.period for one in found.periods]
        required = [one.text for one in found._rule.requirements]
        return [*found.actions, *periods, *required, found.time, found.costs.unit or ""]

    @property
    def money(self) -> Money:
        return money_of(self.found.costs)


def _has_costs(subject: Any) -> bool:
    periods = subject.found.periods
    return periods[0].estimated.covariate_shift is not None or any(p.labelled for p in periods)


def _has_promise(subject: Any) -> bool:
    return subject.found.promised is not None


def _has_requirements(subject: Any) -> bool:
    checks = (check for one in subject.found.periods for check in one.requirements or ())
    return any(check.value is not None for check in checks)


def _costs(subject: Any) -> str:
    periods, parts = subject.found.periods, []
    if any(one.mean_cost is not None for one in periods):
        parts.append(f"A dot is a period's {subject.money.noun}, with its 95% interval.")
    if any(one.alarm is not None for one in periods):
        parts.append("One can stray from the promise by chance, so go by the alarm.")
    if periods[0].estimated.covariate_shift is not None:
        parts.append("A thin line is an estimate that uses no outcomes.")
    return " ".join(parts)


CHARTS = {
    "costs": Chart(
        "Cost in each period",
        _has_costs,
        "outcomes, or a policy that knows what its scores meant",
        _costs,
        "Profit in each period",
    ),
    "requirements": Chart(
        "Requirements in each period",
        _has_requirements,
        "a policy with requirements, and any outcomes that they depend on",
        lambda _: (
            "Each line is how far a requirement was from its bound: in points for a share, and as "
            "a share of the bound for a total. Below zero, that period missed it."
        ),
    ),
    "drift": Chart(
        "Drift",
        _has_promise,
        "a policy that holds what it was learned on",
        lambda _: (
            "The higher the PSI, the more a period's cases differ from those that the policy was "
            "learned on. Within the grey, sampling alone can explain it."
        ),
    ),
    "actions": Chart(
        "Actions in each period",
        lambda _: True,
        "nothing",
        lambda s: (
            "Each line is an action's share of the cases."
            + " A dashed one is its share where the policy was learned." * _has_promise(s)
        ),
    ),
}
