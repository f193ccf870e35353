"""dmckp beside its peers: `make bench`, or

    python benchmarks/speed/compare.py PEERS_PYTHON [WORK...]

The works are protocol, easymkl, rmkl, mkl-d30, svm, search, avx2, first-fit, catboost, multiclass and workers.
Each time is the median of three; but a side that takes more seconds than LONGEST_REPEATED runs once.

Each side runs in a process of its own, on one core, with the same rows, grids and tolerance. Imports and
compilation are outside the times; building the kernels is inside. Memory is the process's peak, and in
brackets what it held before the work began (Linux).
The datasets come from DMCKP_DATA, or from the download cache after `dmckp datasets fetch`.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import commands
import numpy as np
import pandas as pd
from ours import one_split

from dmckp import catalogue
from dmckp.kernels import Conjunctive, Features
from dmckp.learners.measures import squared_radii
from dmckp.runtime.warm_up import warm_up
from dmckp.solver import hard_margin
from dmckp.stack import FeatureSource, KernelStack

LARGE_SETS = ["flare", "car", "dna-bin", "splice", "kr-vs-kp", "mushroom", "nursery"]  # libsvm is far slower on HIV-1
MOST_DIFFERENCE = 0.006  # in the test score: near-ties on the validation rows may fall either way
Side = dict[str, Any]
disagreements: list[str] = []


def measure(python: str, module: str, work: str, data: dict[str, Any], **environment: str) -> Side:
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

    def once() -> Side:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(f"{folder}/input.npz", **data)
            done = subprocess.run(
                [python, Path(__file__).with_name(f"{module}.py"), work, f"{folder}/input.npz"],
                env=os.environ | threads | environment,
                preexec_fn=lambda: os.sched_setaffinity(0, {max(os.sched_getaffinity(0))}),
                capture_output=True,
                text=True,
            )
        if done.returncode:
            sys.exit(f"{module} failed at {work}:\n{done.stderr}")
        return json.loads(done.stdout.splitlines()[-1])

    return commands.median_of(once)


def both(work: str, data: dict[str, Any]) -> tuple[Side, Side]:
    return measure(sys.argv[1], "peers", work, data), measure(sys.executable, "ours", work, data)


def split_of(suite: str, name: str) -> dict[str, Any]:
    """The encoded rows and the split that dmckp's run will use."""
    (study,), dataset = one_split(suite, name, ["average"]).studies, catalogue.load(name, offline=True)
    view = study.specs(dataset)[0][1].views[0].fit(dataset.table)
    x, (((train, valid),), (_, test)) = view.encode(dataset.table).matrix, *study.protocol.split(dataset, 0)
    x = x if isinstance(x, np.ndarray) else x.toarray().astype(np.float32)
    rows = {"train": train, "valid": valid, "test": test}
    return {"name": name, "x": x, "y": dataset.labels, "degrees": len(view.family.names), **rows}


def show(name: str, peer: Side, ours: Side, agreement: str, agrees: bool) -> None:
    times = f"{peer['seconds']:.2f} | {ours['seconds']:.3f} | {peer['seconds'] / ours['seconds']:.1f}×"
    peaks = [f"{side['peak'] / 2**20:,.0f} ({side['idle'] / 2**20:,.0f})" for side in (peer, ours)]
    memory = f"{peaks[0]} | {peaks[1]} | {peer['peak'] / ours['peak']:.1f}×"
    print(f"| {name} | {times} | {memory} | {agreement} |", flush=True)
    disagreements.extend([] if agrees else [f"{name}: {peer['scores']} against {ours['scores']}"])


def by_scores(work: str, suite: str, names: list[str]) -> None:
    totals = np.zeros(2)
    for name in names:
        peer, ours = both(work, split_of(suite, name))
        difference = max(abs(score - ours["scores"][method]) for method, score in peer["scores"].items())
        show(name, peer, ours, f"scores within {difference:.0e}", difference <= MOST_DIFFERENCE)
        totals += peer["seconds"], ours["seconds"]
    print(f"| total | {totals[0]:.2f} | {totals[1]:.3f} | {totals[0] / totals[1]:.1f}× | | | | |")


def rmkl() -> None:
    for name in ("tic-tac-toe", "car"):
        data = split_of("conjunctive", name)
        peer, ours = both("rmkl", data)
        features, y = Features.from_bits(data["x"][data["train"]]), 2.0 * data["y"][data["train"]] - 1
        stack = KernelStack([FeatureSource(Conjunctive().resolved(features), features)], identity=True)
        radii, found = squared_radii(stack, {})[0], [np.array(side["scores"]["weights"]) for side in (peer, ours)]
        theirs, own = (2 / hard_margin(stack.combined(mu), y, mu @ radii).squared for mu in found)
        show(name, peer, ours, f"objective {own:.2f}, against {theirs:.2f}", own <= theirs * (1 + 1e-3))


def halves(name: str, rows: int) -> dict[str, Any]:
    """The lower half of the classes against the upper, on standardised columns, with γ = 1 / columns and C = 10."""
    dataset = catalogue.load(name, offline=True)
    x, y = dataset.table.to_numpy()[:rows], (2 * dataset.labels[:rows] >= len(dataset.classes)).astype(int)
    return {"x": (x - x.mean(axis=0)) / x.std(axis=0), "y": y, "gamma": 1 / x.shape[1], "C": 10.0}


def svm() -> None:
    ratios = []
    for name, rows in (("satimage", 5000), ("usps", 7000), ("pendigits", 10_000), ("letter", 15_000)):
        data = halves(name, rows)
        peers = {work: measure(sys.argv[1], "peers", work, data) for work in ("libsvm", "intelex")}
        best, ours = min(peers, key=lambda work: peers[work]["seconds"]), measure(sys.executable, "ours", "svm", data)
        theirs, own = peers["libsvm"]["scores"], ours["scores"]
        apart = abs(theirs["bias"] - own["bias"])
        agrees = apart < 0.01 and abs(theirs["support"] - own["support"]) <= 0.02 * own["support"]
        show(f"{name}, {rows:,} rows ({best})", peers[best], ours, f"bias within {apart:.0e}", agrees)
        ratios.append(peers[best]["seconds"] / ours["seconds"])
    print(f"| geometric mean | | | {np.exp(np.log(ratios).mean()):.1f}× | | | | |")


def search() -> None:
    """`MKLClassifierCV()` on six numbers and four categories with 5% label noise; the first release is the peer."""
    random = np.random.default_rng(0)
    data = {"numbers": (x := random.normal(size=(5000, 6))), "codes": (codes := random.integers(4, size=(5000, 4)))}
    data["y"] = (x[:, 0] * x[:, 1] + x[:, 2] * (codes[:, 0] < 2) + (codes[:, 1] == 0) > 0) ^ (
        random.random(5000) < 0.05
    )
    peer, ours = (measure(sys.executable, "search", "search", data, **each) for each in (commands.first_release(), {}))
    apart = abs(peer["scores"]["best"] - ours["scores"]["best"])
    show("5,000 mixed rows", peer, ours, f"best scores within {apart:.0e}", apart <= MOST_DIFFERENCE)


def avx2() -> None:
    """Compiled for AVX2 in the peer's place, with BLAS held to it too; and for this processor in ours."""
    if "avx512f" not in Path("/proc/cpuinfo").read_text():
        print("This processor has no AVX-512 to compare with.")
        return
    commands.python("-m", "dmckp.runtime.warm_up", **commands.AVX2)
    works = [("protocol", name, split_of("conjunctive", name)) for name in ("splice", "nursery")]
    works += [("mkl-d30", "satimage", split_of("multiclass", "satimage")), ("svm", "letter", halves("letter", 15_000))]
    for work, name, data in [*works, ("auto", "satimage", halves("satimage", 3000))]:
        narrow, wide = (measure(sys.executable, "ours", work, data, **each) for each in (commands.AVX2, {}))
        apart = max(abs(value - wide["scores"][key]) for key, value in narrow["scores"].items() if key != "support")
        show(f"{work}, {name}", narrow, wide, f"scores within {apart:.0e}", apart <= MOST_DIFFERENCE)


def agreeing(work: Callable[[], pd.Series], most: float) -> None:
    disagreements.extend([work.__name__] * int(work().mean() > most))


WORKS: dict[str, Callable[[], None]] = {
    "protocol": lambda: by_scores("protocol", "conjunctive", LARGE_SETS),
    "easymkl": lambda: by_scores("easymkl", "conjunctive", ["splice", "kr-vs-kp"]),
    "rmkl": rmkl,
    "mkl-d30": lambda: by_scores("mkl-d30", "multiclass", ["vehicle", "segment", "satimage"]),
    "svm": svm,
    "search": search,
    "avx2": avx2,
    "first-fit": commands.first_fit,
    "catboost": commands.catboost,
    "multiclass": lambda: agreeing(commands.multiclass, MOST_DIFFERENCE),
    "workers": lambda: agreeing(commands.workers, 1e-9),
}

if __name__ == "__main__":
    warm_up(print)
    for work in sys.argv[2:] or WORKS:
        print(f"\n| {work} | peer, s | dmckp, s | ratio | peer, MiB | dmckp, MiB | ratio | agreement |")
        print("|---|" + "---:|" * 6 + "---|")
        WORKS[work]()
    sys.exit("\n".join(["The answers differ:", *disagreements]) if disagreements else 0)
