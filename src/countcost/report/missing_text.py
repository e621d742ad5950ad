"""How many outcomes are missing, and what was done about them, in words."""

from countcost.core.wording import amount, cases
from countcost.evaluation.findings import Findings


def counts(found: Findings) -> str | None:
    """How the cases without an outcome were treated, if they were kept."""
    if (missing := found.unlabelled) is None or found.cases is None:
        return None
    if not missing.cases:
        return "Every case has an outcome."
    text = f"Of {cases(found.cases)}, {amount(missing.cases)} {_have(missing.cases)} no outcome."
    if not missing.estimated:
        return text
    how = f"from the cases that were seen, weighted by 1 / {missing.propensity}"
    if not missing.bounded:
        return f"{text} So costs and metrics are estimated {how}. Shares count every case."
    return (
        f"{text} The costs of {amount(missing.estimated)} are estimated {how}. Nothing stands for "
        f"the other {amount(missing.bounded)}, which {_have(missing.bounded)} bounds."
    )


def are_estimates(found: Findings | None) -> bool:
    """Whether the figures on these cases are estimates, as some cases stand for others."""
    return bool(found and found.unlabelled and found.unlabelled.estimated)


def _have(count: int) -> str:
    return "has" if count == 1 else "have"
