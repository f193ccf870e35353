"""Keeping the numerical libraries to one thread."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import threadpoolctl

# Each library reads its own, once. Before macOS 15, nothing else limits Apple's Accelerate.
VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
_SINGLE_THREADED = 1  # BLAS_THREADING_SINGLE_THREADED


@contextmanager
def one_thread() -> Iterator[None]:
    with _thread_pools().limit(limits=1), _one_accelerate_thread():
        yield


@cache
def _thread_pools() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()


@contextmanager
def _one_accelerate_thread() -> Iterator[None]:
    """threadpoolctl does not know Accelerate. Its setting holds for the calling thread alone."""
    accelerate = _accelerate()
    if accelerate is None or not hasattr(accelerate, "BLASSetThreading"):  # new in macOS 15
        yield
        return
    before = accelerate.BLASGetThreading()
    accelerate.BLASSetThreading(_SINGLE_THREADED)
    try:
        yield
    finally:
        accelerate.BLASSetThreading(before)


@cache
def _accelerate() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(_ACCELERATE) if sys.platform == "darwin" else None
    except OSError:
        return None
