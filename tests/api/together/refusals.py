"""The combinations that the manual says are refused, by some words of each refusal."""

REFUSED = {
    "--adjust-for shifts": lambda s: s.adjust_for and s.rule not in ("tuned", "saved"),
    "--per says what a capacity applies to": lambda s: s.per and not (s.caps or s.has_total),
    "cannot be shared among all the periods": lambda s: s.split == "time" and s.caps and not s.per,
    "a required total needs --per": lambda s: s.split and s.has_total and not s.per,
    "need every outcome": lambda s: s.split and s.missing,
    "predicted labels do not say": lambda s: s.caps and s.rule == "labels",
    "--prevalence weighs each case by its class": lambda s: s.prevalence and s.missing,
    "must be a share": lambda s: s.cap_in_cases and (s.weight or s.prevalence),
}


def reasons(scenario):
    return [words for words, applies in REFUSED.items() if applies(scenario)]
