"""One case, decided from probabilities that were typed in place of a file's name."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from countcost.api.probabilities import prepared
from countcost.core.costs import listed_classes
from countcost.core.errors import InputError, listing, quote
from countcost.core.formulas import constant_value
from countcost.core.labels import Names, label_text, settle_classes
from countcost.core.wording import typed_share
from countcost.evaluation.unlabelled import decide_rows
from countcost.problem.given_costs import costs_of, load_costs
from countcost.problem.keywords import classes_of
from countcost.report.one_case_text import OneCase

# The keywords that bear on one case. Its output always has what `details` asks for.
KEYWORDS = (
    *("costs", "fn", "fp", "tp", "tn", "profit", "threshold_probability", "rows", "costs_sheet"),
    *("positive", "classes", "details"),
)
_EXAMPLES = "0.3, 30% or urgent=0.2,soon=0.3,routine=0.5"


def is_one_case(text: str) -> bool:
    """Whether an argument is a number, or numbers by name, and no file has that name."""
    is_numbers = not any(math.isnan(typed_share(value)) for _, value in _pairs(text))
    is_named = "=" not in text or all(name for name, _ in _pairs(text))
    return is_numbers and is_named and not os.path.lexists(text)


def decide_one(text: str, keywords: Mapping[str, Any]) -> OneCase:
    """Decide as `decide` does. The keywords are those of `KEYWORDS`."""
    typed, positive = _probabilities(text), keywords["positive"]
    classes = classes_of(keywords["classes"])
    costs = load_costs(costs_of(keywords), classes or (tuple(typed) if len(typed) > 1 else None))
    for entry in (entry for row in (costs.entries if costs else ()) for entry in row):
        if isinstance(entry, str) and constant_value(entry, ()) is None:
            raise InputError(
                f"The cost {quote(entry)} is a formula, and a typed probability has no columns. "
                "Put this case's numbers in their place, or give a file of cases."
            )
    known = classes or listed_classes(costs)
    if known and len(typed) != len(known) and (len(known) > 2 or len(typed) > 2):
        raise InputError(
            f"The classes are {listing(known)}. Give a probability for each by name, as in "
            f"{known[0]}=0.2,{known[1]}=0.3 and so on."
        )
    given: Any = typed
    if len(typed) == 1:
        ((name, given),) = typed.items()
        if name and positive is not None and Names([name]).find(positive) is None:
            raise InputError(
                f"One probability alone is the positive class's, but it is for {quote(name)} and "
                f"--positive is {quote(positive)}. Give both classes' probabilities."
            )
        positive = name or positive
        if not known:
            positive, classes = _pair(positive)
    cases, _ = prepared(given, costs, classes, None, {"positive": positive})
    rule, rows = cases.rule, cases.engine.arrays
    assert rows is not None
    actions, each = decide_rows(rule, rows)
    names = Names(rule.costs.classes)
    return OneCase(
        rule,
        {
            names.names[names.index(k or cases.schema.positive, "class")]: p
            for k, p in typed.items()
        },
        np.ravel(rule.probabilities(rows)).tolist(),
        int(actions[0]),
        np.ravel(each or []).tolist(),
        cases.warnings,
    )


def _pairs(text: str) -> list[tuple[str, str]]:
    parts = (part.rpartition("=") for part in (text.split(",") if "=" in text else [text]))
    return [(name.strip(), value) for name, _, value in parts]


def _probabilities(text: str) -> dict[str, float]:
    """By class. A probability alone has the name ""."""
    found: dict[str, float] = {}
    for name, value in _pairs(text):
        if not 0 <= typed_share(value) <= 1:
            raise InputError(
                f"There is no file {quote(text)}, and {quote(value)} is not a probability. Give "
                f"one from 0 to 1, as in {_EXAMPLES}."
            )
        if name and Names(found).find(name) is not None:
            raise InputError(f"The class {quote(name)} has two probabilities. Give it one.")
        found[name] = typed_share(value)
    return found


def _pair(positive: object) -> tuple[object, tuple[str, ...]]:
    """The positive class and both classes, where no more than the first was named."""
    if positive is None:
        return "positive", ("positive", "negative")
    label = label_text(positive)
    implied = settle_classes([label])[0]
    return positive, implied if len(implied) == 2 else (label, f"not {label}")
