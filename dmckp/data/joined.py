"""A table of several views, whose columns are (view, column). A sample that lacks a view has no value in it."""

from typing import Any

import numpy as np
import pandas as pd


def is_joined(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and table.columns.nlevels == 2


def view_columns(table: Any) -> dict[str, list[int]]:
    """The positions of each view's columns; none for a plain table."""
    if not is_joined(table):
        return {}
    codes, names = pd.factorize(table.columns.get_level_values(0))
    return {str(name): np.flatnonzero(codes == k).tolist() for k, name in enumerate(names)}


def flattened(table: Any) -> Any:
    """With its columns called view/column."""
    if not is_joined(table):
        return table
    flat = table.copy(deep=False)
    flat.columns = [f"{view}/{column}" for view, column in table.columns]
    return flat


def absent_rows(view: Any) -> np.ndarray:
    if not isinstance(view, pd.DataFrame):
        return np.zeros(view.shape[0], bool)
    absent = view.iloc[:, 0].isna().to_numpy(copy=True)
    absent[absent] = view[absent].isna().to_numpy().all(axis=1)
    return absent


def lacking(counts: dict[str, int], rows: int) -> str | None:
    """A sentence on how many samples lack each view, if any do."""
    parts = [f"{count:,} lack {name!r}" for name, count in counts.items() if count]
    return f"Of {rows:,} samples, {', '.join(parts)}. The views that they have are used." if parts else None
