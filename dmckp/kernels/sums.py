"""The innermost loops: looking rows up, and adding them to a total.

Rows are added four at a time, so that the total is read and written a quarter as often.
"""

from typing import Any

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf
from dmckp.kernels.vectors import TABLE_SIZES, add_pairs, can_permute, multiply_add, permute


@compiled_leaf
def inner(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@compiled_leaf
def add_scaled(scale: float, row: np.ndarray, total: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] = multiply_add(scale, row[j], total[j])


@compiled_leaf
def add_rows(scales: np.ndarray, matrix: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    """total += scales @ matrix[rows]."""
    for k in range(0, len(rows) - 3, 4):
        a, b, c, d = matrix[rows[k]], matrix[rows[k + 1]], matrix[rows[k + 2]], matrix[rows[k + 3]]
        p, q, r, s = scales[k], scales[k + 1], scales[k + 2], scales[k + 3]
        for j in range(len(total)):
            half = multiply_add(q, b[j], multiply_add(p, a[j], total[j]))
            total[j] = multiply_add(s, d[j], multiply_add(r, c[j], half))
    for k in range(len(rows) - len(rows) % 4, len(rows)):
        add_scaled(scales[k], matrix[rows[k]], total)


@compiled_leaf
def look_up(table: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    """out = table[codes]."""
    for j in range(permute(table, (codes,), (), out), np.uint64(len(out))):
        out[j] = table[codes[j]]


@compiled
def add_looked_up(
    scales: np.ndarray, table: np.ndarray, codes: np.ndarray, rows: np.ndarray, total: np.ndarray
) -> None:
    """total += scales @ table[codes[rows]]."""
    size = 0 if can_permute() or len(table) > TABLE_SIZES[-1] else len(table)
    pairs, places = np.empty((size, size, 2)), np.empty(128, np.uint16)
    for high in range(size):
        for low in range(size):
            pairs[high, low, 0], pairs[high, low, 1] = table[low], table[high]
    last: Any = len(rows) - 1
    for k in range(0, len(rows), 4):  # the last four may repeat a row, with a scale of 0
        a, b = codes[rows[k]], codes[rows[min(k + 1, last)]]
        c, d = codes[rows[min(k + 2, last)]], codes[rows[min(k + 3, last)]]
        p, q = scales[k], scales[k + 1] if k < last else 0.0
        r, s = scales[k + 2] if k + 1 < last else 0.0, scales[k + 3] if k + 2 < last else 0.0
        four, factors = (a, b, c, d), (p, q, r, s)
        done = add_pairs(pairs, four, factors, places, total) if size else permute(table, four, factors, total)
        for j in range(done, np.uint64(len(total))):
            half = multiply_add(q, table[b[j]], multiply_add(p, table[a[j]], total[j]))
            total[j] = multiply_add(s, table[d[j]], multiply_add(r, table[c[j]], half))
