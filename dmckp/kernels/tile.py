"""A rectangle of a set of kernels, in memory: the unit of all blockwise work."""

from collections.abc import Callable

import numpy as np
import scipy

from dmckp.jit.compiler import plain
from dmckp.kernels.gram import DENSE, WeightedSum, add_block, fill_block, multiply, shape_of


class Tile:
    """Kernels given one plane at a time. Subclasses override whatever their structure makes cheaper."""

    def __init__(self, shape: tuple[int, ...], count: int, plane: Callable[[int], np.ndarray]) -> None:
        self.shape = shape
        self.count = count
        self.plane = plane  # kernel r on this tile; not to be written to

    def block(self, weights: np.ndarray) -> np.ndarray:
        """Σ_r weights[r] · K_r, as a new array."""
        total = np.zeros(self.shape)
        self.add_to(total, weights)
        return total

    def add_to(self, total: np.ndarray, weights: np.ndarray) -> None:
        for r in np.flatnonzero(weights).tolist():
            if total.size:  # in place: a scaled copy of the plane would take longer than the sum
                scipy.linalg.blas.daxpy(self._whole(r).ravel(), total.ravel(), a=weights[r])

    def pooled(self) -> "Tile":
        """The mean of its kernels, as one kernel."""
        return _PooledTile(self)

    def gram(self, weights: np.ndarray) -> WeightedSum:
        """The weighted sum in the form that the solver takes."""
        return WeightedSum(DENSE, self.block(weights))

    def product(self, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """vectors @ (the weighted sum). Only rows with a coefficient are summed, and a lone plane is not."""
        if np.count_nonzero(weights) == 1:
            return multiply(plain(vectors * weights.sum()), WeightedSum(DENSE, self._whole(weights.nonzero()[0][0])))
        used = np.flatnonzero(vectors.any(axis=0))
        part = Tile((len(used), self.shape[1]), self.count, lambda r: self._whole(r)[used])
        return multiply(plain(vectors[:, used]), (self if len(used) == self.shape[0] else part).gram(weights))

    def forms(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        """uᵀ K_r v for the first `count` kernels. `u is v` promises that the tile is symmetric."""
        return np.array([u @ self.plane(r) @ v for r in range(count)])

    def contract(self, matrix: np.ndarray) -> np.ndarray:
        """Σ_ij matrix_ij K_r,ij for each kernel."""
        return np.array([np.vdot(matrix, self.plane(r)) for r in range(self.count)])

    def _whole(self, r: int) -> np.ndarray:
        plane = self.plane(int(r))
        return plain(plane if np.shape(plane) == self.shape else np.broadcast_to(plane, self.shape))


class CompactTile(Tile):
    """Kernels that are entry-wise functions of one plane: only that plane is held."""

    def __init__(self, shape: tuple[int, ...], count: int) -> None:
        self.shape = shape
        self.count = count

    def plane(self, r: int) -> np.ndarray:
        return self.block(np.eye(1, self.count, r)[0])

    def gram(self, weights: np.ndarray) -> WeightedSum:
        raise NotImplementedError

    def product(self, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return multiply(plain(vectors), self.gram(weights))

    def block(self, weights: np.ndarray) -> np.ndarray:
        gram = self.gram(weights)
        out = np.empty(shape_of(gram))
        fill_block(gram, out)
        return out

    def add_to(self, total: np.ndarray, weights: np.ndarray) -> None:
        add_block(self.gram(weights), np.empty(self.shape[1]), total)


class _PooledTile(CompactTile):
    def __init__(self, tile: Tile) -> None:
        super().__init__(tile.shape, 1)
        self.tile, self.shares = tile, np.full(tile.count, 1 / tile.count)

    def gram(self, weights: np.ndarray) -> WeightedSum:
        return self.tile.gram(weights[0] * self.shares)

    def forms(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        return self.tile.forms(u, v, self.tile.count).mean(keepdims=True)[:count]
