import pytest
from click.testing import CliRunner

from dmckp import catalogue
from dmckp.cli.datasets import datasets
from dmckp.errors import InputError


@pytest.fixture
def run(tmp_path):
    runner = CliRunner(env={"DMCKP_DATA": None, "DMCKP_DOWNLOADS": str(tmp_path / "downloads")})
    return lambda *arguments: runner.invoke(datasets, arguments, catch_exceptions=False)


def test_list_shows_every_dataset_and_where_its_copy_is(run, tmp_path):
    (tmp_path / "zoo").mkdir()
    (tmp_path / "zoo" / "zoo.data").touch()
    result = run("list", "--data-dir", str(tmp_path))
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in result.stdout.splitlines()[1:]}
    assert list(lines) == catalogue.names()
    assert lines["zoo"] == "101 16 2 data-dir upstream, mirror CC BY 4.0 (assumed) Forsyth (UCI 111)"
    assert lines["soybean"].startswith("266 35 2 - upstream CC")
    assert "no public source" in lines["keystrokes"]


def test_fetch_reports_on_standard_error(run):
    result = run("fetch", "monks-1", "--offline")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr == "monks-1 is ready (432 rows, generated).\n"


def test_fetch_goes_on_after_a_failure(run):
    result = run("fetch", "soybean", "keystrokes", "monks-1", "--from", "mirror", "--offline")
    assert result.exit_code == 1
    assert "soybean is not available (mirror: it has no copy). Put soybean-large.data" in result.stderr
    assert "keystrokes has no public source" in result.stderr
    assert "monks-1 is ready" in result.stderr


def test_fetch_without_names_takes_every_public_dataset(run):
    *lines, _summary = run("fetch", "--offline").stderr.splitlines()
    assert [line.split()[0] for line in lines] == [name for name in catalogue.names() if catalogue.entry(name).sources]


def test_fetch_refuses_an_unknown_name(run):
    with pytest.raises(InputError, match="Did you mean 'zoo'"):
        run("fetch", "monks-1", "zooo", "--offline")
