"""From stored tiles to any rows and columns."""

from collections.abc import Callable

import numpy as np

from dmckp.kernels.arrays import as_slice, copy_entries
from dmckp.stack.tiling import cut


def gather(
    read: Callable[[int, int], np.ndarray], side: int, rows: np.ndarray, cols: np.ndarray, dtype: np.dtype
) -> np.ndarray:
    """Any rows and columns of a plane, reading each tile that they touch once."""
    if all(len(ids) == side and ids[0] % side == 0 and isinstance(as_slice(ids), slice) for ids in (rows, cols)):
        return read(int(rows[0] // side), int(cols[0] // side)).astype(dtype, copy=False)
    out = np.empty((len(rows), len(cols)), dtype)
    col_groups = [(int(cols[at[0]] // side), at, cols[at] % side) for at in cut(cols, side, side)]
    for at in cut(rows, side, side):
        i, inside = int(rows[at[0]] // side), rows[at] % side
        for j, col_at, col_inside in col_groups:
            copy_entries(read(i, j), inside, col_inside, out, at, col_at)
    return out
