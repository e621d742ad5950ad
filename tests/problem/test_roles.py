"""Whatever is in the table of roles is offered, read and reproduced, with no list of its own."""

import inspect

import duckdb
import polars as pl
import pytest

import countcost as cc
from countcost import learn
from countcost.cli.application import application
from countcost.engines import choosing
from countcost.problem.engine import Query
from countcost.problem.keywords import options_of
from countcost.problem.roles import ROLES, Role, flag_of
from countcost.problem.schema import read_schema
from countcost.report.page.reproduce import python_call

TABLE = pl.DataFrame(
    {
        "y": [1, 0, 1, 0],
        "s": [0.9, 0.6, 0.4, 0.1],
        "number": [1, 2, 3, 4],
        "name": ["b2", "b1", "B2", "b2"],
    }
)
# The rows' values. Only an exact code tells "B2" from "b2".
VALUES = {"number": [1, 2, 3, 4], "code": [1, 0, 1, 1], "exact": [2, 1, 0, 2]}


def keywords(keyword):
    column = "number" if ROLES[keyword].read_as == "number" else "name"
    capacity = {"capacity": {1: 1}} if keyword == "per" else {}
    return {"score": "s", "fn": 5, "fp": 1, "threshold": 0.5, keyword: column, **capacity}


@pytest.mark.parametrize("keyword", ROLES)
def test_a_role_is_a_flag_of_its_own_commands_alone(keyword):
    commands = application().commands
    taking = {
        name
        for name, command in commands.items()
        if any(flag_of(keyword) in parameter.opts for parameter in command.params)
    }
    assert taking == set(ROLES[keyword].commands)
    functions = (getattr(learn if name == "train" else cc, name) for name in taking)
    assert all(keyword in inspect.signature(function).parameters for function in functions)


@pytest.mark.parametrize("engine", ["memory", "stream", "duckdb"])
@pytest.mark.parametrize("keyword", ROLES)
def test_a_role_has_the_same_values_on_every_engine(keyword, engine, tmp_path, monkeypatch):
    role, path = ROLES[keyword], tmp_path / "cases.parquet"
    TABLE.write_parquet(path)
    if engine == "stream":
        monkeypatch.setattr(choosing, "MEMORY_BUDGET", 0)
    source, _ = choosing.open_cases(
        duckdb.read_parquet(str(path)) if engine == "duckdb" else path, None
    )
    options = options_of(keywords(keyword), folds=False)
    if role.needs_memory and engine == "duckdb":
        with pytest.raises(cc.InputError, match=role.needs_memory):
            read_schema(source, options)
        return
    schema, loaded = read_schema(source, options)
    counted = loaded.engine(schema)
    assert (counted.arrays is not None) == bool(engine == "memory" or role.needs_memory)
    found = counted.totals(lambda rows: Query([rows.number], [rows.role(keyword)]))
    assert found.sums[0].tolist() == VALUES[role.read_as]


@pytest.mark.parametrize("keyword", [key for key in ROLES if "evaluate" in ROLES[key].commands])
def test_the_python_call_gives_a_role_again(keyword):
    # Ones are propensities as well as counts and weights.
    table = TABLE.with_columns(number=1)
    result = cc.evaluate(table, actual="y", **keywords(keyword))
    names = {"data": table}
    exec("\n".join(python_call(result, result._origin.options, ())), names)
    assert getattr(result._origin.options, keyword) is not None
    assert names["result"]._origin.options.roles == result._origin.options.roles


def test_a_role_that_no_engine_could_read_cannot_be_declared():
    offered = {"help": "", "commands": (), "after": "classes"}
    with pytest.raises(ValueError, match="only in memory"):
        Role(**offered, read_as="exact")
    with pytest.raises(ValueError, match="empty cells"):
        Role(**offered, read_as="number", may_be_empty=True)
