from pathlib import Path

import numba

from dmckp.jit import compiler


def test_a_read_only_install_caches_code_under_the_digest_or_not_at_all(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # nothing can be made within it, even by root
    monkeypatch.setattr(compiler, "__file__", str(tmp_path / "file" / "jit" / "compiler.py"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    assert Path(compiler._cache_folder()) == tmp_path / "dmckp" / Path(compiler._CACHE_FOLDER).name
    monkeypatch.setattr(compiler, "_CACHE_FOLDER", str(tmp_path / "file" / "numba"))
    assert compiler.compiled(lambda x: x + 1).stats.cache_path is None
