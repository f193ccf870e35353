"""Kernels of small integers: a weighted sum is a lookup table, and all statistics are one histogram."""

import numpy as np

from dmckp.jit.compiler import compiled, plain
from dmckp.kernels.gram import LOOKUP, WeightedSum
from dmckp.kernels.tile import CompactTile
from dmckp.kernels.vectors import TABLE_SIZES


class LookupTile(CompactTile):
    """K_r = tables[r, codes]."""

    def __init__(self, codes: np.ndarray, tables: np.ndarray) -> None:
        super().__init__(codes.shape, len(tables))
        width = next((size for size in TABLE_SIZES if size >= tables.shape[1]), tables.shape[1])
        self.codes, self.tables = plain(codes, np.uint8), np.zeros((len(tables), width))
        self.tables[:, : tables.shape[1]] = tables

    def gram(self, weights: np.ndarray) -> WeightedSum:
        # Summed kernel by kernel, as stored planes are, so that both routes round alike.
        return WeightedSum(LOOKUP, codes=self.codes, table=(weights[:, None] * self.tables).sum(axis=0))

    def pooled(self) -> "LookupTile":
        return LookupTile(self.codes, self.tables.mean(axis=0, keepdims=True))

    def forms(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        histogram = np.zeros(self.tables.shape[1])
        _histogram(self.codes, plain(u), plain(v), u is v, histogram)
        return self.tables[:count] @ histogram

    def contract(self, matrix: np.ndarray) -> np.ndarray:
        return self.tables @ np.bincount(self.codes.ravel(), matrix.ravel(), self.tables.shape[1])


@compiled
def _histogram(codes: np.ndarray, u: np.ndarray, v: np.ndarray, symmetric: bool, total: np.ndarray) -> None:
    """Add u_i v_j to the total for the value of codes[i, j]."""
    size = len(total)
    lanes = np.empty((4, size))  # neighbours often share a code; separate sums do not wait for each other
    cols = np.flatnonzero(v).astype(np.uint32)
    values = v[cols]
    for done, i in enumerate(np.flatnonzero(u)):
        row = codes[i]
        lanes[:] = 0.0
        stop = done if symmetric else len(cols)
        for k in range(stop // 4):
            for lane in range(4):
                lanes[lane, row[cols[4 * k + lane]]] += values[4 * k + lane]
        for k in range(stop - stop % 4, stop):
            lanes[0, row[cols[k]]] += values[k]
        if symmetric:
            lanes[0, row[i]] += v[i] / 2
        scale = 2 * u[i] if symmetric else u[i]
        for s in range(size):
            total[s] += scale * (lanes[0, s] + lanes[1, s] + lanes[2, s] + lanes[3, s])
