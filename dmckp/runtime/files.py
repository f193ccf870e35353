"""Whole-file reads and writes, on a local disk or behind a URL."""

import os
import uuid
from pathlib import Path
from typing import Any

from dmckp.errors import InputError


def filesystem(url: str) -> tuple[Any, str]:
    """An fsspec file system and the path in it. Credentials come from the environment, never from us."""
    import fsspec

    try:
        return fsspec.url_to_fs(url, use_listings_cache=False) if "://" in url else (fsspec.filesystem("file"), url)
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot open {url}: {error}. Use a folder, or install the URL's fsspec driver.") from None


def read_bytes(url: str) -> bytes:
    fs, path = filesystem(url)
    return fs.cat_file(path)


def exists(url: str) -> bool:
    fs, path = filesystem(url)
    return fs.exists(path)


def remove(url: str) -> None:
    fs, path = filesystem(url)
    if fs.exists(path):
        fs.rm_file(path)


def write_bytes(url: str | Path, content: bytes) -> None:
    """Write all or nothing: a reader sees the old file or the new one."""
    if "://" in str(url):
        fs, path = filesystem(str(url))
        fs.pipe_file(path, content)
        return
    target = Path(url)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)
