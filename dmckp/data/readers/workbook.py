"""Excel's xlsx."""

import datetime
import io
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
import openpyxl

from dmckp.data.columns import spell
from dmckp.data.readers.cells import Columns, Rows
from dmckp.data.readers.layout import find_table
from dmckp.data.readers.request import Request, listed, tidy
from dmckp.errors import InputError, unknown


def read_workbook(content: bytes, request: Request) -> Columns:
    stored_as_number = bytearray()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, never values.
            with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
                sheet = _choose_sheet(book.worksheets, request)
                rows = Rows(_records(sheet, stored_as_number, request), request)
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
    titles = [sheet.title for sheet in sheets]
    if request.options.sheet is not None:
        wanted = str(request.options.sheet)
        if wanted in titles:
            return sheets[titles.index(wanted)]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
            return sheets[int(wanted) - 1]
        raise request.error(str(unknown("sheet", wanted, titles)))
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
    is_named = any(tidy(str(value)) in request.expected_names for row in wide for value in row)
    return is_named, len(wide) > 1, any(rows)


def _records(sheet: Any, stored_as_number: bytearray, request: Request) -> Iterator[tuple[int, list[str]]]:
    for number, values in islice(enumerate(sheet.values, 1), request.options.skip_rows, None):
        fields = list(map(_text, values))
        while fields and not fields[-1]:
            fields.pop()
        stored_as_number.extend(type(value) in (int, float) for value in values[: len(fields)])
        yield number, fields


def _text(value: Any) -> str:
    """The cell as Excel would write it to CSV, with dates in ISO form."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return spell(value)
