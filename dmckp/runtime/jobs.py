"""Units of work, and running them in this process."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dmckp.errors import OUT_OF_MEMORY, DmckpError, reason_for
from dmckp.runtime.threads import one_thread
from dmckp.settings.plugins import described
from dmckp.stack import Resources

Part = Callable[[Any, Resources], Any]  # the job's shared input, and what the part may use
Reduction = Callable[[Any, list[Any]], Any]  # the same input, and the parts' results
Timed = tuple[Any, float]  # a result, and the seconds that it took


@dataclass(frozen=True, eq=False)
class Job:
    """Parts that may run anywhere, and a reduction of their results, in order, beside them."""

    key: str  # a hash of everything that the result depends on
    shared: Any  # the parts' large input; jobs that hold the same object send it once
    parts: Sequence[Part]
    reduce: Reduction
    seconds: float = 0.0  # estimated
    plane_bytes: int = 0  # if a part's plane fits no worker, several may share its tasks
    stored: bool = True  # whether its value may stand in for it later; a cube can be deleted meanwhile
    awaited: bool = True  # not so a cube that no fit will read


Steps = Generator[list[Job], list[Any], Any]  # yields jobs, is sent their values, and returns a result


class Outcome(NamedTuple):
    job: Job
    value: Any
    seconds: float  # summed over the parts
    error: Exception | None = None


def run_part(part: Part, shared: object, resources: Resources) -> Timed:
    """A part's result and seconds. With one BLAS thread, it is one core's work and rounds alike everywhere."""
    start = time.perf_counter()
    with one_thread():
        return part(shared, resources), time.perf_counter() - start


def run_reduction(reduce: Reduction, shared: object, timed: list[Timed]) -> Timed:
    start = time.perf_counter()
    value = reduce(shared, [result for result, _ in timed])
    return value, time.perf_counter() - start + sum(seconds for _, seconds in timed)


def run_here(job: Job, resources: Resources) -> Outcome:
    try:
        timed = [run_part(part, job.shared, resources) for part in job.parts]
        return Outcome(job, *run_reduction(job.reduce, job.shared, timed))
    except Exception as error:  # one failure must not end the other jobs
        return Outcome(job, None, 0.0, error)


def reason(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    if isinstance(error, OSError):
        return reason_for(error)
    return str(error) if isinstance(error, DmckpError) else described(error)


class Pool:
    """Takes jobs and gives back outcomes. This one works in the calling process."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._waiting: deque[Job] = deque()

    @property
    def threads(self) -> int:
        return 1

    @property
    def has_room(self) -> bool:
        return not self._waiting

    def submit(self, job: Job) -> None:
        self._waiting.append(job)

    def next_outcome(self) -> Outcome:
        return run_here(self._waiting.popleft(), self.resources)

    def run_all(self, jobs: Sequence[Job]) -> list[Any]:
        """The jobs' values, in order. A failure raises."""
        for job in jobs:
            self.submit(job)
        values = {}
        for _ in jobs:
            outcome = self.next_outcome()
            if outcome.error:
                raise outcome.error
            values[outcome.job] = outcome.value
        return [values[job] for job in jobs]

    def run_steps(self, steps: Steps) -> Any:
        try:
            jobs = next(steps)
            while True:
                jobs = steps.send(self.run_all(jobs))
        except StopIteration as end:
            return end.value

    def close(self) -> None:
        """Release what the pool holds."""
