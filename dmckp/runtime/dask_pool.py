"""Running jobs on Dask workers."""

import dataclasses
import queue
from collections import deque
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from dmckp.errors import DmckpError
from dmckp.runtime.admission import Admission, UnfitWorker
from dmckp.runtime.dispatcher import Dispatcher
from dmckp.runtime.jobs import Job, Outcome, Part, Pool, Reduction, Timed, run_here, run_part, run_reduction
from dmckp.runtime.passes import Passes
from dmckp.runtime.payload import Payload
from dmckp.runtime.watch import Watch
from dmckp.stack import Resources
from dmckp.version import __version__

if TYPE_CHECKING:
    from distributed import Future

_WORKERS_FOR_A_FIT = 4  # about the most that one solve keeps busy


class DaskPool(Pool):
    """Runs jobs on the workers. One whose plane fits no worker runs here, and sends them its passes."""

    def __init__(self, watch: Watch, resources: Resources, cache_url: str, admission: Admission | None = None) -> None:
        self.watch, self._dispatcher = watch, Dispatcher(watch, cache_url, admission or Admission(__version__))
        super().__init__(dataclasses.replace(resources, executor=Passes(self._dispatcher)))
        self._worker_resources = resources
        self._running: dict[Future, Job] = {}
        self._finished: queue.Queue[Future] = queue.Queue()
        self._suspects: deque[Job] = deque()  # their worker died under them, perhaps through another's fault
        self._tried_alone: set[Job] = set()

    @property
    def threads(self) -> int:
        return self._dispatcher.threads

    @property
    def has_room(self) -> bool:
        """Enough to keep all workers busy; more would only pile up unreduced results."""
        return not self._suspects and len(self._running) + len(self._waiting) < 3 * self.threads + 8

    def submit(self, job: Job) -> None:
        if job.plane_bytes > self._worker_resources.for_training_plane:
            self._waiting.append(job)
        else:
            self._send(job)

    def _send(self, job: Job) -> None:
        dispatcher = self._dispatcher
        dispatcher.jobs_sent += 1
        if not dispatcher.jobs_sent % 20:  # workers may have joined, and then there is room for more
            dispatcher.workers = self.watch.workers()
        shared, resources = dispatcher.post(job.shared), self._worker_resources
        if len(job.parts) == 1:
            future = dispatcher.submit("job", partial(_whole, job.parts[0], job.reduce, resources, shared))
        else:
            parts = [dispatcher.submit("part", partial(_part, part, resources, shared)) for part in job.parts]
            future = dispatcher.submit("reduce", partial(_reduction, job.reduce, shared), *parts)
        self._running[future] = job
        future.add_done_callback(self._finished.put)

    def next_outcome(self) -> Outcome:
        from distributed import KilledWorker

        while True:
            if self._is_crowded():
                while self._waiting:
                    self._send(self._waiting.popleft())
            if self._waiting and self._finished.empty():
                outcome = run_here(self._waiting.popleft(), self.resources)
                self.watch.workers()  # a lost scheduler ends the run, not just this job
                return outcome
            if self._suspects and not self._running:
                self._tried_alone.add(self._suspects[0])
                self._send(self._suspects.popleft())
            future = self._dispatcher.next_finished(self._finished)
            job = self._running.pop(future)
            try:
                return Outcome(job, *future.result())
            except UnfitWorker as error:
                self._dispatcher.bar(error)
                self._send(job)
            except KilledWorker:
                if job in self._tried_alone:
                    return Outcome(job, None, 0.0, DmckpError("A task keeps killing its worker. Raise --memory-limit."))
                self._suspects.append(job)
            except Exception as error:
                self.watch.workers()
                return Outcome(job, None, 0.0, error)

    def close(self) -> None:
        if self._running and self.watch.client.status == "running":
            with suppress(OSError):
                self.watch.client.cancel(list(self._running))
        self._dispatcher.close()

    def _is_crowded(self) -> bool:
        """Whether the fits beyond memory are better off with a worker each, than with all workers in turn."""
        tasks = sum(len(job.parts) for job in (*self._waiting, *self._running.values()) if job.stored)
        return tasks > max(self.threads / _WORKERS_FOR_A_FIT, 1)


def _part(part: Part, resources: Resources, shared: Payload) -> Timed:
    return run_part(part, shared.open(), resources)


def _reduction(reduce: Reduction, shared: Payload, *timed: Timed) -> Timed:
    return run_reduction(reduce, shared.open(), list(timed))


def _whole(part: Part, reduce: Reduction, resources: Resources, shared: Payload) -> Timed:
    return _reduction(reduce, shared, _part(part, resources, shared))
