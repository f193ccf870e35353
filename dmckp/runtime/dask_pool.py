"""Running jobs on Dask workers."""

import dataclasses
import pickle
import queue
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from dmckp.errors import DmckpError
from dmckp.runtime import files, payload
from dmckp.runtime.admission import Admission, UnfitWorker
from dmckp.runtime.clusters.tuning import keep_freed_memory
from dmckp.runtime.jobs import Job, Outcome, Pool, run_here, run_part, run_reduction
from dmckp.runtime.passes import Passes
from dmckp.runtime.payload import Payload
from dmckp.runtime.watch import Watch
from dmckp.settings import own_code
from dmckp.stack import Resources
from dmckp.version import __version__

_LOOK_EVERY = 1.0  # seconds
_WORKERS_FOR_A_FIT = 4  # about the most that one solve keeps busy


class DaskPool(Pool):
    def __init__(self, watch: Watch, resources: Resources, cache_url: str, admission: Admission | None = None) -> None:
        super().__init__(dataclasses.replace(resources, executor=Passes(self)))
        self.watch, self.client, self.cache_url = watch, watch.client, cache_url
        self._worker_resources = resources
        self._admission = admission or Admission(__version__)
        self._payloads: dict[Any, tuple[Any, Payload]] = {}
        self._running: dict[Any, Job] = {}
        self._finished: queue.Queue[Any] = queue.Queue()
        self._suspects: deque[Job] = deque()  # their worker died under them, perhaps through another's fault
        self._tried_alone: set[Job] = set()
        self._submitted = 0
        self._id = uuid.uuid4().hex  # ends the keys of our tasks, on a cluster that others may use too
        self._has_restricted = False
        self._next_look = time.monotonic() + _LOOK_EVERY
        self._workers = watch.workers()
        self._check_present_workers()

    @property
    def threads(self) -> int:
        return max(sum(each["nthreads"] for each in self._workers.values()), 1)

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
        self._submitted += 1
        if not self._submitted % 20:  # workers may have joined, and then there is room for more
            self._workers = self.watch.workers()
        shared, resources = self.post(job.shared), self._worker_resources
        if len(job.parts) == 1:
            future = self.call("job", partial(_whole, job.parts[0], job.reduce, resources, shared))
        else:
            parts = [self.call("part", partial(_part, part, resources, shared)) for part in job.parts]
            future = self.call("reduce", partial(_reduction, job.reduce, shared), *parts)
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
            future = self.next_finished(self._finished)
            job = self._running.pop(future)
            try:
                return Outcome(job, *future.result())
            except UnfitWorker as error:
                self.bar(error)
                self._send(job)
            except KilledWorker:
                if job in self._tried_alone:
                    return Outcome(job, None, 0.0, DmckpError("A task keeps killing its worker. Raise --memory-limit."))
                self._suspects.append(job)
            except Exception as error:
                self.watch.workers()
                return Outcome(job, None, 0.0, error)

    def close(self) -> None:
        if self._running and self.client.status == "running":
            with suppress(OSError):
                self.client.cancel(list(self._running))
        for _, posted in self._payloads.values():
            if posted.url:
                files.remove(posted.url)
        self._payloads.clear()

    def call(self, name: str, function: Callable[..., Any], *futures: Any) -> Any:
        return self.client.submit(
            _Call(function, self._admission),
            *futures,
            key=f"{name}-{uuid.uuid4().hex}{self._id}",  # Dask would answer a known key with an old result or error
            priority=-self._submitted,
            fifo_timeout=0,
            workers=self._restriction(),
        )

    def _is_crowded(self) -> bool:
        """Whether the fits beyond memory are better off with a worker each, than with all workers in turn."""
        tasks = sum(len(job.parts) for job in (*self._waiting, *self._running.values()) if job.stored)
        return tasks > max(self.threads / _WORKERS_FOR_A_FIT, 1)

    def _restriction(self) -> list[str] | None:
        """Dask cannot exclude a worker, only list the others. `_look` keeps that list up to date.

        With `allow_other_workers`, a barred worker, being idle, would steal the tasks and fail them over and over.
        """
        if not self.watch.barred:
            return None
        self._has_restricted = True
        self._workers = self._workers or self.watch.wait_for_workers()
        return list(self._workers)

    def _look(self) -> None:
        self._workers = self.watch.look()
        if self._has_restricted and self._workers:
            with suppress(OSError, RuntimeError, AttributeError):  # the next look reports a lost scheduler
                self.client.run_on_scheduler(_allow_workers, list(self._workers), self._id)
        self._next_look = time.monotonic() + _LOOK_EVERY

    def post(self, shared: Any) -> Payload:
        identity = tuple(map(id, shared)) if isinstance(shared, tuple) else id(shared)
        if identity not in self._payloads:  # holding the object keeps its id from being reused
            self._payloads[identity] = shared, payload.post(shared, self.cache_url)
        return self._payloads[identity][1]

    def next_finished(self, finished: queue.Queue[Any]) -> Any:
        while True:
            try:
                future = finished.get(timeout=_LOOK_EVERY)
            except queue.Empty:
                self._look()
            else:
                self.watch.saw_result()
                if time.monotonic() > self._next_look:  # workers come and go while results flow, too
                    self._look()
                return future

    def _check_present_workers(self) -> None:
        """An unfit worker at the start is a mistake to be told of at once; a late one is only left out."""
        for address, error in self.client.run(_admit, self._admission, on_error="return").items():
            if isinstance(error, UnfitWorker):
                raise error
            if isinstance(error, Exception) and not isinstance(error, OSError):  # OSError: it has just left
                raise UnfitWorker(address, f"cannot run dmckp {__version__} ({error}). Install it there.")

    def bar(self, error: UnfitWorker) -> None:
        self.watch.say_once(f"{error} It gets no work meanwhile.")
        self.watch.barred.add(error.args[0])
        self._workers.pop(error.args[0], None)


class _Call:
    """A function with its arguments, hidden from Dask, which would search them for futures and hash them."""

    def __init__(self, function: Callable[..., Any], admission: Admission) -> None:
        self.function, self.admission = own_code.pickled(function), admission

    def __call__(self, *more: Any) -> Any:
        from distributed import get_worker

        self.admission.check(get_worker().address)
        keep_freed_memory()
        return pickle.loads(self.function)(*more)


def _admit(admission: Admission, dask_worker: Any) -> None:
    admission.check(dask_worker.address)


def _allow_workers(addresses: list[str], pool_id: str, dask_scheduler: Any) -> None:
    """Runs on the scheduler: opens a pool's restricted tasks to these workers, and starts those that had none."""
    tasks = [task for key, task in dask_scheduler.tasks.items() if str(key).endswith(pool_id)]
    dask_scheduler.set_restrictions({task.key: addresses for task in tasks if task.worker_restrictions})
    stranded = {task.key: "processing" for task in tasks if task.worker_restrictions and task.state == "no-worker"}
    dask_scheduler.transitions(stranded, stimulus_id=f"allow-workers-{uuid.uuid4().hex}")


def _part(part: Any, resources: Resources, shared: Payload) -> tuple[Any, float]:
    return run_part(part, shared.open(), resources)


def _reduction(reduce: Any, shared: Payload, *timed: tuple[Any, float]) -> tuple[Any, float]:
    return run_reduction(reduce, shared.open(), list(timed))


def _whole(part: Any, reduce: Any, resources: Resources, shared: Payload) -> tuple[Any, float]:
    return _reduction(reduce, shared, _part(part, resources, shared))
