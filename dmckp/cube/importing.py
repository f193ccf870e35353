"""Storing kernels that were made elsewhere as a cube."""

import hashlib

import numpy as np

from dmckp.cube import usage
from dmckp.cube.build import provenance
from dmckp.cube.store import TILE, Cube
from dmckp.settings.base import fingerprint
from dmckp.stack import Source


def import_kernels(source: Source, cache_url: str, label: str) -> Cube:
    """Tile by tile, keyed by content. Only the lower triangle is read, so the cube is exactly symmetric."""
    spans = [np.arange(first, min(first + TILE, source.size)) for first in range(0, source.size, TILE)]
    indices = [(r, i, j) for r in range(len(source.names)) for i in range(len(spans)) for j in range(i + 1)]

    def read(r: int, i: int, j: int) -> np.ndarray:
        tile = source.tile(spans[i], spans[j], keep=False).plane(r)
        return np.tril(tile) + np.tril(tile, -1).T if i == j else np.ascontiguousarray(tile)

    digest = hashlib.sha256()
    for index in indices:
        digest.update(read(*index).data)
    content = digest.hexdigest()[:20]
    cube = Cube(f"{cache_url}/{fingerprint(content, source.names)}.zarr")
    described = {"rows": source.size, "tile": TILE, "family": None, "fingerprint": content}
    cube.create(described | {"provenance": provenance(label)}, source.names, norms=None)
    usage.hold(cube, cube)
    cube.add_array("gram", np.float64)
    for index in indices:
        if not cube.has_sound_tile("gram", index):  # importing again mends a damaged cube
            cube.write_tile("gram", index, read(*index))
    cube.mark_complete("gram")
    return cube
