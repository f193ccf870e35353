"""Files of sequences, trees and molecules, as tables with the columns id, label, and one for the objects."""

import re
from collections.abc import Iterator

import pandas as pd

from dmckp.io.records import table_of
from dmckp.io.request import Request, quoted
from dmckp.io.trees import read_trees

_STRAY = re.compile(r"[^A-Za-z*.\-]")


def read_fasta(lines: list[str], request: Request) -> pd.DataFrame:
    """A header's first word is the id, and the rest is the label. If none has a rest, the word is both."""
    numbers, headers, sequences = zip(*_records(lines, request), strict=True)
    ids, labels = zip(*([*header.split(None, 1), "", ""][:2] for header in headers), strict=True)
    return table_of({"id": ids, "label": labels if any(labels) else ids}, "sequence", sequences, numbers, request)


def _records(lines: list[str], request: Request) -> Iterator[tuple[int, str, str]]:
    first, header, pieces = 0, "", list[str]()
    for number, line in enumerate([*map(str.strip, lines), ">"], 1):
        if line.startswith(">"):
            if first:
                yield first, header, "".join(pieces).upper()
            first, header, pieces = number, line[1:].strip(), []
        elif line and not line.startswith(";"):
            if not first:
                raise request.error(f"Line {number} ({quoted(line)}) has no header above it. Add one, such as >name.")
            if stray := _STRAY.search(letters := "".join(line.split())):
                raise request.error(f"Line {number} has {stray[0]!r}, which is no letter of a sequence. Correct it.")
            pieces.append(letters)


def read_bracketed(lines: list[str], request: Request) -> pd.DataFrame:
    numbers, labels, trees = zip(*read_trees(lines, request), strict=True)
    fields = {"id": numbered(len(trees))} | ({"label": list(labels)} if any(labels) else {})
    return table_of(fields, "tree", trees, numbers, request)


def read_smiles(lines: list[str], request: Request) -> pd.DataFrame:
    """Each line has a molecule, and then perhaps its id and a label."""
    rows = {number: [*line.split(None, 2), "", ""][:3] for number, line in enumerate(lines, 1) if line.strip()}
    molecules, ids, labels = zip(*rows.values(), strict=True)
    fields = {"id": ids if any(ids) else numbered(len(ids))}
    fields |= {"label": labels if any(labels) else ids} if any(ids) else {}
    return table_of(fields, "smiles", molecules, list(rows), request)


def numbered(count: int) -> list[str]:
    return [str(k + 1) for k in range(count)]
