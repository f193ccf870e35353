"""Driving many cells at once: their jobs go to a pool, and each value is stored as it comes."""

import heapq
import itertools
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dmckp.errors import DmckpError
from dmckp.experiments.cell import Cell
from dmckp.experiments.journal import Journal
from dmckp.runtime.jobs import Job, Outcome, Pool, Steps, reason


@dataclass(eq=False)
class _Active:
    cell: Cell
    rank: int
    steps: Steps
    keys: list[str] = field(default_factory=list)  # of the jobs that it last asked for
    pending: int = 0
    seconds: float = 0.0


class Scheduler:
    """A resumed cell starts from its beginning, and passes at once through every job that is stored."""

    def __init__(
        self, pool: Pool, journal: Journal, advance: Callable[[float, int], None], fail: Callable[[Cell, str], None]
    ) -> None:
        self.pool, self.journal = pool, journal
        self.advance = advance  # is told the estimated seconds, and the cells, that were just finished
        self.fail = fail  # is told each cell that fails, and why; the others go on
        self.counts: Counter[str] = Counter(jobs=0, tiles=0)
        self._queue: list[tuple[int, int, Job]] = []
        self._order = itertools.count()
        self._waiting: dict[str, list[_Active]] = {}
        self._unawaited: deque[Job] = deque()  # they fill the workers that the last cells leave idle
        self._unstored: dict[str, Outcome] = {}  # cubes and failures: known for this run alone

    def run(self, cells: list[Cell], unawaited: Sequence[Job] = ()) -> None:
        """Cells start in their order, and only as there is room, so that workers share one dataset."""
        for job in {job.key: job for job in unawaited}.values():
            self._waiting[job.key] = []
            self._unawaited.append(job)
        fresh = (_Active(cell, rank, cell.steps()) for rank, cell in enumerate(cells))
        running = 0
        while True:
            while self.pool.has_room:
                if self._queue:
                    self.pool.submit(heapq.heappop(self._queue)[-1])
                    running += 1
                elif active := next(fresh, None):
                    self._resume(active, None)
                elif self._unawaited:
                    self.pool.submit(self._unawaited.popleft())
                    running += 1
                else:
                    break
            if not running:
                break
            self._record(self.pool.next_outcome())
            running -= 1
        for job, _, _, error in self._unstored.values():
            if error and not job.awaited:
                raise DmckpError(f"The fits have ended, but a cube could not be written. {reason(error)}")

    def _record(self, outcome: Outcome) -> None:
        job = outcome.job
        if job.stored and not outcome.error:
            self.journal.add(job.key, outcome.value, outcome.seconds)
            self.counts["jobs"] += 1
        else:
            self._unstored[job.key] = outcome
            self.counts["tiles"] += outcome.value or 0
        self.advance(job.seconds, 0)
        for active in self._waiting.pop(job.key):
            active.pending -= 1
            if not active.pending and (values := self._values(active)) is not None:
                self._resume(active, values)

    def _values(self, active: _Active) -> list[Any] | None:
        """What the cell waited for; None if any of it failed."""
        values = []
        for key in active.keys:
            if key not in self._unstored:
                values.append(self.journal.entries[key]["value"])
                active.seconds += self.journal.entries[key]["seconds"]
            elif error := self._unstored[key].error:
                self.fail(active.cell, reason(error))
                return None
            else:
                values.append(self._unstored[key].value)
        return values

    def _resume(self, active: _Active, values: Any) -> None:
        while True:
            try:
                jobs = active.steps.send(values)
            except StopIteration as end:
                self.journal.add(active.cell.key, end.value, active.seconds)
                self.advance(0.0, 1)
                return
            active.keys = [job.key for job in jobs if job.awaited]
            for job in jobs:
                if job.key in self.journal.entries or job.key in self._unstored:
                    self.advance(job.seconds, 0)
                    continue
                if job.key not in self._waiting:
                    self._waiting[job.key] = []
                    if job.awaited:
                        heapq.heappush(self._queue, (active.rank, next(self._order), job))
                    else:
                        self._unawaited.append(job)
                if job.awaited:
                    self._waiting[job.key].append(active)
                    active.pending += 1
            if active.pending or (values := self._values(active)) is None:
                return
