"""Rows that are one case, though they are not quite equal: rounded, or with one cell changed, as in two exports."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dmckp.io.columns import NUMERIC, numbers
from dmckp.views.dataset import Dataset, hashed_rows

_ROUNDING = 0.005  # of a column's spread
_MOST_COLUMNS, _SORTED_COLUMNS, _NEIGHBOURS = 40, 3, 3
_MOST_ROWS = 200_000
_LEAST_SHARE, _MOST_COPIES = 0.1, 20  # of the rows that have one; and of one case
_MOST_CONFLICTS = 0.1  # among near rows' targets, as a share of those among any rows'
_MARGIN = 3.0  # nats, by which an agreement is less likely than one pair's among all


def near_copies(data: Dataset) -> np.ndarray | None:
    """For each row the number of its case; None, unless many rows have a near copy.

    Two rows are one case if they have one target, agree in all but a fifth of the columns, and their numbers would
    not do so by chance. Categories are no evidence, since they often go together. Nor are near rows copies where their
    targets often differ. Only neighbours in a few of the finest columns are compared.
    """
    table, count = data.table, len(data.labels)
    if not isinstance(table, pd.DataFrame) or count > _MOST_ROWS or table.shape[1] < 2:
        return None
    table = table.iloc[:, np.unique(np.linspace(0, table.shape[1] - 1, _MOST_COLUMNS).astype(int))]
    values = np.column_stack([_scaled(table.iloc[:, [k]]) for k in range(table.shape[1])])
    kinds = pd.factorize(data.row_hashes)[0]
    distinct, targets = np.unique(kinds, return_index=True)[1], hashed_rows(pd.DataFrame(data.labels))
    values, targets = values[distinct], targets[distinct]
    chances = _agree(*values[np.random.default_rng(0).integers(len(values), size=(2, 20_000))]).mean(axis=0)
    is_number = np.array([dtype.kind in NUMERIC for dtype in table.dtypes])
    surprises, pairs = -np.log(np.maximum(chances, 1e-4)) * is_number, []
    for column in np.argsort(-surprises, kind="stable")[:_SORTED_COLUMNS]:
        orders = np.lexsort((values[:, column], targets)), np.argsort(values[:, column], kind="stable")
        for order, step in product(orders, range(1, _NEIGHBOURS + 1)):
            left, right = order[:-step], order[step:]
            agree = _agree(values[left], values[right])
            is_near = (~agree).sum(axis=1) <= max(1, table.shape[1] / 5)
            is_near &= agree @ surprises > 2 * np.log(len(values)) + _MARGIN
            pairs.append([left[is_near], right[is_near]])
    left, right = np.concatenate(pairs, axis=1)
    is_alike = targets[left] == targets[right]
    shares = np.unique(targets, return_counts=True)[1] / len(targets)
    if (~is_alike).sum() > _MOST_CONFLICTS * (1 - shares @ shares) * len(left):
        return None
    left, right = left[is_alike], right[is_alike]
    cases = connected_components(sparse.coo_array((np.ones(len(left)), (left, right)), (len(values),) * 2), False)[1]
    sizes = np.bincount(cases)[cases]
    is_copy = (sizes > 1) & (sizes <= _MOST_COPIES)
    if is_copy.mean() < _LEAST_SHARE:
        return None
    return pd.factorize(np.where(is_copy, cases, -1 - np.arange(len(cases)))[kinds])[0]


def _scaled(column: pd.DataFrame) -> np.ndarray:
    """Numbers in units of their spread, and other values as codes."""
    if column.dtypes.iloc[0].kind not in NUMERIC:
        return pd.factorize(hashed_rows(column))[0].astype(float)
    values = numbers(column)[:, 0]
    distinct = np.unique(values[~np.isnan(values)])
    return values / (np.ptp(np.quantile(distinct, [0.25, 0.75])) if len(distinct) > 1 else 1)


def _agree(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (np.abs(left - right) <= _ROUNDING) | (np.isnan(left) & np.isnan(right))
