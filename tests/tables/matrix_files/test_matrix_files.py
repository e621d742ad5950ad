import pytest
import xlsxwriter

from countcost.core.costs import Costs
from countcost.core.errors import InputError
from countcost.tables.matrix_files.cost_files import read_costs
from countcost.tables.matrix_files.count_files import read_counts

COSTS = {"défaut": {"lend": "0.5 * amount", "stop": -1.5}, "payé": {"lend": 0, "stop": 1200}}
TOML = '[actual."défaut"]\nlend = "0.5 * amount"\nstop = -1.5\n'
TOML += '[actual."payé"]\nstop = 1200\nlend = 0\n'


@pytest.fixture
def save(tmp_path):
    def write(text, name="m.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.toml", TOML),
        ("piped", TOML.replace("\n", "\r\n")),
        ("m.csv", "actual,lend,stop\ndéfaut,0.5 * amount,-1.5\npayé,0,1200\n"),
        ("m.csv", "Predicted \\ actual\tdéfaut\tpayé\rlend\t0.5 * amount\t0\rstop\t-1.5\t1,200"),
        (
            "m.csv",
            "Actual costs;;;\n;;;\n; Actual ;lend;stop\n"
            ";défaut;0.5 * amount;-1,5 €\n;payé;0;1.200 €\n",
        ),
    ],
)
def test_every_form_gives_the_same_costs(save, name, text, encoding):
    assert read_costs(save(text, name, encoding)) == Costs(COSTS)


def test_costs_and_counts_come_from_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "m.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["Title"], [], ["predicted", 1, 0], [1, 0, 1.234], [0, 5, 0]]):
            sheet.write_row(i, 1, row)
    assert read_costs(tmp_path / "m.xlsx") == Costs({1: {1: 0, 0: 5}, 0: {1: 1.234, 0: 0}})
    assert read_counts(tmp_path / "m.xlsx").counts.tolist() == [[0, 5], [1.234, 0]]


def test_toml_names_the_unit(save):
    assert read_costs(save('unit = "EUR"\n' + TOML, "m.toml")).unit == "EUR"


@pytest.mark.parametrize(
    "text", ["% Rows Columns\n2\t2\n% Elements\n0.0 1.0\n5.0 0.0", "[0 1; 5 0]"]
)
def test_a_weka_matrix_takes_the_classes_in_order(save, text):
    for path in (save(text, "m.cost"), save(text, "piped")):
        expected = Costs({"g": {"g": 0, "b": 1}, "b": {"g": 5, "b": 0}})
        assert read_costs(path, classes=["g", "b"]) == expected
        for classes in (None, ["a", "b", "c"]):
            with pytest.raises(InputError, match="--classes"):
                read_costs(path, classes=classes)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.toml", 'units = "EUR"\n' + TOML, "'units' is unknown. Did you mean 'unit'"),
        ("m.toml", TOML.replace("actual", "actaul", 1), "Did you mean 'actual'"),
        ("m.toml", TOML.replace("stop = 1200", "stpo = 1200"), "'stpo'"),
        ("m.toml", TOML.replace("stop = 1200\n", ""), "'payé' has no cost for 'stop'"),
        ("m.toml", TOML + 'unit = "EUR"', "Move it to the top"),
        ("m.toml", TOML.replace("-1.5", "-1,5"), "line 3"),
        ("m.toml", TOML.replace("-1.5", "nan"), "finite"),
        ("m.toml", "", "needs a section"),
        ("m.csv", ",a,b\na,0,1\nb,5,0\n", "top left cell"),
        ("m.csv", "actual,a,b\na,0,\nb,5,0\n", "line 2 has nothing under 'b'"),
        ("m.csv", "actual,a,b\na,0,1,5\nb,5,0\n", "line 2 has 4 cells"),
        ("m.csv", "actual,a,b\na,0,1\na,5,0\n", "'a' twice"),
        ("m.csv", "actual;a;b\na;0;1.500\nb;5;0\n", "line 2, column 'b'.*thousands"),
        ("m.csv", "actual,a,b\na,0,1\nb,5,0\nTotal,5,1\n", "'Total' holds the totals"),
        ("m.csv", "actual,a,b\na,0,5%\nb,5,0\n", "0.05"),
        ("m.csv", "actual,a,b\na,0,#REF!\nb,5,0\n", "'#REF!' cannot be read"),
        ("m.cost", "2 2\n0 1\n5\n", "line 3"),
        ("m.cost", "9999999999 9999999999\n0 1\n", "not a Weka cost matrix"),
    ],
)
def test_bad_costs_are_refused_naming_the_file(save, name, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_costs(save(text, name), classes=["a", "b"])
    assert name in str(refusal.value)


@pytest.mark.parametrize("text", ["150,40;60,250", " 150 40 ; 60 250;", "[[150, 40], [60, 250]]"])
def test_inline_counts(text):
    got = read_counts(text)
    assert (got.counts.tolist(), got.classes, got.name) == ([[150, 40], [60, 250]], None, None)


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("150,40\n60,250\n", None),
        ("Model A;\n150;40\n60;250\n", None),
        ("[[150  40]\n [ 60 250]]\n", None),
        ("actual,y,n\ny,150,40\nn,60,250\n", ("y", "n")),
        ("y,n,actual\n150,40,y\n60,250,n\n", ("y", "n")),
        ("predicted,y,n\ny,150,60\nn,40,250\n", ("y", "n")),
    ],
)
def test_counts_in_a_file(save, text, classes):
    got = read_counts(str(save(text)))
    assert got.counts.tolist() == [[150, 40], [60, 250]]
    assert (got.classes, got.actions, got.name) == (classes, classes, "m")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("150,40", "keep the quotes"),
        ("1,2;3", "row 2"),
        ("1,,2;3,,4", "one comma"),
        ("1,-2;3,4", "not a count"),
        ("1,nan;3,4", "not a count"),
        ("1,x;3,4", "'x'"),
        ("1,000,5;2,000,7", "thousands"),
        ("absent.csv", "no file"),
        (",0,1\n0,150,40\n1,60,250\n", "top left cell"),
        ("0,1\n150,40\n60,250\n", "top left cell"),
        ("y,n\n150,40\n60,250\n", "top left cell"),
    ],
)
def test_bad_counts_are_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read_counts(save(text) if "\n" in text else text)
