"""What a command takes: its time, and each of its processes' peak memory and CPU time."""

import contextlib
import subprocess
import sys
import time
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    peaks: list[int]  # MiB: the command's own process first, then its workers
    cpu: list[float]
    output: str

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s, peaks of {self.peaks} MiB, CPU times of {[round(each, 1) for each in self.cpu]} s"
        )


def measured(*arguments: object) -> Usage:
    """Of `dmckp ARGUMENTS`, sampled ten times a second."""
    start, peaks, cpu = time.perf_counter(), dict[int, int](), dict[int, float]()
    command = psutil.Popen([sys.executable, "-m", "dmckp", *map(str, arguments)], stderr=subprocess.PIPE, text=True)
    while command.poll() is None:
        with contextlib.suppress(psutil.Error):
            for process in [command, *command.children(recursive=True)]:
                peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss >> 20)
                cpu[process.pid] = sum(process.cpu_times()[:2])
        time.sleep(0.1)
    output = command.stderr.read()
    if command.returncode:
        sys.exit(output)
    busy = [pid for pid in peaks if pid == command.pid or cpu[pid] > 0.5]
    return Usage(time.perf_counter() - start, [peaks[pid] for pid in busy], [cpu[pid] for pid in busy], output)
