"""The folders of a comparison: the runs', which are only read, and its own."""

import re
from pathlib import Path

from dmckp.errors import InputError
from dmckp.experiments.journal import JOURNAL
from dmckp.experiments.results import Results, report_files
from dmckp.report.page import PAGE, render, save

_MARK = b'<meta name="generator" content="dmckp compare">'


def read_runs(folders: list[Path]) -> dict[str, Results]:
    """The runs by their folders' names, with as much of their paths as tells them apart."""
    if len(folders) < 2:
        raise InputError("A comparison needs the folders of two runs or more. For one, use `dmckp report`.")
    results, paths = [Results.read(folder) for folder in folders], [folder.resolve() for folder in folders]
    for folder, path in zip(folders, paths, strict=True):
        if paths.count(path) > 1:
            raise InputError(f"{folder} is given twice. Give each run once.")
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return {"/".join(path.parts[-depth:]): each for path, each in zip(paths, results, strict=True)}


def default_folder(runs: list[str]) -> Path:
    return Path("results") / "-vs-".join(re.sub(r"[^\w.-]+", "-", run) for run in runs)[:100]


def check_folder(out: Path, runs: list[Path]) -> None:
    """The comparison's folder must lie in no run's folder, and hold no page but an earlier comparison's."""
    for target in (out, out / "report"):
        if target.exists() and not target.is_dir():
            raise InputError(f"{target} is a file. Choose another --out.")
        if (target / JOURNAL).exists() or any(target.resolve().is_relative_to(run.resolve()) for run in runs):
            raise InputError(f"{target} belongs to a run, which a comparison never changes. Choose another --out.")
    if (page := out / PAGE).exists() and not (page.is_file() and _MARK in page.read_bytes()[:1024]):
        raise _not_ours(page)


def write_comparison(merged: Results, out: Path) -> Path:
    """Write into a checked folder, unless that would replace a file that its page does not link to."""
    contents, own = render(merged), {*report_files(out), out / PAGE}
    for path in (out / name for name in contents):
        if path.exists() and path not in own:
            raise _not_ours(path)
    return save(contents, out)


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} is not from `dmckp compare`, and would be replaced. Choose another --out.")
