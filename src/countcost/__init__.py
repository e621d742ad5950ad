"""Judge classifiers by what their mistakes cost."""

from countcost import _pickles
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

_pickles.install()
