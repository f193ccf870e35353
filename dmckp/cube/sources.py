"""Stack sources that read a cube: from `dot`, or from the stored planes."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import partial

import numpy as np

from dmckp.cube.build import LARGEST_AUTO_DOT, CubePlan
from dmckp.cube.combined import combined
from dmckp.cube.gathering import gather
from dmckp.cube.store import TILE, Cube, DamagedTile
from dmckp.kernels import Family
from dmckp.kernels.features import Dots
from dmckp.kernels.structures import StructureFamily
from dmckp.kernels.tile import Tile
from dmckp.settings.base import fingerprint
from dmckp.stack import FeatureSource, Source
from dmckp.stack.sources import DerivedSource, PlaneSource


class _Recent:
    """This process's decoded tiles and computed planes. The longest unused makes room."""

    def __init__(self) -> None:
        self._arrays: OrderedDict[object, np.ndarray] = OrderedDict()
        self._bytes, self._lock = 0, threading.Lock()

    def get(self, key: object, make: Callable[[], np.ndarray], room: int) -> np.ndarray:
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
                return self._arrays[key]
        array = make()
        with self._lock:
            if key not in self._arrays and 2 * array.nbytes <= room:
                self._arrays[key] = array
                self._bytes += array.nbytes
            while self._bytes > room:
                self._bytes -= self._arrays.popitem(last=False)[1].nbytes
        return array


_recent = _Recent()


class RememberingSource(FeatureSource):
    """Keeps the planes that it computed: the next job is most often on the same split."""

    def __init__(self, family: Family, features: Dots, cache_bytes: int) -> None:
        super().__init__(family, features)
        self.name, self.cache_bytes = features.fingerprint, cache_bytes

    def tile(self, rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
        if not keep or self.dot_dtype.itemsize > 1:  # planes of reals would crowd memory to save little
            return super().tile(rows, cols, keep)
        dot = _recent.get(fingerprint(self.name, rows, cols), partial(self.dot, rows, cols), self.cache_bytes)
        return self.family.tile(dot, self.norms[rows], self.norms[cols])


class DotSource(DerivedSource):
    """A family derived from the cube's `dot`. It need not be the family that the cube was built for."""

    def __init__(self, cube: Cube, family: Family, cache_bytes: int, plan: CubePlan | None = None) -> None:
        if plan:
            super().__init__(family, plan.features.norms, plan.features.dot_dtype)
        else:
            super().__init__(family, cube.read_vector("norm"), cube.dtype("dot"))
        self.cube, self.plan, self.cache_bytes, self.chunk = cube, plan, cache_bytes, TILE
        self._cheapest = FeatureSource(family, plan.features) if plan else None
        self.feature_bytes = plan.features.nbytes if plan else 0

    def dot(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return gather(self._read, self.cube.tile_side, rows, cols, self.dot_dtype)

    def cheapest(self) -> Source:
        return self._cheapest or self

    def _read(self, i: int, j: int) -> np.ndarray:
        def read() -> np.ndarray:
            return np.ascontiguousarray(read_or_rebuild(self.cube, self.plan, "dot", i, j))

        return _recent.get((self.cube.url, i, j), read, self.cache_bytes)


class GramSource(PlaneSource):
    """The cube's stored planes. With a plan, a damaged tile is rebuilt."""

    def __init__(self, cube: Cube, plan: CubePlan | None = None) -> None:
        self.cube, self.plan = cube, plan
        self.names = plan.family.names if plan else cube.names  # a planned cube need not exist yet
        self.size, self.chunk = len(plan.features) if plan else cube.size, TILE
        self._diagonals: np.ndarray | None = None
        self.combine = partial(combined, f"{cube.url.rpartition('/')[0]}/parcels")

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        read = partial(read_or_rebuild, self.cube, self.plan, "gram", r)
        return gather(read, self.cube.tile_side, rows, cols, np.dtype(np.float64))

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        if self.plan:
            return self.plan.source.diagonals(rows)
        if self._diagonals is None:
            tiles = range(self.cube.tiles_per_side)
            read = partial(self.cube.read_tile, "gram")
            planes = [[read((r, i, i)).diagonal().copy() for i in tiles] for r in range(len(self.names))]
            self._diagonals = np.array([np.concatenate(plane) for plane in planes], np.float64)
        return self._diagonals[:, rows]


def source_for(plan: CubePlan, family: Family, mode: str, cache_bytes: int) -> Source:
    """The route that `--cube` asks for."""
    if mode == "full" and family == plan.family:
        return GramSource(plan.cube, plan)
    if isinstance(family, StructureFamily):
        return GramSource(plan.cube, plan) if family.is_dear and plan.arrays(mode) else plan.source
    # Beyond the tile cache, every task would decode every tile anew.
    if mode == "auto" and plan.array_bytes("dot") > min(cache_bytes, LARGEST_AUTO_DOT):
        return FeatureSource(family, plan.features)
    if plan.features.is_quick:
        return RememberingSource(family, plan.features, cache_bytes)
    return DotSource(plan.cube, family, cache_bytes, plan)


def stored_source(cube: Cube, cache_bytes: int) -> Source:
    """A finished cube's kernels, with no features at hand."""
    if cube.family is not None and cube.is_complete("dot"):
        return DotSource(cube, cube.family, cache_bytes)
    return GramSource(cube)


def read_or_rebuild(cube: Cube, plan: CubePlan | None, name: str, *index: int) -> np.ndarray:
    try:
        return cube.read_tile(name, index)
    except DamagedTile:
        if plan is None:
            raise
    plan.write(name, [index])
    return cube.read_tile(name, index)
