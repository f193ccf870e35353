"""Which rows are copies of one case, and which are equal by chance.

Rows repeat by chance in a coarse table, and new rows will too: a model may use that. Copies vouch for each other, and
a score that lets them do so is too good. A table has copies if both of these hold:

- Rows repeat, target and all, over twice as often as independent columns of the same frequencies would make them.
- Equal rows seldom differ in their targets. Where they do, columns that go together make the table coarser than it
  looks. A measured target is exempt, since no chance makes it equal.

Even then, a row that chance would repeat anyway is no copy, and nor is one of a few very common ones, such as zeros.
"""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse, special

from dmckp.fitting.near_copies import near_copies
from dmckp.views.dataset import Dataset, hashed_rows
from dmckp.views.view import View, columns_of

_MOST_BY_CHANCE = 2.0  # equal rows that a row may expect, and still be judged
_LEVEL = 1e-3  # of the Poisson test
_MOST_CONFLICTS = 0.25  # for each repeated row
_MEASURED = 0.02  # the greatest chance that two rows share a measured target
_FEW, _MANY = 4, 10  # common rows; and the repeats that one has at least
_KNOWN: WeakKeyDictionary[Dataset, np.ndarray | None] = WeakKeyDictionary()


def cases(data: Dataset) -> np.ndarray | None:
    """For each row, the number of its case, from 0 in order of appearance; None if no row is a copy of another.

    The rows of one case have equal features, or nearly so.
    """
    if data not in _KNOWN:
        _KNOWN[data] = None if data.table is None else near if (near := near_copies(data)) is not None else _cases(data)
    return _KNOWN[data]


def as_read_by(views: list[View], data: Dataset) -> Dataset:
    """Without the columns that no view reads, since an id would tell copies apart."""
    used = sorted({k for view in views for k in view.columns or range(data.table.shape[1])})
    if len(used) == data.table.shape[1]:
        return data
    return replace(data, table=columns_of(data.table, used), schema=data.schema.take(used))


def _cases(data: Dataset) -> np.ndarray | None:
    whole, count = pd.factorize(data.row_hashes)[0], len(data.labels)
    if whole.max() == count - 1:
        return None
    alike, target = (pd.factorize(hashed_rows(each))[0] for each in (data.table, pd.DataFrame(data.labels)))
    first, sizes = _firsts(alike), np.bincount(alike)
    targets = np.bincount(alike[_firsts(whole)])  # distinct ones, among equal rows
    agreement = np.bincount(alike, np.bincount(target)[target] / count) / sizes
    expected = count * np.exp(_log_chances(data.table, first, sizes))  # of rows with the same features
    is_judged = (expected * agreement < _MOST_BY_CHANCE) & ~_is_common(sizes)

    is_copied = is_judged & (sizes > targets)
    repeats, conflicts = is_copied.sum(), (targets > 1)[is_judged].sum()
    by_chance = -np.expm1(-(expected * agreement)[is_judged] / 2).sum()  # a pair counts once, not for both its rows
    if not repeats or special.pdtrc(repeats - 1, 2 * by_chance) > _LEVEL:
        return None
    conflicts_by_chance = -np.expm1(-(expected * (1 - agreement))[is_judged] / 2).sum()
    if agreement.mean() > _MEASURED and conflicts > 2 * conflicts_by_chance + _MOST_CONFLICTS * repeats:
        return None
    return pd.factorize(np.where(is_copied[alike], first[alike], np.arange(count)))[0]


def _firsts(codes: np.ndarray) -> np.ndarray:
    """The first row of each code, where they are numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _is_common(sizes: np.ndarray) -> np.ndarray:
    """Whether a row is far more frequent than all but a few. An oversampled class has more than a few such rows."""
    usual = np.partition(sizes, -_FEW - 1)[-_FEW - 1] if len(sizes) > _FEW else 0
    return sizes > max(3 * usual, _MANY)


def _log_chances(table: Any, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of drawing each of these rows, which the table has `sizes` times, from independent columns."""
    count = table.shape[0]
    if sparse.issparse(table):  # by where its zeros are, and then by its other values
        cells = table.tocoo()
        zeros = np.log(np.maximum(count - np.bincount(cells.col, minlength=table.shape[1]), 1) / count)
        values = pd.factorize(hashed_rows(pd.DataFrame({"column": cells.col, "value": cells.data})))[0]
        logs = np.log(np.bincount(values)[values] / count) - zeros[cells.col]
        return zeros.sum() + np.bincount(cells.row, logs, count)[rows]
    logs = np.zeros(len(rows))
    for k in range(table.shape[1]):
        values = pd.factorize(hashed_rows(table.iloc[:, [k]]))[0]
        shared = np.bincount(values)[values[rows]]
        # A value that no other row has would otherwise be its own proof of being likely.
        logs += np.log(shared / count) + (shared == sizes) * np.log(_filled(table.iloc[:, k], values.max() + 1))
    return logs


def _filled(column: pd.Series, distinct: int) -> float:
    """Roughly, the share of its possible values that a column has: 1 for codes, little for measurements and texts."""
    if column.dtype.kind not in "iuf":
        return 1 / distinct if distinct > max(len(column) / 5, 2 * _MANY) else 1.0
    steps = np.diff(np.unique(column.dropna().to_numpy(float)))
    return float(steps.min() / np.median(steps)) if len(steps) > 2 * _MANY else 1.0
