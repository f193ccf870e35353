"""CSV, TSV and their relatives."""

import csv
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

import numpy as np
import pyarrow.compute as pc

from dmckp.io.cells import Columns, Rows, texts
from dmckp.io.layout import find_more, find_table
from dmckp.io.request import Request

# Ties go to the first, since commas also occur inside numbers and texts.
_SEPARATORS = "\t;|, "


def read_delimited(lines: list[str], request: Request) -> Columns | None:
    """A batch of lines. One after the first may have no rows."""
    if not request.lines_before:
        hint = re.fullmatch(r'"?sep=([^"])"?[,;\s]*', lines[0], re.IGNORECASE)
        lines = ["", *lines[1:]] if hint else lines
        request.found.separator = request.options.delimiter or (hint[1] if hint else _find_separator(lines, request))
    separator = str(request.found.separator)
    rows = _split_at_once(lines, separator, request) or Rows.of(split_records(lines, separator, request), request)
    return find_more(rows, request) if request.lines_before else find_table(rows, request)


def _split_at_once(lines: list[str], separator: str, request: Request) -> Rows | None:
    """Many times faster than line by line; but not where a quote may hide a separator, a line's end or a quote."""
    if separator == " ":
        return None
    fields = pc.split_pattern(texts(lines), separator)
    cells = pc.utf8_trim_whitespace(fields.values)
    if (is_quoted := pc.starts_with(cells, '"')).true_count:
        if pc.match_substring_regex(cells.filter(is_quoted), '^"[^"]*"$').false_count:
            return None
        cells = pc.if_else(is_quoted, pc.utf8_trim_whitespace(pc.ascii_trim(cells, '"')), cells)
    return Rows([cells], request.lines_before + 1 + np.arange(len(lines)), np.diff(fields.offsets))


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict)


def split_records(lines: list[str], separator: str, request: Request) -> Iterator[tuple[int, list[str]]]:
    """The number of each record's first line, and its fields."""
    reader = _reader(lines, separator)
    done = 0
    try:
        for fields in reader:
            end = reader.line_num  # type: ignore[attr-defined]
            if end > done + 1:
                # A stray quote would swallow rows unnoticed. Spaces after a closing one are harmless.
                spanned = [re.sub(r'" +', '" ' if separator == " " else '"', line) for line in lines[done:end]]
                list(_reader(spanned, separator, strict=True))
            yield request.lines_before + done + 1, fields
            done = end
    except csv.Error:
        raise request.error(
            f"Line {request.lines_before + done + 1} opens a quote that is not closed, or has a field of over "
            f"{csv.field_size_limit():,} characters. Correct the line, or give the right --separator."
        ) from None


def _find_separator(lines: list[str], request: Request) -> str:
    sample = list(islice(filter(str.strip, lines), 200))
    # Of very long lines, a few are enough.
    sample = sample[: max(10, bisect(list(accumulate(map(len, sample))), 200_000) + 1)]
    candidates = dict.fromkeys(_SEPARATORS + (request.trained.separator or ""))
    return max(candidates, key=lambda separator: _fit(sample, separator, request))


def _fit(sample: list[str], separator: str, request: Request) -> tuple[bool, float]:
    """Whether the separator brings out an expected column name, and how even it makes the rows."""
    try:
        rows = list(_reader(sample, separator))
    except csv.Error:
        return False, -1
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    is_named = any(len(row) >= width and request.count_names(row) for row in rows[:30])
    if width == 1:
        # A header alone may show the separator. If nothing does, training's or a comma is the best guess.
        likelihood = 0.2 * (max(widths, default=1) > 1 and separator != " ") + 0.01 * (separator == ",")
        return is_named, 0.35 if separator == request.trained.separator and len(request.like) == 1 else likelihood
    evenness = widths[width] / len(rows)
    # Spaces also part words, and commas also part the halves of numbers, as in 5,1;3,5.
    splits_numbers = separator == "," and any(re.match(r"\d+[;\t|]-?\d+$", field) for field in rows[-1])
    splits_numbers |= separator == request.trained.decimal and len(request.like) == 1
    return is_named, evenness * (0.3 if separator == " " or splits_numbers else 1)
