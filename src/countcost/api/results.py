"""The results that users hold, which print and save themselves."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from countcost.api.policy import Policy
from countcost.core.errors import InputError, Notice, suggest
from countcost.evaluation.results import Findings, LiftFindings
from countcost.policy.storage import Stored
from countcost.report import as_json, grids, terminal
from countcost.tables.options import Options


@dataclass(frozen=True)
class Origin:
    """Where a result came from: its options, and the files that saving must not overwrite."""

    options: Options
    inputs: tuple[Path, ...]


@dataclass(frozen=True, repr=False)
class Evaluation(Findings):
    """What `evaluate` and `matrix` return. Its attributes are the keys of `to_dict()`."""

    _origin: Origin

    def policy(self, model: str | None = None) -> Policy:
        """The policy of the cheapest model, or of the one named."""
        name = next(iter(grids.ordered(self))) if model is None else model
        if name not in self.models:
            raise InputError(f"There is no such model. {suggest(name, self.models)}")
        workings, options = self.models[name]._workings, self._origin.options
        stored = Stored(
            workings.plan, self.prevalence, options.weight, options.count, workings.score_range
        )
        return Policy(stored, self._origin.inputs)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return as_json.evaluation(self)

    def to_text(self, details: bool = False) -> str:
        """The result as the command line prints it, without the warnings."""
        return terminal.evaluation(self, details)

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)


@dataclass(frozen=True, repr=False)
class Lift(LiftFindings):
    """What `lift` returns. Its attributes are the keys of `to_dict()`."""

    _origin: Origin

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return as_json.lift(self)

    def to_text(self) -> str:
        """The result as the command line prints it, without the warnings."""
        return terminal.lift(self)

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)


def parts_of(found: Findings | LiftFindings) -> dict[str, Any]:
    """The fields of some findings, to make the public result from."""
    return {field.name: getattr(found, field.name) for field in fields(found)}


def with_warnings(text: str, warnings: Iterable[Notice]) -> str:
    """A result's text with its warnings below."""
    below = terminal.paragraphs(f"Warning: {notice.message}" for notice in warnings)
    return f"{text}\n\n{below}" if below else text
