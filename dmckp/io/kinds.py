"""Deciding which columns hold numbers, and making the DataFrame."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dmckp.io import categories
from dmckp.io.cells import Columns, is_among, mask, texts
from dmckp.io.columns import TRUTHS
from dmckp.io.decimal_mark import read_numbers
from dmckp.io.naming import name_columns
from dmckp.io.numerals import is_missing_word, is_number, parse
from dmckp.io.request import Request, listed, quoted

# A scale such as 2, 3, 4, more has few numbers, and its words are no rarity.
_SCALE_NUMBERS = 12
_SCALE_WORD_SHARE = 0.05


def typed_frame(columns: Columns, request: Request, asked: dict[int, str] | None = None) -> pd.DataFrame:
    """Float64 and category columns. The kinds `asked` for override declared ones, and the rest are inferred."""
    names, asked = name_columns(columns.names, request) if asked is None else (columns.names, asked)
    settled = request.settled.kinds
    kinds = [asked.get(k) or columns.declared.get(k) or settled.get(name) for k, name in enumerate(names)]
    both = set(request.text).intersection(request.like, names)
    written = {name: categories.as_written(columns.column(names.index(name))) for name in both}
    is_missing = is_among(columns.cells, request.found.missing) & np.repeat(np.array(kinds) != "text", columns.height)
    cells = pc.if_else(is_missing, "", columns.cells) if is_missing.any() else columns.cells
    columns = replace(columns, names=names, cells=cells)
    values, is_numeric = _numbers(columns, kinds, request)
    is_empty = is_numeric & np.isnan(values).all(axis=1)
    settled |= {names[k]: "numeric" if is_numeric[k] else "categorical" for k in np.flatnonzero(~is_empty)}
    empty = [names[k] for k in np.flatnonzero(is_empty) if k not in asked and names[k] not in settled]
    if empty and not request.continues:
        request.note(f"There are no values in {listed(empty)}.")

    typed, doubted, facts = {}, {}, {}
    for position, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        if is_numeric[position] and kind != "target":
            typed[name] = values[position]
        elif is_numeric[position]:
            typed[name] = categories.as_numbered_labels(columns.column(position), values[position])
            facts["target_values"] = values[position].copy()
        elif kind == "text":
            typed[name] = categories.as_written(columns.column(position))
        else:
            typed[name] = categories.as_words(columns.column(position), kind == "target" or request.is_to_predict)
            if columns.declared.get(position) != "categorical" and not request.follows_training:
                doubted[name] = typed[name]
    categories.note_doubts(doubted, request)
    frame = pd.DataFrame(typed)
    frame.attrs = facts | ({"written": written} if written else {})
    frame.attrs |= {} if columns.lines is None else {"lines": columns.lines}
    return frame


def with_numbers(typed: pd.DataFrame, numbers: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A typed frame, completed by the columns of numbers that needed no parsing."""
    frame = pd.concat([typed, numbers.drop(columns=typed.columns, errors="ignore")], axis=1)[names]
    frame.attrs = typed.attrs
    return frame


def _numbers(columns: Columns, kinds: list[str | None], request: Request) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values, and which columns hold numbers."""
    may_be_numeric = np.array([kind not in ("text", "categorical") for kind in kinds])
    values = read_numbers(columns, may_be_numeric, request)
    for position in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
        if request.like.get(columns.names[position]) == "numeric":
            for word, value in TRUTHS.items():
                values[position, is_among(pc.ascii_lower(columns.column(position)), [word])] = value
    is_unread = np.isnan(values) & mask(pc.not_equal(columns.cells, "")).reshape(values.shape) & may_be_numeric[:, None]
    is_word = is_unread.copy()
    is_word[is_unread] = ~is_missing_word(columns.cells.filter(is_unread.ravel()))
    is_numeric = may_be_numeric & ~is_word.any(axis=1) & (~np.isnan(values).all(axis=1) | ~is_unread.any(axis=1))
    is_numeric |= np.array(kinds) == "numeric"

    mixed = []
    for position in np.flatnonzero(is_word.any(axis=1)).tolist():
        # "inf" is a number only among numbers: it may be short for inferior.
        numbers, words = values[position][np.isfinite(values[position])], is_word[position].sum()
        is_scale = words >= max(2, _SCALE_WORD_SHARE * columns.height) and len(np.unique(numbers)) <= _SCALE_NUMBERS
        if is_numeric[position] or (kinds[position] is None and len(numbers) > words and not is_scale):
            is_open = not is_numeric[position] or (request.lines_before > 0 and not request.like)
            raise _stray_word(columns, position, int(is_word[position].argmax()), request, is_open)
        if kinds[position] is None and 4 * len(numbers) >= words:
            mixed.append(columns.names[position])
    if mixed:
        request.note(f"Numbers and words are mixed in {listed(mixed)}, so they are read as categories.")
    if len(infinite := np.argwhere((np.isinf(values) & is_numeric[:, None]).T)):
        row, position = infinite[0]
        place, text = columns.place(position, row), quoted(columns.cell(position, row))
        raise request.error(f"{place}: {text} is infinite. Replace it, or give --missing {text} if it means no value.")
    if (is_spelt_missing := is_unread & is_numeric[:, None]).any():
        spellings = columns.cells.filter(is_spelt_missing.ravel()).unique().to_pylist()
        names = [columns.names[position] for position in np.flatnonzero(is_spelt_missing.any(axis=1))]
        request.note(f"Read as missing among the numbers of {listed(names)}: {listed(spellings)}.")
    # By value too, since -999 may be written -999.0.
    values[np.isin(values, parse(texts(request.found.missing), request.options.decimal or "."))] = np.nan
    return values, is_numeric


def _stray_word(columns: Columns, position: int, row: int, request: Request, may_be_categorical: bool) -> Exception:
    name, word = columns.names[position], columns.cell(position, row)
    reason = "unlike most of the column" if may_be_categorical else "but the column must hold numbers"
    if name in request.like:
        reason += ", as it did in training"
    cure = f"give --missing {quoted(word)} if it means no value"
    if is_number(texts([word]))[0]:
        cure = "use one decimal mark throughout, which --decimal sets"
    if may_be_categorical:
        cure += f", or give --categorical {name!r} if the column holds categories"
    place = columns.place(position, row)
    return request.error(f"{place}: {quoted(word)} is not a number, {reason}. Correct it, or {cure}.")
