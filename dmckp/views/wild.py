"""Wild values, such as −9999 among ages: so far from all others that scaling by them would flatten the column.

The test is a gap test, like Dixon's (1950), on a column's distinct values, so that neither repeats of a code nor a
column of mostly one value misleads it. The outermost few are wild if a gap parts them from the others that is many
times the others' reach: the distance from their edge back to the far quartile. The gap must be the wider, the longer
the tail is already and the fewer values there are to judge by.
"""

from typing import Any

import numpy as np
from scipy import sparse

from dmckp.data.tables import Table
from dmckp.io.columns import numbers

_GAP, _GAP_OF_TWO = 5.0, 100.0  # in reaches: the least; and that beside only two values
_USUAL_TAIL = 3.0  # a reach, in interquartile ranges; a normal sample's is about 2.5
_NEW = 3.0  # times the gap, where training had no wild value: a new row may truly lie far out
_MOST_VALUES, _MOST_ROWS = 5, 0.25  # that are wild on one side: distinct values, and a share of the rows
_SUSPECT = 30.0  # times the typical size of a sparse matrix's entries


def fences(values: np.ndarray, strictness: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the least and the greatest value that is not wild. NaN is passed over."""
    distinct = np.sort(values, axis=0)
    distinct[1:][distinct[1:] == distinct[:-1]] = np.nan
    distinct.sort(axis=0)
    counts = (~np.isnan(distinct)).sum(axis=0)
    lows, highs = (_fence(values, distinct, counts, side, strictness) for side in (-1, 1))
    if (again := are_wild(distinct, lows, highs).any(axis=0)).any():  # those of one end may hide those of the other
        rest = values[:, again]
        rest[are_wild(rest, lows[again], highs[again])] = np.nan
        low, high = fences(rest, strictness)
        lows[again], highs[again] = np.maximum(lows[again], low), np.minimum(highs[again], high)
    return lows, highs


def _fence(values: np.ndarray, distinct: np.ndarray, counts: np.ndarray, side: int, strictness: float) -> np.ndarray:
    def inward(steps: Any) -> np.ndarray:
        """The distinct value that is so many from the outermost, with the sign that makes that the greatest."""
        places = np.clip(counts - 1 - steps if side > 0 else steps, 0, len(distinct) - 1)
        return side * distinct[places, np.arange(len(counts))]

    for beyond in range(_MOST_VALUES + 1):  # from the outside in, so that the innermost gap decides
        others, edge = counts - beyond, inward(beyond)
        base = inward(np.maximum(counts - 1 - counts // 4, np.minimum(beyond + 1, counts - 1)))
        reach, middle = edge - base, inward(beyond + others // 4) - base
        tail = np.divide(reach, _USUAL_TAIL * middle, out=np.ones(len(counts)), where=middle > 0)
        with np.errstate(over="ignore"):
            gap = reach * np.maximum(_GAP_OF_TWO / np.maximum(others - 1, 1), _GAP) * np.maximum(tail, 1) * strictness
        if not beyond:
            fence = np.nan_to_num(edge + _NEW * gap)
            continue
        is_spread = (others >= max(beyond, 2)) & (reach > 1e-9 * np.abs(edge))  # by more than rounding
        found = np.flatnonzero(is_spread & (inward(beyond - 1) > edge + gap))
        found = found[(side * values[:, found] > edge[found]).mean(axis=0) < _MOST_ROWS]
        fence[found] = (edge + gap)[found]
    return side * fence


def sparse_fences(table: Table, strictness: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """A column may have too few entries to judge by, so a wild one must also be large among the whole matrix's."""
    columns, sizes = sparse.csc_array(table), abs(table).max(axis=0).toarray().ravel()
    typical = np.median(np.abs(columns.data[columns.data != 0])) if sizes.any() else 1.0
    highs = _GAP_OF_TWO * strictness * np.maximum(sizes, typical)
    lows, least = -highs, _SUSPECT * strictness * typical
    for k in np.flatnonzero((sizes > least) & (np.diff(columns.indptr) > 1)):
        entries = columns.data[columns.indptr[k] : columns.indptr[k + 1]]
        zeros = np.zeros(min(table.shape[0] - len(entries), 4 * len(entries)))  # enough for any share to be small
        (low,), (high,) = fences(np.append(entries, zeros)[:, None], strictness)
        lows[k], highs[k] = min(low, -least), max(high, least)
    return lows, highs


def are_wild(values: Any, lows: Any, highs: Any) -> np.ndarray:
    """For each cell; of a CSR matrix, for each stored one."""
    if sparse.issparse(values):
        return are_wild(values.data, np.asarray(lows)[values.indices], np.asarray(highs)[values.indices])
    return (values < lows) | (values > highs)


def may_be_wild(table: Table) -> bool:
    """Whether a value is so far out that it could be wild beside some of the rows, such as a fold's."""
    if sparse.issparse(table):
        return bool(are_wild(table, *sparse_fences(table, 1 / _NEW)).any())
    values = numbers(table.iloc[:, [k for k, dtype in enumerate(table.dtypes) if dtype.kind in "iuf"]])
    return bool(are_wild(values, *fences(values, 1 / _NEW)).any())
