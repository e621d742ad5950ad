"""Which column plays which part, and what each label in it means."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from countcost.core.column_names import has_number
from countcost.core.costs import Costs, bind, listed_classes
from countcost.core.errors import InputError, Notice, listing, quote, suggest
from countcost.core.formulas import Formula, parse_formula
from countcost.core.labels import (
    NO_CODE,
    Names,
    check_class_count,
    code_key,
    find_codes,
    merged_spellings,
    settle_classes,
)
from countcost.policy.capacity import Capacity, parse_capacity
from countcost.policy.cases import Model
from countcost.policy.forced import Forced, condition_in, parse_forced
from countcost.policy.requirement import amount_in
from countcost.policy.rules import Context, DecisionRule
from countcost.problem.given_costs import load_costs
from countcost.problem.incumbent import action_places, blamed_on_incumbent, seen_by
from countcost.problem.models import given_models, probability_columns
from countcost.problem.options import Options, pairs_of
from countcost.problem.roles import ROLES, over_limit
from countcost.problem.rows import Entries, Rows
from countcost.problem.source import CaseSource, Loaded
from countcost.problem.splits import RandomFolds

__all__ = ["CaseSource", "Coded", "Loaded", "Schema", "read_schema"]

# Whole numbers with no more distinct values than this are categories to adjust for.
_FEW_VALUES = 12


@dataclass(frozen=True)
class Coded:
    """A column of labels, and the index that each of its spellings stands for."""

    column: str
    codes: Mapping[str, int]
    # For a role's column, the name of each index.
    names: tuple[str, ...] = ()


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
    # How the incumbent reads the same loaded columns.
    incumbent: "Schema | None" = None

    def as_incumbent(self, rows: Rows) -> Rows:
        """Another schema's rows, as this one, which is its incumbent, decides them."""
        return seen_by(rows, self.entries, self.models[0].columns)

    @property
    def capacity(self) -> Capacity | None:
        """The first capacity."""
        return next(iter(self.capacities), None)

    @property
    def segments(self) -> tuple[str, ...]:
        """The names of the segments."""
        return self.codes["by"][0].names if "by" in self.codes else ()

    @property
    def period(self) -> Coded | None:
        """The periods of a capacity."""
        return self.codes["per"][0] if "per" in self.codes else None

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
        positive = None if self.positive is None else self.classes.index(self.positive)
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
        weighed = Options(saved=rule, weight=options.weight, prevalence=options.prevalence)
        with blamed_on_incumbent():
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
            return replace(schema, incumbent=_of_column(schema, name, _spellings(loaded, name)))
        with blamed_on_incumbent():
            old = own(loaded)
        action_places(old.costs, schema.costs)
        return replace(schema, incumbent=replace(old, notices=old.notices[len(loaded.notices) :]))

    return _Plan(_named([*plan.labels, *labels]), _named([*plan.numbers, *numbers]), settle)


def _of_column(schema: Schema, column: str, spellings: Sequence[str]) -> Schema:
    """A column of today's actions is a model's labels, which nothing limits or overrules."""
    actions = schema.costs.actions
    codes = _codes(column, spellings, actions, _by_class(schema.classes, actions, schema.positive))
    return replace(
        schema,
        options=Options(models=(("predicted", column),)),
        models=(Model(column, "predicted", (column,)),),
        predicted=(Coded(column, codes),),
        capacities=(),
        forced=(),
        formulas=(),
    )


def _by_class(
    classes: Sequence[str], actions: Sequence[str], positive: str | None
) -> Sequence[str]:
    """With two of each, a model may predict the class where the action has another name."""
    return classes if len(classes) == len(actions) == 2 and positive else ()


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
            seen += _spellings(source.load([actual, *predicted], [], options), actual, *predicted)
        early = _classes(options, costs, declared, seen, ordered=bool(rule))
        proba_columns = {m.name: probability_columns(source, m, options, *early) for m in patterns}

    formulas = _cost_formulas(source, costs)
    by_use = {
        "cost": list(formulas.values()),
        "score": [model.formula for model in models if model.formula],
        **_limit_formulas(source, options),
    }
    _refuse_actual(source, actual, by_use)
    every = [formula for each in by_use.values() for formula in each]
    compared = [pair for formula in every for pair in formula.texts]
    more_numbers, categories = _rule_columns(source, options)
    texts = _named([*(column for column, _ in compared), *categories])
    # Messages name columns in the order of reading, in which segments come first.
    roles = options.columns_read_as("code", "exact")
    roles.sort(key=lambda pair: not ROLES[pair[0]].may_be_empty)
    labels = [actual, *predicted, *(column for _, column in roles), *texts]
    numbers = [*scores, *(column for _, column in options.columns_read_as("number"))]
    numbers += [column for columns in proba_columns.values() for column in columns]
    numbers += [column for formula in every for column in formula.columns]
    numbers += more_numbers

    def settle(loaded: Loaded) -> Schema:
        seen = _spellings(loaded, *_named([actual, *predicted]))
        if actual is not None and not (options.classes or listed_classes(costs)):
            for column in predicted:
                _refuse_scores(column, loaded.spellings(column), Names(loaded.spellings(actual)))
        classes, positive = (
            early if patterns else _classes(options, costs, declared, seen, ordered=bool(rule))
        )
        bound = bind(costs, classes, positive, source.columns)
        notices = list(loaded.notices)

        def coded(column: str, names: Sequence[str], fallback: Sequence[str] = ()) -> Coded:
            codes = _codes(column, loaded.spellings(column), names, fallback)
            notices.extend(merged_spellings(list(codes), list(codes.values()), quote(column)))
            return Coded(column, codes)

        by_class = _by_class(classes, bound.actions, positive)
        codes = {
            keyword: tuple(_role_codes(loaded, keyword, column) for column in columns)
            for keyword, columns in options.roles.items()
            if ROLES[keyword].read_as == "code"
        }
        text_codes = {column: _coded_text(column, loaded.spellings(column)) for column in texts}
        if actual is not None:
            notices += _absent_texts(compared, text_codes)
        return Schema(
            options=options,
            classes=classes,
            positive=positive,
            costs=bound,
            entries=[
                [formulas[e] if isinstance(e, str) else e for e in row] for row in bound.entries
            ],
            models=tuple(m.model(classes, positive, proba_columns.get(m.name, ())) for m in models),
            capacities=_capacities(options, bound),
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


def _spellings(loaded: Loaded, *columns: str) -> list[str]:
    seen = []
    for column in columns:
        spellings = loaded.spellings(column)
        check_class_count(len(spellings), f"The column {quote(column)}")
        seen += spellings
    return seen


def _refuse_scores(column: str, spellings: Sequence[str], classes: Names) -> None:
    """Predicted labels that are fractions, and no actual class, are scores."""
    strays = [s for s in spellings if re.fullmatch(r"-?\d*[.,]\d+", s) and classes.find(s) is None]
    if len(strays) > 2:
        raise InputError(
            f"The column {quote(column)} holds {listing(strays[:3])}, which look like scores and "
            "not labels. Give it as --score (score= in Python), or list the labels with --classes."
        )


def _classes(
    options: Options,
    costs: Costs | None,
    declared: Sequence[str] | None,
    seen: Sequence[str],
    ordered: bool,
) -> tuple[tuple[str, ...], str | None]:
    listed = options.classes or listed_classes(costs)
    if listed is None and options.actual is None and not seen:
        # Unlabelled cases name no class, and the actions need names all the same.
        positive = "1" if options.positive is None else str(options.positive)
        classes, _ = settle_classes([positive], positive=positive)
        return (*classes, f"not {positive}")[:2], positive
    if listed is None and declared is not None:
        names = Names(declared)
        places = {names.find(spelling) for spelling in seen}
        if None not in places and len(places) > 1:
            listed = tuple(label for k, label in enumerate(declared) if k in places)
    keep_order = ordered or options.classes is not None
    return settle_classes(seen, listed, options.positive, keep_order=keep_order)


def _cost_formulas(source: CaseSource, costs: Costs | None) -> dict[str, Formula]:
    texts = [e for row in (costs.entries if costs else ()) for e in row if isinstance(e, str)]
    return {text: parse_formula(text, source.columns) for text in texts}


def _limit_formulas(source: CaseSource, options: Options) -> dict[str, list[Formula]]:
    """The conditions of forced actions, and the amounts that requirements total."""
    saved = options.saved
    conditions = (
        [one.condition for one in saved.forced] if saved else map(condition_in, options.force)
    )
    amounts = [one.amount for one in saved.requirements] if saved else []
    amounts += map(amount_in, options.requirements)
    return {
        what: [parse_formula(text, source.columns, what) for text in texts if text]
        for what, texts in (("condition", conditions), ("amount", amounts))
    }


def _refuse_actual(
    source: CaseSource, actual: str | None, formulas: Mapping[str, Iterable[Formula]]
) -> None:
    for what, formula in ((what, one) for what, each in formulas.items() for one in each):
        if actual is not None and source.find(actual) in (*formula.columns, *dict(formula.texts)):
            remedy = "Give each class its own cost instead." if what == "cost" else "Leave it out."
            raise InputError(
                f"The {what} {quote(formula.text)} uses the actual class, which is not known when "
                f"a case is decided. {remedy}"
            )


def _rule_columns(source: CaseSource, options: Options) -> tuple[Sequence[str], Sequence[str]]:
    """The columns of numbers and of categories that the rule itself reads, or may learn to."""
    if options.saved is not None:
        return options.saved.number_columns, options.saved.text_columns
    if not options.adjust_for:
        return (), ()
    if options.actual and source.find(options.actual) in map(source.find, options.adjust_for):
        raise InputError(
            "--adjust-for names the actual class, which no new case has. Leave it out."
        )
    loaded = source.load(options.adjust_for, [], options)
    numbers = [column for column in options.adjust_for if _is_quantity(loaded.spellings(column))]
    return numbers, [column for column in options.adjust_for if column not in numbers]


def _is_quantity(spellings: Sequence[str]) -> bool:
    """Whether values are numbers, and not codes: a few whole ones, or some with a leading zero."""
    if not all(has_number([text]) and not re.match(r"\s*0\d", text) for text in spellings):
        return False
    return len(spellings) > _FEW_VALUES or not all(text.strip().isdigit() for text in spellings)


def _absent_texts(compared: Sequence[tuple[str, str]], texts: Mapping[str, Coded]) -> list[Notice]:
    return [
        Notice(
            "text_not_found",
            f"A formula compares {quote(column)} with {quote(text)}, which no case has there. "
            + suggest(text, texts[column].names),
        )
        for column, text in dict.fromkeys(compared)
        if code_key(text) not in map(code_key, texts[column].names)
    ]


def _codes(
    column: str, spellings: Sequence[str], names: Sequence[str], fallback: Sequence[str]
) -> dict[str, int]:
    first, second = Names(names), Names(fallback)
    codes = {}
    for spelling in spellings:
        code = first.find(spelling)
        if code is None and (other := second.find(spelling)) is not None:
            code = len(names) + other
        if code is None:
            raise InputError(
                f"The column {quote(column)} holds {quote(spelling)}, but the costs or --classes "
                f"allow only {listing(names)} there. Correct the label, or list it with its costs."
            )
        codes[spelling] = code
    return codes


def _role_codes(loaded: Loaded, keyword: str, column: str) -> Coded:
    role, spellings = ROLES[keyword], loaded.spellings(column)
    if len(spellings) > role.limit and not role.more_in_memory:
        raise InputError(
            f"The column {quote(column)} has {len(spellings):,} distinct values, and "
            + over_limit(keyword)
        )
    return _coded_text(column, spellings)


def _coded_text(column: str, spellings: Sequence[str]) -> Coded:
    names = find_codes(spellings)
    places = {code_key(name): place for place, name in enumerate(names)}
    return Coded(column, {s: places[code_key(s) or NO_CODE] for s in spellings}, names)


def _capacities(options: Options, costs: Costs) -> tuple[Capacity, ...]:
    capacities = options.saved.capacities if options.saved else ()
    if options.capacity:
        given = pairs_of(options.capacity, "--capacity", "review=200")
        capacities = parse_capacity(given, costs.actions, options.per)
    for capacity in capacities:
        if not capacity.is_share and (options.weight is not None or options.prevalence):
            raise InputError(
                "With --weight or --prevalence a row is not one case in deployment, so a capacity "
                f"must be a share, such as {quote(capacity.action + '=5%')}."
            )
    return capacities
