"""What `against=` names: a column of today's actions, or a saved policy."""

import os
from collections.abc import Iterator
from pathlib import Path

from countcost.api.policy import Policy
from countcost.core.errors import InputError, Notice, quote
from countcost.evaluation.settings import drift
from countcost.problem.incumbent import Against
from countcost.problem.problem import Problem
from countcost.problem.source import CaseSource


def incumbent_of(given: object, source: CaseSource) -> tuple[Against | None, Policy | None]:
    """The incumbent, and its policy if it is one."""
    if given is None:
        return None, None
    if isinstance(given, Policy):
        return Against(given.model, given._stored.rule), given
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            "against= takes a column's name, a Policy or a policy's path, not a value of type "
            f"{type(given).__name__}. Put today's actions in the table, and name their column."
        )
    if isinstance(given, str):
        # Unlike Path's, this test takes a name that is too long to be a file's.
        is_file = os.path.isfile(given)  # noqa: PTH113
        if is_file and source.has(given):
            raise InputError(
                f"--against {quote(given)} is both a column and a file. For the file, write "
                f"{quote('./' + given)}; for the column, run from another folder."
            )
        if source.has(given) or not (is_file or given.lower().endswith(".json")):
            try:
                return Against(source.find(given)), None
            except InputError as error:
                message = f"--against takes a column, or a policy file that exists. {error}"
                raise InputError(message) from None
    policy = Policy.load(given)
    return Against(Path(given).name, policy._stored.rule), policy


def about_incumbent(problem: Problem, policy: Policy) -> Iterator[Notice]:
    """Warnings where these cases are unlike those that an incumbent was made for."""
    stored, own = policy._stored, problem.schema.incumbent
    assert own is not None
    for notice in (*own.notices, *drift(problem.engine, own.models[0].columns[0], stored)):
        yield Notice(notice.code, f"For the incumbent: {notice.message}")
    if stored.prevalence and stored.rule.capacities and not problem.is_adjusted:
        yield Notice(
            "policy_settings",
            "The incumbent's capacity is a share at another prevalence, and is filled at this "
            "file's own. If the file is not a fair sample of deployment, add --prevalence.",
        )
