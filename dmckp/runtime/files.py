"""Whole-file reads and writes, on a local disk or behind a URL."""

import os
import re
import stat
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.request import url2pathname

from dmckp.errors import InputError


def location(given: str | os.PathLike[str]) -> str:
    """A path or URL in the one form that the code knows: an absolute path if it is local, else the URL."""
    text = os.fspath(given)
    if local := re.fullmatch(r"(?i:file|local):(?://([^/]*))?(/.*)", text):  # Path() makes file:/a of file:///a
        host, path = local.groups()
        if host not in (None, "", "localhost"):
            raise InputError(f"{text} names the host {host!r}. Write file:/// with three slashes, or a plain path.")
        return os.path.abspath(url2pathname("/" + path.lstrip("/")))
    return text.rstrip("/") if "://" in text else os.path.abspath(os.path.expanduser(text))


def local_path(given: str | os.PathLike[str], setting: str) -> Path:
    """The path of a setting that takes a path or a file:// URL, and no other URL."""
    if "://" in (path := location(given)):
        raise InputError(f"{setting} names {path}, which is not on this machine. Give a path or a file:// URL.")
    return Path(path)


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


def modified(url: str) -> float:
    """A file's time by the store's own clock, which may be a file server's. Compare it only with `store_time`."""
    fs, path = filesystem(url)
    return fs.modified(path).timestamp()


def store_time(folder: str) -> float:
    """Now, by the clock that dates the files in a folder. Where none can be written, this machine's has to do."""
    probe = f"{folder}/{uuid.uuid4().hex}.partial"
    try:
        write_bytes(probe, b"")
        try:
            return modified(probe)
        finally:
            remove(probe)
    except (OSError, NotImplementedError):
        return time.time()


def write_bytes(url: str | Path, content: bytes, *, is_private: bool = False) -> None:
    """Write all or nothing: a reader sees the old file or the new one.

    A local file that exists keeps its mode. A new one that `is_private` is for its owner alone.
    """
    if "://" in str(url):
        fs, path = filesystem(str(url))
        fs.pipe_file(path, content)
        return
    target = Path(url)
    while not _replaced(target, content, is_private):
        pass
    sweep(target)


def sweep(target: Path) -> None:
    """Remove the partial files that killed writers of this one left. A live writer that loses its own starts again."""
    with suppress(OSError):  # a folder that we may not list, or another user's file
        for name in os.listdir(target.parent):
            if name.startswith(target.name) and re.fullmatch(r"\.[0-9a-f]{32}\.partial", name[len(target.name) :]):
                target.with_name(name).unlink(missing_ok=True)


def _replaced(target: Path, content: bytes, is_private: bool) -> bool:
    """False if the partial file was swept away meanwhile."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{uuid.uuid4().hex}.partial")
    try:
        kept = stat.S_IMODE(target.stat().st_mode)
    except FileNotFoundError:
        kept = None
    mode = kept if kept is not None else 0o600 if is_private else 0o666  # from the start, before any content is there
    try:
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(content)
        if kept is not None:
            with suppress(OSError):  # some file systems have no modes
                partial.chmod(kept)  # whatever the umask
        try:
            os.replace(partial, target)
        except FileNotFoundError:
            return False
    finally:
        partial.unlink(missing_ok=True)
    return True
