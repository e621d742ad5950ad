"""Judge classifiers by what their mistakes cost."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from countcost import _pickles
from countcost.tables import forks as _forks  # noqa: F401 (it must see every fork from now on)

if TYPE_CHECKING:
    from countcost.api.confusion import confusion
    from countcost.api.decide import decide
    from countcost.api.evaluate import evaluate
    from countcost.api.expected_costs import expected_costs
    from countcost.api.lift import lift
    from countcost.api.lift_result import Lift
    from countcost.api.matrix import matrix
    from countcost.api.monitor import monitor
    from countcost.api.monitor_result import Monitoring
    from countcost.api.policy import Policy
    from countcost.api.ranking import Ranking, ranking
    from countcost.api.results import Evaluation
    from countcost.core.costs import Costs
    from countcost.core.errors import InputError
    from countcost.metrics.confusion import Confusion
    from countcost.tables.matrix_files.cost_files import read_costs
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name):
        """Load a public name on its first use, so that a program pays only for what it calls."""
        if name not in _HOMES:
            raise AttributeError(f"module 'countcost' has no attribute {name!r}")
        # It gives costs, and the parts of every result, their display.
        _import_module("countcost.api.notebook")
        globals()[name] = getattr(_import_module(f"countcost.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__} - {"TYPE_CHECKING"})


__all__ = [
    "Confusion",
    "Costs",
    "Evaluation",
    "InputError",
    "Lift",
    "Monitoring",
    "Policy",
    "Ranking",
    "confusion",
    "decide",
    "evaluate",
    "expected_costs",
    "lift",
    "matrix",
    "monitor",
    "ranking",
    "read_costs",
]
_HOMES = {
    "Confusion": "metrics.confusion",
    "Costs": "core.costs",
    "Evaluation": "api.results",
    "InputError": "core.errors",
    "Lift": "api.lift_result",
    "Monitoring": "api.monitor_result",
    "Policy": "api.policy",
    "Ranking": "api.ranking",
    "confusion": "api.confusion",
    "decide": "api.decide",
    "evaluate": "api.evaluate",
    "expected_costs": "api.expected_costs",
    "lift": "api.lift",
    "matrix": "api.matrix",
    "monitor": "api.monitor",
    "ranking": "api.ranking",
    "read_costs": "tables.matrix_files.cost_files",
}

_pickles.install()
