import hashlib
import importlib.util
import os
import shutil
import sys
import zipfile

import pytest

from dmckp import catalogue
from dmckp.catalogue import DatasetUnavailable, cooldown, download_cache, mirror
from dmckp.catalogue.entries import parse_entries
from dmckp.catalogue.unavailable import SourceFailed

needs_pip = pytest.mark.skipif(importlib.util.find_spec("pip") is None, reason="needs pip")

TOY = """
[toy]
credit = "Nobody"
licence = "none"
rows = 3
columns = ["u"]
categories = 2
class_counts = { no = 1, yes = 2 }
recipe = { label = 2, files = [{ name = "toy.data", url = "never requested" }] }
mirror = { wheel = "toys", folder = "dmckp_toys/data", files = ["toy.dat"], label = 1 }
"""


def refuse(files, folder):
    raise SourceFailed("the site is down")


@pytest.fixture
def wheel(monkeypatch, tmp_path):
    """The only wheel of a package index on disk, which is the only index that pip is told of."""
    path = tmp_path / "index" / "dmckp-toys" / "dmckp_toys-1.0-py3-none-any.whl"
    path.parent.mkdir(parents=True)
    (path.parent / "index.html").write_text(f'<!DOCTYPE html><a href="{path.name}">{path.name}</a>')
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("dmckp_toys/data/toy.dat", "@data\nyes, b\nno, a\nyes, b\n")
        archive.writestr("dmckp_toys-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        archive.writestr(
            "dmckp_toys-1.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: dmckp-toys\nVersion: 1.0\nRequires-Dist: not-in-this-index\n",
        )
    for name in [name for name in os.environ if name.startswith(("PIP_", "DMCKP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "index").as_uri())
    monkeypatch.setenv("DMCKP_DOWNLOADS", str(tmp_path / "downloads"))

    pinned = mirror.Wheel("dmckp-toys", "1.0", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setattr(mirror, "WHEELS", {"toys": pinned})
    monkeypatch.setattr(catalogue, "declared_entries", lambda: parse_entries(TOY))
    monkeypatch.setattr(download_cache, "download_files", refuse)
    monkeypatch.setattr(cooldown, "_failures", {})
    return path


@pytest.fixture
def cached_wheel(wheel, tmp_path):
    folder = tmp_path / "downloads" / "wheels"
    folder.mkdir(parents=True)
    shutil.copy(wheel, folder)
    return folder / wheel.name


@needs_pip
def test_the_mirror_serves_when_upstream_fails_and_installs_nothing(wheel):
    dataset = catalogue.load("toy")
    assert (dataset.origin, dataset.labels.tolist()) == ("mirror", [1, 0, 1])
    assert importlib.util.find_spec("dmckp_toys") is None
    assert catalogue.load("toy", offline=True).origin == "mirror"


@needs_pip
def test_a_wheel_with_another_hash_is_refused(wheel, tmp_path):
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("dmckp_toys/extra", "")
    with pytest.raises(DatasetUnavailable, match="does not have the SHA-256 hash"):
        catalogue.load("toy")
    assert list((tmp_path / "downloads" / "wheels").iterdir()) == []


@needs_pip
def test_the_message_gives_the_reason_of_each_source(wheel):
    shutil.rmtree(wheel.parent)
    with pytest.raises(DatasetUnavailable, match="the site is down; mirror: pip could not download dmckp-toys"):
        catalogue.load("toy")


def test_a_missing_pip_is_explained(wheel, monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    with pytest.raises(DatasetUnavailable, match=f"needs pip.*ensurepip.*put {wheel.name} in"):
        catalogue.load("toy")


def test_a_wheel_placed_by_hand_serves_offline(cached_wheel):
    assert catalogue.load("toy", offline=True).origin == "mirror"


def test_a_damaged_wheel_is_named_offline(cached_wheel):
    cached_wheel.write_bytes(b"cut short")
    with pytest.raises(DatasetUnavailable, match=f"{cached_wheel.name} is damaged"):
        catalogue.load("toy", offline=True)


def test_upstream_comes_first_but_a_fetched_source_stays_chosen(cached_wheel, monkeypatch):
    def serve(files, folder):
        (folder / "toy.data").write_text("a,no\nb,yes\nb,yes\n")

    monkeypatch.setattr(download_cache, "download_files", serve)
    assert catalogue.load("toy").origin == "upstream"
    for source in ("mirror", "upstream"):
        assert [dataset.origin for dataset in catalogue.fetch(["toy"], source)] == [source]
        assert catalogue.load("toy").origin == source


def test_a_failed_fetch_keeps_the_other_copy(cached_wheel):
    catalogue.load("toy")
    [failure] = catalogue.fetch(["toy"], "upstream")
    assert isinstance(failure, DatasetUnavailable)
    assert catalogue.local_copy("toy") == "mirror"
