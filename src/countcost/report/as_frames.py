"""Findings as data frames of numbers. Columns bear the names of the JSON keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import polars as pl

from countcost.core.errors import InputError, quote, suggest
from countcost.core.types import Floats
from countcost.evaluation.curves import banded, decision
from countcost.evaluation.curves.traces import Trace, traces
from countcost.evaluation.findings import Findings, Interval
from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import grid
from countcost.tables.forks import need_polars

_Row = dict[str, Any]
_Maker = Callable[[], pl.DataFrame]
_TEXT = ("model", "action")
# A segment's entries that have a row each in `segment_figures`.
_BY_FIGURE = ("action_shares", "share_intervals", "metrics", "metric_intervals", "error_bounds")


def makers(found: Findings | LiftFindings, seed: int) -> dict[str, _Maker]:
    """What makes each table that applies, by name."""
    every = list(traces(found).values())
    scored = [trace for trace in every if trace.ranking]
    probable = [trace for trace in every if trace.is_probability]
    tables: dict[str, tuple[object, _Maker]]
    if isinstance(found, LiftFindings):
        lifts = found.models
        tables = {
            "lift": (True, lambda: _records({n: m.rows for n, m in lifts.items()})),
            "best": (True, lambda: _records({n: [m.best] for n, m in lifts.items()})),
            "at_budget": (
                any(model.at_budget for model in lifts.values()),
                lambda: _records({n: [m.at_budget] for n, m in lifts.items()}),
            ),
        }
    else:
        tables = _of_evaluation(found) | {
            "cost_curves": (found.break_even, lambda: _each(every, lambda t: _cost_curve(t, seed))),
            "net_benefit": (found.break_even and probable, lambda: _each(every, _charted_benefit)),
            "decision_curve": (found.break_even, lambda: _each(every, _decision_curve)),
            "calibration": (probable, lambda: _each(probable, _calibration)),
        }
    tables["threshold"] = (scored, lambda: _each(scored, _thresholds))
    tables["cost_matrix"] = (True, lambda: _cost_matrix(found))
    return {name: make for name, (applies, make) in tables.items() if applies}


def table(tables: Mapping[str, _Maker], name: str) -> pl.DataFrame:
    """One table. Asking for another is refused, listing those that there are."""
    need_polars()
    if not isinstance(name, str) or name not in tables:
        hint = suggest(str(name), tables)
        hint = f" {hint}" if hint.endswith("?") else ""
        names = ", ".join(map(quote, tables))
        raise InputError(f"This result has no table {quote(name)}.{hint} Its tables are {names}.")
    return tables[name]()


def _of_evaluation(found: Findings) -> dict[str, tuple[object, _Maker]]:
    models = grid.ordered(found)

    def part(name: str) -> tuple[object, _Maker]:
        each = {model: getattr(result, name) for model, result in models.items()}
        listed = {m: v if isinstance(v, tuple) else [v] for m, v in each.items() if v}
        return listed, lambda: _records(listed)

    verdict = found.verdict
    return {
        "costs": (True, lambda: frame_of(_costs(found))),
        "confusion": (True, lambda: _confusion(found)),
        "metrics": (any(m.metrics for m in models.values()), lambda: frame_of(_metrics(found))),
        "per_class": (
            any(model.per_class for model in models.values()),
            lambda: frame_of(
                {"model": name, "class": label, **values}
                for name, model in models.items()
                for label, values in (model.per_class or {}).items()
            ),
        ),
        "comparisons": (
            verdict,
            lambda: _records({verdict.best: verdict.comparisons} if verdict else {}),
        ),
        "swaps": (found.swaps is not None, lambda: _swaps(found)),
        "auc_tests": (found.auc_tests, lambda: frame_of(_auc_tests(found))),
        "break_even": (found.break_even, lambda: frame_of(_break_even(found))),
        "miscalibration": part("miscalibration"),
        "capacity": part("capacities"),
        "forced": part("forced"),
        "segments": part("segments"),
        "segment_figures": (part("segments")[0], lambda: frame_of(_segment_figures(found))),
        "share_ratios": part("share_ratios"),
        "segment_differences": (
            any(model.segment_differences is not None for model in models.values()),
            lambda: _segment_differences(found),
        ),
        "costliest": part("costliest"),
        "periods": (part("periods")[0], lambda: frame_of(_periods(found))),
    }


def frame_of(rows: Iterable[_Row]) -> pl.DataFrame:
    """A column that is empty throughout keeps the type that it would have had."""
    frame = pl.DataFrame(list(rows), infer_schema_length=None)
    empty = [name for name, kind in frame.schema.items() if kind == pl.Null]
    return frame.cast({name: pl.String if name in _TEXT else pl.Float64 for name in empty})


def _periods(found: Findings) -> Iterator[_Row]:
    for name, model in grid.ordered(found).items():
        for one in model.periods or ():
            keys = ("period", "cases", "threshold", "total_cost", "mean_cost")
            row = {"model": name} | {key: getattr(one, key) for key in keys}
            shares = {f"share({action})": x for action, x in one.action_shares.items()}
            yield (
                row
                | ends_of(one.interval)
                | {"saving": one.saving}
                | shares
                | (one.requirements or {})
            )


def ends_of(interval: Interval | None, prefix: str = "") -> _Row:
    """The two columns of an interval."""
    low, high = interval or (None, None)
    return {f"{prefix}low": low, f"{prefix}high": high}


def _records(by_model: dict[str, Any]) -> pl.DataFrame:
    def row(name: str, record: Any) -> _Row:
        cells = {"model": name}
        for key, value in asdict(record).items():
            if key == "expected":
                cells |= {"expected_total_cost": value["total_cost"], **ends_of(value["interval"])}
            elif key not in _BY_FIGURE:
                cells |= ends_of(value) if key == "interval" else {key: value}
        return cells

    return frame_of(row(name, record) for name, records in by_model.items() for record in records)


def _each(models: list[Trace], columns: Callable[[Trace], _Row]) -> pl.DataFrame:
    return pl.concat(
        pl.DataFrame(columns(trace)).select(pl.lit(trace.name).alias("model"), pl.all())
        for trace in models
    )


def _costs(found: Findings) -> Iterator[_Row]:
    for name, model in grid.ordered(found).items():
        keys = ("threshold", "total_cost", "mean_cost", "saving", "saving_share")
        yield {
            "model": name,
            **{key: getattr(model, key) for key in keys},
            "expected_mean_cost": model.expected.mean_cost,
            **ends_of(model.expected.interval, "expected_"),
            "hindsight_threshold": model.hindsight and model.hindsight.threshold,
            "hindsight_total_cost": model.hindsight and model.hindsight.total_cost,
            "baseline_total_cost": model.baseline.total_cost,
            "no_model_total_cost": found.no_model and found.no_model.total_cost,
            "perfect_total_cost": model.perfect.total_cost,
        }


def _cells(found: Findings | LiftFindings) -> pl.DataFrame:
    actual = [label for label in found.classes for _ in found.actions]
    return pl.DataFrame({"actual": actual, "action": found.actions * len(found.classes)})


def _cost_matrix(found: Findings | LiftFindings) -> pl.DataFrame:
    entries = [entry for row in found.costs.entries for entry in row]
    numbers = [None if isinstance(entry, str) else entry for entry in entries]
    formulas = [entry if isinstance(entry, str) else None for entry in entries]
    return _cells(found).with_columns(
        cost=pl.Series(numbers, dtype=pl.Float64),
        formula=pl.Series(formulas, dtype=pl.String),
    )


def _confusion(found: Findings) -> pl.DataFrame:
    return pl.concat(
        _cells(found).select(
            pl.lit(name).alias("model"),
            pl.all(),
            cases=model.confusion.counts.ravel(),
            adjusted_cases=model._charged.counts.ravel(),
            random_cases=model._charged.random_counts.ravel(),
            total_cost=model.cell_costs.ravel(),
        )
        for name, model in grid.ordered(found).items()
    )


def _metrics(found: Findings) -> Iterator[_Row]:
    for name, model in grid.ordered(found).items():
        for metric, value in model.metrics.items():
            limits = ends_of((model.metric_intervals or {}).get(metric))
            bound = (model.error_bounds or {}).get(metric)
            yield {"model": name, "metric": metric, "value": value, **limits, "error_bound": bound}


def _segment_figures(found: Findings) -> Iterator[_Row]:
    for name, model in grid.ordered(found).items():
        for one in model.segments or ():
            where = {"model": name, "column": one.column, "segment": one.segment}
            for figure, value, interval in one.figures():
                bound = (one.error_bounds or {}).get(figure)
                cells = {"figure": figure, "value": value, **ends_of(interval)}
                yield where | cells | {"error_bound": bound}


def _segment_differences(found: Findings) -> pl.DataFrame:
    schema = dict.fromkeys(("model", "column", "segment", "figure"), pl.String)
    rows = [
        (name, *astuple(one))
        for name, model in grid.ordered(found).items()
        for one in model.segment_differences or ()
    ]
    return pl.DataFrame(rows, {**schema, "value": pl.Float64, "others": pl.Float64}, orient="row")


def _swaps(found: Findings) -> pl.DataFrame:
    schema = {"was": pl.String, "now": pl.String, "cases": pl.Int64}
    schema |= {f"cases_{label}": pl.Int64 for label in found.classes} | {"saving": pl.Float64}
    rows = [(s.was, s.now, s.cases, *s.classes.values(), s.saving) for s in found.swaps or ()]
    return pl.DataFrame(rows, schema, orient="row")


def _auc_tests(found: Findings) -> Iterator[_Row]:
    for test in found.auc_tests or ():
        cells = asdict(test)
        yield dict(zip(("model", "against"), cells.pop("models"), strict=True)) | cells


def _break_even(found: Findings) -> Iterator[_Row]:
    assert found.break_even is not None
    pairs = zip(found.break_even.cost_ratio.ranges, found.break_even.prevalence.ranges, strict=True)
    for costs, mix in pairs:
        for model in costs.models or [None]:
            yield {
                "model": model,
                "action": costs.action,
                **ends_of((costs.low, costs.high), "cost_ratio_"),
                **ends_of((mix.low, mix.high), "prevalence_"),
            }


def _banded(curve: banded.Curve, prefix: str = "") -> _Row:
    return {
        prefix + key: pl.Series(getattr(curve, key), nan_to_null=True) for key in ("low", "high")
    }


def _cost_curve(trace: Trace, seed: int) -> _Row:
    curve = banded.cost_curve(trace, seed=seed)
    return {
        "probability_cost": curve.x,
        "cost_ratio": banded.cost_ratio(trace, curve.x),
        "normalised_cost": curve.y,
        **_banded(curve),
    }


def _net_benefit(trace: Trace, probabilities: Floats) -> _Row:
    benefit = decision.net_benefit(trace, probabilities)
    avoided = decision.interventions_avoided(trace, probabilities)
    return {
        "threshold": probabilities,
        "net_benefit": benefit.y,
        "net_benefit_of_all": decision.net_benefit_of_all(trace, probabilities),
        **_banded(benefit),
        "interventions_avoided": pl.Series(avoided.y, nan_to_null=True),
        **_banded(avoided, "avoided_"),
    }


def _charted_benefit(trace: Trace) -> _Row:
    return _net_benefit(trace, decision.benefit_thresholds(trace))


def _decision_curve(trace: Trace) -> _Row:
    return _net_benefit(trace, decision.around(decision.break_even_probability(trace)))


def _calibration(trace: Trace) -> _Row:
    curve, weight = banded.calibration(trace)
    return {"cases": weight, "probability": curve.x, "share": curve.y, **_banded(curve)}


def _thresholds(trace: Trace) -> _Row:
    cuts = trace.whole()
    cost = np.full(len(cuts.tp), np.nan) if trace.matrix is None else cuts.total_cost(trace.matrix)
    return {
        "threshold": cuts.thresholds,
        "true_positives": cuts.tp,
        "false_positives": cuts.fp,
        **{key: getattr(cuts, key) for key in ("depth", "recall", "fpr", "precision", "lift")},
        "total_cost": pl.Series(cost, nan_to_null=True),
    }
