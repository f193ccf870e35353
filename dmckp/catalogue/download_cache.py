"""The folder of downloaded datasets. Only a copy that has passed its checks gets in."""

import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

from dmckp.catalogue.download import download_files
from dmckp.catalogue.entries import Entry, Recipe
from dmckp.catalogue.mirror import extract_files
from dmckp.catalogue.recipes import missing_files, read_copy
from dmckp.catalogue.unavailable import SourceFailed
from dmckp.runtime import files
from dmckp.views.dataset import Dataset


def downloads_folder() -> Path:
    """$DMCKP_DOWNLOADS, else a folder in the user's cache."""
    if chosen := os.environ.get("DMCKP_DOWNLOADS"):
        return files.local_path(chosen, "DMCKP_DOWNLOADS")
    return platformdirs.user_cache_path("dmckp") / "downloads"


def is_cached(entry: Entry, source: str) -> bool:
    """Whether all the files of the copy from `source` are here."""
    return not missing_files(_recipe(entry, source), _folder(entry, source))


def read_cached(entry: Entry, source: str) -> Dataset:
    """The copy that came from `source` earlier."""
    return read_copy(entry, _recipe(entry, source), _folder(entry, source), source)


def discard(entry: Entry, source: str) -> None:
    """Remove the copy that came from `source`, if there is one."""
    shutil.rmtree(_folder(entry, source), ignore_errors=True)


def download(entry: Entry, source: str, offline: bool) -> Dataset:
    """Get a copy from `source`, check it, and keep it."""
    recipe, folder = _recipe(entry, source), _folder(entry, source)
    if offline and source == "upstream":  # the mirror may have its wheel already
        raise SourceFailed("not tried, because of --offline")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as temporary:
            staging = Path(temporary)
            if source == "mirror" and entry.mirror:
                extract_files(entry.mirror, staging, downloads_folder() / "wheels", offline)
            else:
                download_files(recipe.files, staging)
            try:
                dataset = read_copy(entry, recipe, staging, source)
            except SourceFailed as mismatch:  # the staging folder is gone by the time that anyone reads the message
                raise SourceFailed(str(mismatch).replace(f"{staging}{os.sep}", "the downloaded ")) from None
            folder.mkdir(exist_ok=True)
            for name in {file.name for file in recipe.files}:
                (staging / name).replace(folder / name)
    except OSError as error:
        raise SourceFailed(
            f"{downloads_folder()} cannot be written ({error.strerror}); point DMCKP_DOWNLOADS elsewhere"
        ) from error
    return dataset


def _folder(entry: Entry, source: str) -> Path:
    return downloads_folder() / source / entry.name


def _recipe(entry: Entry, source: str) -> Recipe:
    recipe = entry.mirror.recipe if source == "mirror" and entry.mirror else entry.recipe
    assert recipe is not None
    return recipe
