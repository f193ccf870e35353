"""Rows that sum up others, as spreadsheets have them: totals, subtotals and averages, whatever their labels."""

import re
import warnings

import numpy as np
import pandas as pd

from dmckp.data.column import Column
from dmckp.data.kinds.number import Numerals
from dmckp.data.tables import Table
from dmckp.io.columns import spell
from dmckp.io.source import Source

_MOST_COLUMNS = 12  # that are tested
_MOST_FOOTERS = 6  # rows below a table
_MOST_LINKS = 20  # of a series of subtotals, before it is judged
_FEWEST_TERMS = 4  # of a sum that is no chance
_FEWEST_DIGITS = 4.5  # that agree by no chance
_ROUNDING = 1e-3  # of a sum, whose terms may be shown rounded


def summary_rows(cells: pd.DataFrame) -> np.ndarray:
    """Their positions, in a table of cells that includes its target."""
    if len(cells) <= _FEWEST_TERMS or not (values := _numbers(cells)).size:
        return np.arange(0)
    is_summary = np.zeros(len(values), bool)
    for row in np.flatnonzero(_mostly(_agree(2 * values, np.nansum(values, axis=0)), values))[:2]:  # a total, anywhere
        is_summary[row] = _are_sums(values[row : row + 1], np.delete(values, row, axis=0))
    for step in (1, -1):  # a pivot table has its subtotals above their groups
        rest = np.flatnonzero(~is_summary)[::step]
        is_summary[rest[_subtotals(values[rest])]] = True
    total = np.nansum(values[~is_summary], axis=0)
    for count in range(min(_MOST_FOOTERS, len(values) - _FEWEST_TERMS), 0, -1):
        rows, stands_out = values[-count:], _stands_out(cells, count)
        may_be_sums = _agree(rows, total - np.nansum(rows[~is_summary[-count:]], axis=0)).any()
        if (stands_out or may_be_sums) and _are_footers(rows, values[:-count][~is_summary[:-count]], stands_out):
            is_summary[-count:] = True
            break
    return np.flatnonzero(is_summary)


def summaries_in(table: Table, target: np.ndarray) -> np.ndarray:
    """Those of a caller's frame, with a warning. A spreadsheet has names for its columns."""
    if not isinstance(table, pd.DataFrame) or table.columns.dtype.kind != "O":
        return np.arange(0)
    both = pd.concat([table.reset_index(drop=True), pd.DataFrame(target.reshape(len(table), -1))], axis=1)
    if len(rows := summary_rows(both)):
        note_summaries(rows, Source())
    return rows


def note_summaries(rows: np.ndarray, source: Source) -> None:
    more = f", as are {len(rows) - 1:,} more" * (len(rows) > 1)
    source.note(f"{source.place(rows[0])} sums up other rows, and is left out{more}.")


def _numbers(cells: pd.DataFrame) -> np.ndarray:
    """Of some columns, evenly spread, with NaN for what is no number."""
    found, source = [], cells.attrs.get("source") or Source()
    for k in np.unique(np.linspace(0, cells.shape[1] - 1, 2 * _MOST_COLUMNS).astype(int)):
        if (own := cells.iloc[:, k]).dtype.kind in "iuf":
            found.append(own.to_numpy(float, na_value=np.nan))
        elif own.dtype.kind == "O" and _ends_in_numbers(own):
            column = Column(spell(own.name), own, source)
            found.append(column.by_row(Numerals(column).read(source.conventions.decimal or ".")))
    return np.where(np.isfinite(values := np.transpose(found[-_MOST_COLUMNS:])), values, np.nan)


def _ends_in_numbers(cells: pd.Series) -> bool:
    last = Column("", cells.iloc[-20:])
    return last.has_digits and Numerals(last).is_number.mean() > 0.5


def _agree(rows: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return (np.abs(rows - sums) <= _ROUNDING * np.abs(sums)) & (sums != 0)


def _mostly(agree: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row, whether half of its numbers agree. The others may be means, or labels."""
    return 2 * agree.sum(axis=-1) >= np.maximum((np.nan_to_num(rows) != 0).sum(axis=-1), 1)


def _are_sums(row: np.ndarray, terms: np.ndarray) -> bool:
    """A sum far exceeds its terms. Where they cancel, it must be exact, and in several columns."""
    if not (agree := _agree(row, sums := np.nansum(terms, axis=0))).any():
        return False
    sizes = np.abs(np.nan_to_num(terms))
    agree &= (sizes > 0).sum(axis=0) >= _FEWEST_TERMS
    is_exact = np.isclose(row, sums, 1e-9, 0) & (sums % 1 != 0)
    is_telling = agree & ((np.abs(sums) > sizes.max(axis=0)) | is_exact)
    is_far = agree & (np.abs(sums) > 2 * sizes.max(axis=0)) & (sums**2 > 9 * (sizes**2).sum(axis=0) / 4)
    return bool(_mostly(is_telling, row).all() and (is_telling.sum() > 1 or is_far.any()))


def _subtotals(values: np.ndarray) -> np.ndarray:
    """Rows that sum those since the last such row, or since an earlier one.

    Small numbers may do so by chance, so enough digits must agree: in one row, or in all if they go on to the end.
    """
    found, digits, first = list[int](), list[float](), 0
    marks = [np.zeros(values.shape[1])]  # the sums of all other rows above each
    while (row := _next_subtotal(values, first)) is not None:
        sums, has_terms = np.nansum(values[first:row], axis=0), (np.nan_to_num(values[first:row]) != 0).sum(axis=0) > 1
        agreeing = np.abs(values[row, _agree(values[row], sums) & has_terms])
        digits.append(np.log10(np.clip(agreeing / np.maximum(_last_digit(agreeing), 1e-10), 1, 1 / _ROUNDING)).sum())
        if len(digits) % _MOST_LINKS == 0 and np.median(digits) < 1:  # small numbers, which may agree for ever
            return np.arange(0)
        found.append(row)
        marks.append(marks[-1] + sums)
        first, earlier = row + 1, marks[-1] - np.array([marks[0], *marks[-1000:-2]])
        while len(marks) > 2 and first < len(values) and _mostly(_agree(values[first], earlier), values[first]).any():
            found, digits, first = [*found, first], [*digits, digits[-1]], first + 1
    reaches_end = first >= max(len(values) - _MOST_FOOTERS, 0.8 * len(values)) and np.median(digits) >= 1
    is_series = reaches_end and sum(digits) >= _FEWEST_DIGITS + len(digits) / 2
    return np.array(found if is_series else np.compress(np.array(digits) >= _FEWEST_DIGITS, found), int)


def _next_subtotal(values: np.ndarray, first: int) -> int | None:
    for size in (100, 10_000, len(values)):
        rows, agreeing, filled = values[first : first + size], 0, 0
        for column in rows.T:  # one at a time, for a table of millions
            agreeing += _agree(column[1:], np.nancumsum(column[:-1]))
            filled += np.nan_to_num(column[1:]) != 0
        # A group of one row has that row for its subtotal, but so would a copy.
        is_sum = np.atleast_1d(2 * agreeing >= np.maximum(filled, 1))
        is_sum[:1] &= np.atleast_1d(agreeing == filled)[:1]
        if is_sum.any():
            return first + 1 + int(is_sum.argmax())
    return None


def _are_footers(rows: np.ndarray, above: np.ndarray, stands_out: bool) -> bool:
    """Each is a statistic of the rows above. One must be their sum; or their mean, if they stand out."""
    if len(above) < _FEWEST_TERMS:
        return False
    is_sum = [_are_sums(row, above) for row in rows]
    if not any(is_sum) and not stands_out:
        return False
    with warnings.catch_warnings(action="ignore"):  # a column may have no number
        mean, deviation = np.nanmean(above, axis=0), np.nanstd(above, axis=0, ddof=1)
        others = [each(above, axis=0) for each in (np.nanmedian, np.nanmin, np.nanmax)]
    others += [deviation, deviation**2, np.isfinite(above).sum(axis=0)]
    slack = np.minimum(_last_digit(rows) / 2 + 1e-9, deviation / 10)
    is_mean, *is_other = (np.abs(rows - each) <= slack for each in (mean, *others))
    is_known = is_sum | _mostly(is_mean, rows) | _mostly(np.array(is_other), rows).any(axis=0)
    is_clear = (is_mean == np.isfinite(rows)).all(axis=1) & (is_mean.sum(axis=1) > 1) & (len(above) >= 10)
    return bool(is_known.all() and (any(is_sum) or is_clear.any()))


def _stands_out(cells: pd.DataFrame, count: int) -> bool:
    """Whether each of the last rows has a gap or a word where the rows above have none, or values that recur."""
    found = np.zeros(count, bool)
    for column in cells.iloc[-200:, : 2 * _MOST_COLUMNS].to_numpy(object).T:
        is_gap = pd.isna(column)
        found |= is_gap[-count:] & ~is_gap[:-count].any()
        above = set(map(str, column[:-count][~is_gap[:-count]]))
        is_telling = 2 * len(above) < len(column) or all(re.search(r"\d", text) for text in above)
        found |= [
            is_telling and isinstance(text, str) and text not in above and not re.search(r"\d", text)
            for text in column[-count:]
        ]
    return bool(found.all())


def _last_digit(values: np.ndarray) -> np.ndarray:
    """The size of each value's last decimal place."""
    return np.max([np.where(np.round(values, places) == values, 10.0**-places, 0) for places in range(10)], axis=0)
