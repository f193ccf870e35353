"""What each blockwise pass does with one tile. The last three arguments are those of a `Visit`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dmckp.kernels.tile import Tile
from dmckp.stack.tiling import Group


def block(weights: np.ndarray, tile: Tile, rows: Group, cols: Group) -> np.ndarray:
    return tile.block(weights)


def product(weights: np.ndarray, vectors: np.ndarray, tile: Tile, rows: Group, cols: Group) -> np.ndarray:
    return tile.product(weights, vectors[:, rows.at])


def product_both_ways(weights: np.ndarray, vectors: np.ndarray, tile: Tile, rows: Group, cols: Group) -> np.ndarray:
    products, block = np.zeros(vectors.shape), tile.block(weights)
    products[:, rows.at] = vectors[:, cols.at] @ block.T
    products[:, cols.at] = vectors[:, rows.at] @ block
    return products


def forms(v: np.ndarray, count: int, tile: Tile, rows: Group, cols: Group) -> np.ndarray:
    u = v[rows.at]
    return tile.forms(u, u, count) if rows.at[0] == cols.at[0] else 2 * tile.forms(u, v[cols.at], count)


def contracted(matrix: np.ndarray, tile: Tile, rows: Group, cols: Group) -> np.ndarray:
    return tile.contract(matrix[np.ix_(rows.at, cols.at)])


def planes(function: Callable[..., Any], picked: np.ndarray, tile: Tile, rows: Group, cols: Group) -> Any:
    planes = np.empty((len(picked), *tile.shape))
    for plane, r in zip(planes, picked, strict=True):
        plane[:] = tile.plane(r) if r < tile.count else rows.ids[:, None] == cols.ids
    return function(planes, rows.at, cols.at)
