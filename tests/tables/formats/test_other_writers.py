"""Files as Spark, Weka and the workbook libraries write them. The samples are their own output."""

import zipfile

import pytest
import xlsxwriter

import countcost as cc

SPARK_CELLS = {
    r'"he said \"no\", twice"': 'he said "no", twice',
    "C:\\dir\\": "C:\\dir\\",
    r'"a, b\\"': "a, b\\",
    r'"\"q\""': '"q"',
    r'"x\\\"y,\\z"': r"x\"y,\z",
    '"two\nlines"': "two\nlines",
    r'"{\"a\":\"\",\"b\":1}"': '{"a":"","b":1}',
    r"a\\b": r"a\\b",
}
WEKA_CSV = r"""inst#|actual|predicted|error|distribution||||x|g
1|1:good|1:good||*0.591|0.318|0.045|0.045|1|a
3|2:'very bad'|2:very bad||0.063|*0.813|0.063|0.063|3|'b, c'
5|3:'it\'s, odd'|3:it's, odd||0.1|0.1|*0.7|0.1|9|a
6|2:'very bad'|1:good|+|*0.591|0.318|0.045|0.045|1|a
"""
WEKA_PLAIN = r"""    inst#     actual  predicted error prediction (x)
        1     1:good     1:good       0.591 (1)
        3 2:'very bad' 2:very bad       0.813 (3)
        5 3:'it\'s, odd' 3:it's, odd       0.7 (9)
        6 2:'very bad'     1:good   +   0.591 (1)
"""
WEKA_CUT = r""" inst#     actual  predicted error prediction
     1     1:good     1:good       0.591
     3 2:'very ba 2:very bad       0.813
     5 3:'it\'s,  3:it's, od       0.7
     6 2:'very ba     1:good   +   0.591
"""
SCORED = {"score": "score", "threshold": 0.5, "fn": 5, "fp": 1}


@pytest.fixture
def save(tmp_path):
    def write(text, name="a.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def decided(path):
    return cc.evaluate(path, actual="actual", **SCORED).policy().decide(path)


def cost(path, **options):
    (model,) = cc.evaluate(path, actual="actual", **options).models.values()
    return model.total_cost


@pytest.mark.parametrize("before", [0, 300])
def test_w29_sparks_csv_escapes_quotes_with_a_backslash(save, before):
    rows = ["0,0.1,plain\n"] * before + [f"1,0.2,{cell}\n" for cell in SPARK_CELLS]
    path = save("actual,score,note\n" + "".join(rows) + "0,0.9,\n")
    assert cost(path, **SCORED) == 41
    notes = decided(path)["note"].to_list()
    assert notes[before:-1] == list(SPARK_CELLS.values())


def test_a_backslash_is_an_escape_only_where_the_file_needs_one(save):
    header = "actual,score,note\n"
    path = save(header + '1,0.2,"C:\\"\n\n0,0.9,"D:\\"\n')
    assert decided(path)["note"].to_list() == ["C:\\", "D:\\"]
    assert cost(save(header + '1,0.2,"a\\", b"\n0,0.9,c\n'), **SCORED) == 6
    with pytest.raises(cc.InputError, match="line 3 has too few"):
        cost(save(header + '1,0.2,"C:\\"\n0,0.9\n'), **SCORED)


def test_w30_wekas_csv_with_tabs(save):
    short = "inst#|actual|predicted|error|prediction\n1|1:good|1:good||0.591\n"
    for text in (WEKA_CSV, short + "2|2:'very bad'|1:good|+|0.591\n"):
        result = cc.evaluate(save(text.replace("|", "\t")), actual="actual", predicted="predicted")
        assert result.models["predicted"].total_cost == 1
        assert "labels_truncated" not in [notice.code for notice in result.warnings]


@pytest.mark.parametrize(
    ("text", "last"),
    [(WEKA_CSV.replace("|", ","), "it's, odd"), (WEKA_PLAIN, "it's, odd"), (WEKA_CUT, "it's, od")],
    ids=["csv", "plain", "cut"],
)
def test_weka_quotes_the_actual_label_and_not_the_predicted(save, text, last):
    result = cc.evaluate(save(text), actual="actual", predicted="predicted")
    assert tuple(result.classes) == ("good", "very bad", last)
    assert result.models["predicted"].total_cost == 1
    assert ("labels_truncated" in [notice.code for notice in result.warnings]) == (text == WEKA_CUT)


def test_w30_the_old_form_of_wekas_costs(save):
    for name in ("a.cost", "piped"):
        costs = cc.read_costs(save("% Old\n0 1 1\n1 0 5 % a miss\n", name), classes=["g", "b"])
        assert costs == cc.Costs({"g": {"g": 0, "b": 1}, "b": {"g": 5, "b": 0}})
    # Weka's own total for these four cases is 6: an error that is not listed costs 1.
    table = {"actual": list("aabc"), "said": list("aaaa")}
    assert cost(table, predicted="said", costs=save("1 0 5", "a.cost"), classes=list("abc")) == 6


@pytest.mark.parametrize("text", ["0 1 2\n1 0 1\n2 1 0", "1 1 2", "3 0 1", "1 0 5\n1 0 6"])
def test_old_weka_costs_that_could_be_something_else_are_refused(save, text):
    with pytest.raises(cc.InputError, match="new pair of different classes"):
        cc.read_costs(save(text, "a.cost"), classes=list("abc"))


def test_w30_arff_attribute_weights(save):
    path = save(
        "@relation t\n@attribute score numeric {2.5}\n@attribute d date yyyy-MM-dd {2.0}\n"
        "@attribute one {a}\n@attribute two {a} {2}\n@attribute actual {yes,no} {0.5}\n"
        "@data\n0.2,2020-01-01,a,a,yes\n0.9,2020-01-01,a,a,no\n"
    )
    assert cost(path, **SCORED) == 6


def with_formulas(path, results=(0, 0, 0), column="score"):
    """Three cases whose `column` is a formula. XlsxWriter saves 0 for a result it is not given."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["actual", "score", "unused"])
        for i, result in enumerate(results, start=1):
            sheet.write_row(i, 0, [i % 2, 0.9, 1])
            sheet.write_formula(i, 1 if column == "score" else 2, f"=A{i + 1}", None, result)
    return path


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(old, new))
    return path


@pytest.mark.parametrize("saved", [b"</f><v>0</v>", b"</f><v />"], ids=["XlsxWriter", "openpyxl"])
@pytest.mark.parametrize("drop_missing", [False, True])
def test_w16_formulas_that_were_never_calculated_are_refused(tmp_path, saved, drop_missing):
    path = rewritten(with_formulas(tmp_path / "a.xlsx"), b"</f><v>0</v>", saved)
    with pytest.raises(cc.InputError, match="row 2, column 'score' has no value.*never calculated"):
        cost(path, **SCORED, drop_missing=drop_missing)


def test_formulas_with_results_or_in_unused_columns_are_no_fault(tmp_path):
    path = tmp_path / "a.xlsx"
    assert cost(with_formulas(path, (1, 0, 0)), **SCORED) == 5
    assert cost(rewritten(with_formulas(path), b' fullCalcOnLoad="1"', b""), **SCORED) == 10
    assert cost(with_formulas(path, column="unused"), **SCORED) == 1
    assert decided(path)["unused"].to_list() == [None] * 3


def test_an_uncalculated_cost_or_count_is_not_zero(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "m.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["actual", "a", "b"], ["a", 0, "=2+3"], ["b", 1, 0]]):
            sheet.write_row(i, 0, row)
    for read in (cc.read_costs, cc.matrix):
        with pytest.raises(cc.InputError, match="UNCALCULATED"):
            read(tmp_path / "m.xlsx")


def test_w30_a_declared_class_with_no_cases_leaves_the_intervals(save):
    pairs = ["a,a"] * 30 + ["a,b"] * 5 + ["b,a"] * 8 + ["b,b"] * 20
    header = "@relation t\n@attribute actual {a,b,c}\n@attribute said {a,b,c}\n@data\n"
    path = save(header + "\n".join(pairs))
    three, two = (
        cc.evaluate(path, actual="actual", predicted="said", costs=costs).models["said"]
        for costs in (
            save("3 3\n0 1 1\n5 0 1\n1 1 0\n", "a.cost"),
            {"a": {"a": 0, "b": 1}, "b": {"a": 5, "b": 0}},
        )
    )
    assert three.total_cost == 45
    assert two.expected.interval is not None
    assert three.expected.interval == pytest.approx(two.expected.interval)


def test_a_case_that_weka_did_not_predict_is_a_missing_value(save):
    rows = "1,2:b,?,,?,7\n2,1:a,2:b,+,0.3,*0.7,7\n3,2:b,2:b,,0.3,*0.7,7\n"
    path = save("inst#,actual,predicted,error,distribution,,x\n" + rows)
    assert cost(path, score="p_b", positive="b", threshold=0.5, drop_missing=True) == 1


def test_arff_may_declare_the_empty_text(save):
    header = "@relation t\n@attribute n {'',x}\n@attribute score real\n@attribute actual {1,0}\n"
    assert cost(save(header + "@data\n'',0.2,1\nx,0.9,0\n"), **SCORED) == 6


def test_brackets_in_json_text_are_no_nesting(save):
    line = '{"actual": %d, "score": 0.2, "note": "%s"}\n'
    assert cost(save(line % (1, "[{" * 600) + line % (0, "")), **SCORED) == 5


def test_text_that_looks_like_a_workbooks_markup_is_kept(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["actual", "score", "note"], [1, 1, 'x t="e" > y'], [0, 0, "z"]]):
            sheet.write_row(i, 0, row)
    assert decided(tmp_path / "a.xlsx")["note"][0] == 'x t="e" > y'
