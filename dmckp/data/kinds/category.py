"""Categories: whatever is of no other kind."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dmckp.data.column import Column
from dmckp.data.kinds.kind import Kind, Values
from dmckp.io.numerals import MISSING_WORDS
from dmckp.io.request import fold, listed, tidy
from dmckp.io.source import Source

_SHORT_DECIMAL = re.compile(r"(-?\d+)[.,](\d\d?)")
_MOST_COMPARED = 10_000  # categories of a column


@dataclass(frozen=True)
class Category(Kind):
    """Values that are equal or not, in the one spelling that they have in every format."""

    name = "category"
    fits_categories = True

    @classmethod
    def fit(cls, column: Column) -> Self:
        return cls()

    def convert(self, column: Column) -> Values:
        cells, source = column.cells, column.source
        is_given = (
            not source.path and cells.dtype.kind == "O"
        )  # a frame keeps its dtypes, by which columns are selected
        if is_given and (cells.dtype == "category" or pd.api.types.infer_dtype(cells) != "string"):
            return cells
        if (is_given or cells.dtype == "category") and _are_tidy(cells, source.conventions.missing):
            return cells
        found = categories(column, list(map(_respelt, column.texts.to_pylist())))
        return pd.Series(np.asarray(found, object), cells.index, cells.dtype) if is_given else found


def categories(column: Column, spellings: Sequence[str | None]) -> pd.Categorical:
    """From a spelling for each of the column's texts. None is a gap."""
    codes, distinct = pd.factorize(np.array(spellings, object), sort=True)
    return pd.Categorical.from_codes(column.by_row(codes, -1), pd.Index(distinct.tolist()), validate=False)


def note_lookalikes(columns: Sequence[Column], source: Source) -> None:
    """Point out categories that may have been meant as gaps, or as one."""
    spellings = {column.name: column.texts[:_MOST_COMPARED].to_pylist() for column in columns}
    for text in sorted({text for texts in spellings.values() for text in texts if text.lower() in MISSING_WORDS}):
        names = listed([name for name, texts in spellings.items() if text in texts])
        source.note(f"{text!r} is kept as a category of {names}; give {source.flag('missing', text)} if it is a gap.")
    spellings = {name: sorted(set(map(_respelt, texts))) for name, texts in spellings.items()}
    for name in [name for name, texts in spellings.items() if len(set(map(_bare, texts))) < len(texts)][:3]:
        folded = statistics.mode(map(_bare, spellings[name]))
        twins = listed([text for text in spellings[name] if _bare(text) == folded])
        source.note(f"Column {name!r} has categories that differ only by case or spelling, kept apart: {twins}.")


def _are_tidy(cells: pd.Series, missing: Sequence[str]) -> bool:
    """A quick way out for short lists of words, of which a table may have thousands."""
    values = cells.cat.categories if cells.dtype == "category" else cells.dropna().unique()
    if len(values) > _MOST_COMPARED or (cells.dtype == "category" and not values.is_monotonic_increasing):
        return False
    return all(isinstance(text, str) and text and _respelt(text) == text and text not in missing for text in values)


def _bare(text: str) -> str:
    return fold(text).rstrip(".")


def _respelt(text: str) -> str:
    """2.0 is 2, 2,5 is 2.5, and TRUE is True. Other digits are kept, since codes like 007 and 4.10 are no numbers."""
    if match := _SHORT_DECIMAL.fullmatch(text := tidy(text)):
        return match[1] if match[2] == "0" else f"{match[1]}.{match[2]}"
    return text.capitalize() if text.lower() in ("true", "false") else text
