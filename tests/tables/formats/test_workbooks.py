import pytest
import xlsxwriter

from countcost.core.errors import InputError
from countcost.tables.table import open_table


def save(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for i, row in enumerate(rows):
                for j, cell in enumerate(row):
                    if str(cell).startswith("#"):
                        sheet.write_formula(i, j, "=NA()", None, cell)
                    else:
                        sheet.write(i, j, cell)
    return path


def test_numbers_keep_every_digit_and_text_stays_text(tmp_path):
    rows = [["actual", "score"], ["007", 0.1234567890123456], [1, 3e-12], ["NA", "0.5"]]
    table = open_table(save(tmp_path / "a.xlsx", data=rows, notes=[["Read me"], ["Twice"]]))
    assert table.read([], ["score"]).numbers["score"].tolist() == [0.1234567890123456, 3e-12, 0.5]
    assert table.frame()["actual"].to_list() == ["007", "1", "NA"]


def test_a_row_of_error_cells_is_not_taken_for_a_blank_one(tmp_path):
    rows = [["actual", "score"], ["a", 1], ["#REF!", "#REF!"], ["b", 0]]
    with pytest.raises(InputError, match="row 3, column 'score' holds '#REF!'"):
        open_table(save(tmp_path / "a.xlsx", data=rows)).read([], ["score"], drop_missing=True)


def test_among_several_tables_the_sheet_must_be_named(tmp_path):
    path = save(tmp_path / "a.xlsx", Train=[["a", "b"], [1, 2]], Test=[["a", "b"], [3, 4]])
    assert open_table(path, sheet="test").frame().rows() == [("3", "4")]
    with pytest.raises(InputError, match="'Train' and 'Test'.*--sheet"):
        open_table(path)
    with pytest.raises(InputError, match="Did you mean 'Test'"):
        open_table(path, sheet="tst")


def test_a_totals_row_and_an_empty_sheet_are_refused(tmp_path):
    path = save(tmp_path / "a.xlsx", data=[["a", "b"], ["x", 2], ["y", 3], ["Total", 5]])
    with pytest.raises(InputError, match="row 4 looks like a totals row"):
        open_table(path).frame()
    with pytest.raises(InputError, match="is empty"):
        open_table(save(tmp_path / "b.xlsx", data=[]))
