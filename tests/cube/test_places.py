"""Caches that are named by a file:// URL, or shared by machines whose clocks disagree."""

import datetime
import json
import os
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from dmckp import InputError, catalogue, open_cube
from dmckp.catalogue import download_cache
from dmckp.cli import main
from dmckp.cube import upkeep, usage
from dmckp.cube.store import Cube
from dmckp.runtime import files, payload
from dmckp.runtime.options import RuntimeOptions

YEAR = 365 * 86400


def dmckp(*arguments, **environment):
    result = CliRunner(env=environment).invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


@pytest.fixture
def cube(tmp_path):
    return Cube(dmckp("cube", "build", "monks-1", "--offline", "--workers", 0, "--cache", tmp_path))


@pytest.mark.parametrize("start", ["", "file://", "FILE://", "file://localhost", "file:", "local://"])
def test_every_spelling_of_a_local_folder_is_that_folder(start):
    assert RuntimeOptions(cache=f"{start}/a b/c#d/").cache_url == "/a b/c#d"


def test_other_urls_stay_or_are_refused():
    assert files.location("s3://bucket/a%20b/") == "s3://bucket/a%20b"
    with pytest.raises(InputError, match=r"names the host 'data'.*three slashes"):
        files.location("file://data/cubes")
    with pytest.raises(InputError, match="DMCKP_DATA names s3://bucket, which is not on this machine"):
        files.local_path("s3://bucket", "DMCKP_DATA")


def test_a_file_url_serves_as_the_cache_and_names_a_cube(tmp_path):
    cache = tmp_path / "my cubes"
    run = ["run", "quick", "--datasets", "monks-1", "--methods", "average", "--splits", 1, "--offline", "--workers", 0]
    dmckp(*run, "--out", tmp_path / "out", "--cache", cache.as_uri())
    (path,) = cache.glob("*.zarr")
    assert [each["path"] for each in json.loads(dmckp("cube", "list", "--json", DMCKP_CACHE=cache.as_uri()))] == [
        str(path)
    ]
    assert json.loads(dmckp("cube", "info", path.as_uri(), "--json", "--workers", 0))["path"] == str(path)
    assert_array_equal(open_cube(path.as_uri())[0], open_cube(path)[0])


def test_a_file_url_serves_as_the_data_folders(tmp_path, monkeypatch):
    folder = tmp_path / "my data"
    (folder / "zoo").mkdir(parents=True)
    (folder / "zoo" / "zoo.data").touch()
    monkeypatch.setenv("DMCKP_DOWNLOADS", folder.as_uri())
    monkeypatch.setenv("DMCKP_DATA", folder.as_uri())
    assert download_cache.downloads_folder() == folder
    assert catalogue.local_copy("zoo") == catalogue.local_copy("zoo", Path(folder.as_uri())) == "data-dir"


def test_a_user_on_another_machine_ages_by_the_stores_clock(cube):
    lease = Path(cube.url, "degree", "use", "theirs.lease")
    files.write_bytes(lease, json.dumps({"host": "elsewhere", "pid": 7, "since": time.time() - YEAR}).encode())
    assert "process 7 on elsewhere" in usage.users(cube)
    os.utime(lease, (time.time() - YEAR,) * 2)
    assert "process 7 on elsewhere" not in usage.users(cube)


def test_nothing_is_old_because_the_stores_clock_is_behind(cube, tmp_path, monkeypatch):
    fs = type(files.filesystem(str(tmp_path))[0])
    modified = fs.modified
    monkeypatch.setattr(fs, "modified", lambda *given: modified(*given) - datetime.timedelta(seconds=YEAR))
    fresh, stale = (tmp_path / "parcels" / f"{digit * 32}.parcel" for digit in "01")
    for path in (fresh, stale):
        files.write_bytes(path, b"")
    os.utime(stale, (time.time() - YEAR,) * 2)
    payload.sweep(str(tmp_path))
    assert list(fresh.parent.iterdir()) == [fresh]

    usage.hold(cube, holder := Cube(cube.url))
    del holder
    monkeypatch.setattr(usage, "users", lambda _: [])
    assert upkeep.surplus([cube], datetime.timedelta(days=1), None) == []
    assert upkeep.surplus([cube], datetime.timedelta(0), None) == [cube]
