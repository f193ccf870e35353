"""Excel's xlsx."""

import datetime
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from dmckp.errors import InputError, unknown
from dmckp.io.cells import Columns, Rows
from dmckp.io.columns import spell
from dmckp.io.layout import find_table
from dmckp.io.merged_cells import Record, merged_ranges, unmerged
from dmckp.io.request import Request, listed


def read_workbook(content: bytes, request: Request) -> Columns:
    stored_as_number, blanks = bytearray(), set[str]()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, never values.
            with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
                sheet = _choose_sheet(book.worksheets, request)
                records: Iterable[Record] = _records(sheet, blanks, request)
                if ranges := merged_ranges(sheet):
                    records = unmerged(list(records), ranges, request)
                rows = Rows.of(_texts(records, stored_as_number), request)
            if blanks:
                _note_unsaved(content, sheet.title, blanks, request)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise request.error(
            f"The file is damaged, or is not an xlsx workbook ({error}). "
            "Save it as xlsx or CSV or, if it is a zip archive, unpack it."
        ) from error
    return find_table(rows, request, np.frombuffer(stored_as_number, dtype=bool))


def _choose_sheet(sheets: list[Any], request: Request) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state them wrongly, which would cut the table short.
    if request.options.sheet is not None:
        named = {str(number): sheet for number, sheet in enumerate(sheets, 1)} | {each.title: each for each in sheets}
        if str(request.options.sheet) not in named:
            raise request.error(str(unknown("sheet", request.options.sheet, [sheet.title for sheet in sheets])))
        return named[str(request.options.sheet)]
    if len(sheets) == 1:
        return sheets[0]
    fits = {sheet: _fit(sheet, request) for sheet in sheets if sheet.sheet_state == "visible"}
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and any(fits[best[0]]):
        names = listed([sheet.title for sheet in best])
        raise request.error(f"The sheets {names} each hold a table. Choose one with --sheet.")
    if sum(map(any, fits.values())) > 1:
        request.note(f"Sheet {best[0].title!r} is read; --sheet chooses another.")
    return best[0]


def _fit(sheet: Any, request: Request) -> tuple[bool, bool, bool]:
    """Whether the sheet has an expected column name, the shape of a table, and anything at all."""
    rows = [[value for value in row if value is not None] for row in islice(sheet.values, 100)]
    wide = [row for row in rows if len(row) > 1]
    is_named = any(request.count_names(map(str, row)) for row in wide)
    return is_named, len(wide) > 1, any(rows)


def _records(sheet: Any, blanks: set[str], request: Request) -> Iterator[Record]:
    for number, cells in islice(enumerate(sheet.rows, 1), request.options.skip_rows, None):
        cells = list(cells) or [EMPTY_CELL]
        blanks.update(c.coordinate for c in cells if c.value is None and c.data_type == "n" and c is not EMPTY_CELL)
        while len(cells) > request.is_to_predict and cells[-1].value in (None, ""):
            cells.pop()
        yield Record(number, list(map(_text, cells)), [type(cell.value) in (int, float) for cell in cells])


def _texts(records: Iterable[Record], is_number: bytearray) -> Iterator[tuple[int, list[str]]]:
    for record in records:
        is_number.extend(record.is_number)
        yield record.line, record.texts


def _note_unsaved(content: bytes, title: str, blanks: set[str], request: Request) -> None:
    """A formula that a script wrote has no value until a spreadsheet saves it."""
    with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True)) as book:
        book[title].reset_dimensions()
        formulas = [cell.coordinate for row in book[title].rows for cell in row if cell.data_type == "f"]
    if unsaved := [place for place in formulas if place in blanks]:
        request.note(f"The formulas in {listed(unsaved)} have no saved value, so are missing; open and save the file.")


def _text(cell: Any) -> str:
    """The cell as Excel would write it to CSV, but with all its digits, and with dates in ISO form."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, int | float) and _is_percentage(cell.number_format):
        digits = f"{Decimal(repr(value)).scaleb(2).normalize():f}"  # in binary, 0.07 × 100 is not 7
        return digits + "0" * (digits[-4:-3] == ".") + "%"  # three decimals could be thousands
    return "" if value is None else spell(value)


@cache
def _is_percentage(number_format: str) -> bool:
    """A sign that is quoted, escaped, in brackets or a mere spacer does not scale the number."""
    return "%" in re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", number_format)
