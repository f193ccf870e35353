"""One side of one comparison, in a process of its own: `python MODULE.py WORK INPUT.npz` prints JSON."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

# A work imports and warms up whatever it needs, and returns the function to time. That returns the scores.
Timed = Callable[[], dict[str, Any]]
Work = Callable[[Mapping[str, np.ndarray]], Timed]

CONJUNCTIVE_COSTS = [10.0**k for k in range(-1, 5)]
MULTICLASS_COSTS = [2.0**k for k in range(-2, 9)]
LAMBDAS = [k / 10 for k in range(10, -1, -1)]


def _memory(kind: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{kind}:")[1].split()[0])


def serve(works: Mapping[str, Work]) -> None:
    timed = works[sys.argv[1]](dict(np.load(sys.argv[2])))
    idle, start = _memory("VmRSS"), time.perf_counter()
    scores = timed()
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "peak": _memory("VmHWM"), "idle": idle, "scores": scores}))
