"""A run's progress, from its folder alone."""

import datetime
import time
from collections import Counter
from pathlib import Path

from dmckp.experiments.journal import JOURNAL, is_being_written
from dmckp.experiments.results import Results
from dmckp.report.caveats import caveats
from dmckp.runtime import console


def print_status(folder: Path) -> bool:
    """Return whether nothing has failed or been skipped so far."""
    results = Results.read(folder)
    manifest = results.manifest
    planned = Counter(cell["dataset"] for cell in manifest["cells"])
    done = Counter(name["dataset"] for name, _ in results.finished)
    failed = Counter(failure["dataset"] for failure in manifest["failures"])
    if is_being_written(folder):
        state = "running"
    else:
        state = "finished" if done == planned else "stopped; the same command resumes it"
    age = datetime.timedelta(seconds=round(max(time.time() - (folder / JOURNAL).stat().st_mtime, 0)))
    print(f"{manifest['experiment']['name']}: {state}. {done.total():,} of {planned.total():,} cells are done.")
    print(f"The last result came {age} ago.")
    rows = [[name, count, done[name], failed[name]] for name, count in planned.items()]
    console.print_table(["dataset", "cells", "done", "failed"], rows)
    for line in caveats(results):
        print(line)
    return not failed and not manifest["skipped"]
