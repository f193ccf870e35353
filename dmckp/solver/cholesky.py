"""A Cholesky factor RᵀR that gains and loses one variable at a time. R is upper triangular."""

import math

import numpy as np

from dmckp.jit.compiler import compiled_leaf
from dmckp.kernels.sums import inner


@compiled_leaf
def solve_transposed(factor: np.ndarray, x: np.ndarray) -> None:
    """x ← R⁻ᵀx, four rows of R at a time so that x is read and written less."""
    size = len(x)
    for k in range(0, size, 4):
        stop = min(k + 4, size)
        for a in range(k, stop):
            x[a] /= factor[a, a]
            for b in range(a + 1, stop):
                x[b] -= x[a] * factor[a, b]
        if stop < size:
            x0, x1, x2, x3, rest = x[k], x[k + 1], x[k + 2], x[k + 3], x[stop:]
            r0, r1, r2, r3 = (
                factor[k, stop:],
                factor[k + 1, stop:],
                factor[k + 2, stop:],
                factor[k + 3, stop:],
            )
            for j in range(len(rest)):
                rest[j] -= x0 * r0[j] + x1 * r1[j] + x2 * r2[j] + x3 * r3[j]


@compiled_leaf
def solve_upper(factor: np.ndarray, x: np.ndarray) -> None:
    """x ← R⁻¹x."""
    for k in range(len(x) - 1, -1, -1):
        x[k] = (x[k] - inner(x[k + 1 :], factor[k, k + 1 :])) / factor[k, k]


@compiled_leaf
def append(factor: np.ndarray, column: np.ndarray, corner: float, least_pivot: float) -> float:
    """Border the matrix with `column` and `corner`. Return the pivot, which is near 0 if it is dependent."""
    size = len(column)
    solve_transposed(factor, column)
    pivot = corner - inner(column, column)
    for k in range(size):
        factor[k, size] = column[k]
    factor[size, size] = math.sqrt(max(pivot, least_pivot))
    return pivot


@compiled_leaf
def remove(factor: np.ndarray, size: int, gone: int, first: np.ndarray, second: np.ndarray) -> None:
    """Delete a variable by Givens rotations, which also keep two vectors of the form R⁻ᵀb up to date."""
    for k in range(size):
        row = factor[k, max(gone, k - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for k in range(gone, size - 1):
        above, below = factor[k, k : size - 1], factor[k + 1, k : size - 1]
        length = math.sqrt(above[0] ** 2 + below[0] ** 2)
        cos, sin = above[0] / length, below[0] / length
        for j in range(len(above)):
            above[j], below[j] = cos * above[j] + sin * below[j], cos * below[j] - sin * above[j]
        for x in (first, second):
            x[k], x[k + 1] = cos * x[k] + sin * x[k + 1], cos * x[k + 1] - sin * x[k]
