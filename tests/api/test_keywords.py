"""Keywords reach `Options` by name, so one that nothing takes would be lost in silence."""

import ast
import inspect
from dataclasses import fields

import pytest

import countcost as cc
from countcost.problem.options import Options

MODELS_AND_COSTS = {"predicted", "score", "proba", "fn", "fp", "tp", "tn"}
# `costs_of` and `open_data` take these, and each has tests of its own.
MODELS_AND_COSTS |= {"profit", "rows", "costs_sheet", "sheet", "id", "no_header", "missing"}


@pytest.mark.parametrize("function", [cc.evaluate, cc.lift, cc.matrix])
def test_every_keyword_is_an_option_or_is_used(function):
    nodes = ast.walk(ast.parse(inspect.getsource(function)))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    options = {field.name for field in fields(Options)} | MODELS_AND_COSTS
    assert set(inspect.signature(function).parameters) - options - used == set()
