"""Telling a file's format, and reading it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from dmckp.io import limits
from dmckp.io.arff import read_arff
from dmckp.io.batches import concatenated
from dmckp.io.content import count_lines, line_batches, read_blocks, whole
from dmckp.io.delimited import read_delimited
from dmckp.io.kinds import typed_frame
from dmckp.io.libsvm import looks_like_libsvm, read_libsvm
from dmckp.io.request import Conventions, ReadOptions, Request
from dmckp.io.structures import read_bracketed, read_fasta, read_smiles
from dmckp.io.trees import looks_like_trees

_READERS = {"libsvm": read_libsvm, "fasta": read_fasta, "trees": read_bracketed, "smiles": read_smiles}


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    *,
    target: str | None = None,
    text: Sequence[str] = (),
    like: Mapping[str, str] | None = None,
    trained: Conventions | None = None,
    key: str | None = None,
) -> pd.DataFrame:
    """The file's rows in order, in float64 and category columns with unique names.

    `target` is a column that must exist. It comes as categories, with one spelling for each number.
    `text` columns, where present, come as categories spelt as in the file. Both may be given as a
    position, "first" or "last", and are then returned under that name. `like` maps the features of
    a training table to "numeric" or "categorical", so that they are typed the same way here.
    `trained` is that table's `attrs["reading"]`: with it, other columns come as text, and `text`
    columns that are also features are in `attrs["written"]`. `attrs["lines"]` holds each row's line
    or sheet row, except for Parquet. `key` names a column of ids, which comes as text; if no column
    has that name, the first one gets it.
    """
    batches = read_batches(path, options, target=target, text=text, like=like, trained=trained, key=key)
    found = (frames := list(batches))[0].attrs["reading"]
    frame = concatenated(frames)
    frame.attrs["reading"] = found
    return frame


def read_batches(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    target: str | None = None,
    text: Sequence[str] = (),
    like: Mapping[str, str] | None = None,
    trained: Conventions | None = None,
    key: str | None = None,
) -> Iterator[pd.DataFrame]:
    """The parts of `read_table`'s result: several for a large CSV or Parquet file. The first decides the kinds."""
    earlier = trained or Conventions()
    found = Conventions(missing=list(dict.fromkeys(map(str.strip, [*earlier.missing, *options.missing]))))
    request = Request(Path(path), options, target, text, like or {}, earlier, trained is not None, found, key)
    rows = 0
    for frame in _read(request):
        limits.check_shape(request, rows := rows + len(frame), frame.shape[1])
        frame.attrs["reading"] = found
        yield frame


def _read(request: Request) -> Iterator[pd.DataFrame]:
    blocks = iter(()) if request.path.is_dir() else read_blocks(request)
    form, start = request.options.format, next(blocks, b"")
    blocks, form = chain([start], blocks), form or _graph_format(request.path, start)
    # Imported here, as each takes longer to load than most files take to read.
    # PAR1 is also a gene, with which a header may start. In Parquet, a control byte follows.
    if form in ("tudataset", "graphml"):
        from dmckp.io.graphs import read_graphml, read_tudataset

        yield (read_graphml if form == "graphml" else read_tudataset)(request)
    elif request.path.is_dir() or form == "parquet" or (not form and re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", start)):
        from dmckp.io.parquet import read_parquet

        yield from read_parquet(blocks, request)
    elif start.startswith(b"\xd0\xcf\x11\xe0"):
        raise request.error("The file is an old or password-protected Excel workbook. Save it as xlsx or CSV.")
    elif form == "xlsx" or (not form and start.startswith(b"PK\x03\x04")):
        from dmckp.io.workbook import read_workbook

        yield typed_frame(read_workbook(whole(blocks, request), request), request)
    else:
        yield from _read_text(line_batches(blocks, request), request)


def _read_text(batches: Iterator[tuple[list[str], Request]], request: Request) -> Iterator[pd.DataFrame]:
    lines, first = next(batches)
    if (form := request.options.format or _text_format(lines, request)) != "csv":
        limits.check_bytes(request, request.path.stat().st_size)
        lines += (line for more, _ in batches for line in more)
        yield _READERS[form](lines, request) if form in _READERS else typed_frame(read_arff(lines, request), request)
        return
    for lines, part in chain([(lines, first)], batches):  # noqa: B020
        if columns := read_delimited(lines, part):
            if part is first and part.continues and request.path.is_file():
                limits.check_shape(request, count_lines(request) - (len(lines) - columns.height), len(columns.names))
            yield typed_frame(columns, part)


def _graph_format(path: Path, start: bytes) -> str | None:
    if path.is_dir():
        return "tudataset" if any(path.glob("*_A.txt")) else "graphml" if any(path.glob("*.graphml")) else None
    return "graphml" if b"<graphml" in start[:2000].replace(b"\0", b"") else None


def _text_format(lines: list[str], request: Request) -> str:
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith("%")), "")
    if first.lower().startswith(("@relation", "@attribute")):
        return "arff"
    opening = [line.strip() for line in lines[:100] if line.strip() and not line.startswith(";")][:2]
    if opening[:1] and opening[0].startswith(">") and not re.search(r"[,;\t]", "".join(opening[1:]).partition(">")[0]):
        return "fasta"
    if request.options.separator is None and looks_like_trees(lines):
        return "trees"
    if ".smi" in map(str.lower, request.path.suffixes) and "smiles" not in first.lower():
        return "smiles"
    return "libsvm" if request.options.separator is None and looks_like_libsvm(lines) else "csv"
