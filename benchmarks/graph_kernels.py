"""NCI1's Weisfeiler-Lehman kernels beside GraKeL's: python benchmarks/graph_kernels.py

It needs `pip install grakel`, and DMCKP_DATA. Both sides go from networkx graphs to the sum of rounds 0 to 5, on one
core, three times in turn.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import grakel
import numpy as np
from threadpoolctl import threadpool_limits

from dmckp import WeisfeilerLehman, catalogue
from dmckp.views.view import View

TABLE = catalogue.load("NCI1").table


def ours(assignment: bool) -> np.ndarray:
    family = WeisfeilerLehman(5, assignment)
    features = View(family).fit(TABLE).encode(TABLE)
    return family.levels(features, features).sum(axis=0)


def theirs(assignment: bool) -> np.ndarray:
    kind: Any = grakel.WeisfeilerLehmanOptimalAssignment if assignment else grakel.WeisfeilerLehman
    return kind(n_iter=5).fit_transform(list(grakel.graph_from_networkx(TABLE["graph"], "label")))


def timed(compute: Callable[[bool], np.ndarray], assignment: bool) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    kernel = compute(assignment)
    return time.perf_counter() - start, kernel


if __name__ == "__main__":
    with threadpool_limits(1):
        times: list[list[float]] = [[], []]
        for _ in range(3):
            (first, expected), (second, found) = timed(theirs, False), timed(ours, False)
            times[0].append(first)
            times[1].append(second)
        peer, own = map(statistics.median, times)
        print(f"GraKeL {peer:.2f} s, dmckp {own:.2f} s: {peer / own:.1f}×.")
        print(f"They differ by {np.abs(found - expected).max():g}.")
        TABLE = TABLE[:300]  # GraKeL's assignment kernel would take too long on all
        print(f"By assignment, on 300 graphs, they differ by {np.abs(ours(True) - theirs(True)).max():g}.")
