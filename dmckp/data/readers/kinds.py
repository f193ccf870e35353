"""Deciding which columns hold numbers, and making the DataFrame."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dmckp.data.readers import categories
from dmckp.data.readers.cells import Columns, is_among, mask, texts
from dmckp.data.readers.decimal_mark import read_numbers
from dmckp.data.readers.numerals import is_missing_word, is_number, parse
from dmckp.data.readers.request import Request, listed, quoted

# A scale such as 2, 3, 4, more has few numbers, and its words are no rarity.
_SCALE_NUMBERS = 12
_SCALE_WORD_SHARE = 0.05


def typed_frame(columns: Columns, asked: dict[int, str], request: Request) -> pd.DataFrame:
    """Float64 and category columns. The kinds `asked` for override declared ones, and the rest are inferred."""
    kinds = [asked.get(position) or columns.declared.get(position) for position in range(len(columns.names))]
    columns = _blank_missing(columns, kinds, request)
    values = read_numbers(columns, np.array([kind not in ("text", "categorical") for kind in kinds]), request)
    is_unread = np.isnan(values) & mask(pc.not_equal(columns.cells, "")).reshape(values.shape)
    is_word = is_unread.copy()
    is_word[is_unread] = ~is_missing_word(columns.cells.filter(is_unread.ravel()))
    # "inf" is a number only among numbers: it may be short for inferior.
    number_counts, word_counts = np.isfinite(values).sum(axis=1), is_word.sum(axis=1)
    is_numeric = (word_counts == 0) & (~np.isnan(values).all(axis=1) | ~is_unread.any(axis=1))

    mixed = []
    for position, kind in enumerate(kinds):
        numbers, words = number_counts[position], word_counts[position]
        if kind in ("text", "categorical"):
            is_numeric[position] = False
        elif kind == "numeric":
            is_numeric[position] = True
            if words:
                raise _stray_word(columns, position, is_word[position], request, may_be_categorical=False)
        elif kind is None and words and 4 * numbers >= words:
            if numbers > words and not _is_scale(values[position], words):
                raise _stray_word(columns, position, is_word[position], request, may_be_categorical=True)
            mixed.append(columns.names[position])
    if mixed:
        request.note(f"Numbers and words are mixed in {listed(mixed)}, so they are read as categories.")
    _check_finite(columns, values, is_numeric, request)
    _note_missing(columns, is_unread & is_numeric[:, None], request)
    # By value too, since -999 may be written -999.0.
    values[np.isin(values, parse(texts(request.options.missing), request.options.decimal or "."))] = np.nan
    is_empty = is_numeric & (number_counts == 0)
    if empty := [columns.names[position] for position in np.flatnonzero(is_empty) if position not in asked]:
        request.note(f"There are no values in {listed(empty)}.")
    return _assemble(columns, kinds, values, is_numeric, request)


def _blank_missing(columns: Columns, kinds: list[str | None], request: Request) -> Columns:
    if not request.options.missing:
        return columns
    is_missing = is_among(columns.cells, map(str.strip, request.options.missing))
    is_missing &= np.repeat([kind != "text" for kind in kinds], columns.height)
    return replace(columns, cells=pc.if_else(is_missing, "", columns.cells))


def _is_scale(values: np.ndarray, words: int) -> bool:
    is_rare = words < max(2, _SCALE_WORD_SHARE * len(values))
    return not is_rare and len(np.unique(values[~np.isnan(values)])) <= _SCALE_NUMBERS


def _stray_word(
    columns: Columns, position: int, is_word: np.ndarray, request: Request, may_be_categorical: bool
) -> Exception:
    row = int(is_word.argmax())
    name, word = columns.names[position], columns.cell(position, row)
    reason = "unlike most of the column" if may_be_categorical else "but the column must hold numbers"
    if name in request.like:
        reason += ", as it did in training"
    cures = ["Correct it", f"give --missing {quoted(word)} if it means no value"]
    if is_number(texts([word]))[0]:
        cures[1] = "use one decimal mark throughout, which --decimal sets"
    if may_be_categorical:
        cures.append(f"give --categorical {name!r} if the column holds categories")
    return request.error(
        f"{columns.place(position, row)}: {quoted(word)} is not a number, {reason}. {', or '.join(cures)}."
    )


def _check_finite(columns: Columns, values: np.ndarray, is_numeric: np.ndarray, request: Request) -> None:
    for row, position in np.argwhere((np.isinf(values) & is_numeric[:, None]).T)[:1]:
        text = quoted(columns.cell(position, row))
        raise request.error(
            f"{columns.place(position, row)}: {text} is infinite. "
            f"Replace it, or give --missing {text} to have it treated as missing."
        )


def _note_missing(columns: Columns, is_spelt_missing: np.ndarray, request: Request) -> None:
    if is_spelt_missing.any():
        spellings = columns.cells.filter(is_spelt_missing.ravel()).unique().to_pylist()
        names = [columns.names[position] for position in np.flatnonzero(is_spelt_missing.any(axis=1))]
        request.note(f"Read as missing among the numbers of {listed(names)}: {listed(spellings)}.")


def _assemble(
    columns: Columns, kinds: list[str | None], values: np.ndarray, is_numeric: np.ndarray, request: Request
) -> pd.DataFrame:
    typed, doubted = {}, {}
    for position, (name, kind) in enumerate(zip(columns.names, kinds, strict=True)):
        if is_numeric[position] and kind != "target":
            typed[name] = values[position]
        elif is_numeric[position]:
            typed[name] = categories.as_numbered_labels(columns.column(position), values[position])
        elif kind == "text":
            typed[name] = categories.as_written(columns.column(position))
        else:
            typed[name] = categories.as_words(columns.column(position), kind == "target")
            if columns.declared.get(position) != "categorical":
                doubted[name] = typed[name]
    categories.note_doubts(doubted, request)
    return pd.DataFrame(typed)
