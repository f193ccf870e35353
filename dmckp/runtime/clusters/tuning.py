"""Dask's settings for every worker that we start."""

SETTINGS = {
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


def as_environment() -> dict[str, str]:
    """The same settings, as the variables from which Dask reads them on another machine."""
    return {"DASK_" + key.upper().replace(".", "__").replace("-", "_"): str(value) for key, value in SETTINGS.items()}
