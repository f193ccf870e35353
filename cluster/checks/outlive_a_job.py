"""Keep a SLURM profile's only worker busy until another job has taken over from it."""

import os
import sys
import time
from contextlib import ExitStack

from dmckp.runtime import clusters
from dmckp.runtime.options import RuntimeOptions

if __name__ == "__main__":
    jobs: set[str] = set()
    deadline = time.monotonic() + 120
    with ExitStack() as started:
        client = clusters.connect(RuntimeOptions(cluster=sys.argv[1]), started).client
        while len(jobs) < 2:
            if time.monotonic() > deadline:
                sys.exit("FAILED: the job was not replaced")
            jobs.add(client.submit(os.getenv, "SLURM_JOB_ID", pure=False).result(timeout=120))
            time.sleep(0.2)
    print("ok: a job that reached its wall time was replaced")
