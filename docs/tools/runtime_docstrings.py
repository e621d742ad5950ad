"""A Griffe extension that gives the API reference the docstrings that `help()` shows.

Shared parameters and the metrics' formulas join the docstrings on import, so the source has only
part of the text.
"""

import inspect
import re

import griffe

import countcost
import countcost.learn

# A parameter's type is prose, such as "list, array or series". Griffe would reformat it as Python,
# and would report the first of {"day", "week"} as the default. An invisible word joiner stops both.
TYPE = re.compile(r"^\w+ : ", re.MULTILINE)
AS_PROSE = "\\g<0>\N{WORD JOINER}"


class RuntimeDocstrings(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for module, parsed in ((countcost, pkg), (countcost.learn, pkg["learn"])):
            for name in module.__all__:
                live, shown = getattr(module, name), parsed[name].final_target
                _copy(live, shown)
                for key, member in shown.all_members.items() if shown.is_class else ():
                    value = inspect.getattr_static(live, key, None)
                    # A plain value has only the docstring of its type.
                    if getattr(value, "__dict__", {}).get("__doc__") or member.is_function:
                        _copy(value, member)


def _copy(live: object, shown: griffe.Object | griffe.Alias) -> None:
    if text := inspect.getdoc(live):
        shown.docstring = griffe.Docstring(TYPE.sub(AS_PROSE, text), parent=shown, parser="numpy")
