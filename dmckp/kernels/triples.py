"""Rows of bits whose numbers of ones differ: a kernel is then a table over the triples (a, b, s)."""

from collections.abc import Callable

import numpy as np

from dmckp.jit.compiler import compiled_leaf, plain
from dmckp.kernels.gram import DENSE, WeightedSum
from dmckp.kernels.tile import CompactTile, Tile

MakeTile = Callable[[np.ndarray, np.ndarray, np.ndarray], Tile]


def by_triples(make: MakeTile, dot: np.ndarray, a: np.ndarray, b: np.ndarray) -> Tile:
    """The tile that `make` gives; evaluated once for each triple, where those are far fewer than the entries."""
    (row_ones, row_of), (col_ones, col_of) = (np.unique(ones, return_inverse=True) for ones in (a, b))
    depth = int(dot.max(initial=0)) + 1
    if dot.dtype != np.uint8 or 2 * len(row_ones) * len(col_ones) * depth > dot.size:
        return make(dot, a, b)
    col_ones, s = np.repeat(col_ones, depth), np.tile(np.arange(depth), len(col_ones))
    table = make(np.minimum(s, np.minimum(row_ones[:, None], col_ones)), row_ones, col_ones)  # s ≤ a and b
    return _TripleTile(table, (plain(dot, np.uint8), plain(row_of, np.uint32), plain(depth * col_of, np.uint32)))


class UnevenTile(CompactTile):
    """A tile of rows with different numbers of ones. Subclasses give `block` and `weighed`."""

    def weighed(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        """Σ_ij u_i v_ij K_r,ij for the first `count` kernels. If v has one row, that serves for every i."""
        raise NotImplementedError

    def gram(self, weights: np.ndarray) -> WeightedSum:
        return WeightedSum(DENSE, self.block(weights))

    def forms(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        return self.weighed(plain(u), plain(v)[None], count)

    def contract(self, matrix: np.ndarray) -> np.ndarray:
        return self.weighed(np.ones(len(matrix)), plain(matrix), self.count)


class _TripleTile(UnevenTile):
    """K_r[i, j] = table_r[row_of[i], start_of[j] + dot[i, j]]."""

    def __init__(self, table: Tile, places: tuple[np.ndarray, np.ndarray, np.ndarray]) -> None:
        super().__init__(places[0].shape, table.count)
        self.table, self.places = table, places

    def block(self, weights: np.ndarray) -> np.ndarray:
        out = np.empty(self.shape)
        _expand(self.table.block(weights), *self.places, out)
        return out

    def weighed(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        histogram = np.zeros(self.table.shape)
        _collect(u, v, *self.places, histogram)
        return self.table.contract(histogram)[:count]


@compiled_leaf
def _expand(table: np.ndarray, dot: np.ndarray, row_of: np.ndarray, start_of: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(dot)):
        values, s, row = table[row_of[i]], dot[i], out[i]
        for j in range(len(s)):
            row[j] = values[np.uint32(start_of[j] + s[j])]


@compiled_leaf
def _collect(
    u: np.ndarray, v: np.ndarray, dot: np.ndarray, row_of: np.ndarray, start_of: np.ndarray, histogram: np.ndarray
) -> None:
    """Sum u_i v_ij by triple. If v has one row, that serves for every i."""
    for i in range(len(dot)):
        sums, s, values, scale = histogram[row_of[i]], dot[i], v[i % len(v)], u[i]
        for j in range(len(s) if scale else 0):
            sums[np.uint32(start_of[j] + s[j])] += scale * values[j]
