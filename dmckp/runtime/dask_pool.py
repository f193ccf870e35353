"""Running jobs, and the tile passes of large fits, on Dask workers."""

import dataclasses
import queue
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dmckp.errors import DmckpError
from dmckp.runtime import files, parcel
from dmckp.runtime.jobs import Job, Outcome, Pool, run_here, run_part, run_reduction
from dmckp.runtime.parcel import Parcel
from dmckp.stack import Executor, Resources


class DaskPool(Pool, Executor):
    def __init__(self, client: Any, resources: Resources, cache_url: str) -> None:
        super().__init__(dataclasses.replace(resources, executor=self))
        self.client, self.cache_url = client, cache_url
        self._worker_resources = resources
        self._parcels: dict[Any, tuple[Any, Parcel, Any]] = {}
        self._running: dict[Any, Job] = {}
        self._finished: queue.Queue[Any] = queue.Queue()
        self._submitted = 0
        self._threads = self._count_threads()

    @property
    def has_room(self) -> bool:
        """Enough to keep all workers busy; more would only pile up unreduced results."""
        return not self._waiting and len(self._running) < 3 * self._threads + 2

    def submit(self, job: Job) -> None:
        if job.plane_bytes > self._worker_resources.for_training_plane:
            self._waiting.append(job)
            return
        self._submitted += 1
        shared, resources = self._post(job.shared), self._worker_resources
        # A key of its own for each submission: Dask would answer a known key with an old result or error.
        name = f"{job.key}-{uuid.uuid4().hex[:8]}"
        submit = partial(self.client.submit, priority=-self._submitted, fifo_timeout=0)
        if len(job.parts) == 1:
            future = submit(_Call(_whole, job.parts[0], job.reduce, resources), shared, key=f"job-{name}")
        else:
            parts = [
                submit(_Call(_part, part, resources), shared, key=f"part-{name}-{k}")
                for k, part in enumerate(job.parts)
            ]
            future = submit(_Call(_reduction, job.reduce), shared, *parts, key=f"reduce-{name}")
        self._running[future] = job
        future.add_done_callback(self._finished.put)

    def next_outcome(self) -> Outcome:
        if self._waiting and self._finished.empty():
            return run_here(self._waiting.popleft(), self.resources)
        while True:
            try:
                future = self._finished.get(timeout=2)
                break
            except queue.Empty:
                self._threads = self._count_threads()
        job = self._running.pop(future)
        try:
            return Outcome(job, *future.result())
        except Exception as error:
            self._check_scheduler()
            return Outcome(job, None, 0.0, error)

    def map(self, function: Callable[..., Any], shared: Any, tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
        posted = self._post(shared)
        calls = [_Call(_tile_task, function, task) for task in tasks]
        return self.client.gather([self.client.submit(call, posted, key=f"tiles-{uuid.uuid4().hex}") for call in calls])

    def close(self) -> None:
        if self._running and self.client.status == "running":
            self.client.cancel(list(self._running))
        for _, posted, _ in self._parcels.values():
            if posted.url:
                files.remove(posted.url)
        self._parcels.clear()

    def _post(self, shared: Any) -> Any:
        """A future of the parcel, which the scheduler can make again if its worker dies."""
        identity = tuple(map(id, shared)) if isinstance(shared, tuple) else id(shared)
        if identity not in self._parcels:  # holding the object keeps its id from being reused
            posted = parcel.post(shared, self.cache_url)
            future = self.client.submit(_Call(_same, posted), key=f"parcel-{uuid.uuid4().hex}")
            self._parcels[identity] = shared, posted, future
        return self._parcels[identity][2]

    def _count_threads(self) -> int:
        self._check_scheduler()
        return max(sum(self.client.nthreads().values()), 1)

    def _check_scheduler(self) -> None:
        if self.client.status != "running":
            raise DmckpError("The scheduler was lost. Finished work is stored: run the same command again.")


class _Call:
    """A function with its arguments, hidden from Dask, which would search them for futures and hash them."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self, *more: Any) -> Any:
        return self.function(*self.arguments, *more)


def _same(posted: Parcel) -> Parcel:
    return posted


def _part(part: Any, resources: Resources, shared: Parcel) -> tuple[Any, float]:
    return run_part(part, shared.open(), resources)


def _reduction(reduce: Any, shared: Parcel, *timed: tuple[Any, float]) -> tuple[Any, float]:
    return run_reduction(reduce, shared.open(), list(timed))


def _whole(part: Any, reduce: Any, resources: Resources, shared: Parcel) -> tuple[Any, float]:
    return _reduction(reduce, shared, _part(part, resources, shared))


def _tile_task(function: Callable[..., Any], task: tuple[Any, ...], shared: Parcel) -> Any:
    return function(shared.open(), *task)
