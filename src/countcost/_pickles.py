"""Opens what release 1.0 pickled, which names the private modules and classes of its day.

A module that has since gone is made up on demand. Rules arrive as policy files of format 1, which
every release reads, so nothing here depends on how rules are held today.
"""

import math
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any


class _Plan(dict[str, Any]):
    """1.0's decision rule, which fills itself with the policy file that says the same."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        old = SimpleNamespace(**state)
        # Today's classes may have been built from these records, so only their data is read.
        model, costs = vars(old.model), old.costs
        curves = [
            {"logit": c["logit"], "knots": _floats(c["knots"]), "log_odds": _floats(c["log_odds"])}
            for c in map(vars, old.calibration or ())
        ]
        cut = None if old.threshold is None else float(old.threshold)
        self.update(
            format=1,
            type="countcost policy",
            # A classifier called its calibrated rule "bayes".
            rule="tuned" if curves else old.rule,
            model=model | {"columns": list(model["columns"])},
            classes=list(costs.classes),
            actions=list(costs.actions),
            positive=None if old.positive is None else costs.classes[old.positive],
            flagging_action=None if old.flagging is None else costs.actions[old.flagging],
            costs=costs.to_dict(),
            unit=costs.unit,
            threshold=str(cut) if cut in (math.inf, -math.inf) else cut,
            calibration=curves or None,
            class_factors=old.factors and dict(zip(costs.classes, old.factors, strict=True)),
            capacity=old.capacity and dict(vars(old.capacity)),
            **dict.fromkeys(("prevalence", "weight", "count", "score_range")),
        )


class _Stored(dict[str, Any]):
    """1.0's rule with its notes, whose names are the rest of the policy file's keys."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(state.pop("plan"), **state)


def _floats(values: Any) -> list[float]:
    return list(map(float, values))


# By module, what 1.0 named. None is a class that is still known by that name. A module that
# exists today is found first, and must keep its names until it goes.
_NAMES: dict[str, dict[str, type | None]] = {
    "api.policy": {"Policy": None},
    "core.costs": {"Costs": None},
    "policy.calibration": {"Calibration": SimpleNamespace},
    "policy.capacity": {"Capacity": SimpleNamespace},
    "policy.plan": {"Plan": _Plan, "Model": SimpleNamespace},
    "policy.storage": {"Stored": _Stored},
    "learn.candidates": {"to_pandas": None},
    "learn.deciding": dict.fromkeys(["ExpectedCostClassifier", "ThresholdClassifier"]),
    "learn.encoding": dict.fromkeys(["Encoder", "Levels", "_Bins", "_Scale"]),
    "learn.features": {"TableReader": None},
    "learn.fits": {"OneClass": None},
    "learn.scoring": {"CostScorer": None},
    "learn.teaching": dict.fromkeys(
        ["MetaCostClassifier", "PlainClassifier", "ResampledClassifier", "WeightedClassifier"]
    ),
}


class _GoneModules:
    """The last of Python's finders, so it is asked only for a module that does not exist."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        is_ours = package == "countcost" and rest in _NAMES
        return ModuleSpec(name, self) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, kind in _NAMES[module.__name__.partition(".")[2]].items():
            setattr(module, name, kind or _known(name))


def _known(name: str) -> Any:
    package = import_module("countcost")
    if name in package.__all__:
        return getattr(package, name)
    known = import_module("countcost.learn.pickling").BY_NAME
    return known["ToPandas"]() if name == "to_pandas" else known[name]


def install() -> None:
    """Let 1.0's names be found."""
    sys.meta_path.append(_GoneModules())
