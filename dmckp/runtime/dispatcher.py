"""Sending tasks to the fit workers of a Dask cluster, and waiting for them."""

import pickle
import queue
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from dmckp.runtime import files, payload
from dmckp.runtime.admission import Admission, UnfitWorker
from dmckp.runtime.clusters.tuning import keep_freed_memory
from dmckp.runtime.payload import Payload
from dmckp.runtime.watch import Watch
from dmckp.settings import own_code
from dmckp.version import __version__

if TYPE_CHECKING:
    from distributed import Future, Scheduler, Worker

_POLL_SECONDS = 1.0


class Dispatcher:
    """What whole jobs and the passes of one fit share: the workers, and the inputs that were sent to them."""

    def __init__(self, watch: Watch, cache_url: str, admission: Admission) -> None:
        self.watch, self.client = watch, watch.client
        self.workers = watch.workers()
        self.jobs_sent = 0  # the tasks of earlier jobs go first
        self._cache_url, self._admission = cache_url, admission
        self._payloads: dict[int | tuple[int, ...], tuple[object, Payload]] = {}
        self._id = uuid.uuid4().hex  # ends the keys of our tasks, on a cluster that others may use too
        self._has_restricted = False
        self._next_poll = time.monotonic() + _POLL_SECONDS
        self._check_present_workers()

    @property
    def threads(self) -> int:
        return max(sum(each["nthreads"] for each in self.workers.values()), 1)

    def close(self) -> None:
        for _, posted in self._payloads.values():
            if posted.url:
                files.remove(posted.url)
        self._payloads.clear()

    def submit(self, name: str, function: Callable[..., object], *futures: "Future") -> "Future":
        return self.client.submit(
            _Call(function, self._admission),
            *futures,
            key=f"{name}-{uuid.uuid4().hex}{self._id}",  # Dask would answer a known key with an old result or error
            priority=-self.jobs_sent,
            fifo_timeout=0,
            workers=self._allowed_workers(),
        )

    def _allowed_workers(self) -> list[str] | None:
        """Dask cannot exclude a worker, only list the others. `_poll` keeps that list up to date.

        With `allow_other_workers`, a barred worker, being idle, would steal the tasks and fail them over and over.
        """
        if not self.watch.barred:
            return None
        self._has_restricted = True
        self.workers = self.workers or self.watch.wait_for_workers()
        return list(self.workers)

    def _poll(self) -> None:
        self.workers = self.watch.poll()
        if self._has_restricted and self.workers:
            with suppress(OSError, RuntimeError, AttributeError):  # the next poll reports a lost scheduler
                self.client.run_on_scheduler(_allow_workers, list(self.workers), self._id)
        self._next_poll = time.monotonic() + _POLL_SECONDS

    def post(self, shared: object) -> Payload:
        identity = tuple(map(id, shared)) if isinstance(shared, tuple) else id(shared)
        if identity not in self._payloads:  # holding the object keeps its id from being reused
            self._payloads[identity] = shared, payload.post(shared, self._cache_url)
        return self._payloads[identity][1]

    def next_finished(self, finished: queue.Queue["Future"]) -> "Future":
        while True:
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                self._poll()
            else:
                self.watch.saw_result()
                if time.monotonic() > self._next_poll:  # workers come and go while results flow, too
                    self._poll()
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
        self.workers.pop(error.args[0], None)


class _Call:
    """A function with its arguments, hidden from Dask, which would search them for futures and hash them."""

    def __init__(self, function: Callable[..., object], admission: Admission) -> None:
        self.function, self.admission = own_code.pickled(function), admission

    def __call__(self, *more: object) -> object:
        from distributed import get_worker

        self.admission.check(get_worker().address)
        keep_freed_memory()
        return pickle.loads(self.function)(*more)


def _admit(admission: Admission, dask_worker: "Worker") -> None:
    admission.check(dask_worker.address)


def _allow_workers(addresses: list[str], pool_id: str, dask_scheduler: "Scheduler") -> None:
    """Runs on the scheduler: opens a pool's restricted tasks to these workers, and starts those that had none."""
    tasks = [task for key, task in dask_scheduler.tasks.items() if str(key).endswith(pool_id)]
    dask_scheduler.set_restrictions({task.key: addresses for task in tasks if task.worker_restrictions})
    stranded = {task.key: "processing" for task in tasks if task.worker_restrictions and task.state == "no-worker"}
    dask_scheduler.transitions(stranded, stimulus_id=f"allow-workers-{uuid.uuid4().hex}")
