import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from dmckp.models import model_file
from dmckp.runtime import files


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_new_model_is_private_and_an_existing_one_keeps_its_mode(tmp_path):
    path = tmp_path / "model"
    model_file.write(path, {}, {})
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o664)
    model_file.write(path, {}, {})
    assert stat.S_IMODE(path.stat().st_mode) == 0o664


def test_a_write_sweeps_what_killed_writers_of_that_file_left(tmp_path):
    others = {"model[1].draft.partial", f"other.{'0' * 32}.partial"}
    for name in {*others, f"model[1].{'0' * 32}.partial"}:
        (tmp_path / name).touch()
    files.write_bytes(tmp_path / "model[1]", b"whole")
    assert set(os.listdir(tmp_path)) == {*others, "model[1]"}


def test_writers_of_one_file_all_succeed(tmp_path):
    contents = [bytes([k]) * 100_000 for k in range(60)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda content: files.write_bytes(tmp_path / "file", content), contents))
    assert (tmp_path / "file").read_bytes() in contents and os.listdir(tmp_path) == ["file"]
