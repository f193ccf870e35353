"""Where a stack's tiles come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from dmckp.kernels import Family, Features
from dmckp.kernels.arrays import as_slice, inverse_root
from dmckp.kernels.family import DirectFamily
from dmckp.kernels.features import Dots
from dmckp.kernels.structures import StructureFamily
from dmckp.kernels.tile import Tile


class Source(ABC):
    """Some kernels over one numbered set of rows."""

    names: list[str]
    size: int
    chunk: int | None = None  # the side of a stored tile, if reading part of one costs as much as all of it
    feature_bytes = 0  # held whole by every process that uses the source
    is_quick = False  # whether rows are computed about as fast as they could be read
    is_whole = False  # whether even a tile that is not kept holds all its planes at once
    combine: Callable[[Any, np.ndarray], "Source | None"] | None = None  # stores a stack's weighted sum as one plane

    @abstractmethod
    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        """The kernels on rows × cols. With `keep`, the tile will be used many times."""

    @abstractmethod
    def diagonals(self, rows: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def entry_bytes(self) -> int:
        """The memory that a kept tile takes for each entry, with a weighted sum of it."""

    def cheapest(self) -> "Source":
        """The same kernels by the route that suits scattered rows."""
        return self


class DerivedSource(Source):
    """A family's kernels, derived from dot products."""

    def __init__(self, family: Family, norms: np.ndarray, dot_dtype: np.dtype) -> None:
        self.family, self.norms, self.dot_dtype = family, norms, dot_dtype
        self.names, self.size = family.names, len(norms)
        self._compact = family.is_compact(norms)

    @abstractmethod
    def dot(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray: ...

    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        return self.family.tile(self.dot(rows, cols), self.norms[rows], self.norms[cols])

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        return self.family.diagonals(self.norms[rows])

    def entry_bytes(self) -> int:
        return self.dot_dtype.itemsize if self._compact else 32


class FeatureSource(DerivedSource):
    """Dot products are computed from the encoded rows whenever they are needed."""

    def __init__(self, family: Family, features: Dots) -> None:
        super().__init__(family, features.norms, features.dot_dtype)
        self.features, self.feature_bytes, self.is_quick = features, features.nbytes, features.is_quick

    def dot(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self.features.dot(rows, cols)


class PlaneSource(Source):
    """Kernels that are given as matrices."""

    @abstractmethod
    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray: ...

    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        plane = partial(self.read, rows=rows, cols=cols)
        return Tile((len(rows), len(cols)), len(self.names), cache(plane) if keep else plane)

    def entry_bytes(self) -> int:
        return 8 * (len(self.names) + 2)


class DirectSource(PlaneSource):
    """A direct family's kernels, computed from the encoded rows whenever they are needed."""

    def __init__(self, family: DirectFamily, features: Features) -> None:
        self.family, self.features = family, features
        self.names, self.size, self.feature_bytes = family.names, len(features), features.nbytes

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self.tile(rows, cols, keep=False).plane(r)

    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        left = self.features.take(rows)
        return self.family.tile_between(left, left if cols is rows else self.features.take(cols))

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        tiles = [self.tile(run, run, keep=False) for run in np.array_split(rows, len(rows) // 64 + 1)]
        return np.array([np.concatenate([each.plane(r).diagonal() for each in tiles]) for r in range(len(self.names))])


class StructureSource(PlaneSource):
    """All levels of a tile come from one pass. Dear ones are computed once for all rows, if they fit in `room`."""

    is_whole = True

    def __init__(self, family: StructureFamily, features: Features) -> None:
        self.family, self.features, self.room = family, features, 0
        self.names, self.size, self.feature_bytes = family.names, len(features), features.nbytes

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_whole"}

    @cached_property
    def scales(self) -> np.ndarray:
        return inverse_root(self.family.own(self.features))

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self.tile(rows, cols, keep=False).plane(r)

    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        if self.family.is_dear and 8 * len(self.names) * self.size**2 <= self.room:
            planes = self._whole.take(rows, axis=1).take(cols, axis=2)
        else:
            planes = self._computed(rows, cols)
        return Tile(planes.shape[1:], len(planes), planes.__getitem__)

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        return (self.scales[:, rows] > 0).astype(np.float64)

    @cached_property
    def _whole(self) -> np.ndarray:
        return self._computed(np.arange(self.size), np.arange(self.size))

    def _computed(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        left = self.features.take(rows)
        planes = self.family.levels(left, left if np.array_equal(rows, cols) else self.features.take(cols))
        planes *= self.scales[:, rows, None]
        planes *= self.scales[:, None, cols]
        return planes


def source_of(family: Family, features: Features) -> Source:
    if not isinstance(family, DirectFamily):
        return FeatureSource(family, features)
    if isinstance(family, StructureFamily):
        return StructureSource(family, features)
    source = DirectSource(family, features)
    return source if family.is_normalised else NormalisedSource(source)


def numbered(count: int) -> list[str]:
    return [f"kernel {r + 1}" for r in range(count)]


class ArraySource(PlaneSource):
    """Square matrices in memory, or mapped from files."""

    def __init__(self, matrices: Sequence[np.ndarray], names: list[str] | None = None) -> None:
        self.matrices, self.size = matrices, len(matrices[0])
        self.names = names or numbered(len(matrices))

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        runs = as_slice(rows), as_slice(cols)
        where = runs if all(isinstance(run, slice) for run in runs) else np.ix_(rows, cols)
        return np.ascontiguousarray(self.matrices[r][where], np.float64)

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        return np.array([matrix[rows, rows] for matrix in self.matrices], np.float64)


class NormalisedSource(PlaneSource):
    """Another source's kernels, each divided by √(k(x, x) k(z, z)); 0 where that is 0."""

    def __init__(self, source: Source) -> None:
        self.names, self.source, self.size, self.chunk = source.names, source, source.size, source.chunk
        self.feature_bytes, self.combine = source.feature_bytes, source.combine

    @cached_property
    def scales(self) -> np.ndarray:
        return inverse_root(self.source.diagonals(np.arange(self.size)))

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self.source.tile(rows, cols, keep=False).plane(r) * self.scales[r, rows, None] * self.scales[r, cols]

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        return (self.scales[:, rows] > 0).astype(np.float64)
