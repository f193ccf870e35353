"""From the `kernels` argument to views: families and columns, as asked or by the columns' types."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from dmckp.errors import InputError
from dmckp.io.columns import numbers
from dmckp.kernels import ColumnWeighted, Conjunctive, Family, Polynomial, Screened
from dmckp.kernels.family import TextFamily
from dmckp.kernels.structures import StructureFamily
from dmckp.settings import Settings
from dmckp.views.encoding import holds_only_bits
from dmckp.views.joined import flattened, is_joined, view_columns
from dmckp.views.named_views import named_views
from dmckp.views.scales import date_order
from dmckp.views.structures import structure_columns
from dmckp.views.tables import id_columns
from dmckp.views.view import View, columns_of

WIDEST_BY_COLUMN = 2000  # columns, where they outnumber the rows
ROWS_FOR_A_COLUMN = 10
MOST_BLENDED = 10_000  # rows
_HOLDS = {"weisfeiler-lehman": "graphs", "gapped-kmers": "sequences", "subtrees": "trees"}


@dataclass
class Automatic(Settings):
    """What "auto" becomes when a grid search sets `kernels__max_degree`: the family is still chosen by the data."""

    max_degree: int | None = None
    identity: bool | None = None


def choose_views(
    kernels: Any, table: Any, finds_ids: bool, settings: Mapping[str, Any], views: Mapping[str, Any]
) -> tuple[list[View], str]:
    """The views, and why."""
    is_named = isinstance(kernels, Mapping)
    views, kernels = (kernels, Automatic()) if is_named else (views, _family_or_automatic(kernels))

    def choose(own: Any) -> tuple[Family, str]:
        family, reason = _chosen(kernels, own)
        return family.replace(**settings), reason

    if isinstance(kernels, Automatic):
        views = _with_structures(views, table, finds_ids)
    if is_named or views or is_joined(table):
        return named_views(views, table, choose)
    finds_ids &= not isinstance(kernels, TextFamily | StructureFamily)  # strings differ in every row, as ids do
    columns = feature_columns(table, isinstance(kernels, Automatic)) if finds_ids else None
    if isinstance(kernels, StructureFamily) and len(id_columns(table)) == table.shape[1] - 1 > 0:
        columns = feature_columns(table, drop_ids=True)
    family, reason = choose(columns_of(table, columns))
    return [View(family, columns)], reason


def automatic_views(declared: Any, table: Any, finds_ids: bool) -> tuple[list[View], str]:
    """Those of the model with nothing to tune. Where rows are plenty, all columns share one kernel and interact."""
    if isinstance(declared, StructureFamily):
        return choose_views(declared, table, finds_ids, {}, {})
    rows, by_column = table.shape[0], "kernels with a weight for each column"
    screened = "linear and smooth kernels, with a weight for each column"
    declared = _with_structures(declared or {}, table, finds_ids)
    if not declared and not is_joined(table):
        if structures := structure_columns(table):
            family, reason = _of_structures(columns_of(table, list(structures)))
            return [View(family, list(structures) if table.shape[1] > 1 else None)], reason
        if not sparse.issparse(table) and max(rows, WIDEST_BY_COLUMN) < table.shape[1]:
            return [View(Screened(), feature_columns(table, drop_ids=True) if finds_ids else None)], screened
        columns = feature_columns(table, drop_ids=True, keeps_dates=True) if finds_ids else None
        return [View(ColumnWeighted(), columns)], by_column  # dates differ in every row, as ids do, and stay
    views, _ = named_views(declared, table, partial(_or_structures, ColumnWeighted(), by_column))
    is_plain = all(isinstance(view.family, ColumnWeighted) and view.transformer is None for view in views)
    if is_plain and (ROWS_FOR_A_COLUMN * sum(len(view.columns or ()) for view in views) <= rows or rows > MOST_BLENDED):
        return views, f"{by_column}, over {len(views)} views"
    return named_views(declared, table, partial(_or_structures, Screened(), screened))


def _with_structures(declared: Mapping[Any, Any], table: Any, finds_ids: bool) -> Mapping[Any, Any]:
    """A column of graphs, sequences or trees that stands beside others becomes a view of its own."""
    if (declared and not is_joined(table)) or not (found := structure_columns(table)):
        return declared
    names, views = flattened(table).columns, dict(declared)
    if not is_joined(table):
        kept = (feature_columns(table, drop_ids=True) if finds_ids else None) or range(table.shape[1])
        others = [k for k in kept if k not in found]
        if others or len(found) > 1:
            return ({"table": others} if others else {}) | {str(names[k]): [k] for k in found}
    for name, own in view_columns(table).items():
        if name not in declared and len(own) > 1 and found.keys() & own:
            views[name] = [place for place, k in enumerate(own) if k not in found] or "drop"
            views |= {names[k]: [k] for k in own if k in found}
    return views


def _or_structures(family: Family, reason: str, table: Any) -> tuple[Family, str]:
    return _of_structures(table) if table.shape[1] == 1 and structure_columns(table) else (family, reason)


def _of_structures(table: Any) -> tuple[Family, str]:
    family = structure_columns(table)[0]
    return family, f"{family.kind} kernels, since it holds {_HOLDS[family.kind]}"


def choose_family(table: Any) -> tuple[Family, str]:
    """The family, and why."""
    if sparse.issparse(table):
        return Polynomial(), "the matrix is wide and sparse"
    if table.shape[1] == 1 and (found := structure_columns(table)):
        return found[0], f"it holds {_HOLDS[found[0].kind]}"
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


def _chosen(kernels: Family | Automatic, table: Any) -> tuple[Family, str]:
    if isinstance(kernels, Family):
        return kernels.replace(), f"{kernels.kind} kernels, as asked"
    family, reason = choose_family(table)
    family = family.replace(**{name: value for name, value in kernels.get_params().items() if value is not None})
    return family, f"{family.kind} kernels, since {reason}"
