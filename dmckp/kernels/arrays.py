"""Operations on arrays that numpy lacks, or does slowly."""

import numpy as np

from dmckp.jit.compiler import compiled, plain


def as_slice(ids: np.ndarray) -> slice | np.ndarray:
    """A run of numbers as a slice, which indexes without a copy; any others as they are."""
    return slice(ids[0], ids[-1] + 1) if len(ids) and (np.diff(ids) == 1).all() else ids


def inverse_root(values: np.ndarray) -> np.ndarray:
    """1/√x, and 0 where x ≤ 0: a kernel normalised by a zero is zero, never NaN."""
    positive = values > 0
    return positive / np.sqrt(np.where(positive, values, 1.0))


def copy_entries(
    source: np.ndarray, rows: np.ndarray, cols: np.ndarray, out: np.ndarray, out_rows: np.ndarray, out_cols: np.ndarray
) -> None:
    """out[out_rows × out_cols] = source[rows × cols], for ascending `out_cols`. Several times faster than numpy."""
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
