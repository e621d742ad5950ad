"""The policy that users save, load and apply."""

import json
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from countcost.api import shipping
from countcost.core.costs import Costs
from countcost.core.errors import InputError, printable, quote
from countcost.core.public import pickled_by_public_name
from countcost.engines.engine_table import engine_of
from countcost.policy import policy_file
from countcost.policy.policy_file import PolicyFile
from countcost.problem.options import Options
from countcost.report import part_grids, sentences
from countcost.tables.table import Table, open_table
from countcost.tables.writing import format_of, whole_file

if TYPE_CHECKING:
    from countcost.api.decisions import Decisions

MAX_POLICY_BYTES = 64 * 2**20


@pickled_by_public_name
@dataclass(frozen=True, repr=False)
class Policy:
    """A rule that turns one model's output into actions. `Evaluation.policy()` makes one."""

    _stored: PolicyFile
    _inputs: tuple[Path, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self._stored, PolicyFile):
            raise InputError("Open a policy with Policy.load(path), or get one from a result.")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Open a policy that `save` or `--save-policy` wrote.

        Parameters
        ----------
        path : str or path
            The policy's JSON file.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                f"A policy is one Policy or one file's path, not {quote(path)}. To compare "
                "several, evaluate each."
            )
        try:
            with Path(path).open("rb") as file:
                content = file.read(MAX_POLICY_BYTES + 1)
            if len(content) > MAX_POLICY_BYTES:
                raise InputError("it is too large to be a policy")
            return cls(policy_file.from_dict(json.loads(content)), (Path(path),))
        except OSError as error:
            reason = str(error.strerror).lower()
        except InputError as error:
            reason = str(error).rstrip(".")
        except (ValueError, RecursionError) as error:
            reason = f"it is damaged, or is not JSON ({error})"
        raise InputError(
            f"The policy {printable(os.fsdecode(path))} cannot be used: {reason}. "
            "A policy is the file that evaluate --save-policy writes."
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as JSON, whole or not at all.

        Parameters
        ----------
        path : str or path
            Where to write it. The name ends in .json.
        """
        format_of(path, (".json",))
        text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
        with whole_file(path, inputs=self._inputs) as temporary:
            temporary.write_text(text + "\n", encoding="utf-8")

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        return policy_file.to_dict(self._stored)

    @property
    def model(self) -> str:
        """The model's column or pattern."""
        return self._stored.rule.model.name

    @property
    def costs(self) -> Costs:
        """The costs that the policy was made for."""
        return self._stored.rule.costs

    @property
    def threshold(self) -> float | None:
        """The score from which a case is flagged, if the policy is one threshold."""
        return self._stored.rule.threshold

    def decide(
        self,
        data: Any,
        *,
        details: bool = False,
        prefix: str = "",
        sheet: str | None = None,
        if_missing: object = None,
    ) -> Any:
        """Every row and column of `data`, in order, with an `action` for each row.

        Where the policy has probabilities there is an `expected_cost` too. A pandas or Arrow table
        comes back as one. So does a DuckDB relation, or a Spark or Dask frame, lazily, unless the
        policy has a capacity that is not frozen. Anything else comes back as a Polars frame.

        Parameters
        ----------
        data : path, data frame or dict of columns
            The cases, with the model's columns and any that the costs or the capacity use.
        details : bool, default False
            Add the expected cost of every action, where the policy has probabilities.
        prefix : str, default ""
            Text to put before the new columns' names.
        sheet : str, optional
            The sheet to read, if `data` is a workbook.
        if_missing : label, optional
            The action for a row that lacks an input, or has a label that the policy does not know.
            Without it, such a row is refused or, on DuckDB, Spark and Dask, gets a null.
        """
        if engine_of(data) is not None:
            from countcost.api import lazy_decisions

            return lazy_decisions.by_policy(data, self._stored, details, prefix, sheet, if_missing)
        made = apply(self, open_table(data, sheet=sheet), details, prefix, None, if_missing)
        for notice in made.warnings:
            warnings.warn(notice.message, stacklevel=2)
        return made.added_to(data)

    def freeze(self) -> "Policy":
        """The policy with each capacity as the price at which it was met on average.

        A case then needs no batch, so `decide_one` and `to_sql` work, but a busy period can
        overflow. `to_dict()["frozen"]` says how often, and at what cost against the queue. A policy
        without a capacity comes back the same.
        """
        return Policy(policy_file.freeze(self._stored), self._inputs)

    def decide_one(self, case: Mapping[str, Any]) -> shipping.Decision:
        """One case's `action`, with its `probabilities` by class and `expected_costs` by action.

        The last two are None unless the policy has probabilities. The first call compiles the
        policy to plain arithmetic, so later ones take microseconds.

        Parameters
        ----------
        case : mapping
            The case's value in each column that the policy reads, as in `{"score": 640}`.
        """
        function = self._for_one_case
        if not hasattr(case, "keys"):
            raise InputError(
                f"A case maps columns to values, as in {{'score': 0.3}}, and is not {quote(case)}."
            )
        try:
            return shipping.Decision._make(function(case))
        except ValueError as error:
            raise InputError(printable(str(error))) from None
        except OverflowError:
            raise InputError("A power in a formula overflows in this case. Check it.") from None

    @cached_property
    def _for_one_case(self) -> Callable[[Mapping[str, Any]], Any]:
        return shipping.one_case_function(self._stored)

    def to_sql(
        self, dialect: str = "duckdb", table: str = "cases", *, if_missing: object = None
    ) -> str:
        """A SELECT of every column of a table, and of the `action` that `decide` gives each row.

        Parameters
        ----------
        dialect : str, default "duckdb"
            duckdb, postgres, spark or sqlite, which are tested; or bigquery, databricks, mysql,
            snowflake or trino.
        table : str, default "cases"
            The table or view of cases, with any schema, as in "risk.payments".
        if_missing : label, optional
            The action for a row that lacks an input. Without it, such a row gets NULL.
        """
        return shipping.as_sql(self._stored, dialect, table, if_missing)

    def explain(self, case: Mapping[str, Any] | None = None) -> str:
        """The policy as tables that people can read, or why it gives one case its action.

        Parameters
        ----------
        case : mapping, optional
            A value for each column that the policy reads.
        """
        from countcost.api.explain import explain

        text, notices = explain(self._stored, case)
        for notice in notices:
            warnings.warn(notice.message, stacklevel=2)
        return text

    def __getstate__(self) -> dict[str, Any]:
        return {"_stored": self.to_dict(), "_inputs": tuple(map(str, self._inputs))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = policy_file.from_pickle(state["_stored"])
        self.__dict__.update(_stored=stored, _inputs=tuple(map(Path, state["_inputs"])))

    def _repr_html_(self) -> str:
        from countcost.report.page import pieces

        return pieces.fragment([repr(self), *part_grids.blocks(self.costs)])

    def __repr__(self) -> str:
        return printable(f"Policy: {sentences.policy(self._stored.rule)}.")


def apply(
    policy: Policy,
    table: Table,
    details: bool,
    prefix: str,
    positive: object = None,
    if_missing: object = None,
) -> "Decisions":
    """Decide a table by a saved policy. A `positive` class must be the policy's own."""
    from countcost.api.decisions import decisions

    stored, capacity = policy._stored, policy._stored.rule.capacity
    weight = None
    if capacity is not None and stored.count is not None and table.has(stored.count):
        raise InputError(
            f"A capacity is filled case by case, but in {table.name} a row stands for several "
            "cases. Give one row per case, without the column of counts."
        )
    if capacity is not None and stored.weight is not None and table.has(stored.weight):
        weight = stored.weight
    options = Options(saved=stored.rule, weight=weight, positive=positive, folds=False)
    instead = shipping.missing_action(stored.rule, if_missing)
    return decisions(table, options, details, prefix, stored, instead)
