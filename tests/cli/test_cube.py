import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from dmckp.cli import main
from dmckp.cube.build import CubePlan
from dmckp.runtime.jobs import Pool
from dmckp.stack import Resources
from tests.samples import sample


def cube(cache, *arguments):
    return CliRunner(env={"DMCKP_CACHE": str(cache)}).invoke(main, ["cube", *arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")

    def job(kind, mode, source):
        return CubePlan.in_cache(str(folder), *sample(kind, 12)[:2]).job(mode, source)

    Pool(Resources()).run_all([job("one-hot", "full", "bits"), job("rbf", "compact", "reals")])
    job("polynomial", "full", "reals")
    (folder / "foreign.zarr").mkdir()
    return folder


def test_list_shows_each_cube_and_its_state(cache):
    listed, printed = json.loads(cube(cache, "list", "--json").stdout), cube(cache, "list").stdout
    assert sorted((each["source"], each["family"], each["state"]) for each in listed) == [
        ("bits", "conjunctive", "full"),
        ("reals", "polynomial", "unfinished"),
        ("reals", "rbf", "compact"),
    ]
    for each in listed:
        assert each["shape"] == [5, 12, 12] and each["key"] in printed
        assert each["bytes"] == sum(path.stat().st_size for path in Path(each["path"]).rglob("*") if path.is_file())


def test_info_finds_a_cube_by_its_source_key_or_path(cache):
    facts = json.loads(cube(cache, "info", "bits", "--json").stdout)
    assert facts["kernels"] == [f"degree {d}" for d in range(1, 6)]
    for name in (facts["key"][:8], facts["path"]):
        assert json.loads(cube(cache, "info", name, "--json").stdout)["path"] == facts["path"]
    assert "5 × 12 × 12" in cube(cache, "info", "bits").stdout


@pytest.mark.parametrize(("name", "message"), [("reals", "fits several cubes"), ("bitz", "Did you mean 'bits'")])
def test_info_refuses_a_name_that_fits_no_one_cube(cache, name, message):
    result = cube(cache, "info", name)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_an_empty_cache(tmp_path):
    assert json.loads(cube(tmp_path / "absent", "list", "--json").stdout) == []
    assert "There is no cube" in cube(tmp_path, "list").stderr
    assert cube(tmp_path, "info", "car").exit_code == 2
