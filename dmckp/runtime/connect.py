"""From the runtime options to a pool."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from dmckp.errors import DmckpError, InputError
from dmckp.runtime.dask_pool import DaskPool
from dmckp.runtime.jobs import Pool
from dmckp.runtime.options import LEAST_MEMORY, RuntimeOptions, resources_within
from dmckp.runtime.warm_up import warm_up

_LOCAL_SETTINGS = {
    # The profiler and the idle checks would wake up, and take the interpreter's lock, all the time.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.nanny.pre-spawn-environ": {
        # Dask's own setting hands freed memory back at once, and every small solve then pays for fresh pages.
        "MALLOC_TRIM_THRESHOLD_": 96 << 20,
        "MALLOC_MMAP_THRESHOLD_": 32 << 20,
        "OMP_NUM_THREADS": 1,
        "OPENBLAS_NUM_THREADS": 1,
    },
}


@contextmanager
def open_pool(options: RuntimeOptions, say: Callable[[str], None], solver: str = "compiled") -> Iterator[Pool]:
    warm_up(say)
    if options.workers == 0 and not options.scheduler:
        yield Pool(resources_within(options.limit, solver))
        return
    with ExitStack() as started:
        client = _join(options.scheduler, started) if options.scheduler else _start_local(options, started)
        say(f"Dashboard: {client.dashboard_link}")
        yield started.enter_context(closing(pool_on(client, options, solver)))


def pool_on(client: Any, options: RuntimeOptions, solver: str) -> DaskPool:
    if not hasattr(client, "scheduler_info"):
        raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
    warm_up(lambda _: None)
    limit = options.limit if options.memory_limit else max(task_memory(client) or options.limit, LEAST_MEMORY)
    return DaskPool(client, resources_within(limit, solver), options.cache_url)


def task_memory(client: Any) -> int:
    """The least memory that a task has on any of the client's workers; 0 if none has a limit."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return min((each["memory_limit"] // each["nthreads"] for each in workers if each["memory_limit"]), default=0)


def _start_local(options: RuntimeOptions, started: ExitStack) -> Any:
    import dask
    from distributed import Client, LocalCluster

    started.enter_context(dask.config.set(_LOCAL_SETTINGS))
    cluster = LocalCluster(
        n_workers=options.worker_count,
        threads_per_worker=1,
        memory_limit=options.limit,
        host="127.0.0.1",  # without these Dask listens on every interface, and probes an outside address
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    )
    return started.enter_context(Client(started.enter_context(cluster), set_as_default=False))


def _join(address: str, started: ExitStack) -> Any:
    from distributed import Client

    try:
        return started.enter_context(Client(address, timeout=10, set_as_default=False))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise DmckpError(f"Cannot reach a Dask scheduler at {address} ({error}). Check the address.") from None
