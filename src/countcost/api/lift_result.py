"""What `lift` returns."""

from dataclasses import dataclass
from typing import Any

from countcost.api.shown import Origin, Shown, with_warnings
from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import as_json, lift_terminal


@dataclass(frozen=True, repr=False)
class Lift(LiftFindings, Shown):
    """What `lift` returns. Its attributes are the keys of `to_dict()`."""

    _origin: Origin

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return as_json.lift(self)

    def to_text(self) -> str:
        """The result as the command line prints it, without the warnings."""
        return lift_terminal.lift(self)

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)
