"""A weighted sum of stored planes, stored in turn for as long as one solve lasts."""

import uuid
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from dmckp.cube import chunks
from dmckp.cube.gathering import gather
from dmckp.cube.store import TILE, DamagedTile
from dmckp.runtime import files
from dmckp.stack import KernelStack, Source
from dmckp.stack.sources import PlaneSource
from dmckp.stack.tiling import joint_tile


class CombinedSource(PlaneSource):
    """The sum on just a stack's rows. Only its lower tiles are kept, in the folder of parcels beside the cube."""

    def __init__(self, folder: str, diagonal: np.ndarray) -> None:
        self.names, self.size, self.chunk, self.diagonal = ["sum"], len(diagonal), TILE, diagonal
        self.stem, self.combine = f"{folder}/{uuid.uuid4().hex}", partial(combined, folder)

    def read(self, r: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return gather(self._tile, TILE, rows, cols, np.dtype(np.float64))

    def diagonals(self, rows: np.ndarray) -> np.ndarray:
        return self.diagonal[None, rows]

    def url(self, i: int, j: int) -> str:
        return f"{self.stem}-{i}-{j}.parcel"

    def _tile(self, i: int, j: int) -> np.ndarray:
        if j > i:
            return self._tile(j, i).T
        try:
            return chunks.decode(files.read_bytes(self.url(i, j)), TILE, np.float64)
        except (FileNotFoundError, ValueError):
            raise DamagedTile(f"{self.url(i, j)} was removed or changed during the fit. Run it again.") from None


def combined(folder: str, stack: KernelStack, weights: np.ndarray) -> Source | None:
    """Store the sum. None where the folder cannot be written to, or is full: the planes are then read singly."""
    stored, ridge = stack.spread(weights)
    source, count = CombinedSource(folder, weights @ stack.diagonals() - ridge), -(-len(stack) // TILE)
    pairs = [(i, j) for i in range(count) for j in range(i + 1)]
    weakref.finalize(source, _remove, [source.url(*pair) for pair in pairs])
    tasks = [(source.url(i, j), stored, *(stack.rows[k * TILE :][:TILE] for k in (i, j))) for i, j in pairs]
    try:
        stack.resources.executor.map(_write, stack.sources, tasks)
    except OSError:
        return None
    return source


def _write(sources: Sequence[Source], url: str, weights: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> None:
    files.write_bytes(url, chunks.encode(joint_tile(sources, rows, cols, keep=False).block(weights), TILE, np.float64))


def _remove(urls: list[str]) -> None:
    for url in urls:
        with suppress(OSError):
            files.remove(url)
