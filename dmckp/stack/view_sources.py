"""Sources that make a view of another: one kernel of a family's, and kernels for rows that lack the view."""

from functools import cache

import numpy as np

from dmckp.kernels.tile import Tile
from dmckp.stack.sources import PlaneSource, Source


class PooledSource(PlaneSource):
    """The mean of another source's kernels, as one kernel. It is as compact as that source."""

    def __init__(self, name: str, source: Source) -> None:
        self.names, self.source, self.size, self.chunk = [name], source, source.size, source.chunk
        self.feature_bytes, self.is_quick = source.feature_bytes, source.is_quick

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self.source.tile(rows, cols, keep=False).pooled().plane(0)

    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        is_compact = self.source.entry_bytes() <= 8
        return self.source.tile(rows, cols, keep).pooled() if is_compact else super().tile(rows, cols, keep)

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        return self.source.diagonals(rows).mean(axis=0, keepdims=True)

    def entry_bytes(self) -> int:
        return min(self.source.entry_bytes(), super().entry_bytes())

    def cheapest(self) -> Source:
        cheapest = self.source.cheapest()
        return self if cheapest is self.source else PooledSource(self.names[0], cheapest)


class FilledSource(PlaneSource):
    """A row that lacks the view lies at the mean of typical rows, in the kernel's own space.

    It is a point of that space like any other, so the kernel stays positive semi-definite; and it favours no class.
    """

    def __init__(self, source: Source, absent: np.ndarray, means: np.ndarray) -> None:
        """`means` is (kernels, rows): each row's product with that mean."""
        self.names, self.source, self.size, self.chunk = source.names, source, source.size, source.chunk
        self.feature_bytes, self.absent, self.means = source.feature_bytes, absent, means
        self.is_whole = source.is_whole

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self.tile(rows, cols, keep=False).plane(r)

    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        inner = cache(lambda: self.source.tile(rows, cols, keep=False))

        def plane(r: int) -> np.ndarray:
            values = inner().plane(r) if self.is_whole else np.array(self.source.tile(rows, cols, keep=False).plane(r))
            values[self.absent[rows]] = self.means[r, cols]
            values[:, self.absent[cols]] = self.means[r, rows, None]
            return values

        return Tile((len(rows), len(cols)), len(self.names), cache(plane) if keep else plane)

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.absent[rows], self.means[:, rows], self.source.diagonals(rows))
