"""Running a plan into a folder."""

import time
from pathlib import Path
from typing import Any

from dmckp import console
from dmckp.experiments import needs
from dmckp.experiments.cell import Cell
from dmckp.experiments.journal import Journal, open_journal
from dmckp.experiments.plan import Plan
from dmckp.experiments.results import Results, tables_stamp, write_manifest
from dmckp.experiments.scheduler import Scheduler
from dmckp.runtime.connect import open_pool
from dmckp.runtime.options import resources_within


def run(plan: Plan, folder: Path, client: Any = None) -> Results:
    """Do what the folder's journal lacks. Whatever ends the run, the tables hold what is finished."""
    start = time.perf_counter()
    with open_journal(folder) as journal:
        manifest: dict[str, Any] = plan.manifest() | {"failures": [], "work": {"jobs": 0, "tiles": 0}}
        tabled = tables_stamp(folder)
        write_manifest(folder, manifest)
        # The largest datasets go first, so that the run ends on short tasks; and each split's methods together,
        # so that they share its plane.
        left = [cell for cell in plan.cells if cell.key not in journal.entries]
        left.sort(key=lambda cell: (-len(cell.dataset.labels), cell.dataset.name, cell.index))
        try:
            if left:
                _work(plan, left, journal, folder, manifest, client)
        finally:
            results = Results.read(folder, journal.entries)
            results.drop_stale_report(folder)
            if results.stamp != tabled:
                results.write_tables(folder)
            write_manifest(folder, manifest | {"tables": results.stamp})
    work, stored = manifest["work"], len(plan.cells) - len(left)
    console.say(
        f"Built {work['tiles']:,} tiles and ran {work['jobs']:,} jobs in {time.perf_counter() - start:,.1f} s; "
        f"{stored:,} of {len(plan.cells):,} cells were stored already. Results are in {folder}."
    )
    return results


def _work(plan: Plan, cells: list[Cell], journal: Journal, folder: Path, manifest: dict[str, Any], client: Any) -> None:
    def fail(cell: Cell, reason: str) -> None:
        manifest["failures"].append(cell.name | {"reason": reason})
        write_manifest(folder, manifest)  # at once, for `dmckp status`

    if not plan.options.scheduler and not plan.options.cluster and client is None:
        needs.require(cells, resources_within(plan.options.limit, plan.experiment.solver), plan.options)
    with (
        open_pool(plan.options, console.say, plan.experiment.solver, client) as pool,
        console.progress(plan.experiment.name, sum(cell.work[0] for cell in cells), len(cells)) as advance,
    ):
        needs.require(cells, pool.resources, plan.options)  # only now is a cluster's memory known
        for warning in needs.slowness(cells, pool.resources):
            console.say(f"Note: {warning}")
        scheduler = Scheduler(pool, journal, advance, fail)
        scheduler.run(cells)
    manifest["work"] = scheduler.counts
    write_manifest(folder, manifest)
