"""What `monitor` returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from countcost.api.notebook import display_parts
from countcost.api.shown import Origin, Shown, with_warnings
from countcost.evaluation.monitoring import findings
from countcost.evaluation.monitoring.findings import MonitorFindings
from countcost.report import as_json, monitor_grids, monitor_text
from countcost.report.charts.watched import Watched

display_parts(findings, MonitorFindings)


@dataclass(frozen=True, repr=False)
class Monitoring(MonitorFindings, Shown):
    """What `monitor` returns. Its attributes are the keys of `to_dict()`; these are the main ones.

    Attributes
    ----------
    promised
        The `mean_cost` and `interval` that the policy's file promises.
    periods
        Each period's `mean_cost`, `action_shares`, `drift` and `alarm`, in time order.
    alarm
        `since` when the cost has been above the promise, or None if no alarm is on.
    gate
        Whether the gate `passed`, if one was asked for.
    warnings
        Each warning's `code` and `message`.
    """

    _origin: Origin

    @property
    def summary(self) -> str:
        """The answer in words."""
        return monitor_text.summary(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return {"format": as_json.FORMAT, **as_json.plain(self), "summary": self.summary}

    def to_text(self, details: bool = False) -> str:
        """The result as the command line prints it, without the warnings.

        Parameters
        ----------
        details : bool, default False
            Show every period, and not only the latest.
        """
        return monitor_grids.text(self, details)

    def _subject(self) -> Watched:
        return Watched(self)

    def _makers(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        return monitor_grids.makers(self)

    def _python_call(self) -> Sequence[str]:
        from countcost.report.page import monitoring

        return monitoring.python_call(self._origin.reading)

    def _page(self, how: Sequence[str]) -> str:
        from countcost.report.page import monitoring

        return monitoring.page(self, how)

    def _repr_html_(self) -> str:
        from countcost.report.page import monitoring

        return monitoring.fragment(self)

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)
