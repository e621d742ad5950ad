"""The help for parameters that several public functions share, written once."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from countcost.problem.roles import ROLES

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED = """\
data : path, data frame or dict of columns
    The cases. A large file is streamed, and a Spark, Dask or DuckDB table is counted where it is.
    A list of paths is joined side by side, and a folder or a glob is stacked.
actual : str
    The column of actual classes.
score : str or list of str
    The column of each model's scores, which are higher for the positive class, or a formula such
    as "-pvalue". Any model may be given a name, as in "card=-points".
probabilities : table, dict or array
    A table or dict with a column named for each class; an array with a column for each of
    `classes`; or, for two classes, the positive one's probabilities.
costs : Costs, dict or path
    What each action costs for each class. With no costs at all, every error costs 1.
fn : float or str, optional
    In place of `costs`, the cost of missing a positive case. Like `fp`, `tp` and `tn`, it is a
    number or, where the cases have columns, a formula such as "0.75 * amount".
fp : float or str, optional
    The cost of flagging a negative case. Give both `fn` and `fp`, or neither.
tp : float or str, optional
    The cost of flagging a positive case; 0 if not given. A reward is negative.
tn : float or str, optional
    The cost of passing a negative case; 0 if not given.
profit : bool, default False
    The entries are gains, not costs, and those not given are 0. Text and charts then speak of
    profit. Attributes and JSON stay in costs.
threshold_probability : float or str, optional
    In place of other costs, the probability from which flagging pays, such as 0.2 or "20%". It
    stands for `fn = (1 - P) / P` and `fp = 1`.
rows : {"actual", "predicted"}, optional
    What the rows are, in a matrix of costs or counts that does not say.
costs_sheet : str, optional
    The sheet that holds the costs, in the workbook `costs` or else in the data's own.
id : str, optional
    The column by which several files are joined. Without it they are joined by position.
no_header : bool, default False
    The file has no header, and its columns are named "1", "2" and so on.
missing : str or list of str, optional
    More spellings of a missing value.
positive : label, optional
    The class that high scores point to. It is implied for 0/1, -1/1, false/true and no/yes.
classes : list of labels, optional
    All the classes, in order.
weights : list, array or series, optional
    How many times each case counts.
prevalence : dict, optional
    Each class's share in deployment, where the data's differs, such as `{"fraud": 0.02}`. The
    classes that are not named keep their proportions.
capacity : dict, optional
    The most cases that can get an action, such as `{"review": 200}` or `{"review": "5%"}`.
    Several actions may be capped, but not all.
period : {"day", "week", "month", "quarter", "year"}, optional
    The periods that the dates or timestamps of a `time` or `per` column are put into.
seed : int, default 0
    The seed of every random step.
sheet : str, optional
    The sheet to read, if `data` is a workbook.
drop_missing : bool, default False
    Drop incomplete rows and say how many, where they would otherwise be refused.
"""
_SECTION = re.compile(r"(?<=^Parameters\n----------\n)(?:.+\n)*", re.MULTILINE)


def documented(function: Function) -> Function:
    """Complete a docstring's Parameters section with the shared entries that it does not have."""
    if function.__doc__ is None:  # As under python -OO.
        return function
    text = inspect.cleandoc(function.__doc__) + "\n"
    names = inspect.signature(function).parameters

    def completed(own: re.Match[str]) -> str:
        entries = _KNOWN | _entries(own[0])
        return "".join(entries.get(name, "") for name in names)

    function.__doc__ = _SECTION.sub(completed, text)
    return function


def _entries(section: str) -> dict[str, str]:
    return {found[1]: found[0] for found in re.finditer(r"(\w+) : .+\n(?: .+\n)+", section)}


_KNOWN = _entries(_SHARED) | {
    keyword: f"{keyword} : {'str or list of str' if role.repeatable else 'str'}, optional\n"
    f"    A column's name. {role.help}\n"
    for keyword, role in ROLES.items()
}
