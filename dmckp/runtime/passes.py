"""The tasks of one fit, which the client drives, on Dask workers."""

import math
import queue
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from dmckp.runtime.admission import UnfitWorker
from dmckp.runtime.payload import NotAtHand, Payload
from dmckp.runtime.threads import one_thread
from dmckp.stack import Executor

if TYPE_CHECKING:
    from dmckp.runtime.dask_pool import DaskPool

LEAST_SENT = 0.04  # seconds of work. Sending a task and fetching its result take about a tenth of that.
_LONGEST_BATCH = 2.0  # seconds


@dataclass(eq=False)
class _Batch:
    work: Callable[[Payload], list[Any] | None]
    shared: Payload
    future: Any = None


class Passes(Executor):
    """Each worker has one batch at a time, so that none waits behind a long one while another worker is idle."""

    def __init__(self, pool: "DaskPool") -> None:
        self.pool = pool
        self._running: dict[Any, _Batch] = {}
        self._finished: queue.Queue[Any] = queue.Queue()
        self._sent: Counter[Payload] = Counter()

    def map(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[tuple[Any, ...]], seconds: float = math.inf
    ) -> list[Any]:
        if seconds < LEAST_SENT or not tasks:
            return super().map(function, shared, tasks)
        batches, sent, each = [], 0, seconds / len(tasks)
        while sent < len(tasks):
            while len(self._running) >= self.pool.threads:
                self._settle_one()
            # Batches shrink towards the end, so that all workers finish together.
            count = max(min((len(tasks) - sent) / self.pool.threads, _LONGEST_BATCH / each), LEAST_SENT / 2 / each, 1)
            batches.append(self._begin(function, shared, tasks[sent : (sent := sent + math.ceil(count))]))
        return self._results(batches)

    def start(
        self, function: Callable[..., Any], shared: Any, task: tuple[Any, ...], seconds: float
    ) -> Callable[[], Any]:
        if seconds < LEAST_SENT:
            return super().start(function, shared, task, seconds)
        batch = self._begin(function, shared, [task])
        return lambda: self._results([batch])[0]

    def _begin(self, function: Callable[..., Any], shared: Any, tasks: Sequence[tuple[Any, ...]]) -> _Batch:
        self._send(batch := _Batch(partial(_run_batch, function, tasks), self.pool.post(shared)))
        return batch

    def _send(self, batch: _Batch) -> None:
        """A small input goes with the first batches alone: the workers keep it."""
        self._sent[batch.shared] += 1
        shared = batch.shared.bare() if self._sent[batch.shared] > 2 * self.pool.threads else batch.shared
        batch.future = self.pool.call("tiles", partial(batch.work, shared))
        self._running[batch.future] = batch
        batch.future.add_done_callback(self._finished.put)

    def _settle_one(self) -> None:
        if batch := self._running.pop(self.pool.next_finished(self._finished), None):
            self._send_again_if_refused(batch)

    def _send_again_if_refused(self, batch: _Batch) -> None:
        if batch.future.status in ("error", "cancelled"):
            try:
                batch.future.result()
            except UnfitWorker as error:
                self.pool.bar(error)
                self._send(batch)
            except Exception:
                self._running.clear()
                self.pool.watch.workers()
                raise

    def _results(self, batches: list[_Batch]) -> list[Any]:
        while True:
            while any(batch.future in self._running for batch in batches):
                self._settle_one()
            try:
                found = self.pool.client.gather([batch.future for batch in batches])
            except UnfitWorker:  # a result was lost with its worker, and Dask gave the task to a new one
                for batch in batches:
                    self._send_again_if_refused(batch)
                continue
            except Exception:
                self.pool.watch.workers()
                raise
            if not (missed := [batch for batch, results in zip(batches, found, strict=True) if results is None]):
                return [each for results in found for each in results]
            for batch in missed:
                self._sent[batch.shared] = 0
                self._send(batch)


def _run_batch(function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], shared: Payload) -> list[Any] | None:
    """None from a worker that lacks the input. Dask would log an error."""
    try:
        content = shared.open()
    except NotAtHand:
        return None
    with one_thread():
        return [function(content, *task) for task in tasks]
