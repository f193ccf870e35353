"""What a target holds: classes, or measurements."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from dmckp.data.column import Column, Undecided
from dmckp.data.kinds.category import categories
from dmckp.data.kinds.date import Time
from dmckp.data.kinds.number import Number, Numerals
from dmckp.io.cells import matches
from dmckp.io.columns import spell
from dmckp.io.request import quoted, tidy

MOST_CODES = 10  # different whole numbers, that are taken for classes without a question


def is_continuous(values: np.ndarray) -> bool | None:
    """Whether numbers are measurements or counts, and no codes of classes. None, where they may be either."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if (distinct % 1).any():
        return bool(len(distinct) > max(2, min(MOST_CODES, counts.sum() / 5)))
    is_spread = len(distinct) > 2 and np.ptp(distinct) > MOST_CODES * len(distinct)
    if len(distinct) <= MOST_CODES:
        return bool(is_spread and len(distinct) > counts.sum() / 2)
    # Neighbouring counts are about as frequent as each other, and thin out towards the tail. Classes need not.
    logs = np.log(counts)
    is_smooth = 5 * min(counts[[0, -1]]) <= counts.max() and np.diff(logs).var() < logs.var()
    is_rare = len(distinct) > counts.sum() / 4 or (len(distinct) > 30 and counts.min() == 1)
    is_round = is_spread and np.gcd.reduce(np.diff(distinct[distinct < 2**53]).astype(np.int64), initial=0) >= 5
    return True if is_smooth or is_rare or is_round else None


def read_target(column: Column, as_numbers: bool | None, may_ask: bool = True) -> np.ndarray | pd.Categorical:
    """Floats, or labels. Unless it is given which, the values decide."""
    if as_numbers is not False and len(column.texts) > MOST_CODES * (not as_numbers) and (time := Time.fit(column)):
        return time.convert(column)
    cells = Numerals(column)
    values = cells.read(column.source.conventions.decimal or ".")
    is_number = np.isfinite(values) & np.isin(cells.units, ("", _unit_of(cells)))
    is_word = ~is_number & ~column.is_missing_word
    if as_numbers is None:
        as_numbers = _holds_measurements(column, cells, np.where(is_number, values, np.nan), is_word, may_ask)
    if not as_numbers:
        return _labels(column, values, is_number.any() and not is_word.any())
    if is_word.any():
        row = int(column.by_row(is_word, False).argmax())
        raise column.source.error(
            f"The target {column.name!r} has {quoted(column.first(is_word)[1])} in {column.source.row(row)}, which is "
            "not a number. Correct it, or remove the row. If the target holds classes, give --task classification."
        )
    column = replace(column, declared=Number.name)
    kind = Number.fit(column)
    assert kind
    return kind.convert(column)


def _unit_of(cells: Numerals) -> str:
    with suppress(Undecided):  # labels such as 4 GB and 512 MB
        return cells.shared_unit()
    return cells.units[cells.is_number][0]


def _holds_measurements(
    column: Column, cells: Numerals, values: np.ndarray, is_word: np.ndarray, may_ask: bool
) -> bool:
    written = column.texts.filter(np.isfinite(values))
    if not len(written) or 2 * column.counts[is_word & ~cells.is_number].sum() > column.counts.sum():
        return False
    has_twins = len(np.unique(values[values % 1 > 0])) < (values % 1 > 0).sum()
    if matches(written, r"^0\d").any() or (has_twins and len(written) <= min(50, column.counts.sum() / 4)):
        return False  # codes such as 01, or 1.1 beside 1.10
    if is_word.any() and len(written) <= MOST_CODES:
        return False
    verdict = is_continuous(column.by_row(values))
    if verdict is None and may_ask:
        raise column.source.error(
            f"The target {column.name!r} has {len(written):,} different whole numbers, which may be counts or the "
            "codes of classes. Give --task regression or --task classification."
        )
    return bool(verdict)


def _labels(column: Column, values: np.ndarray, are_numbers: bool) -> pd.Categorical:
    """As they are written; but a whole number has one spelling, unless it is a code such as 01."""
    written = list(map(tidy, column.texts.to_pylist()))
    if not are_numbers:
        return categories(column, written)
    if column.source.conventions.decimal == ",":
        written = [text if "." in text else text.replace(",", ".") for text in written]
    is_whole = [bool(re.fullmatch(r"[+-]?(0|[1-9]\d{0,14})(\.0*)?|[+-]?\d\.\d+[eE][+-]?\d+", text)) for text in written]
    are_whole, known = not np.nansum(values % 1), set(written)
    spelt = [
        None if np.isnan(value) else spell(value) if whole and (are_whole or spell(value) in known) else text
        for text, value, whole in zip(written, values.tolist(), is_whole, strict=True)
    ]
    return categories(column, spelt)
