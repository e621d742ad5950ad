"""The columns that a stored policy reads, worked out without a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from countcost.core.column_names import ELEMENT, column_key, matching_columns
from countcost.core.types import Column
from countcost.engines.export.graph import Graph
from countcost.engines.tracing import Expr
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule
from countcost.policy.stored_formulas import formula_of


@dataclass(frozen=True)
class Input:
    """A column, or with a `place` one entry of its vectors. `labels` is as `label_tables` gives."""

    column: str
    place: int | None = None
    labels: tuple[dict[str, int], ...] = ()

    @property
    def name(self) -> str:
        return self.column if self.place is None else f"{self.column}[{self.place}]"


def label_tables(rule: DecisionRule) -> tuple[dict[str, int], ...]:
    """What a predicted label may be: an action or else, with two of each, a class."""
    actions, classes = rule.costs.actions, rule.costs.classes
    tables = [{name: code for code, name in enumerate(actions)}]
    if len(classes) == len(actions) == 2 and rule.positive is not None and classes != actions:
        tables.append({name: code for code, name in enumerate(classes, len(actions))})
    return tuple(tables)


class TracedCases:
    """Cases whose columns are expressions. `inputs` lists those that have been asked for."""

    def __init__(self, stored: PolicyFile) -> None:
        self.ops, self._stored = Graph(), stored
        self._known: Sequence[str] | None = stored.columns
        # Where the file lists no columns, the first spelling of each stands for it.
        self._spelt: dict[str, str] = {}
        self.inputs: dict[int, Expr] = {}
        self.numbers = _Numbers(self)

    @property
    def predicted(self) -> Mapping[str, Column]:
        rule = self._stored.rule
        name = rule.model.columns[0]
        read = Input(self._own(name), labels=label_tables(rule))
        return {name: self._input("label", read)}

    @cached_property
    def costs(self) -> list[list[Column]]:
        costs = self._stored.rule.costs
        return [
            [
                self.ops.name(self._formula(entry), f"cost_{action}_if_{label}")
                if isinstance(entry, str)
                else entry
                for action, entry in zip(costs.actions, row, strict=True)
            ]
            for label, row in zip(costs.classes, costs.entries, strict=True)
        ]

    def lookup(self, column: str, values: Mapping[str, float], default: float = 0.0) -> Column:
        return self.ops.lookup(self.text(column), values, default)

    def text(self, column: str) -> Expr:
        return self._input("text", Input(self._own(column)))

    def number(self, name: str) -> Column:
        """A column of numbers, or else a formula."""
        rule = self._stored.rule
        is_model = name in rule.model.columns
        if entry := self._entry(name):
            return self._input("number", entry)
        is_column = is_model and (rule.model.kind != "score" or rule.model.source is None)
        if is_column or matching_columns(name, self._known or rule.number_columns):
            return self._column(name)
        value = self._formula(name)
        return self.ops.name(value, "model_score" if is_model else "formula", always=False)

    def _input(self, operation: str, read: Input) -> Expr:
        made = self.ops.expr(operation, "float" if operation == "number" else "int", read)
        self.ops.name(made, read.name)
        return self.inputs.setdefault(id(made), made)

    def _own(self, name: str) -> str:
        """The table's own spelling."""
        if found := matching_columns(name, self._known or ()):
            return found[0]
        return self._spelt.setdefault(column_key(name), name)

    def _column(self, name: str) -> Expr:
        return self._input("number", Input(self._own(name)))

    def _entry(self, name: str) -> Input | None:
        """The entry of a vector that a name such as "p[1]" means, unless a column has that name."""
        model, found = self._stored.rule.model, ELEMENT.fullmatch(name)
        if found is None or self._stored.format == 1:
            return None
        if self._known is not None:
            is_entry = not matching_columns(name, self._known) and bool(
                matching_columns(found[1], self._known)
            )
        else:
            is_entry = name in model.columns
        return Input(self._own(found[1]), int(found[2])) if is_entry else None

    def _formula(self, text: str) -> Column:
        formula = formula_of(text, self._known)
        columns = {name: self._column(name) for name in formula.columns}
        for column, _ in formula.texts:
            self.text(column)
        return formula.evaluate(columns, self.ops, self.lookup)


@dataclass(frozen=True)
class _Numbers(Mapping[str, Column]):
    """Each is traced when it is asked for, so a rule may ask for any column or formula."""

    cases: TracedCases

    def __getitem__(self, name: str) -> Column:
        return self.cases.number(name)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0
