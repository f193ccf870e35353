"""Telling a file's format, and reading it."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from dmckp.io.arff import read_arff
from dmckp.io.content import read_bytes, text_lines
from dmckp.io.delimited import read_delimited
from dmckp.io.kinds import typed_frame
from dmckp.io.libsvm import looks_like_libsvm, read_libsvm
from dmckp.io.request import Conventions, ReadOptions, Request


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    *,
    target: str | None = None,
    text: Sequence[str] = (),
    like: Mapping[str, str] | None = None,
    trained: Conventions | None = None,
) -> pd.DataFrame:
    """The file's rows in order, in float64 and category columns with unique names.

    `target` is a column that must exist. It comes as categories, with one spelling for each number.
    `text` columns, where present, come as categories spelt as in the file. Both may be given as a
    position, "first" or "last", and are then returned under that name. `like` maps the features of
    a training table to "numeric" or "categorical", so that they are typed the same way here.
    `trained` is that table's `attrs["reading"]`: with it, other columns come as text, and `text`
    columns that are also features are in `attrs["written"]`. `attrs["lines"]` holds each row's line
    or sheet row, except for Parquet.
    """
    earlier = trained or Conventions()
    found = Conventions(missing=list(dict.fromkeys(map(str.strip, [*earlier.missing, *options.missing]))))
    request = Request(Path(path), options, target, text, like or {}, earlier, trained is not None, found)
    frame = _read(request)
    frame.attrs["reading"] = found
    return frame


def _read(request: Request) -> pd.DataFrame:
    content = None if request.path.is_dir() else read_bytes(request)
    form = request.options.format
    # Imported here, as each takes longer to load than most files take to read.
    # PAR1 is also a gene, with which a header may start. In Parquet, a control byte follows.
    if content is None or form == "parquet" or (not form and re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", content)):
        from dmckp.io.parquet import read_parquet

        return read_parquet(content, request)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise request.error("The file is an old or password-protected Excel workbook. Save it as xlsx or CSV.")
    if form == "xlsx" or (not form and content.startswith(b"PK\x03\x04")):
        from dmckp.io.workbook import read_workbook

        return typed_frame(read_workbook(content, request), request)

    lines = text_lines(content, request)
    del content
    form = form or _text_format(lines, request)
    if form == "libsvm":
        return read_libsvm(lines, request)
    columns = read_delimited(lines, request) if form == "csv" else read_arff(lines, request)
    del lines
    return typed_frame(columns, request)


def _text_format(lines: list[str], request: Request) -> str:
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith("%")), "")
    if first.lower().startswith(("@relation", "@attribute")):
        return "arff"
    return "libsvm" if request.options.separator is None and looks_like_libsvm(lines) else "csv"
