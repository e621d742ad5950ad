"""`help()` explains every parameter."""

import inspect
import re

import pytest

import countcost as cc
from countcost import learn


def public_callables():
    for thing in (cc.Policy, *(getattr(learn, name) for name in learn.__all__)):
        yield thing.__name__, thing
        for name, member in inspect.getmembers(thing, callable):
            # scikit-learn documents the methods that it adds.
            if not name.startswith(("_", "get_", "set_")):
                yield f"{thing.__name__}.{name}", member


# Users never call the constructors of these two.
CALLABLES = {name: one for name, one in public_callables() if name not in ("Policy", "Training")}


@pytest.mark.parametrize("name", CALLABLES)
def test_every_parameter_is_documented(name):
    section = inspect.getdoc(CALLABLES[name]).partition("Parameters\n----------\n")[2]
    entries = re.findall(r"^(\w[\w, ]*) : .+\n    \S", section, re.MULTILINE)
    documented = {parameter for entry in entries for parameter in entry.split(", ")}
    assert documented == inspect.signature(CALLABLES[name]).parameters.keys() - {"self"}
