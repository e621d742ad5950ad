"""Findings as strict JSON values."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np

from countcost.core.costs import Costs
from countcost.evaluation.findings import Findings
from countcost.evaluation.lift_findings import LiftFindings
from countcost.metrics.confusion import Confusion
from countcost.metrics.registry import METRICS
from countcost.report import incumbent_text, lift_text

FORMAT = 1


def evaluation(found: Findings) -> dict[str, Any]:
    """The figures, and the answer in words."""
    return figures(found) | {"summary": incumbent_text.summary(found)}


def figures(found: Findings) -> dict[str, Any]:
    """Every key is always there, and is null where it does not apply."""
    data = {"format": FORMAT, **plain(found)}
    for model in data["models"].values():
        model["metrics"] = {name: model["metrics"].get(name) for name in METRICS}
    return data


def lift(found: LiftFindings) -> dict[str, Any]:
    """The lift tables."""
    return {"format": FORMAT, **plain(found), "summary": lift_text.best_depth(found)}


def plain(value: Any) -> Any:
    """A result as dicts, lists, text and finite numbers. NaN is null, and infinity is "inf"."""
    if isinstance(value, float) and not isinstance(value, np.generic):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Confusion):
        counts = value.counts
        is_whole = (counts == np.floor(counts)).all() and counts.max() < 2**53
        return (counts.astype(np.int64) if is_whole else counts).tolist()
    if isinstance(value, Costs):
        return {"unit": value.unit, "actual": value.to_dict(), "words": value.describe()}
    if is_dataclass(value):
        kind: type = type(value)
        return {name: plain(getattr(value, name)) for name in _public_fields(kind)}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        is_finite = value.dtype.kind == "f" and np.isfinite(value).all()
        return value.tolist() if is_finite else plain(value.tolist())
    return value


@cache
def _public_fields(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if not field.name.startswith("_"))
