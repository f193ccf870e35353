"""A stack whose plane is not loaded, as a kernel for the solver."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from dmckp.kernels.gram import DENSE, Gram, multiply
from dmckp.solver.blockwise import BlockwiseKernel

if TYPE_CHECKING:
    from dmckp.stack.stack import KernelStack

_ROWS_AT_ONCE = 128


def blockwise_kernel(stack: "KernelStack", weights: np.ndarray, keeps_rows: bool) -> BlockwiseKernel:
    is_stored = bool(stack.chunk)
    largest = max(math.isqrt(stack.resources.for_training_plane // (8 if is_stored else stack.entry_bytes)), 4)

    def product(v: np.ndarray) -> np.ndarray:
        return stack.product(weights, v[None])[0]

    def whole_rows(rows: np.ndarray) -> np.ndarray:
        return stack.restrict(rows, np.arange(len(stack))).block(weights)

    return BlockwiseKernel(
        weights @ stack.diagonals(),
        _KeptRows(len(stack), whole_rows) if keeps_rows else product,
        lambda rows: stack.restrict(rows).resident_kernel(weights),
        # Where any set of rows costs a read of every tile, fewer and larger sets are cheaper.
        first_size=largest if is_stored else min(largest, max(len(stack) // 8, 1024)),
        largest_size=largest,
    )


class _KeptRows:
    """v ↦ Kv, where a row is dear to compute and all that are needed fit in memory."""

    def __init__(self, size: int, compute: Callable[[np.ndarray], np.ndarray]) -> None:
        self.compute, self.kept, self.rows = compute, np.empty(0, np.int64), np.empty((size, size))

    def __call__(self, v: np.ndarray) -> np.ndarray:
        new = np.setdiff1d(np.flatnonzero(v), self.kept)
        for first in range(0, len(new), _ROWS_AT_ONCE):
            some = new[first : first + _ROWS_AT_ONCE]
            self.rows[len(self.kept) : len(self.kept) + len(some)] = self.compute(some)
            self.kept = np.append(self.kept, some)
        return multiply(v[self.kept][None], Gram(DENSE, self.rows[: len(self.kept)]))[0]
