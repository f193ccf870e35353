"""Dot products of rows: of reals, of packed bits, and of counts of explicit features."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from scipy import sparse

from dmckp.compiling import compiled_leaf

_BLOCK = 2048


def dense_dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ rightᵀ in blocks, since Ctrl-C waits for a call of BLAS. Only half of a symmetric one is computed."""
    product = np.empty((len(left), len(right)))
    for i in range(0, len(left), _BLOCK):
        for j in range(0, i + 1 if right is left else len(right), _BLOCK):
            down, across = slice(i, i + _BLOCK), slice(j, j + _BLOCK)
            np.matmul(left[down], right[across].T, out=product[down, across])
            if right is left and j < i:
                product[across, down] = product[down, across].T
    return product


def shared_keys(left: tuple[np.ndarray, ...], right: tuple[np.ndarray, ...], shape: tuple[int, int]) -> np.ndarray:
    """The dot products of counts of explicit features. Each side lists the row and the key of each occurrence."""
    keys, columns = np.unique(np.concatenate([left[1], right[1]]), return_inverse=True)
    a, b = (
        sparse.csr_array((np.ones(len(rows)), (rows, own)), (size, len(keys)))
        for (rows, _), own, size in zip((left, right), np.split(columns, [len(left[1])]), shape, strict=True)
    )
    return (a @ b.T).toarray()


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    return types.uint8(types.uint8), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@compiled_leaf
def count_shared_bits(left: np.ndarray, right: np.ndarray, counts: np.ndarray) -> None:
    """Write into counts[i, j] the ones that two rows share. Each side is packed as (byte, row), in fours of bytes."""
    for i in range(left.shape[1]):
        row = counts[i]
        for j in range(len(row)):
            row[j] = 0
        for w in range(0, left.shape[0], 4):
            a, b, c, d = left[w, i], left[w + 1, i], left[w + 2, i], left[w + 3, i]
            p, q, r, s = right[w], right[w + 1], right[w + 2], right[w + 3]
            for j in range(len(row) if a | b | c | d else 0):
                first = _popcount(np.uint8(a & p[j])) + _popcount(np.uint8(b & q[j]))
                row[j] += np.uint8(first + _popcount(np.uint8(c & r[j])) + _popcount(np.uint8(d & s[j])))
