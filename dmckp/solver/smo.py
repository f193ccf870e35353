"""Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, JMLR 2005).

LLVM vectorises no argmax, but it does an integer maximum. So each pass reads its scores' bits as
integers, which sort as the scores do, and carries the index in the lowest bits.
"""

from typing import Any

import numpy as np

from dmckp.jit.compiler import compiled_leaf
from dmckp.solver.program import ordered
from dmckp.solver.rows import Block, Rows, build_block_row

LARGEST_BLOCK = 1 << 13
_INDEX = LARGEST_BLOCK - 1


@compiled_leaf
def smo(
    rows: Rows,
    block: Block,
    v: np.ndarray,
    g: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    flat: float,
    most_steps: int,
) -> int:
    """Improve v and its gradient g in place. Return the steps taken: fewer than allowed if it is solved.

    Curvature below `flat` counts as that.
    """
    matrix, diagonal, built = block.matrix, block.diagonal, block.built
    # Infinity bars a coefficient from a direction without a branch in the loops.
    cannot_rise, cannot_fall = block.scratch[0], block.scratch[1]
    for k in range(len(v)):
        cannot_rise[k] = 0.0 if v[k] < upper[k] else np.inf
        cannot_fall[k] = 0.0 if v[k] > lower[k] else np.inf
    i = _move_and_pick(g, 0.0, diagonal, diagonal, cannot_rise)
    for steps in range(most_steps):
        if cannot_rise[i] > 0:
            return steps
        if not built[i]:
            build_block_row(rows, block, i)
        j, violation = _pick_partner(g, i, matrix[i], diagonal, cannot_fall, flat)
        if not violation > tolerance:
            return steps
        if not built[j]:
            build_block_row(rows, block, j)
        room_i, room_j = upper[i] - v[i], v[j] - lower[j]
        step = min((g[j] - g[i]) / max(diagonal[i] + diagonal[j] - 2 * matrix[i, j], flat), room_i, room_j)
        v[i] = upper[i] if step == room_i else v[i] + step
        v[j] = lower[j] if step == room_j else v[j] - step
        for k in (i, j):
            cannot_rise[k] = 0.0 if v[k] < upper[k] else np.inf
            cannot_fall[k] = 0.0 if v[k] > lower[k] else np.inf
        i = _move_and_pick(g, step, matrix[i], matrix[j], cannot_rise)
    return most_steps


@compiled_leaf
def _move_and_pick(g: np.ndarray, step: float, row_i: np.ndarray, row_j: np.ndarray, barred: np.ndarray) -> int:
    """Update the gradient for a step from j to i; return the coefficient that most wants to rise."""
    best: Any = 1 - (1 << 63)
    for k in range(len(g)):
        g[k] += step * (row_i[k] - row_j[k])
        best = max(best, (ordered(-g[k] - barred[k]) & ~_INDEX) | k)
    return best & _INDEX


@compiled_leaf
def _pick_partner(
    g: np.ndarray, i: int, row_i: np.ndarray, diagonal: np.ndarray, barred: np.ndarray, flat: float
) -> tuple[Any, float]:
    """The coefficient whose fall, as i rises, lowers the objective most; and the KKT violation.

    Single precision only ranks the candidates here: every step is computed in double.
    """
    g_i, diagonal_i = g[i], diagonal[i] + flat
    best, steepest = np.int32(0), np.int32(0)
    for k in range(len(g)):
        slope = np.float32(g[k] - g_i - barred[k])
        curvature = abs(np.float32(diagonal_i + diagonal[k] - 2 * row_i[k])) + np.float32(1e-37)
        gain = np.float32(slope * abs(slope) / curvature).view(np.int32)
        best = max(best, np.int32((gain & ~_INDEX) | k))
        steepest = max(steepest, slope.view(np.int32))
    return np.int64(best & _INDEX), np.float64(np.int32(steepest).view(np.float32))
