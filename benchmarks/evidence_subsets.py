"""What learning the evidence weights on subsets costs: python benchmarks/evidence_subsets.py

Each line is the first split of the conjunctive suite, on one core, with C chosen on the validation rows.
"""

import time

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from dmckp import Conjunctive, Evidence, catalogue
from dmckp.experiments.protocols import Protocol
from dmckp.fitting.grid import Grid
from dmckp.solver import svm
from dmckp.stack import KernelStack, source_of
from dmckp.views.view import View

SIZES = {"splice": (250, 500, 2000), "kr-vs-kp": (250, 500, 2000), "HIV-1": (250, 500, 2000, 4000)}


def main() -> None:
    print("| dataset | training rows | max_rows | seconds | test AUC, % |\n|---|---:|---:|---:|---:|")
    for name, sizes in SIZES.items():
        dataset = catalogue.load(name, offline=True)
        view, y = View(Conjunctive()).fit(dataset.table), 2.0 * dataset.labels - 1
        whole = KernelStack([source_of(view.family, view.encode(dataset.table))], identity=True)
        ((((train, valid),), (_, test)),) = Protocol(splits=1).split(dataset, 0)
        for size in sizes:
            start, stack = time.perf_counter(), whole.restrict(train)
            weights = Evidence(max_rows=size).learn(stack, y[train], 1.0, {}).weights
            seconds = time.perf_counter() - start
            v = svm(stack.combined(weights), y[train], np.array(Grid().C)).coefficients
            validated, tested = (
                [roc_auc_score(y[rows], scores) for scores in whole.restrict(train, rows).product(weights, v)]
                for rows in (valid, test)
            )
            print(f"| {name} | {len(train):,} | {size:,} | {seconds:.2f} | {100 * tested[np.argmax(validated)]:.2f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
