"""Telling a file's format, and reading it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dmckp.data.readers.arff import read_arff
from dmckp.data.readers.cells import Columns
from dmckp.data.readers.content import read_bytes, text_lines
from dmckp.data.readers.delimited import read_delimited
from dmckp.data.readers.kinds import typed_frame
from dmckp.data.readers.libsvm import looks_like_libsvm, read_libsvm
from dmckp.data.readers.naming import name_columns
from dmckp.data.readers.request import ReadOptions, Request

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    *,
    target: str | None = None,
    text: Sequence[str] = (),
    like: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The file's rows in order, in float64 and category columns with unique names.

    `target` is a column that must exist. It comes as categories, with one spelling for each number.
    `text` columns, where present, come as categories spelt as in the file. Both may be given as a
    position, "first" or "last", and are then returned under that name. `like` maps the features of
    a training table to "numeric" or "categorical", so that they are typed the same way here.
    `attrs["lines"]` holds each row's line or sheet row, except for Parquet.
    """
    request = Request(Path(path), options, target, text, like or {})
    content = read_bytes(request)
    if content.startswith(_OLD_EXCEL):
        raise request.error("The file is an old or password-protected Excel workbook. Save it as xlsx or CSV.")
    form = options.format or _binary_format(content)
    # Imported here, as each takes longer to load than most files take to read.
    if form == "xlsx":
        from dmckp.data.readers.workbook import read_workbook

        return _frame(read_workbook(content, request), request)
    if form == "parquet":
        from dmckp.data.readers.parquet import read_parquet

        return _frame(read_parquet(content, request), request)

    lines = text_lines(content, request)
    del content
    form = form or _text_format(lines, request)
    if form == "libsvm":
        return read_libsvm(lines, request)
    columns = read_delimited(lines, request) if form == "csv" else read_arff(lines, request)
    del lines
    return _frame(columns, request)


def _binary_format(content: bytes) -> str | None:
    if content.startswith(b"PK\x03\x04"):
        return "xlsx"
    # PAR1 is also a gene, with which a header may start. In Parquet, a control byte follows.
    return "parquet" if re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", content) else None


def _text_format(lines: list[str], request: Request) -> str:
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith("%")), "")
    if first.lower().startswith(("@relation", "@attribute")):
        return "arff"
    return "libsvm" if request.options.separator is None and looks_like_libsvm(lines) else "csv"


def _frame(columns: Columns, request: Request) -> pd.DataFrame:
    names, asked = name_columns(columns.names, request)
    frame = typed_frame(replace(columns, names=names), asked, request)
    if columns.lines is not None:
        frame.attrs["lines"] = columns.lines
    return frame
