"""Which column plays which part, and what each label in it means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from countcost.core.costs import Costs, bind, formula_cells, listed_classes
from countcost.core.errors import InputError, Notice, quote
from countcost.core.formulas import Formula
from countcost.core.labels import (
    Names,
    merged_spellings,
)
from countcost.policy.capacity import Capacity, parse_capacity
from countcost.policy.cases import Model
from countcost.policy.forced import Forced, parse_forced
from countcost.policy.rules import Context, DecisionRule
from countcost.problem.codings import (
    Coded,
    absent_texts,
    by_class_too,
    class_spellings,
    coded_text,
    label_codes,
    refuse_scores,
    settled_classes,
    with_blanks,
)
from countcost.problem.cut_off_dates import cut_off_in
from countcost.problem.given_costs import load_costs
from countcost.problem.incumbent import action_places, blamed_on_incumbent, seen_by
from countcost.problem.inputs import cost_formulas, limit_formulas, refuse_actual, rule_columns
from countcost.problem.models import given_models, probability_columns
from countcost.problem.options import Options
from countcost.problem.periods import coded_role
from countcost.problem.roles import ROLES
from countcost.problem.rows import Entries, Rows
from countcost.problem.source import CaseSource, Loaded
from countcost.problem.splits import RandomFolds

__all__ = ["CaseSource", "Coded", "Loaded", "Schema", "read_schema"]


@dataclass(frozen=True)
class Schema:
    """All that an engine needs to turn loaded columns into rows."""

    options: Options
    classes: tuple[str, ...]
    positive: str | None
    costs: Costs
    entries: Entries
    models: tuple[Model, ...]
    capacities: tuple[Capacity, ...]
    forced: tuple[Forced, ...]
    actual: Coded | None
    predicted: tuple[Coded, ...]
    # By keyword, the coding of each column of the roles that are read as codes.
    codes: Mapping[str, tuple[Coded, ...]]
    # Every column that is read as numbers.
    numbers: tuple[str, ...]
    # For each --proba model, all its columns, which must sum to 1 if there is one per class.
    proba_columns: Mapping[str, tuple[str, ...]]
    # The columns that formulas compare with text, and the categories that a rule looks up.
    texts: Mapping[str, Coded]
    # Those of scores, forced actions and required totals. Each is `rows.numbers[formula.text]`.
    formulas: tuple[Formula, ...]
    notices: tuple[Notice, ...]
    # The table's own names for all its columns.
    table_columns: tuple[str, ...]
    # How the incumbent reads the same loaded columns.
    incumbent: "Schema | None" = None

    def as_incumbent(self, rows: Rows) -> Rows:
        """Another schema's rows, as this one, which is its incumbent, decides them."""
        return seen_by(rows, self.entries, self.models[0].columns)

    @property
    def positive_place(self) -> int | None:
        """Where the positive class stands among the classes."""
        return None if self.positive is None else self.classes.index(self.positive)

    @property
    def score_columns(self) -> list[str]:
        """The columns of all the models' scores and probabilities."""
        return [c for model in self.models if model.kind != "predicted" for c in model.columns]

    @property
    def cost_formulas(self) -> list[Formula]:
        """The costs that are not plain numbers."""
        entries = (self.entries[k][a] for k, a, _ in formula_cells(self.costs))
        return [entry for entry in entries if isinstance(entry, Formula)]

    @property
    def capacity(self) -> Capacity | None:
        """The first capacity."""
        return next(iter(self.capacities), None)

    @property
    def period(self) -> Coded | None:
        """The periods of a capacity."""
        return self.codes["per"][0] if "per" in self.codes else None

    @property
    def periods(self) -> tuple[str, ...]:
        """The labels of the periods of `--time`, in order. `rows.role("time")` indexes them."""
        return self.codes["time"][0].names if "time" in self.codes else ()

    @property
    def split(self) -> RandomFolds:
        """What each fit learns from, and what it is charged on."""
        return RandomFolds(self.options.seed)

    def context(
        self,
        model: Model,
        flagging: int | None = None,
        class_weights: tuple[float, ...] | None = None,
    ) -> Context:
        """What a rule for one of the models is for."""
        positive = self.positive_place
        return Context(
            model, self.costs, positive, flagging, class_weights, self.capacities, self.forced
        )


class _Plan(NamedTuple):
    """The columns to load, and what makes a schema of them."""

    labels: list[str]
    numbers: list[str]
    settle: Callable[[Loaded], Schema]


def read_schema(source: CaseSource, options: Options) -> tuple[Schema, Loaded]:
    """Load the columns that the options need, and settle the classes, actions and models."""
    plan = _plan(source, options)
    if options.against is not None:
        plan = _with_incumbent(plan, source, options)
    loaded = source.load(plan.labels, plan.numbers, options)
    return plan.settle(loaded), loaded


def _with_incumbent(plan: _Plan, source: CaseSource, options: Options) -> _Plan:
    """One read serves both, so that they are charged on the same rows."""
    assert options.against is not None and options.actual is not None
    name, rule = options.against.name, options.against.rule
    numbers: list[str] = []
    labels, own = [name], None
    if rule is not None:
        with blamed_on_incumbent():
            weighed = Options(saved=rule, weight=options.weight, prevalence=options.prevalence)
            labels, numbers, own = _plan(source, weighed)
            for column in (*labels, *numbers):
                source.find(column)
    if source.find(options.actual) in map(source.find, (*labels, *numbers)):
        raise InputError(
            f"The incumbent reads the actual class, {quote(options.actual)}, which is not known "
            "when a case is decided. Give --against the actions that were taken."
        )

    def settle(loaded: Loaded) -> Schema:
        schema = plan.settle(loaded)
        if own is None:
            return replace(
                schema, incumbent=_of_column(schema, name, class_spellings(loaded, name))
            )
        with blamed_on_incumbent():
            old = own(loaded)
        action_places(old.costs, schema.costs)
        return replace(schema, incumbent=replace(old, notices=old.notices[len(loaded.notices) :]))

    return _Plan(_named([*plan.labels, *labels]), _named([*plan.numbers, *numbers]), settle)


def _of_column(schema: Schema, column: str, spellings: Sequence[str]) -> Schema:
    """A column of today's actions is a model's labels, which nothing limits or overrules."""
    actions = schema.costs.actions
    by_class = by_class_too(schema.classes, actions, schema.positive)
    try:
        codes = label_codes(column, spellings, actions, by_class)
    except InputError as error:
        raise InputError(
            f"--against takes the actions that were taken. {error} If the column is a score, save "
            "today's policy with --score, --threshold and --save-policy, and give that file."
        ) from None
    return replace(
        schema,
        options=Options(models=(("predicted", column),)),
        models=(Model(column, "predicted", (column,)),),
        predicted=(Coded(column, codes),),
        capacities=(),
        forced=(),
        formulas=(),
    )


def _plan(source: CaseSource, options: Options) -> _Plan:
    actual, rule = options.actual, options.saved
    declared = source.declared_classes(actual) if actual is not None else None
    costs = rule.costs if rule else load_costs(options.costs, options.classes or declared)
    if rule is not None:
        options = replace(options, positive=_saved_positive(rule, options.positive))
    models = given_models(source, options)
    predicted = [model.source for model in models if model.kind == "predicted"]
    scores = [model.source for model in models if model.kind == "score" and not model.formula]
    patterns = [model for model in models if model.kind == "proba"]

    proba_columns = {}
    if patterns:
        # The columns to load depend on the classes, so those may need a look of their own.
        seen = list(declared or ())
        if actual is not None and not (options.classes or listed_classes(costs)):
            seen += class_spellings(
                source.load([actual, *predicted], [], options), actual, *predicted
            )
        early = settled_classes(options, costs, declared, seen, ordered=bool(rule))
        proba_columns = {m.name: probability_columns(source, m, options, *early) for m in patterns}

    formulas = cost_formulas(source, costs)
    by_use = {
        "cost": list(formulas.values()),
        "score": [model.formula for model in models if model.formula],
        **limit_formulas(source, options),
    }
    refuse_actual(source, actual, by_use)
    every = [formula for each in by_use.values() for formula in each]
    compared = [pair for formula in every for pair in formula.texts]
    # Spelt as formulas spell them, so that a column in both is one input of the policy.
    options = replace(options, adjust_for=tuple(_named([*map(source.find, options.adjust_for)])))
    more_numbers, categories = rule_columns(source, options)
    cut_off = cut_off_in(options.test)
    texts = _named(
        [*(column for column, _ in compared), *categories, cut_off.column if cut_off else None]
    )
    # Messages name columns in the order of reading, in which segments come first.
    roles = options.columns_read_as("code", "exact")
    roles.sort(key=lambda pair: not ROLES[pair[0]].may_be_empty)
    labels = [actual, *predicted, *(column for _, column in roles), *texts]
    numbers = [*scores, *(column for _, column in options.columns_read_as("number"))]
    numbers += [column for columns in proba_columns.values() for column in columns]
    numbers += [column for formula in every for column in formula.columns]
    numbers += more_numbers

    def settle(loaded: Loaded) -> Schema:
        seen = class_spellings(loaded, *_named([actual, *predicted]))
        if actual is not None and not (options.classes or listed_classes(costs)):
            for column in predicted:
                refuse_scores(column, loaded.spellings(column), Names(loaded.spellings(actual)))
        classes, positive = (
            early
            if patterns
            else settled_classes(options, costs, declared, seen, ordered=bool(rule))
        )
        bound = bind(costs, classes, positive, source.columns)
        notices = list(loaded.notices)

        def coded(column: str, names: Sequence[str], fallback: Sequence[str] = ()) -> Coded:
            codes = label_codes(column, class_spellings(loaded, column), names, fallback)
            notices.extend(merged_spellings(list(codes), list(codes.values()), quote(column)))
            return with_blanks(Coded(column, codes), loaded.spellings(column), len(names))

        by_class = by_class_too(classes, bound.actions, positive)
        codes: dict[str, tuple[Coded, ...]] = {}
        for keyword, column in options.columns_read_as("code"):
            one, about = coded_role(source, loaded, options, keyword, column)
            codes[keyword] = (*codes.get(keyword, ()), one)
            notices += about
        text_codes = {column: coded_text(column, loaded.spellings(column)) for column in texts}
        if actual is not None:
            notices += absent_texts(compared, text_codes)
        return Schema(
            options=options,
            classes=classes,
            positive=positive,
            costs=bound,
            entries=_parsed(bound, formulas),
            models=tuple(m.model(classes, positive, proba_columns.get(m.name, ())) for m in models),
            capacities=_capacities(options, bound, codes.get("per", ())),
            forced=rule.forced
            if rule
            else tuple(parse_forced(t, bound.actions) for t in options.force),
            actual=coded(actual, classes) if actual is not None else None,
            predicted=tuple(coded(column, bound.actions, by_class) for column in predicted),
            codes=codes,
            numbers=tuple(_named(numbers)),
            proba_columns=proba_columns,
            texts=text_codes,
            formulas=tuple(every[len(formulas) :]),
            notices=tuple(notices),
            table_columns=tuple(source.columns),
        )

    return _Plan(_named(labels), _named(numbers), settle)


def _saved_positive(rule: DecisionRule, given: object) -> object:
    """A policy's positive class, which fixes the meaning of its scores."""
    if rule.positive is None:
        return given
    own = rule.costs.classes[rule.positive]
    if given is not None and Names(rule.costs.classes).index(given, "class") != rule.positive:
        raise InputError(f"The policy's positive class is {quote(own)}. Leave out --positive.")
    return own


def _named(columns: Sequence[str | None]) -> list[str]:
    return list(dict.fromkeys(column for column in columns if column is not None))


def _parsed(costs: Costs, formulas: Mapping[str, Formula]) -> Entries:
    entries: list[list[Any]] = [list(row) for row in costs.entries]
    for k, a, text in formula_cells(costs):
        entries[k][a] = formulas[text]
    return entries


def _capacities(options: Options, costs: Costs, per: Sequence[Coded]) -> tuple[Capacity, ...]:
    if options.saved:
        return options.saved.capacities
    given = parse_capacity(options.limits, costs.actions, options.per) if options.capacity else ()
    return tuple(replace(one, period=per[0].period if per else None) for one in given)
