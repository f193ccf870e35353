"""Project a finished suite's time onto more workers, from the task times in its journal.

    python benchmarks/projection.py SUITE RESULTS_DIR

A cell's stages follow one another, and the parts of a job are taken to be equally long. The projection is
the greatest of three bounds: the work shared evenly, followed by the longest task; the longest chain of stages;
and 3 ms of the client for each task. Starting up, building the cubes and the report are not in it.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from dmckp.experiments import experiment
from dmckp.experiments.cell import Cell
from dmckp.experiments.journal import read_entries
from dmckp.experiments.plan import make_plan
from dmckp.runtime.options import RuntimeOptions

SECONDS_PER_TASK = 0.003
WORKERS = (2, 16, 128, 1000)


def stages_of(cell: Cell, entries: dict[str, Any]) -> list[list[float]]:
    """The seconds of each task, stage by stage."""
    steps, values, stages = cell.steps(), None, []
    try:
        while True:
            jobs = [job for job in steps.send(values) if job.stored]  # type: ignore[arg-type]
            values = [entries[job.key]["value"] for job in jobs]
            stages.append([entries[job.key]["seconds"] / len(job.parts) for job in jobs for _ in job.parts])
    except StopIteration:
        return [stage for stage in stages if stage]


def main(suite: str, folder: Path) -> None:
    declared, entries = experiment.load(suite), read_entries(folder)
    plan = make_plan(declared, RuntimeOptions(), partial(declared.load_dataset, offline=True))
    cells = {" ".join(map(str, cell.name.values())): stages_of(cell, entries) for cell in plan.cells}
    tasks = [seconds for stages in cells.values() for stage in stages for seconds in stage]
    chain, slowest = max((sum(map(max, stages)), name) for name, stages in cells.items())
    dispatch = SECONDS_PER_TASK * len(tasks)
    print(f"{len(tasks):,} tasks, {sum(tasks):,.0f} s of work; the longest task takes {max(tasks):.1f} s.")
    print(f"The longest chain, of {slowest}, takes {chain:.1f} s. Dispatching takes {dispatch:.0f} s.")
    for workers in WORKERS:
        print(f"{workers} workers: {max(sum(tasks) / workers + max(tasks), chain, dispatch):.0f} s")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
