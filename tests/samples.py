"""Each kind of kernel, as the package makes it and as the oracles do."""

from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from dmckp.kernels import RBF, Conjunctive, Family, Features, Polynomial
from dmckp.stack import ArraySource, FeatureSource, KernelStack, Resources
from tests import oracles

KINDS = ("one-hot", "uneven", "polynomial", "rbf")
DEGREES = 5
GAMMAS = [0.05, 0.1, 0.3, 1.0, 3.0]


class Sample(NamedTuple):
    family: Family
    features: Features
    planes: np.ndarray
    y: np.ndarray

    def stack(self, identity=False, **resources):
        return KernelStack([FeatureSource(self.family, self.features)], identity, Resources(**resources))


def sample(kind, n, seed=0):
    if kind in ("polynomial", "rbf"):
        rows = oracles.real_rows(n, seed=seed)
        if kind == "rbf":
            kernels = RBF(GAMMAS), Features.from_reals(rows), oracles.gaussian(rows, GAMMAS)
        else:
            kernels = Polynomial(DEGREES), Features.from_reals(rows, normalise=True), oracles.polynomial(rows, DEGREES)
    else:
        rows = oracles.one_hot_rows(n, 12, seed=seed) if kind == "one-hot" else oracles.uneven_rows(n, 24, seed)
        kernels = Conjunctive(DEGREES), Features.from_bits(rows), oracles.conjunctive(rows, DEGREES)
    return Sample(*kernels, oracles.noisy_labels(rows, seed=seed + 1))


def stack_of(planes, identity=False, **resources):
    return KernelStack([ArraySource(planes)], identity, Resources(**resources))


def kernel_of(matrix, **resources):
    return stack_of([matrix], **resources).combined(np.ones(1))


def omics(count=120, seed=0):
    """Three views by name, and a target by id. The first two columns of `rna` and the first of `protein` tell of it."""
    random = np.random.default_rng(seed)
    ids = pd.Index([f"P{k:03}" for k in range(count)], name="sample")
    widths = {"rna": 40, "protein": 20, "noise": 60}
    views = {name: pd.DataFrame(random.normal(size=(count, p)), ids).add_prefix(name[0]) for name, p in widths.items()}
    level = views["rna"]["r0"] + views["rna"]["r1"] + views["protein"]["p0"] + random.normal(0, 0.2, count)
    return views, level.rename("level")


def structures(kind, count=80, seed=0):
    """Objects of which every other has a telling part: a triangle of N, the motif GATTACA, or (VP (V sleeps))."""
    random, has, objects = np.random.default_rng(seed), np.arange(count) % 2 == 1, []
    for is_marked in has:
        if kind == "graph":
            objects.append(graph := nx.random_labeled_tree(8, seed=int(random.integers(1 << 30))))
            graph.add_edges_from([(0, 8), (8, 9), (9, 10)] + [(8, 10)] * int(is_marked))
            nx.set_node_attributes(graph, {k: "N" if k > 7 else str(random.choice(["C", "O"])) for k in graph}, "label")
        elif kind == "sequence":
            text, at = "".join(random.choice(list("ACGT"), 30)), random.integers(23)
            objects.append(text[:at] + "GATTACA" + text[at + 7 :] if is_marked else text)
        else:
            first, second = ("sleeps", f"w{random.integers(30)}")[:: 1 if is_marked else -1]
            objects.append(f"(S (NP (D the) (N {second})) (VP (V {first})))")
    return objects, has
