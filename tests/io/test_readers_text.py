"""Separated text, as people save it."""

import bz2
import gzip
import warnings

import numpy as np
import pytest

from dmckp.data.readers import ReadOptions, read_table
from dmckp.errors import InputError
from dmckp.io import limits
from dmckp.io.reading import read_cells
from dmckp.io.request import Request

CLEAN = """\
size,mass,colour,kind
1.5,1200.25,red,a
-2.25,30,café,b
3,,red,a
4.5,50,,b
5,60,red,a
6,70,café,b
"""
VALUES = {
    "size": [1.5, -2.25, 3, 4.5, 5, 6],
    "mass": [1200.25, 30, None, 50, 60, 70],
    "colour": ["red", "café", "red", None, "red", "café"],
    "kind": list("ababab"),
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
WORDS = "red,big,yes\nblue,small,no\n" * 4


def values(frame):
    return {name: [None if value != value else value for value in column] for name, column in frame.items()}


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, target=None, text=(), like=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if like:
                frame = read_cells(Request(path, ReadOptions(**options), target, text, like))
            else:
                frame = read_table(path, ReadOptions(**options), target=target, text=text)
        notes[:] = [str(warning.message) for warning in caught]
        return frame

    return read


def test_a_clean_file_has_types_and_lines_and_no_notes(read, notes, tmp_path):
    frame = read(CLEAN, "kind")
    assert values(frame) == VALUES
    assert list(map(str, frame.dtypes)) == ["float64", "float64", "category", "category"]
    assert read_cells(Request(tmp_path / "table.csv", ReadOptions())).attrs["source"].lines.tolist() == [
        2,
        3,
        4,
        5,
        6,
        7,
    ]
    assert not notes


FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "currency": CLEAN.replace("1200.25", "$1200.25"),
    "typographic minus": CLEAN.replace("-", "−"),
    "bracketed negative": CLEAN.replace("-2.25", "(2.25)"),
    "exponent and plus": CLEAN.replace("1200.25", "+1.20025E+03"),
    "spelt missing": CLEAN.replace("3,,", "3,#N/A,"),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Survey, second wave\n\n" + CLEAN,
    "padded titles": "Survey,,,\nExported,2024-01-02,,\n,,,\n" + CLEAN,
    "group names": "measured,,seen,\n" + CLEAN,
    "comments": "# made by a script\n" + CLEAN + "# end\n",
    "blank rows": CLEAN.replace("a\n", "a\n\n  \n,,,\n"),
    "spare columns": CLEAN.replace("\n", ",,\n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("red", '"red"'),
    "totals": CLEAN + "Total,1410.25,,\n",
    "repeated header": CLEAN.replace("5,60", "size,mass,colour,kind\n5,60"),
}


@pytest.mark.parametrize("target", ["kind", None])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form, target):
    assert values(read(FORMS[form], target)) == VALUES


def test_lines_count_titles_blank_rows_and_line_breaks_in_fields(read, notes, tmp_path):
    frame = read('Title\n\nx,y,z\n1,"two\nlines",a\n\n2,b,b\n', "z")
    assert read_cells(Request(tmp_path / "table.csv", ReadOptions())).attrs["source"].lines.tolist() == [4, 7]
    assert frame["y"][0] == "two\nlines"
    assert "above line 3" in notes[0]


def test_columns_aligned_with_spaces(read):
    assert values(read('  x   y\n1.5   "a b"\n 10\tc\n')) == {"x": [1.5, 10], "y": ["a b", "c"]}


def test_row_names_from_r(read):
    assert values(read('"x" "y"\n"r1" 5 "a"\n"r2" 6 "b"\n"r3" 7 "a"\n', "y"))["x"] == [5, 6, 7]


def test_another_code_page_needs_the_flag_and_a_note_says_so(read, notes):
    content = "город,класс\nМосква,хороший\nНовосибирск,плохой\n".encode("cp1251")
    read(content)
    assert "read as cp1252; give --encoding" in notes[0]
    assert list(read(content, "класс", encoding="cp1251")["город"]) == ["Москва", "Новосибирск"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["é", "Müller", "€uro", "“a”", "µg", "plain"])
@pytest.mark.parametrize("rows", [1, 60_000])
def test_one_accent_anywhere_is_enough(read, encoding, word, rows):
    assert read(("c,y\n" + "red,a\n" * rows + f"{word},b\n").encode(encoding), "y")["c"][rows] == word


def test_the_padding_of_old_exporters_is_dropped(read):
    assert values(read("x,y\n1,a\n" + "\0" * 100)) == values(read("x,y\n1,a\n\x1a")) == {"x": [1], "y": ["a"]}


@pytest.mark.parametrize("content", [CLEAN, EUROPEAN])
@pytest.mark.parametrize("target", ["last", "4"])
def test_a_file_with_no_header_has_numbered_columns(read, content, target):
    frame = read(content.partition("\n")[2], target)
    assert values(frame) == dict(zip(["1", "2", "3", target], VALUES.values(), strict=True))


def test_a_header_of_words_is_told_from_rows_of_words(read):
    assert read(WORDS, "last").shape == (8, 3)
    assert list(read("colour,size,answer\n" + WORDS, "1")) == ["1", "size", "answer"]


def test_a_header_of_numbers(read):
    assert list(read("400,410,420,kind\n" + "0.5,0.25,0.75,a\n" * 4, "kind")) == ["400", "410", "420", "kind"]
    assert read("0,1,2,3,4\n" + "0.5,0.25,0.75,7,1\n" * 4, "4").shape == (4, 5)


def test_a_doubtful_first_row_asks_for_the_flag(read):
    content = "green,big,maybe\n" + WORDS
    with pytest.raises(InputError, match=r"Line 1 .* --header or --no-header"):
        read(content, "last")
    assert len(read(content, "last", header=False)) == 9
    assert len(read(content, "last", header=True)) == 8


def test_a_doubtful_comma_asks_for_the_flag(read):
    content = "x;y\n1,234;a\n567;b\n"
    with pytest.raises(InputError, match=r"Line 2, column 'x'.*'1,234'.*--decimal"):
        read(content)
    assert list(read(content, decimal=",")["x"]) == [1.234, 567]
    assert list(read(content, decimal=".")["x"]) == [1234, 567]


def test_other_columns_settle_a_doubtful_mark_with_a_note(read, notes):
    assert values(read("x;y\n1.234;0,5\n567;2\n")) == {"x": [1234, 567], "y": [0.5, 2]}
    assert "'1.234'" in notes[0]


def test_columns_may_differ_in_their_decimal_mark(read):
    assert values(read("x;y\n1.234;0,5\n1.5;2,5\n2;3,5\n")) == {"x": [1.234, 1.5, 2], "y": [0.5, 2.5, 3.5]}


def test_na_is_a_category_among_words_and_missing_among_numbers(read, notes):
    content = "region,dose\nNA,1\nEU,None\nNone,3\n"
    assert values(read(content)) == {"region": ["NA", "EU", "None"], "dose": [1, None, 3]}
    assert sum("--missing" in note for note in notes) == 2
    assert any("'dose'" in note and "'None'" in note for note in notes)
    assert values(read(content, missing=["NA", "3.0"])) == {"region": [None, "EU", "None"], "dose": [1, None, None]}


def test_a_stray_word_among_numbers_is_refused_until_explained(read):
    content = CLEAN.replace(",50,", ",about 50,")
    with pytest.raises(InputError, match=r"Line 5, column 'mass': 'about 50' .*--missing.*--categorical"):
        read(content)
    assert read(content, categorical=["mass"])["mass"][3] == "about 50"
    assert np.isnan(read(content, missing=["about 50"])["mass"][3])


def test_a_short_scale_with_a_word_is_categorical(read, notes):
    assert list(read("doors,y\n" + "2,a\n3.0,b\n4,a\n5more,b\n" * 3)["doors"][:4]) == ["2", "3", "4", "5more"]
    assert "'doors'" in notes[0]


def test_categories_that_differ_by_case_are_reported(read, notes):
    assert set(read(CLEAN.replace("red", "Red", 1))["colour"].dropna()) == {"red", "Red", "café"}
    assert "'Red', 'red'" in notes[0]


def test_numbered_labels_have_one_spelling_and_ids_their_own(read):
    frame = read("id;y\n007;1\nNA;1,0\n12345678901234567890;+1\n1.0;NA\n", "y", text=["id"])
    assert values(frame) == {"id": ["007", "NA", "12345678901234567890", "1.0"], "y": ["1", "1", "1", None]}


def test_repeated_and_absent_names_are_made_unique(read):
    assert list(read(",x,x,y\n0,1,2,a\n1,3,4,b\n", "y")) == ["unnamed 1", "x", "x (2)", "y"]


def test_one_row_is_typed_like_the_training_table(read):
    frame = read("doors,mass,colour\n2,,\n", like={"doors": "categorical", "mass": "numeric", "colour": "categorical"})
    assert values(frame) == {"doors": ["2"], "mass": [None], "colour": [None]}
    assert list(map(str, frame.dtypes)) == ["category", "float64", "category"]


def test_rows_without_header_or_target_follow_the_training_order(read):
    like = {"2": "categorical", "3": "numeric"}
    assert values(read("red,\n", like=like)) == {"2": ["red"], "3": [None]}
    assert values(read("yes,red,5\n", "1", like=like)) == {"1": ["yes"], "2": ["red"], "3": [5]}


def test_a_position_does_not_take_a_feature_for_the_target(read):
    with pytest.raises(InputError, match="no column 'last'"):
        read("x,y\n1,2\n", "last", like={"x": "numeric", "y": "numeric"})


def test_flags_override_the_guesses(read):
    content = "a:b\nc:d\nx:y\n1:é\n".encode("cp850")
    assert values(read(content, separator=":", skip_rows=2, header=True, encoding="cp850")) == {"x": [1], "y": ["é"]}


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", {}, "is empty"),
        ("\n \n,,\n", {}, "is empty"),
        ("x,y\n", {"target": "y"}, "a header but no rows"),
        (CLEAN.replace("4.5,50,", "4.5,"), {}, "Line 5 .* has 3 fields, but the header has 4"),
        (CLEAN.replace("4.5,", "4,5,"), {}, "Line 5 .* has 5 fields, but the header has 4"),
        ("3,1,2\n4,5\n6,7,8\n", {}, "Line 2 .* has 2 fields, but most lines have 3"),
        (CLEAN.replace("café,b", 'café,"b', 1), {}, "Line 3 opens a quote"),
        (CLEAN.replace(",30,", ",-Inf,"), {}, "Line 3, column 'mass': '-Inf' is infinite"),
        (CLEAN.replace(",30,", ",1e999,"), {}, "Line 3, column 'mass': '1e999' is infinite"),
        (CLEAN, {"target": "knid"}, "Did you mean 'kind'"),
        ("colour,size,answer\n" + WORDS, {"target": "Answer"}, "Did you mean 'answer'"),
        (CLEAN, {"categorical": ["color"]}, "Did you mean 'colour'"),
        (CLEAN, {"numeric": ["colour"]}, "Line 2, column 'colour': 'red' is not a number"),
        ("y,y\n1,2\n", {"target": "y"}, "More than one column is named 'y'"),
        (CLEAN, {"encoding": "ascii"}, "Line 3 is not ascii text"),
        (CLEAN, {"encoding": "klingon"}, "no encoding 'klingon'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], {}, "damaged"),
        (bytes(range(128)) * 4, {}, "not text"),
    ],
)
def test_bad_input_is_refused_with_its_cause(read, content, arguments, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read(content, **arguments)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent.csv: The file cannot be opened"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("unit", ["rows", "columns", "cells", "streamed_bytes"])
def test_limits(read, monkeypatch, unit):
    monkeypatch.setattr(limits, f"MAX_{unit.upper()}", 3)
    with pytest.raises(InputError, match=f"more than 3 {unit.split('_')[-1]}"):
        read(CLEAN)


def test_too_many_rows_are_refused_before_the_rest_is_parsed(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="more than 1,000 cells"):
        read(("1," * 999 + "1\n") * 300 + '"never closed\n1\n')
