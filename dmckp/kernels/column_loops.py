"""The compiled loops of `ColumnWeighted`. Each holds the distances of a strip of rows, and vectorises along them.

Rows come as (columns, 2, rows): positions, then scores, padded to a multiple of `LANES` so that no loop has a slow
end. A `table` is (5, columns): the columns' weights in each of the four kernels, and then 1 for a category. The
additive and linear rows already carry their kernels' weights. `work` is (strip, 3, padded rows).
"""

import math

import numpy as np

from dmckp.compiling import compiled, compiled_leaf
from dmckp.interrupts import heed_signals
from dmckp.kernels.gram import half_to_the

LANES = 32
_BITS = 1 / math.log(2)


@compiled_leaf
def _distances(
    left: np.ndarray, first: int, right: np.ndarray, count: int, table: np.ndarray, work: np.ndarray
) -> None:
    """From the strip's rows to the first `count` on the right: Σθd, Σλe, and the additive and linear kernels' sum."""
    height = table[2].sum()
    for i in range(len(work)):
        apart, squared, flat = work[i, 0], work[i, 1], work[i, 2]
        for k in range(count):
            apart[k], squared[k], flat[k] = 0.0, 0.0, height
    for j in range(len(left)):
        positions, scores, rate, smooth, additive = right[j, 0], right[j, 1], table[0, j], table[1, j], table[2, j]
        for i in range(len(work)):
            position, score = left[j, 0, first + i], left[j, 1, first + i]
            apart, squared, flat, linear = work[i, 0], work[i, 1], work[i, 2], table[3, j] * score
            if table[4, j]:
                for k in range(count):
                    d = min(abs(positions[k] - position), 1.0)
                    apart[k] += rate * d
                    squared[k] += smooth * d
                    flat[k] -= additive * d
            else:
                for k in range(count):
                    d, step = abs(positions[k] - position), scores[k] - score
                    apart[k] += rate * d
                    squared[k] += smooth * step * step
                    flat[k] += linear * scores[k] - additive * d


@compiled
def _decay(x: float) -> float:
    return half_to_the(_BITS * x)


@compiled
def padded(count: int) -> int:
    return -(-count // LANES) * LANES


@compiled_leaf
def fill_sum(
    left: np.ndarray,
    right: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    lower: bool,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """The weighted sum of the kernels and a constant; if `lower`, only up to the diagonal."""
    conjunctions, smooth, constant, done = weights[0], weights[1], weights[4], 0
    for first in range(0, len(out), len(work)):
        count = padded(first + len(work) if lower else out.shape[1])
        _distances(left, first, right, count, table, work)
        for i in range(min(len(work), len(out) - first)):
            apart, squared, flat, row = work[i, 0], work[i, 1], work[i, 2], out[first + i]
            for k in range(count):
                r = math.sqrt(3 * squared[k])
                flat[k] += conjunctions * _decay(apart[k]) + smooth * (1 + r) * _decay(r) + constant
            for k in range(first + i + 1 if lower else len(row)):
                row[k] = flat[k]
        done = heed_signals(done, count * len(work) * (len(left) + 16))


@compiled_leaf
def add_slopes(
    rows: np.ndarray, table: np.ndarray, matrix: np.ndarray, work: np.ndarray, sums: np.ndarray, slopes: np.ndarray
) -> None:
    """Over the lower triangle: Σ matrix · kernel for the first two kernels, and Σ matrix itself, in `sums`; and in
    `slopes` the derivatives of all four such sums by each column's weight.
    """
    done = 0
    for first in range(0, len(matrix), len(work)):
        count, strip = padded(first + len(work)), work[: len(matrix) - first]
        _distances(rows, first, rows, count, table, strip)
        for i in range(len(strip)):
            _weigh(matrix[first + i, : first + i + 1], count, strip[i], sums)
        for j in range(len(rows)):
            positions, scores = rows[j, 0], rows[j, 1]
            for i in range(len(strip)):
                position, score = positions[first + i], scores[first + i]
                conjunctions, smooth, plain = strip[i, 0], strip[i, 1], strip[i, 2]
                by_rate = by_smooth = by_additive = by_linear = 0.0
                if table[4, j]:
                    for k in range(count):
                        d = min(abs(positions[k] - position), 1.0)
                        by_rate += conjunctions[k] * d
                        by_smooth += smooth[k] * d
                        by_additive += plain[k] * d
                else:
                    for k in range(count):
                        d, step = abs(positions[k] - position), scores[k] - score
                        by_rate += conjunctions[k] * d
                        by_smooth += smooth[k] * step * step
                        by_additive += plain[k] * d
                        by_linear += plain[k] * scores[k]
                slopes[0, j] -= by_rate
                slopes[1, j] -= 1.5 * by_smooth
                slopes[2, j] -= by_additive
                slopes[3, j] += by_linear * score
        done = heed_signals(done, count * len(work) * (len(rows) + 16))
    for j in range(len(rows)):
        slopes[2, j] += sums[2]


@compiled_leaf
def _weigh(values: np.ndarray, count: int, work: np.ndarray, sums: np.ndarray) -> None:
    """Turn one row's distances into the values times each kernel's slope by its distance, with zeros after them."""
    apart, squared, plain = work[0], work[1], work[2]
    for k in range(count):
        plain[k] = 0.0
    for k in range(len(values)):
        plain[k] = values[k]
    conjunctions = smooth = total = 0.0
    for k in range(count):
        r = math.sqrt(3 * squared[k])
        apart[k], squared[k] = plain[k] * _decay(apart[k]), plain[k] * _decay(r)
        conjunctions += apart[k]
        smooth += (1 + r) * squared[k]
        total += plain[k]
    sums[0] += conjunctions
    sums[1] += smooth
    sums[2] += total
