"""What `train` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from sklearn.pipeline import Pipeline

from countcost.api.notebook import display_parts
from countcost.api.shown import json_file, with_warnings
from countcost.evaluation import training_findings
from countcost.evaluation.training_findings import TrainingFindings
from countcost.learn.compare.features import TableReader
from countcost.learn.compare.folds import TrainingCases, fit_methods
from countcost.learn.estimators.base import CostClassifier
from countcost.report import candidates_text as report
from countcost.tables.writing import Where, format_of, whole_file

display_parts(training_findings, TrainingFindings)


@dataclass(frozen=True, eq=False, repr=False)
class Training(TrainingFindings):
    """What `train` returns.

    Its attributes are `estimator`, `predictions` and the keys of `to_dict()`, chiefly these.

    Attributes
    ----------
    candidates
        Each pairing of a model and a method, cheapest first, with its `mean_cost` and `interval`.
    verdict
        The `best` candidate, and those `too_close` to tell from it.
    expected
        The winner's cost and saving on new cases, allowing for luck in picking it.
    left_out
        The reason for each column that was not used as a feature.
    warnings
        Each warning's `code` and `message`.
    """

    _predictions: pl.DataFrame
    _winner: CostClassifier
    _cases: TrainingCases
    _reader: TableReader
    # The keywords that give it again, and the files that saving must not overwrite.
    _keywords: Mapping[str, Any]
    _inputs: tuple[Path, ...]

    @property
    def summary(self) -> str:
        """The answer in words."""
        return report.summary(self)

    @property
    def predictions(self) -> pl.DataFrame:
        """Each case's out-of-fold action under every candidate, as `evaluate` reads them.

        The ids, dates and ignored columns of the table come last.
        """
        return self._predictions

    @cached_property
    def estimator(self) -> Any:
        """The winner, refitted to every case when it is first used.

        It is a scikit-learn pipeline whose `predict` takes a raw table or its path.
        """
        fitted = fit_methods({"winner": self._winner}, self._cases)[0]["winner"]
        return Pipeline([("table", self._reader), ("winner", fitted)])

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return report.as_dict(self)

    def to_text(self, details: bool = False) -> str:
        """The result as the command line prints it, without the warnings.

        Parameters
        ----------
        details : bool, default False
            Show every candidate, and the features.
        """
        return report.as_text(self, details)

    def save(self, path: Where) -> None:
        """Write the page if the name ends in .html, or `to_dict()` if it ends in .json.

        Parameters
        ----------
        path : str or path
            The file to write. It may not be one that the result was read from.
        """
        from countcost.report.page import training

        if format_of(path, (".html", ".htm", ".json")) == ".json":
            with whole_file(path, inputs=self._inputs) as temporary:
                temporary.write_bytes(json_file(self.to_dict()))
        else:
            save_page(self, path, training.python_call(self, self._keywords))

    def _repr_html_(self) -> str:
        from countcost.report.page import training

        return training.fragment(self)

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)


def save_page(result: Training, path: Where, how: Sequence[str]) -> None:
    """Write the page. `how` holds the lines of the command or program that gives it again."""
    from countcost.report.page import training

    with whole_file(path, inputs=result._inputs) as temporary:
        temporary.write_bytes(training.page(result, how).encode())
