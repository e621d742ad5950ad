"""What the user asked for, before any data is read, and the combinations that are refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

from countcost.core.errors import InputError, quote, suggest
from countcost.policy.capacity import PERIODS, limit_of
from countcost.policy.cases import ModelKind
from countcost.policy.requirement import amount_in
from countcost.policy.rules import METHODS, DecisionRule
from countcost.problem.given_costs import CostsLike
from countcost.problem.incumbent import Against, margin_of
from countcost.problem.roles import ROLES, ColumnOptions

Settings: TypeAlias = Mapping[Any, Any] | str | Sequence[str] | None


@dataclass(frozen=True)
class Options(ColumnOptions):
    """The flags of a command. `saved` is a saved policy, which stands in for models and costs."""

    actual: str | None = None
    models: tuple[tuple[ModelKind, str], ...] = ()
    costs: CostsLike = None
    positive: object = None
    classes: tuple[str, ...] | None = None
    # One for every score, or else some by the model's name, and under "" one for the others.
    threshold: float | Mapping[str, float] | None = None
    rule: str | None = None
    prevalence: Settings | float = None
    capacity: Settings = None
    saved: DecisionRule | None = None
    seed: int = 0
    drop_missing: bool = False
    keep_unlabelled: bool = False
    threshold_probability: float | str | None = None
    adjust_for: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    confidence: float | str | None = None
    force: tuple[str, ...] = ()
    against: Against | None = None
    gate: float | str | None = None
    period: str | None = None
    test: str | None = None
    # Whether anything may be learned from the rows, so that they need folds.
    folds: bool = True
    # Whether a saved policy is being monitored. `period` is then for `time` alone, and `per_period`
    # for the column that the policy's required totals were learned with.
    watching: bool = False
    per_period: str | None = None

    def __post_init__(self) -> None:
        for name in ("rule", "prevalence", "capacity"):
            if getattr(getattr(self, name), "ndim", 0):
                raise InputError(f"{name}= takes no array. See help(countcost.evaluate).")
        for refused, reason in _REFUSED:
            if refused(self):
                raise InputError(reason)
        if self.gate is not None:
            margin_of(self.gate)

    @property
    def requirements(self) -> tuple[str, ...]:
        """Those that were given or else, where there are classes to check them by, a policy's."""
        own = self.saved.requirements if self.saved and (self.actual or self.watching) else ()
        return self.require or tuple(one.text for one in own)

    @property
    def limits(self) -> dict[Any, Any]:
        """Each capacity that was given, as it was typed, by its action."""
        return pairs_of(self.capacity, "--capacity", "review=200") if self.capacity else {}

    @property
    def is_split(self) -> bool:
        """Whether the rows to charge are a test set or later periods, and not random folds."""
        return not self.watching and (self.test is not None or self.time is not None)

    @property
    def keeps_unlabelled(self) -> bool:
        """Whether a row without an actual class is read. See `Rows.labelled`."""
        return self.actual is not None and (self.keep_unlabelled or self.propensity is not None)

    def threshold_of(self, model: str) -> float | None:
        """The threshold that was given for a model."""
        if isinstance(self.threshold, Mapping):
            return self.threshold.get(model, self.threshold.get(""))
        return self.threshold

    def learns(self, kind: ModelKind, model: str) -> bool:
        """Whether a model's rule is fitted to the file."""
        return kind != "predicted" and self.rule != "bayes" and self.threshold_of(model) is None

    def check_thresholds(self, kinds: Mapping[str, ModelKind]) -> None:
        """Refuse a threshold for a model that is not there, or that has no scores."""
        scored = [name for name, kind in kinds.items() if kind != "predicted"]
        for name in self.threshold if isinstance(self.threshold, Mapping) else ():
            if name and name not in scored:
                raise InputError(
                    f"There is a threshold for {quote(name)}, but no model with scores has that "
                    f"name. {suggest(name, scored)}"
                )

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The columns of each role that is in use. A saved capacity brings its own `per`."""
        named = {keyword: getattr(self, keyword) for keyword in ROLES}
        if self.saved and self.saved.capacity:
            named["per"] = self.saved.capacity.per
        return {
            keyword: tuple(given) if ROLES[keyword].repeatable else (given,)
            for keyword, given in named.items()
            if given not in (None, ())
        }

    def columns_read_as(self, *readings: str) -> list[tuple[str, str]]:
        """The keyword and column of each role that is read in one of these ways."""
        return [
            (keyword, column)
            for keyword, columns in self.roles.items()
            if ROLES[keyword].read_as in readings
            for column in columns
        ]

    @property
    def may_be_empty(self) -> tuple[str, ...]:
        """The columns whose empty cells are no gaps in any of the parts that they play."""
        coded = self.columns_read_as("code", "exact")
        models = [self.saved.model.name] if self.saved else [name for _, name in self.models]
        if self.against is not None:
            old = self.against.rule
            models += old.model.columns if old else [self.against.name]
        filled = {*models, *(c for key, c in coded if not ROLES[key].may_be_empty)}
        optional = [column for _, column in coded if column != self.actual]
        optional += [self.actual] if self.actual and self.keeps_unlabelled else []
        return tuple(column for column in optional if column not in filled)


def pairs_of(given: Settings, flag: str, example: str) -> dict[Any, Any]:
    """A mapping, from a mapping or from texts of the form NAME=VALUE."""
    if isinstance(given, Mapping):
        return dict(given)
    pairs = {}
    for text in given if isinstance(given, list | tuple) else [given]:
        name, _, value = str(text).rpartition("=")
        if not name or name.strip() in pairs:
            raise InputError(
                f"{flag} takes a name and a value, once each, such as {example}; not {quote(text)}."
            )
        pairs[name.strip()] = value
    return pairs


def _limits_cases(options: Options) -> bool:
    """Whether a capacity, given or saved, is a number of cases."""
    saved = options.saved.capacities if options.saved else ()
    given = options.limits.values()
    return not all([*(one.is_share for one in saved), *(limit_of(one)[1] for one in given)])


def _has_one_batch(options: Options) -> tuple[bool, bool]:
    """Whether a capacity, or else a required total, is for all the rows at once."""
    rules = (options.saved, options.against.rule if options.against else None)
    of_policy = any(rule and rule.capacity and not rule.capacity.per for rule in rules)
    if "per" in options.roles:
        return of_policy, False
    return of_policy or bool(options.capacity), any(map(amount_in, options.requirements))


def _has(options: Options, kind: ModelKind) -> bool:
    return any(kind == given for given, _ in options.models)


_REFUSED: tuple[tuple[Callable[[Options], object], str], ...] = (
    (
        lambda o: (
            o.saved
            and (o.models or o.costs or o.classes or o.capacity or (o.per and o.saved.capacity))
        ),
        "A saved policy holds its own model, classes, costs and capacity. Leave those options "
        "out, or leave out --policy.",
    ),
    (
        lambda o: o.saved and (o.threshold is not None or o.rule),
        "A saved policy is applied as it is. Leave out --threshold and --rule, or --policy.",
    ),
    (
        lambda o: not o.models and o.saved is None,
        "Name at least one model: its labels with --predicted COL, its scores with --score COL, "
        "or its probabilities with --proba 'p_{}' (predicted=, score= or proba= in Python).",
    ),
    (
        lambda o: len({name for _, name in o.models}) < len(o.models),
        "The same column is named as a model twice. Name each model once.",
    ),
    (
        lambda o: o.rule in ("predicted", "threshold") or o.rule not in (None, *METHODS),
        "The rule must be 'tuned', which learns from the file, or 'bayes', which trusts the "
        "probabilities.",
    ),
    (
        lambda o: o.threshold_of("") is not None and o.rule is not None,
        "--threshold fixes the policy and --rule chooses it. Give one or the other.",
    ),
    (
        lambda o: (
            (o.threshold is not None or o.rule) and not (_has(o, "score") or _has(o, "proba"))
        ),
        "--threshold and --rule turn scores into actions, and no model here has scores to turn. "
        "Leave them out, or name scores with --score or --proba.",
    ),
    (
        lambda o: o.adjust_for and not any(o.learns(*model) for model in o.models),
        "--adjust-for shifts a calibration that is learned from the file, and here none is. Name a "
        "--score or --proba, and leave out --threshold, --rule bayes and --policy.",
    ),
    (
        lambda o: o.per is not None and not (o.capacity or any(map(amount_in, o.requirements))),
        "--per says what a capacity applies to, or a required total. Add one, such as --capacity "
        "review=200.",
    ),
    (
        lambda o: o.period not in (None, *PERIODS),
        "The period must be day, week, month, quarter or year.",
    ),
    (
        lambda o: o.period is not None and o.time is None and o.per is None,
        "--period puts the dates of --time or --per into periods. Name the column of dates with "
        "one of those. A saved policy's capacity has its own period.",
    ),
    (
        lambda o: o.test is not None and not (isinstance(o.test, str) and o.test.strip()),
        "--test takes a condition on the table's columns, such as 'split == \"test\"' or "
        "'year >= 2016' (as text, in Python).",
    ),
    (
        lambda o: o.test is not None and o.time is not None,
        "--test and --time each say which rows to learn from. Give one or the other. To follow "
        "one policy through time, save it and give it to countcost monitor.",
    ),
    (
        lambda o: o.is_split and o.time is not None and _has_one_batch(o)[0],
        "With --time, a capacity cannot be shared among all the periods at once. Say what it is "
        "for with --per, which may be the column of --time. A saved policy must have been made "
        "with --per; countcost monitor takes any.",
    ),
    (
        lambda o: o.is_split and _has_one_batch(o)[1],
        "With --test or --time, a required total needs --per to say what it is for, since the "
        "rows that are learned from and those that are charged are not as many.",
    ),
    (
        lambda o: o.is_split and o.keeps_unlabelled,
        "--test and --time need every outcome, so they do not go with --keep-unlabelled or "
        "--propensity. Save a policy from the earlier rows, and judge it on the later ones with "
        "--policy, or with countcost monitor.",
    ),
    (
        lambda o: o.confidence is not None and not o.requirements,
        "--confidence says how sure the requirements must be. Add one with --require. Intervals "
        "are always at 95%.",
    ),
    (
        lambda o: o.saved and o.force,
        "A saved policy holds its own forced actions. Leave out --force, or leave out --policy.",
    ),
    (
        lambda o: o.capacity and _has(o, "predicted"),
        "A capacity goes to the cases that gain most, and predicted labels do not say which "
        "those are. Use --score or --proba, or leave out --capacity.",
    ),
    (
        lambda o: (o.weight is not None or o.prevalence) and _limits_cases(o),
        "With --weight or --prevalence a row is not one case in deployment, so a capacity must be "
        "a share, such as review=5%.",
    ),
    (
        lambda o: o.keeps_unlabelled and not o.watching and o.prevalence,
        "--prevalence weighs each case by its class, which the cases of --keep-unlabelled and "
        "--propensity lack. Give their sampling weights with --weight. A saved policy with a "
        "capacity brings its own prevalence, so judge that on labelled cases.",
    ),
    (
        lambda o: not isinstance(o.seed, Integral) or o.seed < 0,
        "The seed must be a whole number, 0 or more.",
    ),
)
