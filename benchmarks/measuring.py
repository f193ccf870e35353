"""What a command takes: its time, and each of its processes' peak memory, CPU time and bytes read (Linux)."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

TWO_WORKERS = ["--workers", "2", "--memory-limit", "2GiB"]


class Usage(NamedTuple):
    seconds: float
    peaks: list[int]  # MiB: the command's own process first, then its workers. A restarted one would show as a third.
    cpu: list[float]
    read: int  # bytes
    output: str

    def __str__(self) -> str:
        cpu = [round(each, 1) for each in self.cpu]
        return f"{self.seconds:.1f} s, peaks of {self.peaks} MiB, CPU times of {cpu} s"


def measured(*arguments: object) -> Usage:
    """Of `dmckp ARGUMENTS`."""
    return of_python("-m", "dmckp", *arguments)


def of_python(*arguments: object) -> Usage:
    """Processes are looked at five times a second. The peaks are the kernel's own high-water marks."""
    start, seen, read = time.perf_counter(), dict[int, tuple[int, float]](), 0
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    command = psutil.Popen([sys.executable, *map(str, arguments)], text=True, **pipes)
    while True:
        with contextlib.suppress(psutil.Error, OSError, IndexError):  # one has just ended
            workers = [child for child in command.children() if "spawn_main" in " ".join(child.cmdline())]
            for process in [command, *workers]:
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
                seen[process.pid] = peak, sum(process.cpu_times()[:2])
            # A parent's count takes in those of its ended children, so only living processes are summed.
            read = max(read, sum(process.io_counters().read_chars for process in [command, *workers]))
        with contextlib.suppress(subprocess.TimeoutExpired):
            output = command.communicate(timeout=0.2)[1]
            break
    if command.returncode:
        sys.exit(output)
    peaks, cpu = map(list, zip(*seen.values(), strict=True))
    return Usage(time.perf_counter() - start, peaks, cpu, read, output)
