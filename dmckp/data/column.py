"""One column of cells, as the kinds see it."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.errors import InputError
from dmckp.io.cells import TEXT, is_among, matches, texts
from dmckp.io.columns import spell
from dmckp.io.numerals import is_missing_word
from dmckp.io.request import quoted
from dmckp.io.source import Source


class Undecided(InputError):
    """A column can be read in two ways. The table's other columns may yet show which is meant."""


@dataclass(frozen=True, eq=False)
class Column:
    """Kinds look at its distinct values, so that neither the order of the rows nor their repeats can matter."""

    name: str
    cells: pd.Series
    source: Source = field(default_factory=Source)
    declared: str | None = None  # the name of its kind, if the user or the format states it
    unit: str | None = None  # of numbers that have been converted already

    @property
    def texts(self) -> pa.Array:
        """The distinct values, spelt, without the gaps."""
        return self._distinct[1]

    @property
    def codes(self) -> np.ndarray:
        """Each row's position in `texts`, or −1 for a gap."""
        return self._distinct[0]

    @property
    def stored(self) -> np.ndarray:
        """For each of `texts`, the number if the cell holds one and not its text; or else NaN."""
        return self._distinct[2]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def is_missing_word(self) -> np.ndarray:
        return is_missing_word(self.texts)

    @cached_property
    def has_digits(self) -> bool:
        return bool(matches(self.texts, r"\p{Nd}").any())

    @property
    def is_few_words(self) -> bool:
        """Whether it has only some short words, as genotypes are. It spares a wide table the tests of all kinds."""
        return 1 < len(self.texts) < 10 and all(len(text) < 4 and text.isalpha() for text in self.texts.to_pylist())

    def by_row(self, values: np.ndarray, gap: object = np.nan) -> np.ndarray:
        """From a value for each of `texts`."""
        return np.append(values, np.array([gap], values.dtype))[self.codes]

    def first(self, chosen: np.ndarray) -> tuple[str, str]:
        """The place and the text of the first cell whose value is among the chosen `texts`."""
        row = int(self.by_row(chosen, False).argmax())
        return f"{self.source.place(row)}, column {self.name!r}", self.texts[self.codes[row]].as_py()

    def error(self, chosen: np.ndarray, complaint: str) -> Undecided:
        """About that cell. The complaint follows its text, and ends with the cure."""
        place, text = self.first(chosen)
        return Undecided(*self.source.error(f"{place}: {quoted(text)} {complaint}").args)

    def stray(self, chosen: np.ndarray, complaint: str, may_be_categories: bool = False) -> Undecided:
        """The error for a value that is not of the column's kind."""
        cure = f"Correct it, or give {self.source.flag('missing', self.first(chosen)[1][:40])} if it means no value"
        other = f", or give {self.source.flag('categorical', self.name)} if the column holds categories"
        return self.error(chosen, f"{complaint}. {cure}{other * may_be_categories}.")

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, pa.Array, np.ndarray]:
        try:
            codes, values = self.cells.array.factorize()
        except TypeError:  # lists and the like cannot be hashed, but they can be spelt
            codes, values = pd.factorize(self.cells.map(spell, na_action="ignore"))
        values = np.asarray(values, object)
        stored = np.full(len(values), np.nan)
        if pd.api.types.infer_dtype(values) == "string":
            spelt = pa.array(values, TEXT)
        else:
            spelt = texts(list(map(spell, values)))
            is_number = np.array([isinstance(value, Real) and not isinstance(value, bool) for value in values], bool)
            stored[is_number] = values[is_number]
        spelt = pc.utf8_trim_whitespace(spelt)
        is_kept = ~is_among(spelt, ["", *self.source.conventions.missing])
        places = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)
        return places[codes], spelt.filter(is_kept), stored[is_kept]
