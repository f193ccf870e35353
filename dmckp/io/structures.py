"""Files of sequences, trees and molecules, as tables with the columns id, label, and one for the objects."""

import re
from collections.abc import Iterator

import pandas as pd

from dmckp.io.records import table_of
from dmckp.io.request import Request, quoted
from dmckp.io.trees import read_trees

_STRAY = re.compile(r"[^A-Za-z*.\-]")
_COMMENT = re.compile(r"^\s*#.*|\s+#(\s[^\t]*)?$")  # not within a name, as in "batch #3"
_MOLECULE = re.compile(r"\s*(\S+)(?:[ \t]+\|[^|]*\|(?!\S))?(.*)")  # CXSMILES puts its extensions between bars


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
                yield first, header, "".join(pieces)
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
    """Each line has a molecule, and then perhaps its id and a label. If any has a tab, only tabs part those two."""
    matches = (_MOLECULE.match(_COMMENT.sub("", line).rstrip()) for line in lines)
    rows = {number: match for number, match in enumerate(matches, 1) if match}
    if not rows:
        raise request.error("The file has only comments.")
    rests = {number: match[2] for number, match in rows.items()}
    if any("\t" in rest for rest in rests.values()):
        parts = [rest[1:].split("\t") for rest in rests.values()]
    else:
        _check_words(rests, request)
        parts = [rest.split(None, 1) for rest in rests.values()]
    ids, labels = zip(*([*map(str.strip, own), "", ""][:2] for own in parts), strict=True)
    fields = {"id": ids if any(ids) else numbered(len(ids))}
    fields |= {"label": labels if any(labels) else ids} if any(ids) or any(labels) else {}
    return table_of(fields, "smiles", [match[1] for match in rows.values()], list(rows), request)


def _check_words(rests: dict[int, str], request: Request) -> None:
    """Without tabs, a second word may belong to the name: if few lines have one, or if it would part a class."""
    labels = {number: tuple(words) for number, rest in rests.items() if (words := rest.split()[1:])}
    parts_a_class = len(set(labels.values())) > len({words[-1] for words in labels.values()})
    if parts_a_class or 0 < 2 * len(labels) < len(rests):
        number = max(labels, key=lambda number: len(labels[number]))
        raise request.error(
            f"In line {number}, {quoted(rests[number].strip())} does not show where the name ends and a label starts. "
            "Part the fields with tabs."
        )


def numbered(count: int) -> list[str]:
    return [str(k + 1) for k in range(count)]
