"""Columns of text as pandas categories."""

import functools
import re
import statistics
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.columns import spell
from dmckp.io.matching import fold
from dmckp.io.numerals import MISSING_WORDS
from dmckp.io.request import Request, listed, quoted, tidy

_SHORT_DECIMAL = re.compile(r"(-?\d+)[.,](\d\d?)")
_HAS_UNIT = re.compile(r"[-<>~]?\d[\d.,]* ?[^\W\d_][^\d]{0,6}").fullmatch


def as_written(cells: pa.Array, respell: Callable[[list[str]], list[str]] = list) -> pd.Categorical:
    encoded = cells.dictionary_encode()
    spellings = respell(encoded.dictionary.to_pylist())
    categories = tuple(sorted(set(spellings) - {""}))
    positions = {text: position for position, text in enumerate(categories)}
    codes = np.array([positions.get(text, -1) for text in spellings])[encoded.indices.to_numpy()]
    dtype = _shared_dtype(categories) if len(categories) < 100 else pd.CategoricalDtype(categories)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def as_words(cells: pa.Array, keeps_case: bool) -> pd.Categorical:
    """Categories in the spelling that they have in every format."""
    if not keeps_case and all(text.lower() in ("true", "false", "") for text in cells.unique().to_pylist()):
        cells = pc.ascii_capitalize(cells)
    return as_written(cells, lambda texts: [_respelt(tidy(text)) for text in texts])


def as_numbered_labels(cells: pa.Array, values: np.ndarray) -> pd.Categorical:
    firsts = pd.Series(cells.dictionary_encode().indices.to_numpy()).drop_duplicates().index
    return as_written(cells, lambda texts: list(map(_label, texts, values[firsts].tolist())))


def _bare(text: str) -> str:
    return fold(text).rstrip(".")


def note_doubts(columns: dict[str, pd.Categorical], request: Request) -> None:
    """Point out categories that may have been meant as something else."""
    spellings = {name: column.categories.tolist() for name, column in columns.items()}
    for text in sorted({text for texts in spellings.values() for text in texts if text.lower() in MISSING_WORDS}):
        names = listed([name for name, texts in spellings.items() if text in texts])
        request.note(f"{text!r} is kept as a category of {names}; give --missing {text!r} if it means no value.")
    features = {name: texts for name, texts in spellings.items() if name != request.target}
    for name in [name for name, texts in features.items() if len(set(map(_bare, texts))) < len(texts)][:3]:
        folded = statistics.mode(map(_bare, features[name]))
        twins = [text for text in features[name] if _bare(text) == folded]
        request.note(
            f"Column {name!r} has categories that differ only by case or spelling, kept apart: {listed(twins)}."
        )
    measured = [name for name, texts in features.items() if len(texts) > 5 and all(map(_HAS_UNIT, texts[:100]))]
    if measured:
        example = quoted(features[measured[0]][0])
        request.note(f"Values such as {example} make categories of {listed(measured)}; remove the units for numbers.")


def _respelt(text: str) -> str:
    """2.0 is 2, and 2,5 is 2.5. Other digits are kept, since codes such as 007 and 4.10 are not numbers."""
    match = _SHORT_DECIMAL.fullmatch(text)
    return text if not match else match[1] if match[2] == "0" else f"{match[1]}.{match[2]}"


def _label(text: str, value: float) -> str:
    if np.isnan(value):
        return ""
    # A float would lose the last digits of a long code, and a class such as 10% its sign.
    return text if re.fullmatch(r"\d{16,}|.*[%$€£¥].*", text) else spell(value)


@functools.lru_cache(maxsize=256)
def _shared_dtype(categories: tuple[str, ...]) -> pd.CategoricalDtype:
    """Thousands of columns may have the same few categories, and a dtype is slow to make."""
    return pd.CategoricalDtype(pd.Index(categories, dtype=str))
