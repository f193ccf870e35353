"""From columns of text to a frame of cells.

A column of plain numbers is held as floats, which take far less room. Any other stays as it was written, as pandas
categories, and the schema decides what it means.
"""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.cells import Columns, is_among, mask
from dmckp.io.naming import name_columns
from dmckp.io.numerals import decimal_mark, is_missing_word, plain_numbers
from dmckp.io.request import Request, listed

_FEW = 100  # categories


def cell_frame(columns: Columns, request: Request, asked: dict[int, str] | None = None) -> pd.DataFrame:
    """The kinds that are `asked` for override those that the format declares."""
    names, asked = name_columns(columns.names, request) if asked is None else (columns.names, asked)
    kinds = [asked.get(k) or columns.declared.get(k) for k in range(len(names))]
    request.settled.declared |= {name: kind for name, kind in zip(names, kinds, strict=True) if kind}
    is_stored = np.zeros(len(columns.cells), bool) if columns.stored_as_number is None else columns.stored_as_number
    values = _values(columns, is_stored, np.array([kind in (None, "numeric", "target") for kind in kinds]), request)
    is_unread = np.isnan(values) & ~is_among(columns.cells, ["", *request.found.missing]).reshape(values.shape)
    is_word = is_unread | np.isinf(values)
    is_word[is_unread] = ~is_missing_word(columns.cells.filter(is_unread.ravel()))
    is_plain = ~is_word.any(axis=1) & ~(np.isnan(values).all(axis=1) & is_unread.any(axis=1))
    is_plain &= [kinds[k] in (None, "numeric") and name not in request.text for k, name in enumerate(names)]
    if (is_gap := is_unread & is_plain[:, None]).any():
        spellings = columns.cells.filter(is_gap.ravel()).unique().to_pylist()
        request.note(missing_note(np.compress(is_gap.any(axis=1), names).tolist(), spellings))

    cells = {}
    for k, (name, own) in enumerate(zip(names, is_stored.reshape(values.shape), strict=True)):
        own = own & (np.abs(values[k]) < 2**53) & (kinds[k] != "text" and name not in request.text)
        cells[name] = values[k] if is_plain[k] else _written(columns.column(k), values[k], own)
    frame = pd.DataFrame(cells)
    frame.attrs = {} if columns.lines is None else {"lines": columns.lines}
    return frame


def missing_note(names: Sequence[str], spellings: Sequence[str]) -> str:
    return f"Read as missing among the numbers of {listed(names)}: {listed(spellings)}."


def with_numbers(cells: pd.DataFrame, numbers: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A frame of cells, completed by the columns that needed no parsing."""
    frame = pd.concat([cells, numbers.drop(columns=cells.columns, errors="ignore")], axis=1)[names]
    frame.attrs = cells.attrs
    return frame


def concatenated(batches: list[pd.DataFrame]) -> pd.DataFrame:
    """The list is emptied on the way, so that the numbers are not held twice."""
    if len(batches) == 1:
        return batches.pop()
    names = list(batches[0].columns)
    is_worded = np.any([[dtype.kind != "f" for dtype in batch.dtypes] for batch in batches], axis=0)
    worded, numeric = np.flatnonzero(is_worded), np.flatnonzero(~is_worded)
    height = sum(map(len, batches))
    cells = pd.DataFrame({names[k]: _united([each.iloc[:, k] for each in batches]) for k in worded}, range(height))
    numbers, first = np.empty((len(numeric), height)), 0
    while batches:
        values = batches.pop(0).iloc[:, numeric].to_numpy(np.float64)
        numbers[:, first : first + len(values)], first = values.T, first + len(values)
    return with_numbers(cells, pd.DataFrame(numbers.T, columns=[names[k] for k in numeric], copy=False), names)


def _values(columns: Columns, is_stored: np.ndarray, is_wanted: np.ndarray, request: Request) -> np.ndarray:
    """(columns, rows): the plain numbers in the wanted columns. Where the decimal mark is open, only whole ones."""
    values, is_wanted = np.full(len(columns.cells), np.nan), np.repeat(is_wanted, columns.height)
    values[is_stored] = plain_numbers(columns.cells.filter(is_stored))
    written = columns.cells.filter(is_written := is_wanted & ~is_stored)
    decimal = request.found.decimal = request.options.decimal or _file_mark(written, request)
    is_open = False if decimal else mask(pc.match_substring(written, "."))
    values[is_written] = np.where(is_open, np.nan, plain_numbers(written, decimal or "."))
    return values.reshape(len(columns.names), -1)


def _file_mark(cells: pa.Array, request: Request) -> str | None:
    """Training's, unless another separator shows that another program wrote the file."""
    found, trained = request.found, request.trained
    if trained.decimal and trained.separator == found.separator:
        return trained.decimal
    return found.decimal or decimal_mark(cells, ";" if trained.decimal == "," else found.separator)


def _written(cells: pa.Array, values: np.ndarray, is_number: np.ndarray) -> pd.Categorical:
    """Numbers that the format stores as such stay numbers, since no decimal mark applies to them."""
    encoded = (pc.if_else(is_number, "", cells) if is_number.any() else cells).dictionary_encode()
    spellings = encoded.dictionary.to_numpy(zero_copy_only=False)
    order = np.argsort(spellings) if len(spellings) < _FEW else np.argsort(spellings != "", kind="stable")
    has_gap = int(spellings[order[0]] == "")
    codes, categories = np.argsort(order)[encoded.indices.to_numpy()] - has_gap, list(spellings[order[has_gap:]])
    if is_number.any():
        own, numbers = pd.factorize(values[is_number])
        codes[is_number], categories = own + len(categories), [*categories, *numbers]
    dtype = _shared_dtype(tuple(categories)) if len(categories) < _FEW else pd.CategoricalDtype(categories)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


@functools.lru_cache(maxsize=256)
def _shared_dtype(categories: tuple[str | float, ...]) -> pd.CategoricalDtype:
    """Thousands of columns may have the same few categories, and a dtype is slow to make."""
    return pd.CategoricalDtype(categories)


def _united(parts: Sequence[pd.Series]) -> pd.Series | pd.Categorical:
    """A batch in which the column had only plain numbers came as floats."""
    if parts[0].dtype.kind in "mM":
        return pd.concat(parts, ignore_index=True)
    own = [pd.Categorical(part) for part in parts]
    codes, categories = pd.factorize(np.concatenate([part.categories.to_numpy(object) for part in own]))
    places = np.split(codes.astype(np.int32), np.cumsum([len(part.categories) for part in own])[:-1])
    codes = np.concatenate([np.append(each, np.int32(-1))[part.codes] for each, part in zip(places, own, strict=True)])
    return pd.Categorical.from_codes(codes, pd.Index(categories), validate=False)
