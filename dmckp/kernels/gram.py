"""A weighted sum of kernels as plain arrays, whose rows compiled code builds on demand."""

import math
from typing import NamedTuple

import numpy as np

from dmckp.compiling import compiled

DENSE = 0  # K = plane
LOOKUP = 1  # K = table[codes]
POWERS = 2  # K = Σ_d table[d] · plane^d; the table's length is a multiple of 4
GAUSSIAN = 3  # K = Σ_r table[2r] · exp(−table[2r+1] · (row_norms + col_norms − 2 plane))


class Gram(NamedTuple):
    """What a kind does not use stays empty, so that all kinds share one compiled signature."""

    kind: int
    plane: np.ndarray = np.empty((0, 0))
    codes: np.ndarray = np.empty((0, 0), np.uint8)
    table: np.ndarray = np.empty(0)
    row_norms: np.ndarray = np.empty(0)
    col_norms: np.ndarray = np.empty(0)


@compiled
def shape_of(gram: Gram) -> tuple[int, ...]:
    return gram.codes.shape if gram.kind == LOOKUP else gram.plane.shape


@compiled
def fill_row(gram: Gram, i: int, first: int, out: np.ndarray) -> None:
    """Write row i, from column `first` on, into `out`."""
    last = first + len(out)
    if gram.kind == LOOKUP:
        codes, table = gram.codes[i, first:last], gram.table
        for j in range(len(out)):
            out[j] = table[codes[j]]
    elif gram.kind == POWERS:
        _horner(gram.table, gram.plane[i, first:last], out)
    elif gram.kind == GAUSSIAN:
        _gaussians(gram.table, gram.plane[i, first:last], gram.row_norms[i], gram.col_norms[first:last], out)
    else:
        row = gram.plane[i, first:last]
        for j in range(len(out)):
            out[j] = row[j]


@compiled
def _horner(coefficients: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    # Four degrees a pass, over pieces that stay in the first-level cache, keep the multipliers busy.
    for start in range(0, len(x), 1024):
        piece, total = x[start : start + 1024], out[start : start + 1024]
        total[:] = 0.0
        for d in range(len(coefficients) - 4, -1, -4):
            c0, c1, c2, c3 = coefficients[d], coefficients[d + 1], coefficients[d + 2], coefficients[d + 3]
            for j in range(len(piece)):
                s = piece[j]
                total[j] = (((total[j] * s + c3) * s + c2) * s + c1) * s + c0


@compiled
def _gaussians(table: np.ndarray, dot: np.ndarray, a: float, b: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0.0
    for r in range(0, len(table), 2):
        weight, rate = table[r], table[r + 1] / math.log(2)
        for j in range(len(out)):
            out[j] += weight * _half_to_the(rate * (a + b[j] - 2 * dot[j]))


_EXP2_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))


@compiled
def _half_to_the(x: float) -> float:
    """2^−x for x ≥ 0, to rounding level. A call to the C library's exp would stop the loop vectorising."""
    x = 0.0 if x < 0 else 1000.0 if x > 1000 else x
    whole = np.rint(x)
    series = 0.0
    for coefficient in _EXP2_SERIES:
        series = series * (whole - x) + coefficient
    return series * np.int64((1023 - np.int32(whole)) << 52).view(np.float64)


@compiled
def add_scaled(scale: float, row: np.ndarray, total: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += scale * row[j]


@compiled
def inner(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@compiled
def fill_block(gram: Gram, out: np.ndarray) -> None:
    for i in range(len(out)):
        fill_row(gram, i, 0, out[i])


@compiled
def multiply(vectors: np.ndarray, gram: Gram) -> np.ndarray:
    """vectors @ K, building only the rows that have a coefficient, each once."""
    n_rows, n_cols = shape_of(gram)
    products, row = np.zeros((len(vectors), n_cols)), np.empty(n_cols)
    for i in range(n_rows):
        built = False
        for k in range(len(vectors)):
            if vectors[k, i] != 0:
                if not built:
                    fill_row(gram, i, 0, row)
                    built = True
                add_scaled(vectors[k, i], row, products[k])
    return products


@compiled
def diagonal_of(gram: Gram) -> np.ndarray:
    diagonal = np.empty(shape_of(gram)[0])
    if gram.kind == POWERS:
        _horner(gram.table, np.diag(gram.plane), diagonal)
    else:
        for i in range(len(diagonal)):
            fill_row(gram, i, i, diagonal[i : i + 1])
    return diagonal
