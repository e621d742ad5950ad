"""What every result can do: show itself, and save its page and charts."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, overload

import polars as pl

from countcost.api.notebook import displayed
from countcost.api.to_pandas import to_pandas
from countcost.core.column_names import column_key
from countcost.core.errors import InputError, Notice, suggest
from countcost.evaluation.findings import Findings
from countcost.evaluation.lift_findings import LiftFindings
from countcost.policy.policy_file import PolicyFile
from countcost.policy.probes import inputs
from countcost.policy.renaming import renamed
from countcost.problem.options import Options
from countcost.report import (
    as_frames,
    incumbent_text,
    lift_text,
    terminal,
)
from countcost.report.charts import catalogue
from countcost.report.notices import warning_lines
from countcost.report.page.reproduce import python_call
from countcost.tables.writing import Where, check_output, format_of, whole_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes


Model = TypeVar("Model")


@dataclass(frozen=True)
class Origin:
    """Where a result came from: its options, and the files that saving must not overwrite.

    `reading` holds the keywords that said how to read those files. `frozen` says what freezing
    did, if the policy that was judged is a frozen one.
    """

    options: Options
    inputs: tuple[Path, ...]
    reading: Mapping[str, Any] = field(default_factory=dict)
    stems: tuple[str, ...] = ()
    frozen: Mapping[str, Any] | None = None

    def for_one_file(self, stored: PolicyFile) -> PolicyFile:
        """A policy that reads `score`, where these files were joined and it read `score@first`.

        One that reads both `score@first` and `score@second` keeps its names, to tell them apart.
        """
        if not self.stems:
            return stored
        # A name ends with its text, a backtick, an entry's place, or an argument of a requirement.
        marks = re.compile(rf"@(?:{'|'.join(map(re.escape, self.stems))})(?=\s*(?:$|[`[,)]))")
        plain = partial(marks.sub, "")
        marked = list(filter(marks.search, inputs(stored.rule, stored.columns)))
        before, after = ({*map(column_key, names)} for names in (marked, map(plain, marked)))
        return renamed(stored, plain) if len(after) == len(before) else stored


def reading_of(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's keywords that say how its files are read."""
    return {key: keywords[key] for key in ("sheet", "id", "no_header", "missing") if keywords[key]}


class Shown:
    """The summary, charts, tables and files of a result."""

    _origin: Origin

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        """The answer in words."""
        found = _subject(self).found
        if isinstance(found, Findings):
            return incumbent_text.summary(found)
        return lift_text.best_depth(found)

    @property
    def charts(self) -> tuple[str, ...]:
        """The names that `plot` takes for this result."""
        return catalogue.names(self._subject())

    @property
    def tables(self) -> tuple[str, ...]:
        """The names that `table` takes for this result."""
        return tuple(self._makers())

    def plot(self, name: str, ax: "Axes | None" = None) -> "Axes":
        """Draw one of `charts` on `ax`, or on a new pyplot figure, and return the axes.

        Parameters
        ----------
        name : str
            The chart's name.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on.
        """
        from countcost.report.charts import drawing

        return drawing.plot(self._subject(), name, ax)

    @overload
    def table(self, name: str, *, pandas: Literal[False] = False) -> pl.DataFrame: ...
    @overload
    def table(self, name: str, *, pandas: bool) -> Any: ...
    def table(self, name: str, *, pandas: bool = False) -> Any:
        """One of `tables`, as a Polars data frame at full precision.

        Parameters
        ----------
        name : str
            The table's name.
        pandas : bool, default False
            Give a pandas data frame instead. It does not need PyArrow.
        """
        frame = as_frames.table(self._makers(), name)
        return to_pandas(frame) if pandas else frame

    def save(self, path: Where) -> None:
        """Write the page if the name ends in .html, or `to_dict()` if it ends in .json.

        Parameters
        ----------
        path : str or path
            The file to write. It may not be one that the result was read from.
        """
        if format_of(path, (".html", ".htm", ".json")) == ".json":
            _write(self, path, json_file(self.to_dict()))
        else:
            save_page(self, path, self._python_call())

    def _subject(self) -> Any:
        """What the charts are drawn from."""
        return _subject(self)

    def _python_call(self) -> Sequence[str]:
        """The lines of a program that gives the result again."""
        origin = self._origin
        found, is_frozen = _subject(self).found, origin.frozen is not None
        return python_call(found, origin.options, origin.inputs, origin.reading, is_frozen)

    def _makers(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        return as_frames.makers(_found(self), self._origin.options.seed)

    def _page(self, how: Sequence[str]) -> str:
        from countcost.report.page import rendering

        found, options = _subject(self).found, self._origin.options
        return rendering.page(found, options.seed, how, options.threshold_probability)

    def _repr_html_(self) -> str:
        from countcost.report.page import rendering

        return rendering.fragment(_subject(self).found, self._origin.options.threshold_probability)


def json_file(values: dict[str, Any]) -> bytes:
    """A result's `to_dict()` as it is saved."""
    return (json.dumps(values, indent=2, allow_nan=False) + "\n").encode()


def save_page(result: Shown, path: Where, how: Sequence[str]) -> None:
    """Write the page. `how` holds the lines of the command or program that gives it again."""
    check_output(path, result._origin.inputs)
    _write(result, path, result._page(how).encode())


def check_chart(result: Shown, name: str) -> None:
    """Refuse a chart that does not apply."""
    catalogue.check(name, result._subject())


def save_chart(result: Shown, name: str, path: Where) -> list[Notice]:
    """Write a chart in the format that the path's suffix names, and give any warning about it."""
    from countcost.report.charts import drawing

    content, notices = drawing.render(
        result._subject(), name, format_of(path, catalogue.FORMATS)[1:]
    )
    _write(result, path, content)
    return notices


def _found(shown: Shown) -> Findings | LiftFindings:
    return cast("Findings | LiftFindings", shown)


def _subject(shown: Shown) -> catalogue.Subject:
    """What the charts and the page draw. They read any incumbent from its own attribute."""
    found = _found(shown)
    found = incumbent_text.among_models(found) if isinstance(found, Findings) else found
    return catalogue.Subject(found, shown._origin.options.seed)


def _write(result: Shown, path: Where, content: bytes) -> None:
    with whole_file(path, inputs=result._origin.inputs) as temporary:
        temporary.write_bytes(content)


def named_model(name: object, models: Mapping[str, Model]) -> Model:
    """One of a result's models, which the user asked for by name."""
    if not isinstance(name, str) or name not in models:
        raise InputError(f"There is no such model. {suggest(str(name), models)}")
    return models[name]


def parts_of(found: Any) -> dict[str, Any]:
    """The fields of some findings, to make the public result from."""
    return {one.name: displayed(getattr(found, one.name)) for one in fields(found)}


def with_warnings(text: str, warnings: Iterable[Notice]) -> str:
    """A result's text with its warnings below."""
    below = terminal.paragraphs(warning_lines(warnings))
    return f"{text}\n\n{below}" if below else text
