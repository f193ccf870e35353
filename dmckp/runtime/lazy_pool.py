"""The default pool of `dmckp fit`: this process, until the work proves long enough to pay for starting workers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from dmckp.runtime.jobs import Job, Outcome, Pool, run_here
from dmckp.runtime.passes import LEAST_SENT
from dmckp.stack import Executor, Resources

WORTH_WORKERS = 15.0  # seconds of work, of which two workers save twice the time that they take to start
_FIRST_PACE = 0.25  # true seconds for each estimated one, until some are measured


class LazyPool(Pool, Executor):
    def __init__(self, alone: Resources, each: Resources, start: Callable[[], Pool]) -> None:
        """This process has the resources `alone`. `start` gives a pool on workers that have `each`."""
        super().__init__(alone)
        self._each, self._start = each, start
        self._workers: Pool | None = None
        self._spent, self._estimated, self._sendable = _FIRST_PACE, 1.0, 0.0

    def next_outcome(self) -> Outcome:
        left = sum(job.seconds for job in self._waiting) * self._spent / self._estimated
        if not self._workers and left > WORTH_WORKERS and sum(len(job.parts) for job in self._waiting) > 1:
            self._workers = self._start()
        if not self._workers:
            return self._run(self._waiting.popleft())
        while self._waiting:
            self._workers.submit(self._waiting.popleft())
        return self._workers.next_outcome()

    def map(
        self, function: Callable[..., Any], shared: object, tasks: Sequence[tuple[Any, ...]], seconds: float = math.inf
    ) -> list[Any]:
        return self._executor(seconds).map(function, shared, tasks, seconds)

    def start(
        self, function: Callable[..., Any], shared: object, task: tuple[Any, ...], seconds: float
    ) -> Callable[[], Any]:
        return self._executor(seconds).start(function, shared, task, seconds)

    def _run(self, job: Job) -> Outcome:
        is_oversized = job.plane_bytes > self.resources.for_training_plane
        outcome = run_here(job, replace(self._each, executor=self) if is_oversized else self.resources)
        self._spent, self._estimated = self._spent + outcome.seconds, self._estimated + job.seconds
        return outcome

    def _executor(self, seconds: float) -> Executor:
        """How many passes a solve needs is not known. One that has had many long ones is likely to need more."""
        self._sendable += seconds * (seconds > 2 * LEAST_SENT)
        if not self._workers and self._sendable > WORTH_WORKERS:
            self._workers = self._start()
        return self._workers.resources.executor if self._workers else Executor()
