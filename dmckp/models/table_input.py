"""How a model reads tables: its views of the columns, and its support vectors as features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dmckp.errors import InputError
from dmckp.fitting.problem import FixedKernels, RefittedKernels
from dmckp.io import Conventions
from dmckp.io.columns import is_numeric
from dmckp.io.matching import Category, match_names, respell, warn_unseen
from dmckp.kernels import Conjunctive, Family, Features
from dmckp.kernels.family import TextFamily
from dmckp.models.machines import Trained
from dmckp.settings import Settings, check_choice
from dmckp.stack import Resources
from dmckp.views.automatic import choose_family, feature_columns
from dmckp.views.own_table import column_kinds, require_columns
from dmckp.views.selectors import column_positions
from dmckp.views.tables import as_pandas, as_table
from dmckp.views.view import View, stack_of, take_rows

_BATCH = 8192  # rows that are predicted at once


@dataclass
class Automatic(Settings):
    """What "auto" becomes when a grid search sets `kernels__max_degree`: the family is still chosen by the data."""

    max_degree: int | None = None
    identity: bool | None = None


class Census(NamedTuple):
    """A conjunctive model's other training rows, from which rules get their coverage and precision."""

    others: Features
    labels: np.ndarray  # of the support vectors, and then of the others


@dataclass
class TableInput:
    views: list[View]
    reason: str  # why these kernels
    width: int
    names: list[str] | None  # of the training table's columns
    needed: dict[str, str]  # the named columns that the views read, and their kinds
    is_sparse: bool
    support: list[Features] = field(default_factory=list)  # one for each view
    census: Census | None = None
    reading: Conventions | None = None  # of the training table, if it came from a file

    @classmethod
    def plan(cls, kernels: Any, features: Any) -> tuple[Self, Any]:
        """The input that the `kernels` argument asks for, and the features as a table."""
        kernels = kernels if isinstance(kernels, Mapping) else _family_or_automatic(kernels)
        table = as_table(_as_column(features) if isinstance(kernels, TextFamily) else features)
        is_sparse = sparse.issparse(table)
        named = not is_sparse and all(isinstance(name, str) for name in table.columns)
        if named and table.columns.has_duplicates:
            raise InputError(f"Two columns are called {table.columns[table.columns.duplicated()][0]!r}. Rename one.")
        views, reason = _named_views(kernels, table) if isinstance(kernels, Mapping) else _one_view(kernels, table)
        used = sorted({k for view in views for k in view.columns or range(table.shape[1])}) if named else []
        needed = column_kinds(table.iloc[:, used]) if named else {}
        planned = cls(views, reason, table.shape[1], list(table.columns) if named else None, needed, is_sparse)
        if isinstance(features, pd.DataFrame) and isinstance(features.attrs.get("reading"), Conventions):
            planned.reading = features.attrs["reading"]
        return planned, table

    @property
    def conventions(self) -> Conventions:
        """How to read a file to predict. Where none were stored, numbered columns still show LIBSVM's indices."""
        numbers = [int(name) for name in self.names or () if name.isdecimal()]
        return self.reading or Conventions(indices=[min(*numbers, 1), max(numbers)] if numbers else None)

    @property
    def chosen(self) -> Any:
        return self.views[0].family if self.views[0].name is None else {view.name: view.family for view in self.views}

    @property
    def declared(self) -> Any:
        """A `kernels` argument that asks for these views."""
        if self.views[0].name is None:
            return self.views[0].family
        return {view.name: (view.family, view.columns) for view in self.views}

    def kernels(self, table: Any, rows: np.ndarray, resources: Resources) -> tuple[FixedKernels, Any]:
        """Fit the views to the rows. Return their kernels, and those to cross-validate on."""
        declared = self.views
        self.views = [view.fit(take_rows(table, rows)) for view in declared]
        self.support = [view.encode(table) for view in self.views]
        stack = stack_of(self.views, self.support, resources)
        fixed = FixedKernels(list(stack.sources), stack.has_identity)
        if not any(view.encoder and view.encoder.learns_from_rows for view in self.views):
            return fixed, fixed
        return fixed, RefittedKernels(table, declared)

    def keep_only(self, support: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> None:
        if isinstance(self.chosen, Conjunctive):
            others = np.setdiff1d(rows, support)
            self.census = Census(self.support[0].take(others), labels[np.concatenate([support, others])])
        self.support = [features.take(support) for features in self.support]

    def conditions(self) -> list[str]:
        """What each bit of a conjunctive model says, in the user's own names and values."""
        (view,) = self.views
        assert view.encoder is not None
        names = [self.names[k] if self.names else f"x{k}" for k in view.columns or range(self.width)]
        onehots = [text for coding in view.encoder.onehots for text in coding.conditions(names[coding.position])]
        return onehots or [f"{name} = 1" for name in names]

    def products(
        self, features: Any, trained: Trained, resources: Resources, diagonals: Any, model: str
    ) -> Iterator[Iterable[np.ndarray]]:
        if diagonals is not None:
            raise InputError("diagonals is for precomputed kernels. Leave it out.")
        (table, unseen), count = self._respelt(features, model), len(trained.support)
        warn_unseen(unseen, "The table to predict")
        for first in range(0, table.shape[0], _BATCH):
            batch = take_rows(table, np.arange(first, min(first + _BATCH, table.shape[0])))
            try:
                both = [own.followed_by(view.encode(batch)) for view, own in zip(self.views, self.support, strict=True)]
            except InputError:
                for view in self.views:  # again on the whole table, so that the message has the row's true number
                    view.encode(table)
                raise
            stack = stack_of(self.views, both, resources)
            yield trained.products(stack.restrict(np.arange(count), np.arange(count, len(stack))))

    def aligned(self, features: Any, model: str) -> Any:
        """The table with its columns where training had them, and its values spelt as they were there."""
        return self._respelt(features, model)[0]

    def _respelt(self, features: Any, model: str) -> tuple[Any, dict[Any, Counter]]:
        """The aligned table, and by column the counts of values that training never saw."""
        table, unseen = self._in_order(features, model), {}
        if self.is_sparse:
            return table, {}
        missing = self.reading.missing if self.reading else []
        if missing:
            codes = pd.to_numeric(pd.Series(missing), errors="coerce").dropna().tolist()
            for k, (_, column) in enumerate(table.items()):
                if is_numeric(column) and column.isin(codes).any():
                    table.isetitem(k, column.mask(column.isin(codes)))
        for k, categories in self._categories().items():
            column = table.iloc[:, k]
            respelt, unseen[table.columns[k]] = respell(column, categories, missing)
            if respelt is not column:
                table.isetitem(k, respelt)
        return table, unseen

    def _categories(self) -> dict[int, list[Category]]:
        """By position, the trained values of each column that is read as categories."""
        return {
            coding.position if view.columns is None else view.columns[coding.position]: coding.categories
            for view in self.views
            for coding in (view.encoder.onehots if view.encoder else ())
            if coding.edges is None
        }

    def _in_order(self, features: Any, model: str) -> Any:
        """By name if both tables have names."""
        features = as_pandas(_as_column(features) if isinstance(self.chosen, TextFamily) else features)
        if self.names and isinstance(features, pd.DataFrame) and all(isinstance(n, str) for n in features.columns):
            features = features.rename(columns=match_names(features.columns, self.names))
            require_columns(features, self.needed, "the table to predict")
            features = features[list(self.needed)]
            for name in features.columns[features.columns.duplicated()]:
                raise InputError(f"Two columns are called {name!r}. Rename one.")
            dates = [name for name, dtype in features.dtypes.items() if dtype.kind == "M"]
            features = features.astype({name: "category" for name in dates if self.needed[name] == "categorical"})
            return as_table(features.reindex(columns=self.names), self.is_sparse)
        table = as_table(features, self.is_sparse)
        if table.shape[1] != self.width:
            raise InputError(
                f"X has {table.shape[1]} features, but {model} is expecting {self.width} features as input."
            )
        return table

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        sets = {f"view{k}": each for k, each in enumerate(self.support)}
        sets |= {"others": self.census.others} if self.census else {}
        arrays = {f"{stem}.{name}": a for stem, each in sets.items() for name, a in each.to_arrays().items()}
        arrays |= {"labels": self.census.labels} if self.census else {}
        described = {name: value for name, value in vars(self).items() if name not in ("support", "census")}
        described["reading"] = self.reading and asdict(self.reading)
        return described | {"views": [view.describe() for view in self.views]}, arrays

    @classmethod
    def from_description(cls, described: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        def features(stem: str) -> Features:
            own = {name.split(".")[1]: array for name, array in arrays.items() if name.startswith(f"{stem}.")}
            return Features.from_arrays(own)

        views = [View.from_description(view) for view in described["views"]]
        support = [features(f"view{k}") for k in range(len(views))]
        census = Census(features("others"), arrays["labels"]) if "labels" in arrays else None
        values: dict[str, Any] = described | {"views": views, "support": support, "census": census}
        values["reading"] = Conventions(**described["reading"]) if described.get("reading") else None
        return cls(**values)


def _as_column(strings: Any) -> Any:
    return pd.DataFrame(strings) if np.ndim(strings) == 1 else strings


def _one_view(kernels: Family | Automatic, table: Any) -> tuple[list[View], str]:
    # Strings differ in every row, as ids do.
    columns = None if isinstance(kernels, TextFamily) else feature_columns(table, isinstance(kernels, Automatic))
    view, reason = _view(kernels, table, columns, None)
    return [view], reason


def _family_or_automatic(kernels: Any) -> Family | Automatic:
    if isinstance(kernels, Family | Automatic):
        return kernels
    if not isinstance(kernels, str):
        raise InputError(
            f'kernels must be "auto", "precomputed", a family such as Conjunctive(), or a dict of views, not a '
            f"{type(kernels).__name__}. Precomputed matrices go to fit."
        )
    check_choice("kernel family", kernels, ["auto", "precomputed", *Family.kinds])
    return Family.kinds.get(kernels, Automatic)()


def _named_views(groups: Mapping[Any, Any], table: Any) -> tuple[list[View], str]:
    if not groups:
        raise InputError('kernels has no view. Name some, such as {"clinical": ["age", "sex"]}.')
    views, reasons = [], []
    for name, group in groups.items():
        paired = isinstance(group, tuple) and len(group) == 2 and isinstance(group[0], Family)
        family, columns = group if paired else (Automatic(), group)
        view, reason = _view(family, table, _positions(columns, table, name), str(name))
        views.append(view)
        reasons.append(f"{name}: {reason}")
    return views, "; ".join(reasons)


def _view(kernels: Family | Automatic, table: Any, columns: list[int] | None, name: str | None) -> tuple[View, str]:
    if isinstance(kernels, Family):
        return View(kernels.replace(), columns, name), f"{kernels.kind} kernels, as asked"
    family, reason = choose_family(table if columns is None or sparse.issparse(table) else table.iloc[:, columns])
    family = family.replace(**{name: value for name, value in kernels.get_params().items() if value is not None})
    return View(family, columns, name), f"{family.kind} kernels, since {reason}"


def _positions(columns: Any, table: Any, view: Any) -> list[int]:
    try:
        positions = column_positions(columns, table)
    except InputError as error:
        raise InputError(f"In the view {view!r}: {error}") from None
    if not positions:
        raise InputError(f"The view {view!r} has no column. Give it some, or remove it.")
    return positions
