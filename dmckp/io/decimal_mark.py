"""Whether 1,234 is a little over one or a little over a thousand."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.cells import Columns, mask
from dmckp.io.numerals import parse
from dmckp.io.request import Request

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
    index = np.flatnonzero(is_written)
    decimal = request.found.decimal = request.options.decimal or _usual_mark(written, index, columns, request)
    values[is_written] = parse(written, decimal or ".")
    table = values.reshape(len(columns.names), -1)
    if decimal and not request.options.decimal:
        # Only where the other mark occurs can a column follow the other convention, or group its thousands.
        has_other = np.zeros(len(values), dtype=bool)
        has_other[index] = mask(pc.match_substring(written, _OTHER[decimal]))
        _review(table, has_other.reshape(table.shape), decimal, columns, request)
    return table


def _usual_mark(cells: pa.Array, index: np.ndarray, columns: Columns, request: Request) -> str | None:
    """The mark of most numbers that can be read in only one way, or else training's. None if no number has one."""
    trained = request.found if request.lines_before and request.found.decimal else request.trained
    votes = ~np.isin(columns.names, trained.other_decimal)[index // columns.height]
    marked = np.flatnonzero(votes & (mask(pc.match_substring(cells, ".")) | mask(pc.match_substring(cells, ","))))
    if len(marked) > _SAMPLE_CELLS:
        marked = np.sort(np.random.default_rng(0).choice(marked, _SAMPLE_CELLS, replace=False))
    sample = cells.take(marked)
    fits_point, fits_comma = ~np.isnan(parse(sample, ".")), ~np.isnan(parse(sample, ","))
    if fits_point.sum() != fits_comma.sum() or ((fits_point != fits_comma).any() and not trained.decimal):
        return "," if fits_comma.sum() > fits_point.sum() else "."
    # Another separator means that another program wrote the file, perhaps with another mark.
    if not fits_point.any() or (trained.decimal and trained.separator == request.found.separator):
        return trained.decimal
    mark = trained.decimal or "."
    if len(unclear := index[marked[fits_point & mask(pc.match_substring(sample, _OTHER[mark]))]]):
        position, row = divmod(unclear[0], columns.height)
        raise request.error(
            f"{columns.place(position, row)}: the {_OTHER[mark]!r} in {columns.cell(position, row)!r} may mark "
            f"decimals or thousands. Give --decimal {_OTHER[mark]} for decimals, or --decimal {mark} for thousands."
        )
    if request.found.separator == ";" and not trained.decimal:
        example = sample.filter(fits_point)[0].as_py()
        request.note(f"The point in {example!r} is read as a decimal point; give --decimal , if it marks thousands.")
    return mark


def _review(table: np.ndarray, has_other: np.ndarray, decimal: str, columns: Columns, request: Request) -> None:
    """Read again the columns that fit the other mark better, and report thousands that were a guess."""
    other, guessed = _OTHER[decimal], False
    for position in np.flatnonzero(has_other.any(axis=1)).tolist():
        name, again = columns.names[position], parse(columns.column(position), other)
        gain = np.isnan(table[position]).sum() - np.isnan(again).sum()
        # Where both marks fit, a column keeps the one that it had in training.
        had_other = name in request.trained.other_decimal and request.trained.decimal == decimal
        had_other |= name in request.found.other_decimal
        if gain > 0 or (gain == 0 and had_other):
            table[position] = again
            request.found.other_decimal += [name] * (name not in request.found.other_decimal)
            request.note(f"Unlike the others, column {name!r} is read with {other!r} as its decimal mark.")
        elif not guessed and np.array_equal(np.isnan(again), np.isnan(table[position])):
            is_guess = has_other[position] & ~np.isnan(again)
            guessed, row = bool(is_guess.any()), int(is_guess.argmax())
            if guessed:
                request.note(
                    f"{columns.cell(position, row)!r} in column {name!r} is read as {table[position, row]:g}, "
                    f"since other numbers have {decimal!r} as their decimal mark; --decimal sets it."
                )
