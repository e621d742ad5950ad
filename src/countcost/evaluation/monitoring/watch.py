"""Set a saved policy against its promise, period by period, in a few passes over the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from countcost.core.errors import InputError, Notice, quote
from countcost.core.sums import case_count, shares_by_name
from countcost.core.types import Floats
from countcost.evaluation.findings import Interval
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.monitoring import drift, estimates, limits, notices
from countcost.evaluation.monitoring.alarm import FALSE_ALARMS, Alarms, alarms, looks_of
from countcost.evaluation.monitoring.findings import (
    Alarm,
    Change,
    Estimated,
    MonitorFindings,
    MonitorGate,
    Period,
    Promised,
    RequirementCheck,
)
from countcost.evaluation.monitoring.moments import Moments
from countcost.evaluation.monitoring.promise import Promise, beliefs_of, promise_of
from countcost.evaluation.monitoring.tally import Tally, tally
from countcost.policy.policy_file import PolicyFile
from countcost.problem.engine import Engine
from countcost.problem.incumbent import margin_of
from countcost.problem.schema import Schema

# With fewer cases than this, or their worth in weights, a mean gets no interval.
_FEWEST = 10


def watch(schema: Schema, engine: Engine, stored: PolicyFile) -> MonitorFindings:
    """Everything but what learning again would save. The rows have been checked."""
    rule, promise, beliefs = stored.rule, promise_of(stored), beliefs_of(stored)
    bands, (time,) = promise and promise.known["bands"], schema.codes["time"]
    assignment = limits.assignment_of(engine, rule, beliefs)
    origin = promise.known["mean_cost"] if promise else 0.0
    counts = tally(engine, schema, assignment, bands["from"] if bands else (), origin)
    guessed = None
    if beliefs is not None and counts.classes <= estimates.MOST_CLASSES:
        prior = promise.class_shares if promise else None
        if prior is None and stored.prevalence:
            prior = np.array(list(stored.prevalence.values()))
        guessed = estimates.without_outcomes(
            engine, assignment.actions, beliefs, prior, counts.periods
        )
    record = _Record(schema, counts, promise, guessed, looks_of(time.period))
    checks = limits.checks(engine, counts, rule.requirements, assignment.actions, record.looks)
    periods = tuple(record.periods(checks))
    moved, shifted = record.shifted() if bands else (None, [])
    found = MonitorFindings(
        cases=case_count(counts.weighed(0).sum()),
        classes=schema.classes,
        actions=schema.costs.actions,
        positive=schema.positive,
        costs=schema.costs,
        time=time.column,
        period=time.period,
        promised=_promised(promise) if promise else None,
        periods=periods,
        alarm=record.alarm(),
        change=record.change(),
        relearning=None,
        gate=None if schema.options.gate is None else record.gate(checks),
        warnings=(),
        _rule=rule,
        _has_bands=bool(bands),
        _shifted=moved,
    )
    about = notices.about(found, stored, schema.options)
    return replace(found, warnings=(*schema.notices, *shifted, *record.unripe(), *about))


@dataclass(frozen=True)
class _Record:
    """The periods' totals, and what follows from them."""

    schema: Schema
    counts: Tally
    promise: Promise | None
    guessed: estimates.Estimates | None
    looks: int

    @cached_property
    def _sides(self) -> tuple[Moments, Moments]:
        return self.counts.costs(self.promise.case_variance if self.promise else 0.0)

    @cached_property
    def _alarms(self) -> Alarms:
        return self._alarms_at(0.0)

    @cached_property
    def _classes(self) -> Floats:
        """Each class's weight in each period."""
        return self.counts.table(self.counts.actual, self.counts.classes + 1)[:, :-1]

    def periods(self, checks: Sequence[tuple[RequirementCheck, ...]]) -> Iterator[Period]:
        """Those that weigh anything."""
        counts, actions = self.counts, self.schema.costs.actions
        cases, labelled = (counts.total(counts.weighed(0) * x) for x in (1, counts.is_labelled))
        given = counts.table(counts.action, len(actions))
        for t in counts.weights.nonzero()[0].tolist():
            least, most = (side.over([t]).shifted(counts.origin) for side in self._sides)
            is_settled, (psi, limit) = counts.settled[t], self._psi(t)
            yield Period(
                period=self.schema.periods[t],
                cases=case_count(cases[t]),
                labelled=case_count(labelled[t]),
                action_shares=shares_by_name(actions, given[t]),
                psi=psi,
                psi_limit=limit,
                drift=None if psi is None or limit is None else psi > limit,
                mean_cost=least.mean if is_settled else None,
                interval=self._interval(least, [t]) if is_settled else None,
                bounds=(least.mean, most.mean) if counts.begun[t] and not is_settled else None,
                class_mix=self._class_mix([t]),
                estimated=self._estimated([t]),
                requirements=checks[t] if checks else None,
                alarm=self._alarms.states[t],
            )

    def alarm(self) -> Alarm | None:
        states, since = self._alarms
        if since is None:
            return None
        raised = next(t for t in range(since, len(states)) if states[t])
        return Alarm(self.schema.periods[since], self.schema.periods[raised])

    def change(self) -> Change | None:
        counts, names = self.counts, self.schema.periods
        run = [t for t in counts.settled.nonzero()[0].tolist() if t >= (self._alarms.since or 0)]
        if not run:
            return None
        cost, limit = self._sides[0].over(run).shifted(counts.origin), None
        if self.promise is not None:
            limit = self.promise.limit()
        is_whole = counts.whole[run].all()
        return Change(
            first=names[run[0]],
            last=names[run[-1]],
            periods=len(run),
            cases=case_count(self._sides[0].sums[run, 0].sum()),
            mean_cost=cost.mean,
            interval=self._interval(cost, run),
            mean_excess=cost.mean - counts.origin if self.promise else None,
            excess_interval=self._interval(cost - limit, run) if limit else None,
            class_mix=self._class_mix(run),
            class_shares=shares_by_name(self.schema.classes, self._classes[run].sum(axis=0))
            if is_whole
            else None,
            estimated=self._estimated(run),
            _places=tuple(t for t in run if counts.whole[t]),
        )

    def gate(self, checks: Sequence[tuple[RequirementCheck, ...]]) -> MonitorGate:
        margin = margin_of(self.schema.options.gate)
        found = self._alarms_at(margin) if margin else self._alarms
        if found.last is None:
            raise InputError(
                "The gate has nothing to judge, as no period has enough of its outcomes. Wait for "
                "them, or leave out --gate."
            )
        is_dear = found.since is not None
        broken = (
            next((one.broken for one in same[::-1] if one.broken is not None), False)
            for same in zip(*checks, strict=True)
        )
        passed = not (is_dear or any(broken))
        return MonitorGate(margin, passed, self.schema.periods[found.last], is_dear)

    def shifted(self) -> tuple[str | None, list[Notice]]:
        """The latest period that has drifted, with its warning, if no class mix explains that."""
        assert self.promise is not None
        for t in self.counts.weights.nonzero()[0][::-1].tolist():
            psi, limit = self._psi(t)
            if psi is not None and limit is not None and psi > limit:
                name, cases = self.schema.periods[t], float(self._sides[0].effective_cases[t])
                subject = f"In the period {quote(name)}, the scores"
                said = [*drift.unexplained(subject, self._banded[1][t], cases, self.promise.known)]
                return name if said else None, said
        return None, []

    def unripe(self) -> Iterator[Notice]:
        """A warning if the last period with every outcome has too few of some class."""
        if self.promise is None or self.guessed is None or not self.counts.whole.any():
            return
        t = int(self.counts.whole.nonzero()[0][-1])
        seen = shares_by_name(self.schema.classes, self._classes[t])
        expected = np.minimum(self.guessed.least_shares[t], self.promise.class_shares)
        cases = float(self._sides[0].effective_cases[t])
        # What the scores imply is only as sure as the cases that the policy was learned on.
        worth = 1 / (1 / cases + 1 / self.promise.known["effective_cases"])
        yield from notices.too_few(self.schema.periods[t], seen, expected.tolist(), worth)

    def _alarms_at(self, margin: float) -> Alarms:
        counts = self.counts
        if self.promise is None or (limit := self.promise.limit(margin)) is None:
            return Alarms([None] * counts.periods, None)
        limit = limit.shifted(-counts.origin)
        return alarms(*self._sides, counts.settled, counts.begun, limit, self.looks)

    def _interval(self, estimate: Estimate, run: Sequence[int]) -> Interval | None:
        _, weight, squares = self._sides[0].sums[run, :3].sum(axis=0)
        return estimate.interval() if weight**2 >= _FEWEST * squares else None

    def _estimated(self, run: list[int]) -> Estimated:
        def mean(side: Floats | None) -> float | None:
            weights = self.counts.weights[run]
            return None if side is None else float(np.average(side[run], weights=weights))

        if self.guessed is None:
            return Estimated(None, None)
        return Estimated(mean(self.guessed.covariate_shift), mean(self.guessed.label_shift))

    def _class_mix(self, run: Sequence[int]) -> float | None:
        if self.promise is None or not self.counts.whole[run].all():
            return None
        weights = self._classes[run].sum(axis=0)
        return self.promise.class_mix(weights / weights.sum())

    @cached_property
    def _banded(self) -> tuple[Floats, Floats]:
        """The old shares of the bands of score, or else of the actions; and each period's."""
        assert self.promise is not None
        bands, counts = self.promise.known["bands"], self.counts
        old = drift.band_shares(bands) if bands else self.promise.cells.sum(axis=0)
        return old, counts.table(counts.band if bands else counts.action, len(old))

    def _psi(self, t: int) -> tuple[float | None, float | None]:
        if self.promise is None:
            return None, None
        (old, new), old_cases = self._banded, self.promise.known["effective_cases"]
        cases = float(self._sides[0].effective_cases[t])
        return (
            drift.psi(new[t] / new[t].sum(), cases, old, old_cases),
            drift.psi_limit(cases, old, old_cases, FALSE_ALARMS / self.looks),
        )


def _promised(promise: Promise) -> Promised:
    costs, ends = promise.rule.costs, promise.known["interval"]
    return Promised(
        promise.known["mean_cost"],
        ends and (ends[0], ends[1]),
        promise.known["cases"],
        dict(zip(costs.actions, promise.cells.sum(axis=0).tolist(), strict=True)),
        dict(zip(costs.classes, promise.class_shares.tolist(), strict=True)),
    )
