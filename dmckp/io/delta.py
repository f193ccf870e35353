"""Table formats that keep a log beside their Parquet files, some of which the table has dropped."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow.parquet as pq

from dmckp.errors import InputError
from dmckp.io.request import Request

_MARKS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
_CURE = "Export the table to plain Parquet."


class Snapshot(NamedTuple):
    parts: list[str]
    columns: list[str]


def snapshot(request: Request) -> Snapshot | None:
    """The newest version of a Delta table, by the Delta Transaction Log Protocol; None for a plain folder."""
    if not (request.path / "_delta_log").is_dir():
        _refuse_other_logs(request)
        return None
    try:
        live, described = dict[str, Any](), None
        for actions in _versions(request):
            # A version may remove a file and add it again, in either order.
            for action in sorted(actions, key=lambda action: bool(action.get("add"))):
                described = action.get("metaData") or described
                if action.get("remove"):
                    live.pop(unquote(action["remove"]["path"]), None)
                if action.get("add"):
                    live[unquote(action["add"]["path"])] = action["add"]
        if described is None:
            raise ValueError("it has no schema")
        _check_features(live, described, request)
        columns = [field["name"] for field in json.loads(described["schemaString"])["fields"]]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise request.error(f"Its Delta log is damaged ({error}). Copy the table again.") from None
    return Snapshot([str(request.path / part) for part in live], columns)


def _versions(request: Request) -> Iterator[list[dict[str, Any]]]:
    """The actions of the newest whole checkpoint, and then those of each later commit."""
    commits, checkpoints = dict[int, Path](), dict[tuple[int, int], list[Path]]()
    for path in sorted((request.path / "_delta_log").iterdir()):
        if re.fullmatch(r"\d{20}\.json", path.name):
            commits[int(path.stem)] = path
        elif found := re.fullmatch(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet", path.name):
            checkpoints.setdefault((int(found[1]), int(found[2] or 1)), []).append(path)
    start, count = max((key for key, paths in checkpoints.items() if len(paths) == key[1]), default=(-1, 0))
    actions = [action for path in checkpoints.get((start, count), []) for action in pq.read_table(path).to_pylist()]
    if any(action.get("sidecar") for action in actions):
        raise request.error(f"It is a Delta table with sidecar files, which cannot be followed. {_CURE}")
    yield actions
    for version in range(start + 1, max(commits, default=-1) + 1):
        if version not in commits:
            raise request.error(f"Its Delta log lacks version {version}, so it cannot be followed. {_CURE}")
        yield [json.loads(line) for line in commits[version].read_bytes().splitlines() if line.strip()]


def _check_features(live: dict[str, Any], described: dict[str, Any], request: Request) -> None:
    mapping = dict(described.get("configuration") or {}).get("delta.columnMapping.mode", "none")
    features = {
        "deletion vectors": any(added.get("deletionVector") for added in live.values()),
        "column mapping": mapping != "none",
        "files outside its folder": any(re.match(r"/|\w+:/", part) or ".." in Path(part).parts for part in live),
        "partitions that its paths do not name": any(
            f"{name}=" not in unquote(part) for name in described.get("partitionColumns") or () for part in live
        ),
    }
    for feature, is_used in features.items():
        if is_used:
            raise request.error(f"It is a Delta table with {feature}, which cannot be followed. {_CURE}")


def _refuse_other_logs(request: Request) -> None:
    """Refuse a table of another logged format, a folder within one, and a folder that holds one."""
    path = request.path.resolve()
    for name, mark in _MARKS.items():
        if any(path.rglob(mark)) or any(any(folder.glob(mark)) for folder in path.parents):
            cure = "Give the folder that holds _delta_log." if name == "Delta" else _CURE
            raise request.error(f"Its files are those of a table in {name} format, and may hold deleted rows. {cure}")
