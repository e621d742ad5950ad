"""`help()` explains every public parameter."""

import inspect
import re

import pytest

import countcost as cc
from countcost import learn

SECTION = re.compile(r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", re.MULTILINE | re.DOTALL)


def is_method(thing):
    return inspect.isfunction(thing) or inspect.ismethod(thing)


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("countcost")


def public():
    """Each exported function, each class that users build, and each method that we wrote."""
    for module in (cc, learn):
        for name in module.__all__:
            thing = getattr(module, name)
            if not inspect.isclass(thing):
                yield name, thing
                continue
            if name in ("Costs", "Confusion") or name.endswith("Classifier"):
                yield name, thing
            for member, method in inspect.getmembers(thing, is_method):
                # scikit-learn writes the set_*_request methods.
                if is_ours(method) and not re.match(r"_|set_\w+_request", member):
                    yield f"{name}.{member}", method


def undocumented(thing):
    section = SECTION.search(inspect.getdoc(thing) or "")
    headings = re.findall(r"^(\S[^:\n]*).*\n +\S", section[1] if section else "", re.MULTILINE)
    named = set(re.findall(r"\w+", " ".join(headings)))
    parameters = inspect.signature(thing).parameters
    return [name for name in parameters if name not in {"self", *named} and name[0] != "_"]


PUBLIC = dict(public())


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_parameter_is_in_the_parameters_section(name):
    assert undocumented(PUBLIC[name]) == []


def test_a_mention_elsewhere_does_not_count():
    def function(kept, lost):
        """Uses `lost`.

        Parameters
        ----------
        kept : int
            Goes with lost.

        Returns
        -------
        lost : int
            Not a parameter.
        """

    assert undocumented(function) == ["lost"]
