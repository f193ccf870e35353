import gzip
from dataclasses import replace

import pytest

from dmckp.catalogue.entries import Entry, File, Recipe
from dmckp.catalogue.recipes import missing_files, read_copy
from dmckp.catalogue.unavailable import SourceFailed

LETTERS = Entry("toy", "toy", "", "", 3, ("u", "v"), {"no": 1, "yes": 2}, categories=4)
NUMBERS = replace(LETTERS, categories=None)


@pytest.fixture
def read(tmp_path):
    def write_and_read(entry, content, rows=None, **recipe):
        (tmp_path / "toy.data").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_copy(entry, Recipe((File("toy.data", rows),), **recipe), tmp_path, "data-dir")

    return write_and_read


def test_headers_blank_lines_padding_and_line_ends_are_ignored(read):
    dataset = read(LETTERS, "\ufeff@relation toy\r\nb, 1, yes\r\n\r\n a,\t2,no\ra 1 yes ", label=3)
    assert dataset.table.to_dict("list") == {"u": ["b", "a", "a"], "v": ["1", "2", "1"]}
    assert [dtype.name for dtype in dataset.table.dtypes] == ["category", "category"]
    assert dataset.labels.tolist() == [1, 0, 1]
    assert (dataset.classes, dataset.origin, dataset.test_rows) == (("no", "yes"), "data-dir", None)


def test_rows_go_before_columns_and_take_their_categories_along(read):
    text = "0,a,x,p\n?,c,z,p\n0,b,y,q\n0,a,y,r\n"
    dataset = read(LETTERS, text, label=4, drop=[1], drop_rows_with=["?"], positive=["p", "r"])
    assert list(dataset.table["u"].cat.categories) == ["a", "b"]
    assert dataset.labels.tolist() == [1, 0, 1]


@pytest.mark.parametrize(("text", "sequence"), [("N,AC\nE,AN\nE,GT\nI,AT\n", 2), ("N,A,C\nE,A,N\nE,G,T\nI,A,T\n", 0)])
def test_a_letter_that_drops_a_row_may_also_be_a_class(read, text, sequence):
    dataset = read(LETTERS, text, label=1, sequence=sequence, drop_rows_with=["N"], positive=["E", "I"])
    assert dataset.table.to_dict("list") == {"u": ["A", "G", "A"], "v": ["C", "T", "T"]}
    assert dataset.labels.tolist() == [0, 1, 1]


def test_libsvm_rows_are_made_dense(read):
    dataset = read(NUMBERS, "yes 2:0.5\nno\nyes 1:1 2:-3\n", label=1, format="libsvm")
    assert dataset.table.to_numpy().tolist() == [[0, 0.5], [0, 0], [1, -3]]
    assert set(map(str, dataset.table.dtypes)) == {"float64"}


def test_test_rows_are_counted_among_the_kept_rows_and_moved_last(read):
    text = "1,9,9,no\n0,1,1,no\n0,2,2,yes\n0,3,3,yes\n"
    dataset = read(NUMBERS, text, label=4, drop=[1], keep_rows_where={"1": "0"}, test_rows=[[1, 1]])
    assert dataset.table["u"].tolist() == [2, 3, 1]
    assert dataset.labels.tolist() == [1, 1, 0]
    assert dataset.test_rows.tolist() == [2]


@pytest.mark.parametrize("spelling", ["{}", "{}.0000", "{}.", "+{}", "0{}", "{}e0"])
def test_labels_and_filters_that_are_numbers_compare_by_value(read, spelling):
    def lines(*rows):
        return "".join(" ".join(map(spelling.format, row)) + " \n" for row in rows)

    text = lines((0, 1, 1, 6), (1, 2, 2, 6), (0, 3, 9, 6), (0, 4, 4, 0), (0, 5, 5, 6))
    recipe = {"label": 4, "drop": [1], "keep_rows_where": {"1": "0"}, "drop_rows_with": ["9"]}
    digits = read(replace(NUMBERS, class_counts={"0": 1, "6": 2}), text, **recipe)
    assert (digits.classes, digits.labels.tolist(), digits.table["u"].tolist()) == (("0", "6"), [1, 0, 1], [1, 4, 5])
    assert read(NUMBERS, text, positive=["6"], **recipe).labels.tolist() == [1, 0, 1]


def test_a_gzipped_file_stands_in_for_the_plain_one(tmp_path):
    recipe = Recipe((File("toy.data"),), label=3)
    assert missing_files(recipe, tmp_path) == ["toy.data"]
    (tmp_path / "toy.data.gz").write_bytes(gzip.compress(b"1,2,no\n3,4,yes\n5,6,yes\n", mtime=0))
    assert missing_files(recipe, tmp_path) == []
    assert read_copy(NUMBERS, recipe, tmp_path, "data-dir").table["v"].tolist() == [2, 4, 6]


@pytest.mark.parametrize(
    ("entry", "content", "recipe", "mismatch"),
    [
        (LETTERS, "", {}, "cannot be read: the file is empty$"),
        (LETTERS, "@relation toy", {}, r"are \(0, 2\), not \(3, 2\)"),
        (LETTERS, "no,a,x\n", {"rows": 3}, "has 1 rows, not 3"),
        (LETTERS, "no,a,x\nyes,a\n", {}, "line 2 .* has 2 fields, not 3"),
        (LETTERS, "no,a,x\nno,b,y\nyes,a,x\n", {}, "class 'no' has 2 rows, not 1"),
        (LETTERS, "maybe,a,x\nyes,b,y\nyes,a,x\n", {}, "class 'maybe' has 1 rows, not 0"),
        (LETTERS, "no,a,x\nyes,b,y\nyes,c,x\n", {}, "5 distinct values, not 4"),
        (LETTERS, "no,ACG\n", {"sequence": 2}, "3 letters, not 2"),
        (LETTERS, b"\xff\xfe\x00", {}, "line 1 is not utf-8 text$"),
        (LETTERS, gzip.compress(b"no,a,x\n", mtime=0)[:-6], {}, "compressed file is damaged"),
        (replace(NUMBERS, class_counts={"6": 3}), "6.5,1,1\n6,1,1\n6,1,1\n", {}, "class '6.5' has 1 rows, not 0"),
        (NUMBERS, "no,1,x\nyes,1,1\nyes,1,1\n", {}, "not a number"),
        (NUMBERS, "no,1,nan\nyes,1,1\nyes,1,1\n", {}, "NaN or infinite"),
        (NUMBERS, "no 3:1\n", {"format": "libsvm"}, "features 1 to 3, not 1 to 2"),
    ],
)
def test_a_wrong_file_is_named_with_its_mismatch(read, entry, content, recipe, mismatch):
    with pytest.raises(SourceFailed, match=mismatch) as failure:
        read(entry, content, label=1, **recipe)
    assert "toy.data" in str(failure.value)
