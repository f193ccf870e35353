"""A cache of kernel rows, for a solve whose plane is not loaded."""

from collections.abc import Callable

import numpy as np

from dmckp.kernels.gram import DENSE, WeightedSum, multiply

_ROWS_AT_ONCE = 128


class KeptRows:
    """v ↦ Kv, where a row is dear to compute and all that are needed fit in memory."""

    def __init__(self, size: int, compute: Callable[[np.ndarray], np.ndarray]) -> None:
        self.compute, self.kept, self.rows = compute, np.empty(0, np.int64), np.empty((size, size))

    def __call__(self, v: np.ndarray) -> np.ndarray:
        new = np.setdiff1d(np.flatnonzero(v), self.kept)
        for first in range(0, len(new), _ROWS_AT_ONCE):
            some = new[first : first + _ROWS_AT_ONCE]
            self.rows[len(self.kept) : len(self.kept) + len(some)] = self.compute(some)
            self.kept = np.append(self.kept, some)
        return multiply(v[self.kept][None], WeightedSum(DENSE, self.rows[: len(self.kept)]))[0]
