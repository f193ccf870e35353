"""Choosing a kernel family by the types of a table's columns."""

from typing import Any

import numpy as np
from scipy import sparse

from dmckp.data.columns import is_numeric, numbers
from dmckp.data.encoding import holds_only_bits
from dmckp.kernels import Conjunctive, Family, Polynomial


def choose_family(table: Any) -> tuple[Family, str]:
    """The family, and why."""
    if sparse.issparse(table):
        return Polynomial(), "the matrix is wide and sparse"
    numeric = [k for k in range(table.shape[1]) if is_numeric(table.iloc[:, k])]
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
