"""What `lift` returns."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from countcost.api.contacts import Contacts, contacts
from countcost.api.policy import Policy
from countcost.api.shown import Origin, Shown, named_model, with_warnings
from countcost.evaluation.lift_findings import LiftFindings, ModelLift
from countcost.policy.policy_file import PolicyFile
from countcost.problem.schema import CaseSource
from countcost.report import as_json, lift_terminal


@dataclass(frozen=True, repr=False)
class Lift(LiftFindings, Shown):
    """What `lift` returns. Its attributes are the keys of `to_dict()`; these are the main ones.

    Attributes
    ----------
    models
        Each model's results by name: its `rows`, one for each depth, and its `best` depth.
    baseline
        The cheapest `action` to give to every case, and its `total_cost`.
    warnings
        Each warning's `code` and `message`.
    """

    _origin: Origin
    _source: CaseSource | None = field(default=None, compare=False)

    def policy(self, model: str | None = None) -> Policy:
        """The best depth as a policy for new cases: its threshold, with any budget as a capacity.

        Parameters
        ----------
        model : str, optional
            One of `models`. The default is the one whose best depth costs least.
        """
        chosen, options = self._model(model), self._origin.options
        counted = (self.prevalence, options.weight, options.count, chosen._score_range)
        stored = PolicyFile(chosen._rule, *counted, learned_on=chosen._learned_on)
        return Policy(self._origin.for_one_file(stored), self._origin.inputs)

    def contacts(self, model: str | None = None) -> pl.DataFrame:
        """The cases within the best depth, best first, with a `rank` before all their columns.

        The data is read again. Where a budget ends among equal scores, the earlier rows go first.

        Parameters
        ----------
        model : str, optional
            One of `models`. The default is the one whose best depth costs least.
        """
        return self._contacts(model).frame

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return as_json.lift(self)

    def to_text(self) -> str:
        """The result as the command line prints it, without the warnings."""
        return lift_terminal.lift(self)

    def _contacts(self, model: str | None = None) -> Contacts:
        return contacts(self._source, self._origin.options, self._model(model))

    def _model(self, model: str | None) -> ModelLift:
        return named_model(self._cheapest if model is None else model, self.models)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the findings, and none of the user's rows."""
        return self.__dict__ | {"_source": None}

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)
