"""DuckDB relations whose rows come in no settled order."""

import polars as pl
import pytest

import countcost as cc
from countcost.engines.ordering import SortedCopy, dialect_for
from tests.engines.contract import BY_ROW, CONSTANT, FEW, assert_same_evaluation, cases, refusal

duckdb = pytest.importorskip("duckdb", reason="needs DuckDB")

# Keys that lay close together would be grouped in an array, and so in order.
IDS = pl.int_range(FEW).alias("id") * 10_007
TABLE = cases(FEW).select("good", "tied", IDS, "actual", "amount", "kind")
# The inner order stands for the threads of a large table, which finish in any order.
MOVING = "(from cases order by random())"
QUERIES = {
    "group by": "select avg(good) as good, id, max(actual) as actual, sum(amount) as amount "
    f"from {MOVING} group by id",
    "join": f"select a.id, a.good, b.actual, b.amount from {MOVING} a join {MOVING} b using (id)",
    "window": "select id, good, actual, max(amount) over (partition by kind rows current row) "
    f"amount from {MOVING}",
    "sorted with ties": f"from (select distinct * from {MOVING}) order by kind",
}


@pytest.fixture
def connection():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.from_arrow(TABLE.to_arrow()).create("cases")
        yield connection


@pytest.mark.parametrize("name", QUERIES)
def test_every_call_gives_the_result_of_the_sorted_rows(connection, name):
    relation, options = connection.sql(QUERIES[name]), BY_ROW | {"score": "good"}
    assert relation.pl()["id"].to_list() != relation.pl()["id"].to_list()
    for _ in range(2):
        assert_same_evaluation(cc.evaluate(relation, **options), cc.evaluate(TABLE, **options))
    left = "select table_name from duckdb_tables union from (select view_name from duckdb_views)"
    assert connection.sql(left).fetchall() == [("cases",)]


def test_sums_that_differ_in_their_last_digits_are_read_once(connection):
    # Each customer has three payments, whose sum depends on the order in which they are added.
    payments = "(from cases, (values (0.1), (0.7), (0.2)) shares(share) order by random())"
    relation = connection.sql(
        f"select sum(tied * share) as score, id, max(actual) as actual from {payments} group by id"
    )
    first, second = (relation.pl().sort("id")["score"] for _ in range(2))
    assert (first != second).any()
    options = CONSTANT | {"score": "score", "threshold": 0.55}
    found = cc.evaluate(relation, **options).models["score"].total_cost
    wanted = cc.evaluate(TABLE.with_columns(score="tied"), **options).models["score"].total_cost
    assert found == pytest.approx(wanted)
    assert cc.evaluate(relation, **CONSTANT, score="score").verdict.beats_baseline


def test_equal_rows_are_spread_over_the_folds(connection):
    """Folds by a hash of the values would hold each score and class out all at once."""
    relation = connection.sql(f"select b.actual, b.tied from {MOVING} a join cases b using (id)")
    table, options = TABLE.select("actual", "tied").sort(pl.all()), CONSTANT | {"score": "tied"}
    assert_same_evaluation(cc.evaluate(relation, **options), cc.evaluate(table, **options))


def test_a_refusal_says_that_its_row_is_of_the_sorted_table(connection):
    relation = connection.sql(
        "select id, max(actual) as actual, if(id = 7 * 10007, null, max(good)) as good "
        f"from {MOVING} group by id"
    )
    assert "row 8 of the sorted table" in refusal(relation, **CONSTANT, score="good")


@pytest.mark.parametrize(
    "query",
    [
        "from cases where id + actual in (1, 5, 9, 22, 33, 44, 55, 66)",
        "from cases order by good limit 10",
        "from cases limit 100",
        "from cases union all from cases",
        "select *, 'HASH_GROUP_BY' as HASH_JOIN from cases",
    ],
)
def test_a_relation_with_an_order_keeps_it(connection, query):
    assert not isinstance(dialect_for(connection.sql(query)), SortedCopy)
