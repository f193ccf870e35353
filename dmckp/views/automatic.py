"""From the `kernels` argument to views: families and columns, as asked or by the columns' types."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dmckp.errors import InputError
from dmckp.io.columns import numbers
from dmckp.kernels import Conjunctive, Family, Polynomial
from dmckp.kernels.family import TextFamily
from dmckp.settings import Settings
from dmckp.views.encoding import holds_only_bits
from dmckp.views.scales import date_order
from dmckp.views.selectors import column_positions
from dmckp.views.tables import id_columns
from dmckp.views.view import View


@dataclass
class Automatic(Settings):
    """What "auto" becomes when a grid search sets `kernels__max_degree`: the family is still chosen by the data."""

    max_degree: int | None = None
    identity: bool | None = None


def choose_views(kernels: Any, table: Any, finds_ids: bool) -> tuple[list[View], str]:
    """The views, and why."""
    if isinstance(kernels, Mapping):
        return _named_views(kernels, table)
    kernels = _family_or_automatic(kernels)
    finds_ids &= not isinstance(kernels, TextFamily)  # strings differ in every row, as ids do
    view, reason = _view(kernels, table, feature_columns(table, isinstance(kernels, Automatic)) if finds_ids else None)
    return [view], reason


def choose_family(table: Any) -> tuple[Family, str]:
    """The family, and why."""
    if sparse.issparse(table):
        return Polynomial(), "the matrix is wide and sparse"
    numeric = [k for k, dtype in enumerate(table.dtypes) if dtype.kind in "iufb"]
    values = numbers(table.iloc[:, numeric])
    measured = int((~(np.isin(values, (0, 1)) | np.isnan(values)).all(axis=0)).sum())
    if measured == table.shape[1]:
        return Polynomial(), "every column is numeric"
    if measured:
        return Polynomial(), f"{measured} of {table.shape[1]} columns are numeric; the others are one-hot encoded"
    if not holds_only_bits(table):
        return Conjunctive(), "every column is categorical"
    # Rows with equally many ones are one-hot already. Otherwise a 0 is an answer too, and gets its own bit.
    onehot_already = np.ptp(values.sum(axis=1)) == 0
    return Conjunctive(encoding="bits" if onehot_already else "onehot"), "every column is 0 or 1"


def feature_columns(table: Any, drop_ids: bool, keeps_dates: bool = False) -> list[int] | None:
    """The positions to learn from, or None for all. Row ids are reported, and left out if that is asked."""
    ids = [k for k in id_columns(table) if not keeps_dates or date_order(table.iloc[:, k]) is None]
    for k in ids:
        outcome = "is left out. To keep it, name a kernel family." if drop_ids else "is better left out."
        warnings.warn(f"Column {table.columns[k]!r} looks like a row id, and {outcome}", stacklevel=7)
    return sorted(set(range(table.shape[1])) - set(ids)) if ids and drop_ids else None


def _family_or_automatic(kernels: Any) -> Family | Automatic:
    if isinstance(kernels, Family | Automatic):
        return kernels
    if not isinstance(kernels, str):
        raise InputError(
            f'kernels must be "auto", "precomputed", a family such as Conjunctive(), or a dict of views, not a '
            f"{type(kernels).__name__}. Precomputed matrices go to fit."
        )
    return Automatic() if kernels == "auto" else Family.named(kernels)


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


def _view(
    kernels: Family | Automatic, table: Any, columns: list[int] | None, name: str | None = None
) -> tuple[View, str]:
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
