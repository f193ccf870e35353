"""Copying scattered entries from one plane to another, which numpy's indexing does several times slower."""

import numpy as np

from dmckp.compiling import compiled, plain


def copy_entries(
    source: np.ndarray, rows: np.ndarray, cols: np.ndarray, out: np.ndarray, out_rows: np.ndarray, out_cols: np.ndarray
) -> None:
    """out[out_rows × out_cols] = source[rows × cols], for ascending `out_cols`."""
    first, last = int(out_cols[0]), int(out_cols[-1])
    if last - first < len(cols) and source.dtype == out.dtype and out.dtype in (np.uint8, np.float64):
        copy = _copy_bytes if out.dtype == np.uint8 else _copy_reals
        copy(plain(source, out.dtype), plain(rows, np.int64), plain(cols, np.uint32), out, out_rows, first)
    else:
        out[np.ix_(out_rows, out_cols)] = source[np.ix_(rows, cols)]


def _copy(source: np.ndarray, rows: np.ndarray, cols: np.ndarray, out: np.ndarray, to: np.ndarray, first: int) -> None:
    for k in range(len(rows)):
        row, target = source[rows[k]], out[to[k], first:]
        for j in range(len(cols)):
            target[j] = row[cols[j]]


_copy_bytes, _copy_reals = compiled(_copy, "bytes"), compiled(_copy, "reals")
