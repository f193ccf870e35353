"""Columns of text as pandas categories."""

import functools
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from dmckp.data.columns import spell
from dmckp.data.readers.numerals import MISSING_WORDS
from dmckp.data.readers.request import Request, listed, quoted, tidy

_SHORT_DECIMAL = re.compile(r"(-?\d+)[.,](\d\d?)")
_WITH_UNIT = re.compile(r"[-<>~]?\d[\d.,]* ?[^\W\d_][^\d]{0,6}")


def as_written(cells: pa.Array) -> pd.Categorical:
    encoded = cells.dictionary_encode()
    return _categorical(encoded, encoded.dictionary.to_pylist())


def as_words(cells: pa.Array, is_target: bool) -> pd.Categorical:
    """Categories in the spelling that they have in every format."""
    encoded = cells.dictionary_encode()
    spellings = [_respelt(tidy(text)) for text in encoded.dictionary.to_pylist()]
    if not is_target and all(text.lower() in ("true", "false", "") for text in spellings):
        spellings = [text.capitalize() for text in spellings]
    return _categorical(encoded, spellings)


def as_numbered_labels(cells: pa.Array, values: np.ndarray) -> pd.Categorical:
    encoded = cells.dictionary_encode()
    distinct = np.empty(len(encoded.dictionary))
    distinct[encoded.indices.to_numpy()] = values
    return _categorical(encoded, list(map(_label, encoded.dictionary.to_pylist(), distinct.tolist())))


def note_doubts(columns: dict[str, pd.Categorical], request: Request) -> None:
    """Point out categories that may have been meant as something else."""
    kept: dict[str, list[str]] = {}
    twins, measured = [], []
    for name, column in columns.items():
        spellings = column.categories.tolist()
        for text in spellings:
            if text.lower() in MISSING_WORDS:
                kept.setdefault(text, []).append(name)
        if name == request.target:
            continue
        counts = Counter(map(str.casefold, spellings))
        if len(counts) < len(spellings):
            folded = counts.most_common(1)[0][0]
            twins.append((name, [text for text in spellings if text.casefold() == folded]))
        if len(spellings) > 5 and all(map(_WITH_UNIT.fullmatch, spellings[:100])):
            measured.append(name)
    for text, names in kept.items():
        request.note(
            f"{text!r} is kept as a category of {listed(names)}; give --missing {text!r} if it means no value."
        )
    for name, spellings in twins[:3]:
        request.note(f"Column {name!r} has categories that differ only by case, kept apart: {listed(spellings)}.")
    if measured:
        example = quoted(columns[measured[0]].categories[0])
        request.note(f"Values such as {example} make categories of {listed(measured)}; remove the units for numbers.")


def _respelt(text: str) -> str:
    """2.0 is 2, and 2,5 is 2.5. Other digits are kept, since codes such as 007 and 4.10 are not numbers."""
    match = _SHORT_DECIMAL.fullmatch(text)
    return text if not match else match[1] if match[2] == "0" else f"{match[1]}.{match[2]}"


def _label(text: str, value: float) -> str:
    if np.isnan(value):
        return ""
    # A float would lose the last digits of a long code, and a class such as 10% its sign.
    if re.fullmatch(r"\d{16,}|.*[%$€£¥].*", text):
        return text
    return spell(value)


def _categorical(encoded: pa.DictionaryArray, spellings: Sequence[str]) -> pd.Categorical:
    categories = tuple(sorted(set(spellings) - {""}))
    positions = {text: position for position, text in enumerate(categories)}
    codes = np.array([positions.get(text, -1) for text in spellings])[encoded.indices.to_numpy()]
    dtype = _shared_dtype(categories) if len(categories) < 100 else pd.CategoricalDtype(categories)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


@functools.lru_cache(maxsize=256)
def _shared_dtype(categories: tuple[str, ...]) -> pd.CategoricalDtype:
    """Thousands of columns may have the same few categories, and a dtype is slow to make."""
    return pd.CategoricalDtype(pd.Index(categories, dtype=str))
