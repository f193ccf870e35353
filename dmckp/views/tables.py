"""Whatever a user passes as features, as a table; and the columns in it that only name the rows."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dmckp.errors import InputError, unknown
from dmckp.io.columns import category_codes, is_numeric, numbers
from dmckp.views.structures import family_for

MOST_ROWS = 20_000_000
MOST_COLUMNS = 5_000_000
WIDEST_DENSIFIED = 2000  # a narrower sparse matrix is treated exactly like its dense form, if it is small too
LARGEST_DENSIFIED = 50_000_000
_FEWEST_ROWS_WITH_IDS = 20  # in a shorter table, distinct values prove nothing
_ID_NAME = re.compile(r"(?i:^|.*[\W_])(?i:id|index|row|key|no|nr|number)\W*|(?i:unnamed.*)|.*[a-z]I[Dd]")
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def as_table(features: Any, keep_sparse: bool | None = None) -> Any:
    """A DataFrame, or a CSR matrix where that would be too wide. The input is never written to.

    `keep_sparse` repeats, for prediction, the choice that was made in training.
    """
    features = as_pandas(features)
    if not isinstance(features, pd.DataFrame) or features.empty:
        from sklearn.utils import check_array

        # numpy would turn the numbers of a mixed list into text.
        values = np.array(features, object) if isinstance(features, list | tuple) else features
        features = check_array(values, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
    rows, columns = features.shape
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"The table has {rows:,} rows and {columns:,} columns; the limits are {MOST_ROWS:,} and "
            f"{MOST_COLUMNS:,}. Use a part of it."
        )
    if keep_sparse is None:
        keep_sparse = sparse.issparse(features) and (columns > WIDEST_DENSIFIED or rows * columns > LARGEST_DENSIFIED)
    if keep_sparse:
        return _checked_sparse(features)
    table = _typed(pd.DataFrame(features.toarray() if sparse.issparse(features) else features))
    if isinstance(features, pd.DataFrame) and "reading" in features.attrs:  # a model reads new tables alike
        table.attrs = {"reading": features.attrs["reading"]}
    return table


def as_pandas(features: Any) -> Any:
    """Another library's data frame as pandas', and anything else as it is."""
    is_foreign = not isinstance(features, pd.DataFrame) and hasattr(features, "to_pandas")
    return features.to_pandas() if is_foreign and hasattr(features, "columns") else features


def dates_as_categories(features: Any) -> Any:
    """Dates as the readers give them, and durations as seconds."""
    if not isinstance(features, pd.DataFrame) or not any(dtype.kind in "mM" for dtype in features.dtypes):
        return features
    table = features.copy(deep=False)
    for k, (_, column) in enumerate(features.items()):
        if column.dtype.kind in "mM":
            table.isetitem(k, column.astype("category") if column.dtype.kind == "M" else column.dt.total_seconds())
    return table


def _checked_sparse(features: Any) -> Any:
    matrix = sparse.csr_array(features if sparse.issparse(features) else numbers(pd.DataFrame(features)), dtype=float)
    if not (is_fine := np.abs(matrix.data) <= 1e150).all():
        k = is_fine.argmin()
        raise InputError(
            f"Column {matrix.indices[k]} is {matrix.data[k]} in row {np.searchsorted(matrix.indptr, k, 'right')}. "
            "A wide sparse matrix cannot have missing or infinite values: replace them."
        )
    return matrix


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of Python objects that hold only numbers become numeric."""
    table = table.copy(deep=False)
    for k, (name, dtype) in enumerate(table.dtypes.items()):
        if dtype.kind in "cmM":
            raise InputError(f"Column {name!r} has the type {dtype}. Turn it into numbers or text, or leave it out.")
        if dtype == np.dtype(object) and pd.api.types.infer_dtype(table.iloc[:, k]) in _NUMBERS:
            table.isetitem(k, numbers(table.iloc[:, [k]])[:, 0])
    return table


def column_kinds(table: pd.DataFrame) -> dict[str, str]:
    return {name: "numeric" if dtype.kind in "iufb" else "categorical" for name, dtype in table.dtypes.items()}


def require_columns(frame: pd.DataFrame, names: Sequence[str] | Mapping[str, str], where: object) -> None:
    absent = [name for name in names if name not in frame.columns]
    if absent:
        more = f" {len(absent) - 1} more are absent too." if len(absent) > 1 else ""
        raise InputError(f"In {where}: {unknown('column', absent[0], frame.columns)}{more}")


def id_columns(table: Any) -> list[int]:
    """Columns with another value in every row: text, a count from row to row, or whole numbers named like ids."""
    if sparse.issparse(table) or not table.shape[1] or len(table) < _FEWEST_ROWS_WITH_IDS:
        return []
    numeric = np.array([dtype.kind in "iufb" for dtype in table.dtypes])
    suspects = ~numeric
    suspects[numeric] = (numbers(table.iloc[:_FEWEST_ROWS_WITH_IDS, numeric]) % 1 == 0).all(axis=0)
    found = [int(k) for k in np.flatnonzero(suspects) if not family_for(own := table.iloc[:, k]) and _names_rows(own)]
    return found if len(found) < table.shape[1] else []


def _names_rows(column: pd.Series) -> bool:
    if not is_numeric(column):
        return len(category_codes(column)[1]) > len(column)
    values = np.sort(column.to_numpy(np.float64))
    steps = np.diff(values)
    counts = (steps == 1).all() and values[0] in (0, 1)
    return bool(counts or (steps.all() and not (values % 1).any() and _ID_NAME.fullmatch(str(column.name))))
