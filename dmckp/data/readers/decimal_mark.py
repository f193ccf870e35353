"""Whether 1,234 is a little over one or a little over a thousand."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.data.readers.cells import Columns, mask
from dmckp.data.readers.numerals import parse
from dmckp.data.readers.request import Request

_SAMPLE_CELLS = 20_000
_OTHER = {".": ",", ",": "."}


def read_numbers(columns: Columns, may_be_numeric: np.ndarray, request: Request) -> np.ndarray:
    """The cells' values, shaped (columns, rows). NaN is for other cells, and for columns that are not wanted."""
    is_written = np.repeat(may_be_numeric, columns.height)
    values = np.full(len(columns.cells), np.nan)
    if columns.stored_as_number is not None:
        is_stored = is_written & columns.stored_as_number
        values[is_stored] = parse(columns.cells.filter(is_stored))
        is_written &= ~is_stored
    written = columns.cells.filter(is_written)
    if request.options.decimal:
        values[is_written] = parse(written, request.options.decimal)
        return values.reshape(len(columns.names), -1)

    index = np.flatnonzero(is_written)
    decimal = _usual_mark(written, index, columns, request)
    values[is_written] = parse(written, decimal)
    table = values.reshape(len(columns.names), -1)
    # Only where the other mark occurs can a column follow the other convention, or group its thousands.
    has_other = np.zeros(len(values), dtype=bool)
    has_other[index] = mask(pc.match_substring(written, _OTHER[decimal]))
    _review(table, has_other.reshape(table.shape), decimal, columns, request)
    return table


def _usual_mark(cells: pa.Array, index: np.ndarray, columns: Columns, request: Request) -> str:
    """The mark of most numbers that can be read in only one way."""
    marked = np.flatnonzero(mask(pc.match_substring(cells, ".")) | mask(pc.match_substring(cells, ",")))
    if len(marked) > _SAMPLE_CELLS:
        marked = np.sort(np.random.default_rng(0).choice(marked, _SAMPLE_CELLS, replace=False))
    sample = cells.take(marked)
    fits_point, fits_comma = ~np.isnan(parse(sample, ".")), ~np.isnan(parse(sample, ","))
    if (fits_point != fits_comma).any():
        return "," if fits_comma.sum() > fits_point.sum() else "."
    for cell in index[marked[fits_point & mask(pc.match_substring(sample, ","))]][:1]:
        position, row = divmod(cell, columns.height)
        raise request.error(
            f"{columns.place(position, row)}: the comma in {columns.cell(position, row)!r} may mark decimals or "
            "thousands. Give --decimal , for decimals, or --decimal . for thousands."
        )
    if columns.usual_decimal == "," and fits_point.any():
        example = sample.filter(fits_point)[0].as_py()
        request.note(f"The point in {example!r} is read as a decimal point; give --decimal , if it marks thousands.")
    return "."


def _review(table: np.ndarray, has_other: np.ndarray, decimal: str, columns: Columns, request: Request) -> None:
    """Read again the columns that fit the other mark better, and report thousands that were a guess."""
    other, unread = _OTHER[decimal], has_other & np.isnan(table)
    guessed = False
    for position in np.flatnonzero(has_other.any(axis=1)).tolist():
        cells, name = columns.column(position), columns.names[position]
        if unread[position].any():
            again = parse(cells, other)
            if np.isnan(again).sum() < np.isnan(table[position]).sum():
                table[position] = again
                request.note(f"Unlike the others, column {name!r} is read with {other!r} as its decimal mark.")
        elif not guessed and not np.isnan(parse(cells.filter(~np.isnan(table[position])), other)).any():
            guessed = True
            row = has_other[position].argmax()
            request.note(
                f"{columns.cell(position, row)!r} in column {name!r} is read as {table[position, row]:g}, "
                f"since other numbers have {decimal!r} as their decimal mark; --decimal sets it."
            )
