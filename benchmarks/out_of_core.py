"""Time and peak memory of fits whose kernels exceed every worker, on two workers of 2 GiB.

    python benchmarks/out_of_core.py [scaling] [both] [cube]      # all three by default

scaling  `dmckp fit` on 10,000, 30,000 and 100,000 rows of 20 categorical columns
both     one size in memory and out of core: the weights, and what the tiling costs
cube     EasyMKL and its SVM on an imported cube of 20,000 rows × 4 planes; needs 26 GB of disk in TMPDIR
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import dmckp

WORKERS = ["--workers", "2", "--memory-limit", "2GiB"]
BOTH_ROWS = 48_000  # its plane has more than 2³¹ entries
CUBE_ROWS = 20_000

FIT_CUBE = """
import sys
import numpy as np
from distributed import Client, LocalCluster
from dmckp import EasyMKL, MKLClassifier

with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="2GiB", host="127.0.0.1",
                  dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
    model = MKLClassifier("precomputed", EasyMKL(0.5), C=1, client=client).fit(sys.argv[1], np.load(sys.argv[2]))
    model.save(sys.argv[3])
"""


@dataclass
class Measured:
    seconds: float = 0.0
    peaks: dict[int, int] = field(default_factory=dict)  # by process id, the client's first
    read: dict[int, int] = field(default_factory=dict)

    def row(self) -> str:
        """A restarted worker would show as a third."""
        client, *workers = (f"{peak / 2**20:,.0f}" for peak in self.peaks.values())
        return f"{self.seconds:,.1f} | {client} | {', '.join(workers) or '-'}"


def measure(*arguments: object) -> Measured:
    """Run Python, and follow the kernel's own high-water mark of memory for it and each worker (Linux)."""
    start, measured = time.perf_counter(), Measured()
    client = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while client.poll() is None:
        try:
            workers = [child for child in client.children(recursive=True) if "spawn_main" in " ".join(child.cmdline())]
            for process in [client, *workers]:
                status = Path(f"/proc/{process.pid}/status").read_text()
                measured.peaks[process.pid] = 1024 * int(status.split("VmHWM:")[1].split()[0])
                measured.read[process.pid] = process.io_counters().read_chars
        except (psutil.Error, OSError, IndexError):  # it has just ended
            pass
        time.sleep(0.1)
    if client.returncode:
        sys.exit(f"Failed: {arguments}")
    measured.seconds = time.perf_counter() - start
    return measured


def rule_table(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Twenty columns of four values; three conjunctions decide, and 5% of the labels are flipped."""
    random = np.random.default_rng(seed)
    x = random.integers(4, size=(rows, 20))
    rule = ((x[:, 0] == 0) & (x[:, 1] <= 1)) | ((x[:, 2] == 1) & (x[:, 3] <= 2))
    rule |= (x[:, 4] <= 1) & (x[:, 5] >= 2) & (x[:, 6] != 0)
    table = pd.DataFrame(np.array(list("abcd"))[x], columns=[f"c{k}" for k in range(20)])
    return table, np.where(rule ^ (random.random(rows) < 0.05), "yes", "no")


def fit_table(folder: Path, rows: int, runtime: list[str]) -> tuple[Measured, dmckp.MKLClassifier]:
    table, labels = rule_table(rows, seed=0)
    table.assign(label=labels).to_csv(folder / "table.csv", index=False)
    settings = ["--target", "label", "--lam", "0.5", "--C", "1", "--out", folder / "model", "--cache", folder]
    measured = measure("-m", "dmckp", "fit", folder / "table.csv", *settings, *runtime, "--offline")
    return measured, dmckp.load_model(folder / "model")


def scaling(folder: Path) -> None:
    print(
        "| rows | s | client, MiB | workers, MiB | converged | accuracy on new rows |\n|---:|---:|---:|---:|---|---:|"
    )
    for rows in (10_000, 30_000, 100_000):
        measured, model = fit_table(folder, rows, WORKERS)
        print(f"| {rows:,} | {measured.row()} | {model.converged_} | {model.score(*rule_table(5000, seed=1)):.3f} |")


def both(folder: Path) -> None:
    print(f"| {BOTH_ROWS:,} rows | s | client, MiB | workers, MiB | weights differ by |\n|---|---:|---:|---:|---:|")
    routes = {
        "in memory, one process of 16 GiB": ["--workers", "0", "--memory-limit", "16GiB"],
        "out of core, one process of 2 GiB": ["--workers", "0", "--memory-limit", "2GiB"],
        "out of core, two workers of 2 GiB": WORKERS,
    }
    weights = []
    for name, runtime in routes.items():
        measured, model = fit_table(folder, BOTH_ROWS, runtime)
        weights.append(model.weights_)
        print(f"| {name} | {measured.row()} | {np.abs(weights[-1] - weights[0]).max():.0e} |")


def cube(folder: Path) -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(CUBE_ROWS, 10))
    np.save(folder / "labels.npy", (x[:, 0] * x[:, 1] + x[:, 2] > 0) ^ (random.random(CUBE_ROWS) < 0.05))
    gammas, norms = (0.03, 0.1, 0.3, 1.0), (x * x).sum(axis=1)
    planes = np.lib.format.open_memmap(folder / "rbf.npy", "w+", np.float64, (len(gammas), CUBE_ROWS, CUBE_ROWS))
    for rows in np.array_split(np.arange(CUBE_ROWS), 100):
        distances = np.maximum(norms[rows, None] + norms - 2 * x[rows] @ x.T, 0)
        planes[:, rows[0] : rows[-1] + 1] = np.exp(-np.multiply.outer(gammas, distances))
    del planes
    imported = measure("-m", "dmckp", "cube", "import", folder / "rbf.npy", "--cache", folder / "cubes")
    (folder / "rbf.npy").unlink()
    (path,) = (folder / "cubes").glob("*.zarr")
    measured = measure("-c", FIT_CUBE, path, folder / "labels.npy", folder / "model")
    model = dmckp.load_model(folder / "model")
    print("| import, s | fit, s | client, MiB | workers, MiB | GB read | converged | weights |\n|" + "---:|" * 7)
    read, weights = sum(measured.read.values()) / 1e9, model.weights_[0].round(3).tolist()
    print(f"| {imported.seconds:.0f} | {measured.row()} | {read:.0f} | {model.converged_} | {weights} |")


if __name__ == "__main__":
    parts = {"scaling": scaling, "both": both, "cube": cube}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
        print(flush=True)
