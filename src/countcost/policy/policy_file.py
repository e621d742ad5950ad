"""Policies as JSON. docs/policies.md describes the format, which later releases must open."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, get_args

from countcost.core.costs import Costs, as_profit, is_profit
from countcost.core.errors import InputError, quote
from countcost.policy import freezing, stored_record
from countcost.policy.adjusted_rules import AdjustedRule, CutOffRule
from countcost.policy.capacity import PERIODS, Capacity
from countcost.policy.cases import Model, ModelKind
from countcost.policy.forced import Forced
from countcost.policy.requirement import parse_requirement
from countcost.policy.rules import (
    METHODS,
    Context,
    DecisionRule,
    ExpectedCostRule,
    LabelRule,
    ThresholdRule,
)
from countcost.policy.stored_parts import PARTS
from countcost.policy.stored_values import is_names, is_number, is_numbers, is_text, with_keys

FORMAT = 2
# The kinds of rule that a file may hold.
STORED: tuple[type[DecisionRule], ...] = (
    LabelRule,
    ThresholdRule,
    ExpectedCostRule,
    AdjustedRule,
    CutOffRule,
)
_MARK = "countcost policy"
_KEYS = (
    *("format", "type", "rule", "model", "classes", "actions", "positive", "flagging_action"),
    *("costs", "unit", "threshold", "calibration", "prevalence", "class_factors", "capacity"),
    *("weight", "count", "score_range"),
)
_MODEL_KEYS = ("name", "kind", "columns")
# The keys that format 2 adds, each with the value that leaves a policy as format 1 meant it.
_SINCE_2: dict[str, Any] = {"profit": False} | dict.fromkeys(
    (
        *("scaling", "shifts", "cut_offs", "capacities", "forced", "requirements", "confidence"),
        *("prices", "action_prices", "frozen", "learned_on"),
    )
)


def _from_1(data: dict[str, Any]) -> dict[str, Any]:
    model = with_keys(with_keys(data, _KEYS, "it")["model"], _MODEL_KEYS, "its 'model'")
    return data | _SINCE_2 | {"model": model | {"source": None}}


# By format: how a file of that format becomes one of the next, which decides the same.
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_1}


@dataclass(frozen=True)
class PolicyFile:
    """A decision rule, and what is worth knowing of the file that it was made on.

    `format` is the one that it was opened from.
    """

    rule: DecisionRule
    prevalence: Mapping[str, float] | None = None
    weight: str | None = None
    count: str | None = None
    score_range: tuple[float, float] | None = None
    # What `freeze` needs, and what the policy was learned on, as plain JSON values.
    frozen: Mapping[str, Any] | None = None
    learned_on: Mapping[str, Any] | None = None
    format: int = field(default=FORMAT, compare=False)

    @property
    def is_frozen(self) -> bool:
        """Whether prices have taken the place of its capacities."""
        return self.frozen is not None and not self.rule.capacities

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The table's own names for the columns that the policy reads."""
        return tuple(self.learned_on["columns"]) if self.learned_on else None

    @property
    def quantiles(self) -> Mapping[str, Sequence[float]] | None:
        """The 5th, 25th, 50th, 75th and 95th percentiles of the numbers among them, roughly."""
        known = self.learned_on and self.learned_on["quantiles"].items()
        return None if not known else {column: values for column, values in known if values}


def freeze(stored: PolicyFile) -> PolicyFile:
    """The policy with prices in place of any capacities. `frozen` still says what that changed."""
    if not stored.rule.capacities:
        return stored
    if stored.frozen is None:
        raise InputError(
            "This policy does not hold the prices at which its capacity is met, as lift and "
            "release 1.0 do not work them out. Add them from labelled cases, with countcost "
            "evaluate FILE --actual COL --policy OLD.json --save-policy NEW.json."
        )
    learned_on, extra = stored.learned_on, stored.frozen["mean_cost"]
    if extra is None:
        learned_on = None
    elif learned_on is not None:
        interval = learned_on["interval"] and [end + extra for end in learned_on["interval"]]
        promise = {"mean_cost": learned_on["mean_cost"] + extra, "interval": interval}
        learned_on = {**learned_on, **promise}
    rule = freezing.frozen_rule(stored.rule, stored.frozen)
    return replace(stored, rule=rule, learned_on=learned_on)


def to_dict(stored: PolicyFile) -> dict[str, Any]:
    """The policy as strict JSON values.

    One from format 1 stays in it while that says everything, so release 1.0 can still open it.
    """
    data = _in_present_format(stored)
    model = {key: data["model"][key] for key in _MODEL_KEYS}
    first = {key: data[key] for key in _KEYS} | {"format": 1, "model": model}
    return first if stored.format == 1 and migrated(first) == data else data


def _in_present_format(stored: PolicyFile) -> dict[str, Any]:
    rule, costs = stored.rule, stored.rule.costs
    own = dict.fromkeys(PARTS) | {key: PARTS[key].write(x) for key, x in rule.entries().items()}
    return {
        "format": FORMAT,
        "type": _MARK,
        "rule": rule.method,
        "model": {
            "name": rule.model.name,
            "kind": rule.model.kind,
            "columns": list(rule.model.columns),
            "source": rule.model.source,
        },
        "classes": list(costs.classes),
        "actions": list(costs.actions),
        "positive": rule.positive_class,
        "flagging_action": None if rule.flagging is None else costs.actions[rule.flagging],
        "costs": costs.to_dict(),
        "unit": costs.unit,
        "prevalence": stored.prevalence and dict(stored.prevalence),
        "class_factors": rule.class_weights
        and dict(zip(costs.classes, rule.class_weights, strict=True)),
        "capacity": rule.capacity and _written(rule.capacity),
        "weight": stored.weight,
        "count": stored.count,
        "score_range": stored.score_range and list(stored.score_range),
        "profit": is_profit(costs),
        **own,
        "capacities": [_written(one) for one in rule.capacities] if rule.capacities[1:] else None,
        "forced": [asdict(one) for one in rule.forced] or None,
        "requirements": [one.text for one in rule.requirements] or None,
        "confidence": rule.confidence if rule.requirements else None,
        "prices": list(getattr(rule, "prices", ())) or None,
        "action_prices": list(getattr(rule, "action_prices", ())) or None,
        "frozen": stored.frozen and dict(stored.frozen),
        "learned_on": stored.learned_on and dict(stored.learned_on),
    }


def _written(capacity: Capacity) -> dict[str, Any]:
    return {key: x for key, x in asdict(capacity).items() if key != "period" or x is not None}


def from_pickle(data: Mapping[str, Any]) -> PolicyFile:
    """The policy that a pickle holds as `to_dict` wrote it, in this release or an earlier one."""
    try:
        # Through JSON, which makes plain numbers of NumPy's and lists of tuples.
        return from_dict(json.loads(json.dumps(data)), reads_a_table=False)
    except InputError as error:
        raise InputError(f"The pickled decision rule cannot be used: {error}.") from None


def migrated(data: Any) -> dict[str, Any]:
    """A stored policy of any format so far, in the present one."""
    if not isinstance(data, dict) or "format" not in data:
        raise InputError("it is not a policy")
    if type(data["format"]) is int and data["format"] > FORMAT:
        raise InputError(
            f"it has format {data['format']}, and this release reads up to format {FORMAT}, so "
            "it needs a newer countcost"
        )
    if data.get("type") != _MARK:
        raise InputError("it is not a policy")
    if type(data["format"]) is not int or data["format"] < 1:
        raise InputError("its 'format' is damaged")
    for older in range(data["format"], FORMAT):
        data = _MIGRATIONS[older](data) | {"format": older + 1}
    return with_keys(data, (*_KEYS, *_SINCE_2), "it")


def from_dict(data: Any, *, reads_a_table: bool = True) -> PolicyFile:
    """Check every part of a stored policy. The refusal is a clause, to follow the file's name.

    A classifier's rule reads no table, and has scores only for the classes that it has met.
    """
    given, data = data, migrated(data)

    def part(key: str, is_sound: Callable[[Any], object], optional: bool = True) -> Any:
        if not (data[key] is None and optional) and not is_sound(data[key]):
            raise InputError(f"its {quote(key)} is damaged")
        return data[key]

    classes, actions = (part(key, is_names, optional=False) for key in ("classes", "actions"))
    table = with_keys(data["costs"], classes, "its 'costs'")
    rows = {label: with_keys(table[label], actions, "its 'costs'") for label in classes}
    costs = Costs(rows, part("unit", is_text))
    if part("profit", lambda value: isinstance(value, bool), optional=False):
        costs = as_profit(costs)
    positive = part("positive", lambda value: value in classes)
    flagging = part("flagging_action", lambda value: value in actions)

    def per_class(key: str, is_sound: Callable[[float], bool]) -> Any:
        found = part(key, lambda value: with_keys(value, classes, f"its {quote(key)}"))
        part(key, lambda value: all(is_number(x) and is_sound(x) for x in value.values()))
        return found and {label: found[label] for label in classes}

    class_weights = per_class("class_factors", lambda weight: weight > 0)
    model = with_keys(data["model"], (*_MODEL_KEYS, "source"), "its 'model'")
    part("model", lambda m: is_text(m["name"]) and m["kind"] in get_args(ModelKind))
    part("model", lambda m: is_names(m["columns"]))
    part("model", lambda m: m["source"] is None or is_text(m["source"]))
    capacity = part("capacity", lambda value: _is_capacity(value, actions))
    capacities = part("capacities", lambda value: _are_capacities(value, capacity, actions))
    forced = part("forced", lambda value: _are_forced(value, actions))
    context = Context(
        Model(model["name"], model["kind"], tuple(model["columns"]), model["source"]),
        costs,
        None if positive is None else classes.index(positive),
        None if flagging is None else actions.index(flagging),
        tuple(class_weights.values()) if class_weights else None,
        tuple(Capacity(**one) for one in capacities or filter(None, [capacity])),
        tuple(Forced(**one) for one in forced or ()),
    )
    part("confidence", lambda _: data["requirements"])
    if texts := part("requirements", is_names):
        context = replace(
            context,
            requirements=tuple(
                parse_requirement(text, costs, context.positive, context.flagging) for text in texts
            ),
            confidence=part("confidence", lambda x: is_number(x) and 0.5 <= x < 1, optional=False),
        )
    method = part("rule", lambda value: value in METHODS, optional=False)
    own = {key: PARTS[key].read(data[key]) for key in PARTS if data[key] is not None}
    if damaged := [key for key, value in own.items() if value is None]:
        raise InputError(f"its {quote(damaged[0])} is damaged")
    kinds = (kind.from_entries(context, method, own) for kind in STORED)
    rule = next(filter(None, kinds), None)
    if rule is None or (reads_a_table and not _is_whole(context)):
        raise InputError("its rule, model, threshold and calibration do not fit together")
    for key, size in (("prices", len(rule.requirements)), ("action_prices", len(actions))):
        if (prices := part(key, is_numbers)) is not None:
            if len(prices) != size or not isinstance(rule, ExpectedCostRule):
                raise InputError(f"its {quote(key)} is damaged")
            priced: dict[str, Any] = {key: tuple(prices)}
            rule = replace(rule, **priced)
    ends = part("score_range", lambda value: is_numbers(value) and len(value) == 2)
    return PolicyFile(
        rule,
        per_class("prevalence", lambda share: 0 <= share < 1),
        part("weight", is_text),
        part("count", is_text),
        (ends[0], ends[1]) if ends else None,
        part("frozen", lambda value: freezing.is_sound(value, rule)),
        part("learned_on", lambda value: stored_record.is_sound(value, rule)),
        given["format"],
    )


def _are_capacities(value: Any, first: Any, actions: Sequence[str]) -> bool:
    if not isinstance(value, list) or not all(_is_capacity(one, actions) for one in value):
        return False
    is_each_once = len({one["action"] for one in value}) == len(value) < len(actions)
    periods = {(one["per"], one.get("period")) for one in value}
    return is_each_once and value[:1] == [first] and len(periods) == 1


def _are_forced(value: Any, actions: Sequence[str]) -> bool:
    return isinstance(value, list) and all(
        with_keys(one, ("action", "condition"), "its 'forced'")["action"] in actions
        and is_text(one["condition"])
        for one in value
    )


def _is_capacity(value: Any, actions: Sequence[str]) -> bool:
    keys = ("action", "limit", "is_share", "per")
    more = ("period",) if isinstance(value, dict) and "period" in value else ()
    action, limit, is_share, per, *period = with_keys(value, keys + more, "its 'capacity'").values()
    return (
        action in actions
        and all(per is not None and one in PERIODS for one in period)
        and isinstance(is_share, bool)
        and (per is None or is_text(per))
        and is_number(limit)
        and (0 <= limit <= 1 if is_share else limit >= 0 and limit == int(limit))
    )


def _is_whole(context: Context) -> bool:
    """Whether the model has the columns, and the actions the flagging one, that the costs need."""
    model, classes = context.model, len(context.costs.classes)
    has_one_score = classes == 2 and context.positive is not None
    if (context.flagging is not None) != (has_one_score and len(context.costs.actions) == 2):
        return False
    if model.kind != "proba" and model.columns != (model.source or model.name,):
        return False
    return model.kind == "predicted" or len(model.columns) == (1 if has_one_score else classes)
