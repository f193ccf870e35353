"""The columns of a training table, and finding them again in a table to predict."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from scipy import sparse

from dmckp.errors import InputError, unknown
from dmckp.io import Conventions
from dmckp.io.columns import is_numeric
from dmckp.io.matching import match_names, respell
from dmckp.kernels import Given
from dmckp.views.joined import flattened, view_columns
from dmckp.views.tables import as_pandas, as_table, column_kinds, require_columns
from dmckp.views.view import View


@dataclass(frozen=True)
class Schema:
    width: int
    names: list[str] | None
    needed: dict[str, str]  # the named columns that the views read, and their kinds
    is_sparse: bool
    reading: Conventions | None = None  # if the table came from a file
    joined: dict[str, list[int]] = field(default_factory=dict)  # of a joined table: the positions of each one's columns

    @classmethod
    def of(cls, table: Any, views: list[View]) -> Self:
        joined, table = view_columns(table), flattened(table)
        if sparse.issparse(table) or not all(isinstance(name, str) for name in table.columns):
            return cls(table.shape[1], None, {}, sparse.issparse(table))
        _require_distinct(table)
        used = sorted({k for view in views for k in view.columns or range(table.shape[1])})
        reading = found if isinstance(found := table.attrs.get("reading"), Conventions) else None
        return cls(table.shape[1], list(table.columns), column_kinds(table.iloc[:, used]), False, reading, joined)

    @classmethod
    def from_description(cls, described: dict[str, Any]) -> Self:
        reading = Conventions(**described["reading"]) if described.get("reading") else None
        fields = [described[name] for name in ("width", "names", "needed", "is_sparse")]
        return cls(*fields, reading, described.get("joined", {}))  # type: ignore[call-arg]

    @property
    def conventions(self) -> Conventions:
        """How to read a file to predict. Where none were stored, numbered columns still show LIBSVM's indices."""
        numbers = [int(name) for name in self.names or () if name.isdecimal()]
        return self.reading or Conventions(indices=[min(*numbers, 1), max(numbers)] if numbers else None)

    def aligned(self, features: Any, views: list[View], model: str) -> tuple[Any, dict[Any, Counter]]:
        """The table with its columns where training had them, and its values spelt as they were there.

        With it come, by column, the counts of values that training never saw.
        """
        features, unseen = as_pandas(features), {}
        table = self._in_order(flattened(features), self._optional(features, views), model)
        if self.is_sparse:
            return table, {}
        missing = self.reading.missing if self.reading else []
        if missing:
            codes = pd.to_numeric(pd.Series(missing), errors="coerce").dropna().tolist()
            for k, (_, column) in enumerate(table.items()):
                if is_numeric(column) and column.isin(codes).any():
                    table.isetitem(k, column.mask(column.isin(codes)))
        for k, categories in {k: each for view in views for k, each in view.categories().items()}.items():
            column = table.iloc[:, k]
            respelt, unseen[table.columns[k]] = respell(column, categories, missing)
            if self.joined:  # an absent view is no unseen value
                del unseen[table.columns[k]][None]
            if respelt is not column:
                table.isetitem(k, respelt)
        return table, unseen

    def _optional(self, features: Any, views: list[View]) -> set[str]:
        """The columns of views that are left out whole; and of matrices, which need only their training samples'."""
        given = view_columns(features)
        if not self.joined or not given or not self.names:
            return set()
        for name in given.keys() - self.joined.keys() if self.joined.keys() - given.keys() else ():
            raise unknown("view", name, self.joined)
        optional = [*self.joined.keys() - given.keys(), *(v.name for v in views if isinstance(v.family, Given))]
        return {self.names[k] for name in optional for k in self.joined.get(str(name), ())}

    def _in_order(self, features: Any, optional: set[str], model: str) -> Any:
        """By name if both tables have names."""
        if self.names and isinstance(features, pd.DataFrame) and all(isinstance(n, str) for n in features.columns):
            features = features.rename(columns=match_names(features.columns, self.names))
            needed = [name for name in self.needed if name not in optional or name in features.columns]
            require_columns(features, needed, "the table to predict")
            features = features[needed]
            _require_distinct(features)
            dates = [name for name, dtype in features.dtypes.items() if dtype.kind == "M"]
            features = features.astype({name: "category" for name in dates if self.needed[name] == "categorical"})
            return as_table(features.reindex(columns=self.names), self.is_sparse)
        table = as_table(features, self.is_sparse)
        if table.shape[1] != self.width:
            raise InputError(
                f"X has {table.shape[1]} features, but {model} is expecting {self.width} features as input."
            )
        return table


def _require_distinct(table: pd.DataFrame) -> None:
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are called {table.columns[table.columns.duplicated()][0]!r}. Rename one.")
