"""The Python call that gives a result again. It names no folder, and every value is quoted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from countcost.core.costs import Costs, as_gains, is_profit
from countcost.core.errors import join_words
from countcost.evaluation.findings import Findings
from countcost.evaluation.lift_findings import LiftFindings
from countcost.problem.options import Options
from countcost.problem.roles import ROLES
from countcost.report.as_json import plain

_MOST_FILES_NAMED = 3
# Every other option is written as the keyword of its own name.
_WRITTEN_APART = (
    "models",
    "costs",
    "threshold_probability",
    "positive",
    "classes",
    "threshold",
    "capacity",
    "saved",
    "against",
    "folds",
)


def python_call(
    found: Findings | LiftFindings,
    options: Options,
    inputs: Sequence[Path],
    reading: Mapping[str, Any] | None = None,
    is_frozen: bool = False,
) -> list[str]:
    """The lines of a program. Costs and counts are written out, so only the table is needed.

    `reading` holds the keywords that said how to read the table, such as `sheet`. `is_frozen` says
    that the saved policy was judged frozen.
    """
    given: dict[str, Any] = {}
    notes = []
    if isinstance(found, Findings) and options.actual is None:
        function = "matrix"
        first = repr({name: plain(model.confusion) for name, model in found.models.items()})
    else:
        function, first = "lift" if isinstance(found, LiftFindings) else "evaluate", "data"
        names = [repr(path.name) for path in inputs]
        if len(names) > _MOST_FILES_NAMED:
            names[_MOST_FILES_NAMED:] = [f"{len(names) - _MOST_FILES_NAMED:,} more"]
        notes.append("# data is the same table as before.")
        notes += [f"# This result read {join_words(names)}."] if names else []
        given["actual"] = options.actual
        given |= {key: _settings(value) for key, value in (reading or {}).items() if value}
        for kind, name in options.models:
            given.setdefault(kind, []).append(name)
    if options.saved is None:
        given |= {"positive": found.positive, "classes": list(found.classes)}
        given |= {key: getattr(options, key) for key in ("rule", "per")}
        given["capacity"] = _settings(options.capacity)
    given |= {key: getattr(options, key) for key in ROLES}
    given |= {"prevalence": _settings(options.prevalence), "seed": int(options.seed) or None}
    given |= {"drop_missing": bool(options.drop_missing) or None}
    for field in fields(options):
        value = getattr(options, field.name)
        if field.name not in (*given, *_WRITTEN_APART) and value != field.default:
            given[field.name] = _settings(value)
    if isinstance(found, LiftFindings):
        model = next(iter(found.models.values()))
        given["depth"] = [row.depth for row in model.rows]
        given |= {"budget": found.budget, "contact_cost": found.contact_cost}
    else:
        given["costliest"] = max(len(m.costliest or ()) for m in found.models.values()) or None

    arguments = [first, *(f"{key}={value!r}" for key, value in given.items() if value is not None)]
    if options.threshold is not None:
        arguments.append(f"threshold={_threshold(options.threshold)}")
    if options.threshold_probability is not None:
        arguments.append(f"threshold_probability={_settings(options.threshold_probability)!r}")
    elif options.saved is None:
        arguments += [f"{key}={text}" for key, text in costs_keywords(found.costs).items()]
    else:
        notes.append("# policy is the same saved policy.")
        arguments.append("policy=policy.freeze()" if is_frozen else "policy=policy")
    if options.against is not None and options.against.rule is None:
        arguments.append(f"against={options.against.name!r}")
    elif options.against is not None:
        notes.append("# incumbent is the saved policy that it was set against.")
        arguments.append("against=incumbent")
    return program(f"cc.{function}", arguments, notes)


def program(
    function: str, arguments: Iterable[str], notes: Sequence[str], *imports: str
) -> list[str]:
    """The lines of a program that makes one call, below some comments."""
    call = [f"result = {function}(", *(f"    {argument}," for argument in arguments), ")"]
    return ["import countcost as cc", *imports, "", *notes, *call]


def costs_keywords(costs: Costs) -> dict[str, str]:
    """The keywords, as source, that give some costs again: as gains, if they were given so."""
    if is_profit(costs):
        return {"costs": f"cc.{as_gains(costs)!r}", "profit": "True"}
    return {"costs": f"cc.{costs!r}"}


def _threshold(given: float | Mapping[str, float]) -> str:
    """A threshold, or one for each model, as source. Infinity has no literal."""
    if isinstance(given, Mapping):
        return "{" + ", ".join(f"{name!r}: {_threshold(one)}" for name, one in given.items()) + "}"
    value = plain(float(given))
    return f"float({value!r})" if isinstance(value, str) else repr(value)


def _settings(given: Any) -> Any:
    """Names and values as literals, whatever types they were given as."""
    if isinstance(given, Mapping):
        return {str(name): _settings(value) for name, value in given.items()}
    value = plain(given)
    return value if isinstance(value, int | float | str | list | None) else str(value)
