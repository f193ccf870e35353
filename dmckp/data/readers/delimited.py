"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from dmckp.data.readers.cells import Columns, Rows
from dmckp.data.readers.layout import find_table
from dmckp.data.readers.request import Request, tidy

# Ties go to the first, since commas also occur inside numbers and texts.
_SEPARATORS = "\t;|, "


def read_delimited(lines: list[str], request: Request) -> Columns:
    hint = re.fullmatch(r'"?sep=([^"])"?[,;\s]*', lines[0], re.IGNORECASE)
    if hint:
        lines = ["", *lines[1:]]
    separator = request.options.delimiter or (hint[1] if hint else _find_separator(lines, request))
    columns = find_table(Rows(_records(lines, separator, request), request), request)
    return replace(columns, usual_decimal="," if separator == ";" else ".")


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict)


def _records(lines: list[str], separator: str, request: Request) -> Iterator[tuple[int, list[str]]]:
    reader = _reader(lines, separator)
    done = 0
    try:
        for fields in reader:
            end = reader.line_num  # type: ignore[attr-defined]
            if end > done + 1:
                # A stray quote would swallow rows unnoticed. Spaces after a closing one are harmless.
                spanned = [re.sub(r'" +', '" ' if separator == " " else '"', line) for line in lines[done:end]]
                list(_reader(spanned, separator, strict=True))
            yield done + 1, fields
            done = end
    except csv.Error:
        raise request.error(
            f"Line {done + 1} opens a quote that is not closed, or has a field of over {csv.field_size_limit():,} "
            "characters. Correct the line, or give the right --separator."
        ) from None


def _find_separator(lines: list[str], request: Request) -> str:
    sample: list[str] = []
    size = 0
    for line in lines:
        if len(sample) >= 200 or (len(sample) >= 10 and size > 200_000):
            break
        if line.strip():
            sample.append(line)
            size += len(line)
    return max(_SEPARATORS, key=lambda separator: _fit(sample, separator, request))


def _fit(sample: list[str], separator: str, request: Request) -> tuple[bool, float]:
    """Whether the separator brings out an expected column name, and how even it makes the rows."""
    try:
        rows = list(_reader(sample, separator))
    except csv.Error:
        return False, -1
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    is_named = any(len(row) >= width and not request.expected_names.isdisjoint(map(tidy, row)) for row in rows[:30])
    if width == 1:
        # A header alone may show the separator. If nothing does, a comma is the best guess.
        return is_named, 0.2 * (max(widths, default=1) > 1 and separator != " ") + 0.01 * (separator == ",")
    evenness = widths[width] / len(rows)
    # Spaces also part words, and commas also part the halves of numbers, as in 5,1;3,5.
    splits_numbers = separator == "," and any(re.match(r"\d+[;\t|]-?\d+$", field) for field in rows[-1])
    return is_named, evenness * (0.3 if separator == " " or splits_numbers else 1)
