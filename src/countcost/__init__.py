"""Judge classifiers by what their mistakes cost."""

from countcost import _pickles
from countcost.api.arrays import confusion, ranking
from countcost.api.decide import decide, expected_costs
from countcost.api.evaluate import evaluate, lift
from countcost.api.matrix import matrix
from countcost.api.policy import Policy
from countcost.api.results import Evaluation, Lift
from countcost.core.costs import Costs
from countcost.core.errors import InputError
from countcost.metrics.confusion import Confusion
from countcost.metrics.ranking import Ranking
from countcost.tables.matrix_files.cost_files import read_costs

__all__ = [
    "Confusion",
    "Costs",
    "Evaluation",
    "InputError",
    "Lift",
    "Policy",
    "Ranking",
    "confusion",
    "decide",
    "evaluate",
    "expected_costs",
    "lift",
    "matrix",
    "ranking",
    "read_costs",
]

_pickles.install()
