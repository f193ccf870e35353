"""What a cache folder holds."""

from typing import Any

from dmckp.cube import usage
from dmckp.cube.store import Cube
from dmckp.errors import DmckpError, InputError, unknown
from dmckp.runtime import files


def cubes_in(cache_url: str) -> list[Cube]:
    fs, path = files.filesystem(cache_url)
    listed = sorted(fs.ls(path, detail=False)) if fs.isdir(path) else []
    cubes = [Cube(f"{cache_url}/{each.rsplit('/', 1)[-1]}") for each in listed if each.endswith(".zarr")]
    return [cube for cube in cubes if _is_ours(cube)]


def find(cache_url: str, name: str) -> Cube:
    """A cube by its path, the start of its key, or the name of its source."""
    if name and files.exists(f"{files.location(name)}/zarr.json"):
        return Cube(files.location(name))
    cubes = cubes_in(cache_url)
    if not cubes:
        raise InputError(f"There is no cube in {cache_url}. Check --cache, or run an experiment first.")
    stem = name.removesuffix(".zarr")
    matches = [cube for cube in cubes if label_of(cube) == name]
    matches = matches or [cube for cube in cubes if stem and key_of(cube).startswith(stem)]
    if not matches:
        raise unknown("cube", name, [*sorted(set(map(label_of, cubes))), *map(key_of, cubes)])
    if len(matches) > 1:
        raise InputError(f"{name!r} fits several cubes. Name one by its key: {', '.join(map(key_of, matches))}.")
    return matches[0]


def key_of(cube: Cube) -> str:
    return cube.url.rsplit("/", 1)[-1].removesuffix(".zarr")


def summary(cube: Cube) -> dict[str, Any]:
    return {
        "key": key_of(cube),
        "source": label_of(cube),
        "family": (cube.attributes["family"] or {"kind": "imported"})["kind"],
        "shape": [len(cube.names), cube.size, cube.size],
        "bytes": cube.stored_bytes(""),
        "state": state_of(cube),
        "created": cube.attributes["provenance"]["created"],
        "last_use": usage.last_use(cube),
        "used_by": usage.users(cube),
        "path": cube.url,
    }


def state_of(cube: Cube) -> str:
    begun = [name for name in ("dot", "gram") if cube.has(name)]
    try:
        finished = begun and all(map(cube.is_complete, begun))
    except DmckpError:
        return "damaged"
    return "unfinished" if not finished else "full" if "gram" in begun else "compact"


def label_of(cube: Cube) -> str:
    return cube.attributes["provenance"]["source"]


def _is_ours(cube: Cube) -> bool:
    try:
        return bool(cube.attributes)
    except InputError:
        return False
