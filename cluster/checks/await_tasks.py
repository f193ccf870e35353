"""Wait until the worker on a host has ended a few tasks: python await_tasks.py SCHEDULER HOST"""

import sys
import time

from distributed import Client, Worker


def ended(dask_worker: Worker) -> int:
    return dask_worker.state.executed_count


if __name__ == "__main__":
    with Client(sys.argv[1]) as client:
        (address,) = (each for each in client.nthreads() if f"//{sys.argv[2]}:" in each)
        first, deadline = client.run(ended, workers=[address])[address], time.monotonic() + 120
        while client.run(ended, workers=[address])[address] < first + 3:
            if time.monotonic() > deadline:
                sys.exit(f"{address} got no tasks.")
            time.sleep(0.05)
