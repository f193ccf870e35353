"""A sheet's merged cells, of which only the first holds the value."""

from typing import Any, NamedTuple
from xml.parsers import expat

import numpy as np
from openpyxl.worksheet.cell_range import CellRange

from dmckp.io.cells import Rows
from dmckp.io.header import find_start
from dmckp.io.request import Request


class Record(NamedTuple):
    line: int
    texts: list[str]
    is_number: list[bool]


def merged_ranges(sheet: Any) -> list[CellRange]:
    """From the sheet's XML, since openpyxl does not give them in read-only mode."""
    ranges = []

    def collect(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell"):
            ranges.append(CellRange(attributes["ref"]))

    parser = expat.ParserCreate()
    parser.StartElementHandler = collect
    with sheet._get_source() as source:
        parser.ParseFile(source)
    return ranges


def unmerged(records: list[Record], ranges: list[CellRange], request: Request) -> list[Record]:
    """From the header down, each cell of a range gets the first one's value.

    Merging that is mere layout adds nothing: a title or a remark that is alone in its row stays one cell, and a column
    with no value of its own stays empty, as it would be a copy of its neighbour.
    """
    by_line = {record.line: record for record in records}
    top, bottom = _header_lines(records, ranges, request)
    columns = sorted({k for record in records if record.line >= top for k, text in enumerate(record.texts) if text})
    alone = {record.line for record in records if sum(map(bool, record.texts)) == 1}
    for cells in ranges:
        first, left = by_line.get(cells.min_row), cells.min_col - 1
        if first is None or left >= len(first.texts):
            continue
        covered = columns[np.searchsorted(columns, left) : np.searchsorted(columns, cells.max_col)]
        if not covered or (first.line in alone and 2 * len(covered) > max(len(columns), 2)):
            continue
        for line in range(max(cells.min_row, bottom), min(cells.max_row, records[-1].line) + 1):
            _, texts, is_number = by_line[line]
            is_number += [False] * (covered[-1] + 1 - len(texts))
            texts += [""] * (covered[-1] + 1 - len(texts))
            for k in covered:
                texts[k], is_number[k] = first.texts[left], first.is_number[left]
    return [record for record in records if not top <= record.line < bottom]


def _header_lines(records: list[Record], ranges: list[CellRange], request: Request) -> tuple[int, int]:
    """The table's first line, and the last of a header whose names are merged downwards. That one names the columns."""
    rows = Rows.of(((record.line, record.texts) for record in records), request)
    if not rows.is_filled.any():
        return 0, 0
    used = np.flatnonzero(rows.filled_counts)
    start, has_header = find_start(rows, used, request)
    top = int(rows.lines[used[start]])
    return top, max([top, *(cells.max_row for cells in ranges if has_header and cells.min_row == top)])
