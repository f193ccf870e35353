"""What a kind of column is."""

from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd

from dmckp.data.column import Column
from dmckp.kernels import Family

Values: TypeAlias = np.ndarray | pd.Series | pd.Categorical | pd.DatetimeIndex


@dataclass(frozen=True)
class Kind:
    """A way to read a column. Its fields are what it learned in training: plain data, which a model file stores."""

    name: ClassVar[str]
    family: ClassVar[type[Family] | None] = None  # of kernels, if the column needs a view of its own
    dtype: ClassVar[str] = ""  # of its values. A typed column that still has this kind of dtype keeps its kind.
    fits_categories: ClassVar[bool] = False  # whether a column of pandas' categories may be of this kind

    @classmethod
    def fit(cls, column: Column) -> Self | None:
        """What there is to learn from a whole column; or None, if it is of another kind and not declared of this."""
        raise NotImplementedError

    def convert(self, column: Column) -> Values:
        """Each row's value. It never depends on the other rows; where it would, the column is refused."""
        return column.cells


@dataclass(frozen=True)
class Empty(Kind):
    """A column from which nothing is learned, since it had no values or no view reads it. It may hold anything."""

    name = "empty"

    @classmethod
    def fit(cls, column: Column) -> Self | None:
        return cls() if len(column.texts) <= 1 and column.is_missing_word.all() else None

    def convert(self, column: Column) -> Values:
        return np.full(len(column.cells), np.nan)


@dataclass(frozen=True)
class Text(Kind):
    """Strings or other objects that are handed on as they are, for kernels that were named to compare them."""

    name = "text"

    @classmethod
    def fit(cls, column: Column) -> Self | None:
        return cls() if column.declared else None
