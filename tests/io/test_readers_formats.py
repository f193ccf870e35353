"""xlsx, Parquet, ARFF, KEEL and LIBSVM, and the flags."""

import subprocess
import sys
import uuid

import click
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from dmckp.cli.reader_flags import reader_flags
from dmckp.data.readers import ReadOptions, read_table
from dmckp.errors import InputError
from dmckp.io.reading import read_cells
from dmckp.io.request import Request

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VALUES = {"size": [1.234, None, 0], "colour": ["dark, red", "NA", None], "kind": ["1", "2", "1"]}
ROWS = [["size", "colour", "kind"], [1.234, "dark, red", 1], [None, "NA", 2.0], [0, None, "1"]]
ARFF = """\
% a comment
@RELATION things
@ATTRIBUTE 'size' REAL
@attribute colour {'dark, red', NA}
@attribute kind {1,2}
@data
"""
KEEL = """\
@relation things
@attribute size real[0.0, 2.0]
@attribute colour{"dark, red",NA}
@attribute kind integer [1, 2]
@inputs size, colour
@outputs kind
@data
1.234, "dark, red", 1.0
<null>, NA, 2
0, ?, 1
"""


def values(frame):
    return {name: [None if value != value else value for value in column] for name, column in frame.items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"  # With no extension, since the content tells the format.


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.mark.parametrize(
    "content",
    [
        ARFF + "1.234, 'dark, red', 1 % why\n\n?,NA,2\n0,?,1\n",
        ARFF + "{0 1.234, 1 'dark, red'}\n{0 ?, 1 NA, 2 2}\n{1 ?}\n",
        KEEL,
    ],
)
def test_arff_and_keel(path, content):
    path.write_text(content)
    assert values(read_table(path, target="kind")) == VALUES


def test_arff_keeps_declared_types_and_lines(path):
    path.write_text(ARFF + "1,NA,1\n\n2,NA,2\n")
    frame = read_table(path)
    assert list(frame["kind"]) == ["1", "2"]
    assert read_cells(Request(path, ReadOptions())).attrs["source"].lines.tolist() == [7, 9]


def test_a_quoted_question_mark_is_a_value_where_it_is_declared(path):
    header = "@relation r\n@attribute a {'?' x}\n@attribute b {x,y}\n@attribute s string\n@data\n"
    path.write_text(header + "'?','?','?'\n?,?,?\nx\ty\t'a\\tb'\n{2 z}\n")
    expected = {"a": ["?", None, "x", "?"], "b": [None, None, "y", "x"], "s": ["?", None, "a\tb", "z"]}
    assert values(read_table(path)) == expected


def test_arff_weights_are_no_values(path):
    path.write_text(ARFF + "1.234,'dark, red',1,{5}\n{0 ?, 1 NA, 2 2}, {0.5}\n0,?,1 {2}\n")
    with pytest.warns(UserWarning, match="weights, the first in line 7"):
        assert values(read_table(path, target="kind")) == VALUES


def test_formulas_without_a_saved_value_get_a_note(path):
    save_workbook(path, Data=[["x", "twice", "y"], [1, "=2*A2", "a"], [2, 4, "b"]])
    with pytest.warns(UserWarning, match="formulas in 'B2' have no saved value"):
        assert values(read_table(path))["twice"] == [None, 4]


def test_a_parquet_folder_keeps_the_order_of_its_parts(path):
    (path / "kind=a").mkdir(parents=True)
    (path / "_SUCCESS").touch()
    for k in range(12):
        pd.DataFrame({"x": [k]}).to_parquet(path / "kind=a" / f"part.{k}.parquet")
    assert values(read_table(path, target="kind")) == {"x": list(range(12)), "kind": ["a"] * 12}


def test_a_folder_of_other_files_is_refused(path):
    path.mkdir()
    with pytest.raises(InputError, match="empty"):
        read_table(path)
    (path / "table.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="not Parquet"):
        read_table(path)


def test_uuids_in_parquet(path):
    key = uuid.UUID(int=2**127 + 5)
    pq.write_table(pa.table({"id": pa.array([key.bytes, None], pa.uuid())}), path)
    assert values(read_table(path)) == {"id": [str(key), None]}


def test_a_workbook_with_notes_a_title_and_an_offset_table(path):
    save_workbook(path, Notes=[["Made in May"]], Data=[["Survey"], [], *([None, *row] for row in ROWS)])
    frame = read_table(path, target="kind")
    assert values(frame) == VALUES
    assert read_cells(Request(path, ReadOptions())).attrs["source"].lines.tolist() == [4, 5, 6]


def test_two_tables_in_a_workbook_ask_for_the_sheet(path):
    save_workbook(path, Train=ROWS, Test=ROWS[:2])
    with pytest.raises(InputError, match=r"'Train', 'Test' .* --sheet"):
        read_table(path, target="kind")
    assert len(read_table(path, ReadOptions(sheet="Test"))) == len(read_table(path, ReadOptions(sheet="2"))) == 1
    with pytest.raises(InputError, match="Did you mean 'Train'"):
        read_table(path, ReadOptions(sheet="train"))


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_do_not_follow_the_decimal_mark_of_typed_ones(path, decimal):
    save_workbook(path, Data=[["x", "y"], [1.234, "a"], ["2,5", "b"]])
    assert list(read_table(path, ReadOptions(decimal=decimal))["x"]) == [1.234, 2.5]


def test_parquet(path):
    table = pd.DataFrame(VALUES, index=[7, 3, 5]).astype({"size": "float32", "colour": "category", "kind": float})
    table.assign(id=[2**60 + 1, 2, 3], ok=[True, False, True]).to_parquet(path)
    extra = {"id": [str(2**60 + 1), "2", "3"], "ok": ["True", "False", "True"]}
    assert values(read_table(path, target="kind", text=["id"])) == VALUES | extra


def test_numbers_in_parquet_heed_the_options(path):
    pd.DataFrame({"a": np.float32([0.1, 2]), "b": [-9, 3], "c": [1, 2], "d": [np.nan, np.nan]}).to_parquet(path)
    with pytest.warns(UserWarning, match="no values in 'd'"):
        frame = read_table(path, ReadOptions(missing=["-9"], categorical=["c"]))
    assert values(frame) == {"a": [0.1, 2], "b": [None, 3], "c": ["1", "2"], "d": [None, None]}


@pytest.mark.parametrize(
    ("column", "message"), [([1, np.inf], "'x' is infinite .* in row 2"), ([[1], [2]], "'x' holds list")]
)
def test_bad_parquet_columns(path, column, message):
    pd.DataFrame({"x": column}).to_parquet(path)
    with pytest.raises(InputError, match=message):
        read_table(path)


def test_libsvm(path):
    path.write_text("# made by hand\n+1 1:0.5 3:-2e1 # first\n-1\n\n1.0 qid:4 2:7\n")
    frame = read_table(path, target="label")
    assert values(frame) == {"label": ["1", "-1", "1"], "1": [0.5, 0, 0], "2": [0, 0, 7], "3": [-20, 0, 0]}
    assert read_cells(Request(path, ReadOptions())).attrs["source"].lines.tolist() == [2, 3, 5]


def test_libsvm_is_padded_and_typed_like_the_training_table(path):
    path.write_text("1 1:5\n")
    frame = read_cells(Request(path, ReadOptions(), like={"0": "numeric", "1": "categorical", "2": "numeric"}))
    assert values(frame) == {"label": ["1"], "0": [0], "1": ["5"], "2": [0]}


def test_times_are_not_libsvm(path):
    path.write_text("kind time\na 10:30\nb 11:45\n")
    assert values(read_table(path, target="kind")) == {"kind": ["a", "b"], "time": [37800, 42300]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF, "no rows"),
        (ARFF + "1,NA\n", "Line 7 has 2 values, but 3 attributes"),
        (ARFF + "big,NA,1\n", "Line 7, column 'size': 'big' is not a number"),
        (ARFF + "{3 1}\n", "Line 7 has '3 1', not an index from 0 to 2"),
        ("@relation r\n@attribute bag relational\n", "Line 2 .* does not declare"),
        (ARFF + "1,blue,1\n", "Line 7, column 'colour': 'blue' is not declared"),
        (ARFF + "{2 3}\n", "Line 7, column 'kind': '3' is not declared"),
        ("1,2 1:0.5 2:1\n2,3 1:1 2:0\n", "Line 1 has several labels, '1,2'"),
        ("1 1:0.5 2:1\n2,3 1:1 2:0\n", "Line 2 has several labels"),
        ("15 0:1 1:4 2:6 3:1\n45 0:2 1:6 2:18 3:0\n25 0:3 1:1 2:0 3:1\n", "precomputed kernel"),
        ("1 1:2\n1 1:3\n1 1:x\n", "Line 3 .* is not a label followed by"),
        ("1 1:2\n1 1:3 1:4\n", "Line 2 gives feature 1 twice"),
        ("1 1:2\n1 4:inf\n", "Line 2, column '4': the value is infinite"),
        ("1 1:2\n1 4000000000:1\n", "more than 200,000 columns"),
        ("PK\x03\x04 cut short", "not an xlsx workbook"),
        ("PAR1\x15 cut short", "not Parquet"),
    ],
)
def test_bad_input_is_refused_with_its_cause(path, content, message):
    path.write_text(content)
    with pytest.raises(InputError, match=f"table: .*{message}"):
        read_table(path)


def test_the_flags_become_options():
    received = []

    @click.command()
    @reader_flags
    def command(reading):
        received.append(reading)

    CliRunner().invoke(command, [], catch_exceptions=False)
    CliRunner().invoke(command, "--separator tab --no-header --missing ? --missing -9 --categorical a,b --skip-rows 2")
    given = ReadOptions(separator="tab", header=False, missing=("?", "-9"), categorical=("a", "b"), skip_rows=2)
    assert received == [ReadOptions(), given]


def test_the_flags_import_nothing_heavy():
    check = "import sys, dmckp.cli.reader_flags; assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
