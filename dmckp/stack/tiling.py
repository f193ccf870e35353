"""Cutting a pass into tiles, and the work on one stripe of them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dmckp.kernels.arrays import as_slice
from dmckp.kernels.gram import LOOKUPS, WeightedSum
from dmckp.kernels.lookup import LookupTile
from dmckp.kernels.tile import Tile
from dmckp.stack.sources import Source


class Group(NamedTuple):
    """The rows, or the columns, of a tile."""

    at: np.ndarray  # their positions in the stack
    ids: np.ndarray  # their numbers in the sources

    def __reduce__(self) -> tuple[Any, ...]:
        """A run of numbers travels as its ends."""
        return _unpacked, (as_slice(self.at), as_slice(self.ids))


def _unpacked(*parts: slice | np.ndarray) -> Group:
    return Group(*(np.arange(part.start, part.stop) if isinstance(part, slice) else part for part in parts))


Visit = Callable[[Tile, Group, Group], Any]


def joint_tile(sources: Sequence[Source], rows: np.ndarray, cols: np.ndarray, keep: bool) -> Tile:
    tiles = [source.tile(rows, cols, keep) for source in sources]
    return tiles[0] if len(tiles) == 1 else _JointTile(tiles)


class _JointTile(Tile):
    """Several sources' kernels, one after the other."""

    def __init__(self, tiles: list[Tile]) -> None:
        self.tiles = tiles
        self.edges = np.cumsum([0] + [tile.count for tile in tiles])
        self.lookups = [tile for tile in tiles if isinstance(tile, LookupTile)]
        owners = [(tile, r) for tile in tiles for r in range(tile.count)]
        super().__init__(tiles[0].shape, len(owners), lambda r: owners[r][0].plane(owners[r][1]))

    def add_to(self, total: np.ndarray, weights: np.ndarray) -> None:
        for tile, share in zip(self.tiles, np.split(weights, self.edges[1:-1]), strict=True):
            if share.any():
                tile.add_to(total, share)

    def gram(self, weights: np.ndarray) -> WeightedSum:
        if len(self.lookups) < len(self.tiles):
            return super().gram(weights)
        tables = np.zeros((len(self.tiles), 256))
        for table, tile, share in zip(tables, self.tiles, np.split(weights, self.edges[1:-1]), strict=True):
            own = tile.gram(share).table
            table[: len(own)] = own
        return WeightedSum(LOOKUPS, codes=self._codes, table=tables.ravel())

    @cached_property
    def _codes(self) -> np.ndarray:
        codes = np.concatenate([tile.codes for tile in self.lookups])
        for tile, own in zip(self.lookups, np.split(codes, len(self.lookups)), strict=True):
            tile.codes = own  # or they would be held twice
        return codes

    def contract(self, matrix: np.ndarray) -> np.ndarray:
        return np.concatenate([tile.contract(matrix) for tile in self.tiles])

    def product(self, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        shares = zip(self.tiles, np.split(weights, self.edges[1:-1]), strict=True)
        products = (tile.product(share, vectors) for tile, share in shares if share.any())
        return sum(products, np.zeros((len(vectors), self.shape[1])))

    def forms(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        return np.concatenate([tile.forms(u, v, tile.count) for tile in self.tiles])[:count]


def cut(ids: np.ndarray, side: int, chunk: int | None) -> list[np.ndarray]:
    """The positions in `ids`, in groups of at most `side`; or one group for each stored chunk."""
    if chunk is None:
        return np.array_split(np.arange(len(ids)), max(-(-len(ids) // side), 1))
    order = np.argsort(ids // chunk, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(ids[order] // chunk)) + 1)


def visit_stripe(
    sources: Sequence[Source],
    visit: Visit,
    combine: Callable[[list[Any]], Any] | None,
    row_groups: list[Group],
    cols: Group,
) -> Any:
    """Visit the tiles of one group of columns. The results are summed as they come, unless `combine`d."""
    results = (visit(joint_tile(sources, rows.ids, cols.ids, keep=False), rows, cols) for rows in row_groups)
    return combine(list(results)) if combine else sum(results)
