"""The model file: a zip of one JSON document and plain arrays, with no pickle. docs/formats.md describes it."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from dmckp.errors import InputError
from dmckp.runtime import files
from dmckp.settings.base import Settings, to_json
from dmckp.version import __version__

FORMAT_VERSION = 4
SEARCH = ("scoring_", "cv_results_", "best_index_", "best_params_", "best_score_")  # the attributes that it keeps
_DOCUMENT = "model.json"
_LARGEST_PACKED = 16 << 20  # bytes of an array: packing more takes seconds, and measurements hardly shrink


def write(path: str | os.PathLike[str], document: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    header = {"format": "dmckp-model", "format_version": FORMAT_VERSION, "dmckp": __version__}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_DOCUMENT, to_json(header | document, default=_plain))
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if array.nbytes <= _LARGEST_PACKED else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    files.write_bytes(Path(path), content.getvalue(), is_private=True)  # it holds training rows


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.describe()
    if not hasattr(value, "tolist"):
        raise InputError(f"A model file holds only plain settings, not {value!r}. Use pickle instead.")
    return value.tolist()


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Every member is read whole, so that zip's checksums see all of it."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}. Check the path, or make one with `dmckp fit`.")
    with Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(_DOCUMENT))
            version = document["format_version"]
            if version <= FORMAT_VERSION:
                members = {name: io.BytesIO(archive.read(name)) for name in archive.namelist() if name != _DOCUMENT}
                return document, {name[:-4]: np.load(member, allow_pickle=False) for name, member in members.items()}
        except Exception:  # a damaged zip fails in a dozen ways, and all mean the same
            raise damaged(path) from None
    raise InputError(f"The model {path} has format version {version}, from a newer dmckp. Upgrade dmckp to read it.")


def damaged(path: str | os.PathLike[str]) -> InputError:
    return InputError(f"{path} is damaged, or is no dmckp model. Copy it again, or make it anew with `dmckp fit`.")


def check_replaceable(path: Path) -> None:
    """Before any work: only an earlier model may be overwritten."""
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or _is_model(path))):
        raise InputError(f"{path} exists and is no dmckp model, so it is left alone. Choose another --out.")


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:  # the first member's name, which even a truncated model has
        return _DOCUMENT.encode() in file.read(64)
