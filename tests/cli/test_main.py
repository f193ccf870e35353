import pytest
from click.testing import CliRunner

from dmckp import cli


@pytest.mark.parametrize(("command", "resumes"), [("run", True), ("fit", False), ("predict", False)])
def test_only_a_run_says_that_work_is_stored(monkeypatch, command, resumes):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(cli.main.commands[command], "make_context", interrupt)
    monkeypatch.setattr(cli.threading, "enumerate", list)
    result = CliRunner().invoke(cli.main, [command])
    assert result.exit_code == 130 and "Interrupted." in result.stderr and ("stored" in result.stderr) == resumes
