"""The cube's format on disk, and checked access to its tiles. docs/formats.md describes it."""

import json
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from dmckp.errors import DmckpError, InputError
from dmckp.kernels import Family
from dmckp.runtime import files
from dmckp.settings import to_json

FORMAT_VERSION = 1
TILE = 1024


class DamagedTile(DmckpError):
    """A tile is absent or fails its checksum."""


class _StrictStore(WrapperStore):
    """zarr reads an absent chunk as its fill value, silently. This raises instead."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        value = await self._store.get(key, prototype, byte_range)
        if value is None and "/c/" in key:
            raise FileNotFoundError(key)
        return value


def mirrored(index: tuple[int, ...]) -> tuple[int, ...]:
    return (*index[:-2], index[-1], index[-2])


class Cube:
    """A cube at a path or URL. It pickles as that alone, since zarr's arrays carry credentials."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._arrays: dict[tuple[str, bool], Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cube, (self.url,)

    def create(self, attributes: dict[str, Any], names: list[str], norms: np.ndarray | None) -> None:
        """Write the labels, and then the group's own file, whose presence says that they are whole."""
        if files.exists(f"{self.url}/zarr.json"):
            return
        self.write_labels(names, norms)
        described = {"format": "dmckp-cube", "format_version": FORMAT_VERSION, "kernels": names, **attributes}
        group = {"zarr_format": 3, "node_type": "group", "attributes": described}
        files.write_bytes(f"{self.url}/zarr.json", to_json(group, indent=1).encode())

    def write_labels(self, names: list[str], norms: np.ndarray | None) -> None:
        self._write_vector("degree", "degree", np.arange(1, len(names) + 1))
        self._write_vector("kernel", "degree", np.array(names, np.dtypes.StringDType()))
        if norms is not None:
            self._write_vector("norm", "i", norms)

    def add_array(self, name: str, dtype: Any) -> None:
        """Declare `dot` or `gram`, unless it is there."""
        if self.has(name):
            return
        planes = (len(self.names),) if name == "gram" else ()
        side = min(self.size, self.tile_side)
        self._declare(
            name,
            shape=(*planes, self.size, self.size),
            chunks=(*[1] * len(planes), side, side),
            dtype=dtype,
            fill_value=np.nan if np.dtype(dtype).kind == "f" else 0,
            # Byte shuffling ruins the compression of these values.
            compressors=[BloscCodec(cname="lz4", clevel=1, shuffle="noshuffle"), Crc32cCodec()],
            dimension_names=("degree", "i", "j")[-2 - len(planes) :],
            attributes={"complete": False} | ({"coordinates": "kernel"} if planes else {}),
        )

    @cached_property
    def attributes(self) -> dict[str, Any]:
        try:
            attributes = json.loads(files.read_bytes(f"{self.url}/zarr.json"))["attributes"]
            version = attributes["format_version"] if attributes["format"] == "dmckp-cube" else None
        except (OSError, ValueError, KeyError, TypeError):
            version = None
        if not isinstance(version, int):
            raise InputError(f"{self.url} is not a cube. `dmckp cube list` shows the cached ones.")
        if version > FORMAT_VERSION:
            raise InputError(f"{self.url} has format version {version}, from a newer dmckp. Upgrade dmckp.")
        return attributes

    @property
    def names(self) -> list[str]:
        return self.attributes["kernels"]

    @property
    def size(self) -> int:
        return self.attributes["rows"]

    @property
    def tile_side(self) -> int:
        return self.attributes["tile"]

    @property
    def tiles_per_side(self) -> int:
        return -(-self.size // self.tile_side)

    @property
    def family(self) -> Family | None:
        """None for kernels that were imported as matrices."""
        description = self.attributes["family"]
        return Family.from_description(description) if description else None

    def has(self, name: str) -> bool:
        return files.exists(f"{self.url}/{name}/zarr.json")

    def is_complete(self, name: str) -> bool:
        return self.has(name) and bool(self._open(name).attrs["complete"])

    @property
    def is_finished(self) -> bool:
        """Whether all kernels can be read or derived."""
        return self.is_complete("dot") or self.is_complete("gram")

    def dtype(self, name: str) -> np.dtype:
        return self._open(name).dtype

    def mark_complete(self, name: str) -> None:
        """Also sweeps away what killed writers left. A live one that loses its file writes it again."""
        self._open(name).attrs["complete"] = True
        for partial in [] if "://" in self.url else Path(self.url, name, "c").rglob("*.partial"):
            partial.unlink(missing_ok=True)

    def stored_bytes(self, name: str) -> int:
        fs, path = files.filesystem(f"{self.url}/{name}")
        try:
            return fs.du(path) if fs.exists(path) else 0
        except FileNotFoundError:  # another run is writing, and has just renamed a file
            return 0

    def span(self, index: int) -> np.ndarray:
        """The rows of one tile."""
        return np.arange(index * self.tile_side, min((index + 1) * self.tile_side, self.size))

    def read_vector(self, name: str) -> np.ndarray:
        return self.read_tile(name, (0,))

    def read_tile(self, name: str, index: tuple[int, ...]) -> np.ndarray:
        try:
            tile = self._array(name, strict=True).blocks[index]
        except (FileNotFoundError, ValueError, RuntimeError):
            raise DamagedTile(
                f"The tile {name}{list(index)} of {self.url} is missing or damaged. "
                "Mend it with `dmckp cube verify --repair`, or import its kernels again."
            ) from None
        return tile[0] if name == "gram" else tile

    def can_read(self, name: str, index: tuple[int, ...]) -> bool:
        """Whether the tile is there, and passes its checksum."""
        try:
            self.read_tile(name, index)
        except DamagedTile:
            return False
        return True

    def has_sound_tile(self, name: str, index: tuple[int, ...]) -> bool:
        """Its mirror image too."""
        return all(self.can_read(name, where) for where in {index, mirrored(index)})

    def tile_url(self, name: str, index: tuple[int, ...]) -> str:
        return f"{self.url}/{name}/c/" + "/".join(map(str, index))

    def write_tile(self, name: str, index: tuple[int, ...], values: np.ndarray) -> None:
        """Write a tile and its mirror image, each as one whole chunk."""
        array = self._array(name, strict=False)
        for where, tile in {mirrored(index): values.T, index: values}.items():
            chunk = np.ascontiguousarray(tile, array.dtype)[(None,) * (len(index) - 2)]
            try:
                array.blocks[where] = chunk
            except FileNotFoundError:
                array.blocks[where] = chunk
            except (ValueError, RuntimeError):  # at the array's edge zarr first decodes the old, damaged chunk
                files.remove(self.tile_url(name, where))
                array.blocks[where] = chunk

    def _array(self, name: str, strict: bool) -> Any:
        """Writes cannot be strict: zarr looks for the old chunk before it writes one at the array's edge."""
        if (name, strict) not in self._arrays:
            self._arrays[name, strict] = self._open(name, strict)
        return self._arrays[name, strict]

    def _open(self, name: str, strict: bool = False) -> Any:
        store = FsspecStore.from_url(self.url) if "://" in self.url else LocalStore(self.url)
        try:
            array = zarr.open_array(_StrictStore(store) if strict else store, path=name, mode="r+", zarr_format=3)
        except (ValueError, KeyError, TypeError):
            raise DmckpError(
                f"The array {name} of {self.url} is damaged. Delete that cube, and make it again."
            ) from None
        # zarr forgets this setting on every opening, and would leave out tiles of zeros.
        config = {"write_empty_chunks": True}
        return zarr.Array(zarr.AsyncArray(array.metadata, array.store_path, config))

    def _declare(self, name: str, **layout: Any) -> None:
        """Write an array's metadata in one piece. Two runs may do so at once, and neither deletes a tile."""
        draft: dict[str, Any] = {}
        with warnings.catch_warnings(action="ignore"):
            zarr.create_array(zarr.storage.MemoryStore(draft), **layout)
        files.write_bytes(f"{self.url}/{name}/zarr.json", draft["zarr.json"].to_bytes())

    def _write_vector(self, name: str, dimension: str, values: np.ndarray) -> None:
        layout = {"shape": values.shape, "chunks": values.shape, "dtype": values.dtype}
        self._declare(name, **layout, compressors=[Crc32cCodec()], dimension_names=[dimension])
        self._open(name)[:] = values
