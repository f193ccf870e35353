"""Choosing a kernel family by the types of a table's columns."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from dmckp.io.columns import numbers
from dmckp.kernels import Conjunctive, Family, Polynomial
from dmckp.views.encoding import holds_only_bits
from dmckp.views.tables import id_columns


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
        return (
            Polynomial(),
            f"{measured} of {table.shape[1]} columns are numeric; the others are one-hot encoded",
        )
    if not holds_only_bits(table):
        return Conjunctive(), "every column is categorical"
    # Rows with equally many ones are one-hot already. Otherwise a 0 is an answer too, and gets its own bit.
    onehot_already = np.ptp(values.sum(axis=1)) == 0
    return Conjunctive(encoding="bits" if onehot_already else "onehot"), "every column is 0 or 1"


def feature_columns(table: Any, drop_ids: bool) -> list[int] | None:
    """The positions to learn from, or None for all. Row ids are reported, and left out if that is asked."""
    ids = id_columns(table)
    for k in ids:
        outcome = "is left out. To keep it, name a kernel family." if drop_ids else "is better left out."
        warnings.warn(f"Column {table.columns[k]!r} looks like a row id, and {outcome}", stacklevel=5)
    return sorted(set(range(table.shape[1])) - set(ids)) if ids and drop_ids else None
