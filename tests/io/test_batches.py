"""A large file is read in batches, with the result that it would give in one piece."""

import gzip
import warnings

import numpy as np
import pandas as pd
import pytest

from dmckp.data.readers import ReadOptions, read_table
from dmckp.data.schema import schema_of
from dmckp.errors import InputError
from dmckp.io import content, limits, parquet
from dmckp.io.reading import read_batches
from dmckp.io.request import Request

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": RANDOM.normal(size=900).round(3),
        "late number": [None] * 700 + [1.5] * 200,
        "late word": [None] * 700 + ["café"] * 200,
        "colour": np.repeat(["red", "green", "blue"], 300),
        "note": RANDOM.choice(["a", "b"], 900).tolist()[:500] + ['one, "two"\nthree'] * 400,
        "y": RANDOM.integers(3, size=900),
    }
)
TEXT = TABLE.to_csv(index=False)
HEADER = TEXT.partition("\n")[0]
FILES = {
    "plain": TEXT.encode(),
    "windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": TEXT.encode("utf-16"),
    "packed": gzip.compress(TEXT.encode()),
    "european": TABLE.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted": TABLE.drop(columns="note").to_csv(index=False, quoting=1).encode(),
    "titled, with totals": f"Report\n\n{TEXT}Total,3,,,,\n\n".encode(),
    "joined end to end": f"{TEXT}\n# second part\n{TEXT}".encode(),
    "with row names": TABLE.to_csv(index_label=False).encode(),
}


def shrink(monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1000)


def read(path):
    with warnings.catch_warnings(record=True, action="always") as notes:
        frame = read_table(path, target="y")
    facts, frame.attrs = frame.attrs | {"schema": schema_of(frame).describe()}, {}
    return frame, facts, sorted(str(note.message) for note in notes)


@pytest.mark.parametrize("form", [*FILES, "parquet"])
def test_batches_give_the_same_table_and_notes(tmp_path, monkeypatch, form):
    path = tmp_path / "table"
    TABLE.to_parquet(path) if form == "parquet" else path.write_bytes(FILES[form])
    whole, facts, notes = read(path)
    shrink(monkeypatch)
    with warnings.catch_warnings(action="ignore"):
        assert len(list(read_batches(Request(path, ReadOptions())))) > 3
    parts, later_facts, later_notes = read(path)
    pd.testing.assert_frame_equal(parts, whole)
    np.testing.assert_equal(later_facts, facts)
    assert later_notes == notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("oops,,,red,a,1", "Line 402, column 'size': 'oops' is not a number.*--categorical"),
        ("1,2", "Line 402 .* 2 fields"),
    ],
)
def test_a_late_fault_is_named_by_its_line(tmp_path, monkeypatch, line, message):
    lines = TABLE[:450].to_csv(index=False).split("\n")
    (path := tmp_path / "table.csv").write_text("\n".join([*lines[:401], line, *lines[401:]]))
    shrink(monkeypatch)
    with pytest.raises(InputError, match=message):
        read_table(path)


def test_too_many_rows_are_refused_before_the_second_batch(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv").write_text("a,b\n" + "1,2\n" * 2000 + "1\n" * 3000)
    shrink(monkeypatch)
    monkeypatch.setattr(limits, "MAX_ROWS", 4999)
    with pytest.raises(InputError, match="more than 4,999 rows"):
        read_table(path)
