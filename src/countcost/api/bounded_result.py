"""What `evaluate` returns where missing outcomes leave only bounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from countcost.api.notebook import display_parts
from countcost.api.results import Evaluation
from countcost.evaluation.bounds import findings
from countcost.report import as_frames, as_json, bounds_frames, bounds_terminal, bounds_text

display_parts(findings)


@dataclass(frozen=True, repr=False)
class BoundedEvaluation(Evaluation):
    """An evaluation in which every figure that the missing outcomes leave open is NaN or None."""

    @property
    def summary(self) -> str:
        """The answer in words."""
        return " ".join(bounds_text.paragraphs(self))

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return as_json.figures(self) | {"summary": self.summary}

    def to_text(self, details: bool = False, working: bool = False) -> str:
        """The result as the command line prints it, without the warnings.

        Parameters
        ----------
        details : bool, default False
            Show where every model's bounds come from.
        working : bool, default False
            Add the arithmetic, with the numbers in it.
        """
        text = bounds_terminal.evaluation(self, details)
        return f"{text}\n\n{bounds_terminal.working(self)}" if working else text

    def _learned_on(self, name: str) -> None:
        """There is no cost to promise."""

    def _makers(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        each = bounds_frames.tables(self).items()
        return {name: partial(as_frames.frame_of, rows) for name, rows in each if rows}

    def _page(self, how: Sequence[str]) -> str:
        from countcost.report.page import bounds

        return bounds.page(self, how)

    def _repr_html_(self) -> str:
        from countcost.report.page import bounds

        return bounds.fragment(self)
