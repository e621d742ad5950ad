"""Files that are small on disk and huge in memory are refused before they are loaded."""

import gzip
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from countcost.core.errors import InputError
from countcost.tables.matrix_files.cost_files import read_costs
from countcost.tables.table import open_table

SCRIPT = """
import resource, sys
from countcost.core.errors import InputError
from countcost.tables.table import open_table
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
for path in sys.argv[1:]:
    try:
        open_table(path).frame()
    except InputError as error:
        print(error)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def workbook(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for cell in cells:
            sheet.write(*cell)


def archive(path, sheet, text="", size=None):
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
        book.writestr("xl/sharedStrings.xml", f"<si><t>{text}</t></si>")
        book.writestr("xl/worksheets/sheet1.xml", sheet)
        book.infolist()[0].file_size = size or book.infolist()[0].file_size


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_bombs_are_refused_in_little_memory(tmp_path):
    (tmp_path / "1").write_bytes(gzip.compress(b"1,0.5\n" * (1 << 20)) * 500)
    workbook(tmp_path / "2", [(0, 0, "a"), (1_048_575, 16_383, 1)])
    archive(tmp_path / "3", '<c r="A1" t="s"><v>0</v></c>' * 20_000, "x" * 32_000)
    archive(tmp_path / "4", "", size=1 << 30)
    archive(tmp_path / "8", "<row>" + "<c><v>1</v></c>" * 99 + '</row><row r="999999"><c/></row>')
    (tmp_path / "5").write_bytes(gzip.compress(b"," * (1 << 20)) * 20)
    (tmp_path / "6").write_text('{"a":' * 100_000)
    (tmp_path / "7").write_text("a," * 30_000)
    command = [sys.executable, "-c", SCRIPT, *"12345678"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    *refusals, peak_kib = run.stdout.splitlines()
    limits = ["gzip", "20,000,000 cells", "MiB of text", "unpacked", "8 MiB", "1,000", "20,000"]
    for limit, refusal in zip([*limits, "20,000,000 cells"], refusals, strict=True):
        assert limit in refusal
    assert int(peak_kib) < 400_000


def test_endless_blank_lines_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n" + "\n" * 2_100_000)
    with pytest.raises(InputError, match="blank lines"):
        open_table(tmp_path / "a.csv")


def test_a_table_of_cases_is_not_taken_for_a_cost_matrix(tmp_path):
    (tmp_path / "a.csv").write_text("actual,a,b\n" + "".join(f"{i},0,1\n" for i in range(5_000)))
    with pytest.raises(InputError, match="more than 1,000 rows"):
        read_costs(tmp_path / "a.csv")
