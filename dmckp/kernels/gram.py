"""A weighted sum of kernels as plain arrays, whose rows compiled code builds on demand."""

import math
from typing import Any, NamedTuple

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf
from dmckp.jit.interrupts import heed_signals
from dmckp.kernels.sums import add_looked_up, add_rows, add_scaled, look_up
from dmckp.kernels.vectors import horner, multiply_add

DENSE = 0  # K = plane
LOOKUP = 1  # K = table[codes]
POWERS = 2  # K = Σ_d table[d] · plane^d
GAUSSIAN = 3  # K = Σ_r table[2r] · exp(−table[2r+1] · (row_norms + col_norms − 2 plane))
LOOKUPS = 4  # K = Σ_v table[256 v + codes_v], where the planes of codes lie one below the other


class WeightedSum(NamedTuple):
    """The Gram matrix Σ_r w_r K_r. What a kind does not use stays empty, so all share one compiled signature."""

    kind: int
    plane: np.ndarray = np.empty((0, 0))
    codes: np.ndarray = np.empty((0, 0), np.uint8)
    table: np.ndarray = np.empty(0)
    row_norms: np.ndarray = np.empty(0)
    col_norms: np.ndarray = np.empty(0)


def shape_of(gram: WeightedSum) -> tuple[int, ...]:
    if gram.kind == LOOKUPS:
        return 256 * len(gram.codes) // len(gram.table), gram.codes.shape[1]
    return gram.codes.shape if gram.kind == LOOKUP else gram.plane.shape


@compiled_leaf
def fill_row(gram: WeightedSum, i: int, first: int, out: np.ndarray) -> None:
    """Write row i, from column `first` on, into `out`."""
    last = first + len(out)
    if gram.kind == LOOKUP:
        look_up(gram.table, gram.codes[i, first:last], out)
    elif gram.kind == POWERS:
        _horner(gram.table, gram.plane[i, first:last], out)
    elif gram.kind == GAUSSIAN:
        _gaussians(gram.table, gram.plane[i, first:last], gram.row_norms[i], gram.col_norms[first:last], out)
    elif gram.kind == LOOKUPS:
        look_up(gram.table[:256], gram.codes[i, first:last], out)
        count = len(gram.table) // 256
        for v in range(1, count):
            table, codes = gram.table[256 * v :], gram.codes[v * (len(gram.codes) // count) + i, first:last]
            for j in range(len(out)):
                out[j] += table[codes[j]]
    else:
        row = gram.plane[i, first:last]
        for j in range(len(out)):
            out[j] = row[j]


@compiled_leaf
def _horner(coefficients: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for j in range(horner(coefficients, x, out), np.uint64(len(out))):
        total = 0.0
        for d in range(len(coefficients) - 1, -1, -1):
            total = multiply_add(total, x[j], coefficients[d])
        out[j] = total


@compiled_leaf
def _cubic(c0: float, c1: float, c2: float, c3: float, x: float) -> float:
    """In Estrin's order, where few steps wait for another."""
    return multiply_add(multiply_add(c3, x, c2), x * x, multiply_add(c1, x, c0))


@compiled_leaf
def _gaussians(table: np.ndarray, dot: np.ndarray, a: float, b: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for r in range(0, len(table), 2):
        weight, rate = table[r], table[r + 1] / math.log(2)
        for j in range(len(out)):
            out[j] += weight * half_to_the(rate * (a + b[j] - 2 * dot[j]))


_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(13))
_ROUNDER = 2.0**52 + 1023  # less a whole number w, its low bits are the exponent of 2^−w


@compiled_leaf
def half_to_the(x: float) -> float:
    """2^−x for x ≥ 0, to rounding level. A call to the C library's exp would stop the loop vectorising."""
    x = 0.0 if x < 0 else x
    x = 1000.0 if x > 1000 else x
    whole = np.rint(x)
    c, s = _SERIES, whole - x
    fourth = (s * s) * (s * s)
    series = multiply_add(c[12], fourth, _cubic(c[8], c[9], c[10], c[11], s))
    series = multiply_add(series, fourth, _cubic(c[4], c[5], c[6], c[7], s))
    series = multiply_add(series, fourth, _cubic(c[0], c[1], c[2], c[3], s))
    return series * np.int64(np.float64(_ROUNDER - whole).view(np.int64) << 52).view(np.float64)


@compiled_leaf
def fill_block(gram: WeightedSum, out: np.ndarray) -> None:
    for i in range(len(out)):
        fill_row(gram, i, 0, out[i])
        heed_signals(i * out.shape[1], out.shape[1])


@compiled_leaf
def add_block(gram: WeightedSum, row: np.ndarray, total: np.ndarray) -> None:
    for i in range(len(total)):
        fill_row(gram, i, 0, row)
        add_scaled(1.0, row, total[i])
        heed_signals(i * len(row), len(row))


def multiply(vectors: np.ndarray, gram: WeightedSum) -> np.ndarray:
    """vectors @ K, building only the rows that have a coefficient, each once."""
    products = np.zeros((len(vectors), shape_of(gram)[1]))
    _multiply(vectors, gram, products)
    return products


@compiled
def _multiply(vectors: np.ndarray, gram: WeightedSum, products: np.ndarray) -> None:
    used = np.zeros(vectors.shape[1], np.bool_)
    is_new = np.arange(len(vectors)) == 0  # along a path, the last solutions are often equal
    for k in range(len(vectors)):
        for i in range(len(used)):
            used[i] |= vectors[k, i] != 0
            is_new[k] |= vectors[k, i] != vectors[k - 1, i]
    rows = np.flatnonzero(used)
    new: Any = np.flatnonzero(is_new)
    if gram.kind == LOOKUP and len(new) == 1:
        add_looked_up(vectors[0][rows], gram.table, gram.codes, rows, products[0])
    else:
        built, slots, scales = np.empty((4, products.shape[1])), np.arange(4), np.empty(4)
        for first in range(0, len(rows), 4):
            heed_signals(first * products.shape[1], 4 * products.shape[1])
            some = rows[first : first + 4]
            for slot in range(len(some) * (gram.kind != DENSE)):
                fill_row(gram, some[slot], 0, built[slot])
            matrix, where = (gram.plane, some) if gram.kind == DENSE else (built, slots[: len(some)])
            for k in new:
                any_scale = False
                for slot in range(len(some)):
                    scales[slot] = vectors[k, some[slot]]
                    any_scale |= scales[slot] != 0
                if any_scale:
                    add_rows(scales, matrix, where, products[k])
    for k in range(len(vectors)):
        for j in range(0 if is_new[k] else products.shape[1]):
            products[k, j] = products[k - 1, j]


def diagonal_of(gram: WeightedSum) -> np.ndarray:
    diagonal = np.empty(shape_of(gram)[0])
    _fill_diagonal(gram, diagonal)
    return diagonal


@compiled
def _fill_diagonal(gram: WeightedSum, diagonal: np.ndarray) -> None:
    if gram.kind == POWERS:
        _horner(gram.table, np.diag(gram.plane), diagonal)
    else:
        for i in range(len(diagonal)):
            fill_row(gram, i, i, diagonal[i : i + 1])
