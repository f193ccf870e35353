"""Time one split of linear, validation, average and easymkl against the same protocol on libsvm.

    python benchmarks/against_svc.py [DATASET ...]      # splice and kr-vs-kp by default

Both sides use one core, the same split and grids, and start from the table with no cached kernel. dmckp's
time includes writing its cube and its results. Imports and compilation are outside both times.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import svc_protocol
from threadpoolctl import threadpool_limits

from dmckp.data import catalogue
from dmckp.data.dataset import Dataset
from dmckp.experiments import experiment, runner
from dmckp.experiments.plan import make_plan
from dmckp.experiments.protocols import Protocol
from dmckp.runtime.options import RuntimeOptions

METHODS = ["linear", "validation", "average", "easymkl"]
MOST_DIFFERENCE = 0.005  # in test AUC: near-ties on the validation rows may fall either way


def with_dmckp(dataset: Dataset) -> dict[str, float]:
    declared = experiment.load("conjunctive").narrowed([dataset.name], METHODS, splits=1)
    with tempfile.TemporaryDirectory() as folder:
        plan = make_plan(declared, RuntimeOptions(workers=0, cache=f"{folder}/cubes"), lambda _: dataset)
        return runner.run(plan, Path(folder) / "results").scores().set_index("method")["score"].to_dict()


def with_svc(dataset: Dataset) -> dict[str, float]:
    ((fold,), (_, test)), *_ = Protocol(splits=1).split(dataset, seed=0)
    bits = pd.get_dummies(dataset.table).to_numpy(np.float32)
    return svc_protocol.run(bits, dataset.labels, fold.train, fold.held_out, test)


def main(names: list[str]) -> None:
    with_dmckp(catalogue.load("monks-1"))  # loads the compiled code
    print("| dataset | SVC, s | dmckp, s | ratio | greatest difference in AUC |\n|---|---:|---:|---:|---:|")
    for name in names:
        dataset = catalogue.load(name, offline=True)
        scores, seconds = [], []
        for side in (with_svc, with_dmckp):
            start = time.perf_counter()
            with threadpool_limits(1):
                scores.append(side(dataset))
            seconds.append(time.perf_counter() - start)
        difference = max(abs(scores[0][method] - scores[1][method]) for method in METHODS)
        print(f"| {name} | {seconds[0]:.1f} | {seconds[1]:.2f} | {seconds[0] / seconds[1]:.1f}× | {difference:.1e} |")
        if difference > MOST_DIFFERENCE:
            sys.exit(f"The scores on {name} differ: {scores}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["splice", "kr-vs-kp"])
