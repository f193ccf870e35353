"""A table to predict or test is read as the training table was."""

import io
import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from dmckp import load_model
from dmckp.cli import main

pytestmark = pytest.mark.filterwarnings("always::UserWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dmckp(line, code=0):
    runtime = [] if line.startswith("explain") else ["--workers", "0"]
    result = CliRunner().invoke(main, [*line.split(), *runtime, "--offline"], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def write(name, lines, encoding="utf-8"):
    Path(name).write_text(lines.replace(" / ", "\n") + "\n", encoding)


def fit(header, rows, flags="--target y", encoding="utf-8"):
    write("train", " / ".join([header] * bool(header) + [rows] * 10), encoding)
    dmckp(f"fit train --lam 0.5 --C 10 --out m {flags}")


def predict(lines, flags="", code=0, encoding="utf-8"):
    write("new", lines, encoding)
    return dmckp(f"predict m new {flags}", code)


def classes(lines, flags="", encoding="utf-8"):
    return predict(lines, flags, encoding=encoding).stdout.split()[1:]


def test_one_gap_does_not_respell_a_column_and_is_counted_once():
    fit("c,y", "TRUE,a / FALSE,b", "--target y --probability")
    result = predict("c,id / TRUE,1 / FALSE,2 / NA,3", "--scores")
    assert [line[0] for line in result.stdout.split()[1:3]] == ["a", "b"]
    assert result.stderr.count("Note") == 1
    assert "1 in column 'c' ('NA')" in result.stderr


@pytest.mark.parametrize(
    ("rows", "new"),
    [
        ("red,a / blue,b", " C  / Red / BLUE"),
        ("True,a / False,b", "c / 1 / 0"),
        ("1,a / 0,b", "c / TRUE / FALSE"),
        ("2024-01-31,a / 2024-02-01,b", "c / 31/01/2024 / 01/02/2024"),
    ],
)
def test_other_spellings_match(rows, new):
    fit("c,y", rows)
    result = predict(new)
    assert (result.stdout.split(), result.stderr) == (["prediction", "a", "b"], "")


def test_missing_values_are_remembered_and_flags_add_to_them():
    fit("x,y", "1.5,a / 7.5,b / 8.5,b / -999,b", "--target y --missing -999")
    assert classes("x / -999 / -999.0 / -5 / -7", "--missing -5") == ["b", "b", "b", "a"]
    assert list(load_model("m").predict(pd.DataFrame({"x": [-999, -7]}))) == ["b", "a"]


def test_a_model_without_a_stored_reading_still_predicts():
    fit("x,y", "1.5,a / 7.5,b")
    before = predict("x / 1 / 8", "--scores").stdout
    with zipfile.ZipFile("m") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"])
    assert document["input"].pop("reading")["decimal"] == "."
    with zipfile.ZipFile("m", "w") as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)
    assert predict("x / 1 / 8", "--scores").stdout == before


def test_the_decimal_mark_is_that_of_training_unless_the_file_shows_another():
    fit("x;y", "1,5;a / 1.200,5;b")
    assert classes("x;id / 1,234;p / 1.234;q") == classes("x / 1,234 / 1.234") == ["a", "b"]
    assert classes("x,id / 1.234,p / 1200.5,q") == ["a", "b"]
    assert "--decimal" in predict("x,id / 1.234,p", code=2).stderr
    assert classes("x,id / 1.234,p", "--decimal .") == ["a"]


def test_a_lone_column_is_not_split_at_its_decimal_commas():
    fit("", "1,1;a / 1,9;b", "--target last")
    assert classes("1,1 / 1,9") == ["a", "b"]


def test_a_column_keeps_its_own_decimal_mark():
    fit("x;u;v;y", "1.5;0,5;0,5;a / 1200.5;0,5;0,5;b")
    assert classes("x;u;v / 1.234;0,5;0,5") == ["a"]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8"])
def test_the_code_page_and_the_separator_are_remembered(encoding):
    fit("c:y", "Łódź:a / Plzeň:b", "--target y --encoding cp1250 --separator :", "cp1250")
    assert classes("id:c / 1:Łódź / 2:Plzeň", encoding=encoding) == ["a", "b"]


def test_a_header_of_numbers_is_no_row():
    fit("1,2,y", "1,1,a / 9,9,b")
    assert classes("2,1 / 1,1 / 9,9") == ["a", "b"]


def test_without_a_header_a_first_row_with_gaps_is_no_title():
    fit("", "red,1,1,1,a / blue,9,9,9,b", "--target last")
    assert len(classes("red,,, / red,1,1,1 / blue,9,9,9")) == 3


@pytest.mark.parametrize(
    "new",
    ['x / 1.5 / "" / 7.5', "x / 1.5 /  / 7.5 / ", "x,id / 1.5,p / , /  / 7.5,q", "id,x / p,1.5 / q,8 / Total,7.5"],
)
def test_every_row_gets_its_line(new):
    fit("x,y", "1.5,a / 7.5,b / 8.5,b")
    assert classes(new) == ["a", "b", "b"]


def test_an_empty_row_of_a_sheet_gets_its_line():
    fit("x,y", "1.5,a / 7.5,b / 8.5,b")
    book = openpyxl.Workbook()
    for row in (["x"], [1.5], [], [1.5]):
        book.active.append(row)
    book.active["A9"].number_format = "0.00"
    book.save("new.xlsx")
    assert dmckp("predict m new.xlsx").stdout.split()[1:] == ["a", "b", "a"]


def test_unused_columns_may_hold_anything():
    fit("x,y", "1.5,a / 7.5,b")
    assert classes('x,room,cost / 1,12,inf / 8,14,"1,234" / 8,12b,2') == ["a", "b", "b"]
    pd.DataFrame({"x": [1, 8], "tags": [[1], [2]]}).to_parquet("new.parquet")
    assert dmckp("predict m new.parquet").stdout.split()[1:] == ["a", "b"]


def test_the_output_joins_back_to_the_input():
    fit("x,c,y", "1.5,TRUE,-ve / 7.5,FALSE,+ve")
    new = "id,x,c / 007,1.50,true / =A1,08,FALSE"
    result = predict(new, "--id id,x,c")
    assert result.stdout.split()[1:] == ["007,1.50,true,-ve", "'=A1,08,FALSE,+ve"]
    assert "--verbatim" in result.stderr
    result = predict(new, "--id id --verbatim")
    assert (result.stdout.split()[1:], result.stderr) == (["007,-ve", "=A1,+ve"], "")


@pytest.mark.parametrize(("first", "other"), [(1, 0), (0, 1)])
def test_libsvm_indices_must_start_as_in_training(first, other):
    rows = "1 {0}:1.5 {1}:9 / 2 {0}:7.5 {1}:2".format
    fit("", rows(first, first + 1), "--target label")
    assert classes(rows(first, first + 1)) == ["1", "2"]
    assert f"counted from {first}" in predict(rows(other, other + 1), code=2).stderr


def test_explain_matches_values_and_the_class():
    fit("c,d,y", "red,x,a / blue,x,b")
    write("new", "c,d / Blue,z")
    result = dmckp("explain m new --row 1 --class B")
    assert "c = blue" in result.stdout
    assert result.stderr.count("1 in column 'd'") == 1


def test_a_test_table_matches_values_names_and_labels():
    write("train.csv", "c,y / " + " / ".join(["red,yes / blue,no"] * 10))
    write("test.csv", "C,Y / Red,YES / BLUE,No / green,no")
    result = dmckp("run train.csv --target y --test test.csv --methods average --out r")
    tested = pd.read_csv("r/predictions.csv")
    assert list(tested["label"][:2]) == list(tested["prediction"][:2]) == ["yes", "no"]
    assert result.stderr.count("1 in column 'c' ('green')") == 1


@pytest.mark.parametrize("workers", [0, 1])
def test_a_large_file_is_predicted_batch_by_batch(workers, monkeypatch):
    fit("c,x,y", "red,1,a / blue,2,b")
    lines = " / ".join(
        ["id,c,x", *(f"r{k},{'green' if k > 500 else ['red', 'blue'][k % 2]},{k % 2 + 1}" for k in range(900))]
    )
    whole = predict(lines, "--id id --scores")
    monkeypatch.setattr("dmckp.io.content.BLOCK_BYTES", 2000)
    parts = CliRunner().invoke(main, f"predict m new --id id --scores --workers {workers}", catch_exceptions=False)
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(each.stdout)) for each in (parts, whole)))
    assert len(re.findall(r"In rows \d+ to \d+: .*'green'", parts.stderr)) == 1
