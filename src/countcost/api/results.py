"""What `evaluate` and `matrix` return."""

from dataclasses import dataclass
from typing import Any

from countcost.api.policy import Policy
from countcost.api.shown import Origin, Shown, named_model, with_warnings
from countcost.core.errors import InputError, listing, quote
from countcost.evaluation.findings import Findings
from countcost.evaluation.learned_on import learned_on
from countcost.policy.policy_file import PolicyFile
from countcost.report import as_json, grid, terminal


@dataclass(frozen=True, repr=False)
class Evaluation(Findings, Shown):
    """What `evaluate` and `matrix` return.

    Its attributes are the keys of `to_dict()`, and the manual's page on commands lists them all.
    Figures are costs, even under `profit`. These are the main ones.

    Attributes
    ----------
    verdict
        The `best` model, those `too_close` to tell from it, and whether it `beats_baseline`.
    expected
        The best model's `mean_cost` and `mean_saving` on new cases, each with its 95% interval,
        allowing for luck in picking it.
    models
        Each model's results by name, such as its `threshold`, `total_cost`, `expected`,
        `confusion` and `metrics`.
    baseline
        The cheapest `action` to give to every case, and its `total_cost`.
    gate
        Whether the gate `passed`, if one was asked for.
    warnings
        Each warning's `code` and `message`.
    """

    _origin: Origin

    def policy(self, model: str | None = None) -> Policy:
        """The policy of the cheapest model, or of the one named.

        Parameters
        ----------
        model : str, optional
            One of `models`.
        """
        name = next(iter(grid.ordered(self))) if model is None else model
        chosen, options = named_model(name, self.models), self._origin.options
        if chosen._fails:
            unmet = listing(one.requirement for one in chosen.requirements or () if one._fails)
            raise InputError(f"There is no policy for {quote(name)}, which does not meet {unmet}.")
        if self.gate is not None and not self.gate.passed:
            raise InputError(
                "There is no policy, as the gate failed. To have it all the same, leave out gate=."
            )
        workings = chosen._workings
        counted = (self.prevalence, options.weight, options.count, workings.score_range)
        frozen = workings.frozen or self._origin.frozen
        stored = PolicyFile(workings.rule, *counted, frozen, self._learned_on(name))
        return Policy(self._origin.for_one_file(stored), self._origin.inputs)

    def _learned_on(self, name: str) -> dict[str, Any] | None:
        is_best = self.verdict is not None and name == self.verdict.best
        expected = self.expected if is_best else None
        return learned_on(self.models[name], expected, self._origin.options)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return as_json.evaluation(self)

    def to_text(self, details: bool = False, working: bool = False) -> str:
        """The result as the command line prints it, without the warnings.

        Parameters
        ----------
        details : bool, default False
            Add the matrices, metrics and break-even ranges.
        working : bool, default False
            Add the arithmetic, with the numbers in it.
        """
        options = self._origin.options
        text = terminal.evaluation(self, details, options.seed, options.threshold_probability)
        if not working:
            return text
        from countcost.report.working import working_of

        return f"{text}\n\n{working_of(self)}"

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)
