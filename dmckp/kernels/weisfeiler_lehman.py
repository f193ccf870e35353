"""The Weisfeiler-Lehman subtree kernels for graphs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from dmckp.kernels.dots import add_shared_keys
from dmckp.kernels.family import Bins
from dmckp.kernels.features import Features
from dmckp.kernels.structures import Parts, StructureFamily, Words, counted_parts, mixed
from dmckp.settings.validation import Flag, number

_LONGEST_SPELT = 120


@dataclass
class WeisfeilerLehman(StructureFamily):
    """Kernels that compare the subtree patterns of two graphs after d = 0, 1, ... rounds (Shervashidze et al., 2011).

    In each round, a node's label is joined by the labels of its edges and neighbours. With x_p and z_p nodes of the
    pattern p, kernel d is Σ x_p z_p; or by optimal assignment Σ min(x_p, z_p) (Kriege, Giscard and Wilson, 2016).

    It reads one column of networkx graphs, or of SMILES, for which it needs RDKit.

    Parameters
    ----------
    max_degree
        The number of rounds.
    assignment
        Match each node with just one other. This most often does better than counts.
    node_label
        The attribute that holds a node's label. Those that lack one have the same.
    edge_label
        The same, for edges.
    attributes
        A node attribute that holds a number, or a vector. The kernel is then summed over copies of the graph, whose
        labels also say in which bin one of the numbers lies.
    bins
        For each number, at its quantiles among the training nodes.
    projections
        If not 0, hash the numbers: so many random mixtures are binned in their place (Morris et al., 2016).
    identity
        Add the identity kernel.
    """

    kind = "weisfeiler-lehman"
    encoding_settings = ("node_label", "edge_label", "attributes", "bins", "projections")
    max_degree: Annotated[int, number(0, 100, whole=True)] = 5
    assignment: Flag = True
    node_label: str = "label"
    edge_label: str = "label"
    attributes: str | None = None
    bins: Bins = 4
    projections: Annotated[int, number(0, 1000, whole=True)] = 0
    identity: bool = False

    @property
    def names(self) -> list[str]:
        return [f"round {d}" for d in range(self.max_degree + 1)]

    def levels(self, left: Features, right: Features) -> np.ndarray:
        planes, a = np.zeros((len(self.names), len(left), len(right))), _Graphs(left)
        b = a if right is left else _Graphs(right)
        for plane, ours, theirs in zip(planes, a.rounds(), b.rounds(), strict=False):
            add_shared_keys((a.rows, ours), (b.rows, theirs), plane, self.assignment)
        return planes

    def own(self, features: Features) -> np.ndarray:
        graphs, sizes = _Graphs(features), np.zeros((len(self.names), len(features), 1))
        for size, patterns in zip(sizes, graphs.rounds(), strict=False):
            keys = patterns + mixed(graphs.rows)  # each graph's are its own, so all can stand in one column
            add_shared_keys((graphs.rows, keys), (0 * graphs.rows, keys), size, self.assignment)
        return sizes[..., 0]

    def parts(self, support: Features, coefficients: np.ndarray, words: Words, of: Features) -> Iterator[Parts]:
        """By counts, each occurrence of a pattern adds its weight. By assignment, the first, second, ... differ."""
        graphs = _Graphs(support.followed_by(of))
        for d, (name, keys) in enumerate(zip(self.names, graphs.rounds(), strict=False)):
            ranks = _earlier(keys + mixed(graphs.rows)) * self.assignment
            spell = partial(graphs.spelt, rounds=d, words=words, ranks=ranks)
            yield counted_parts(name, graphs.rows, keys + mixed(ranks), coefficients[d], np.ones(len(keys)), spell)


class _Graphs:
    """A node's record is (0, 0, label). That of an edge, in one direction, is (from, to, label), counted from 1."""

    def __init__(self, features: Features) -> None:
        rows, records = features.records(3)
        is_node = records[:, 0] == 0
        self.rows, self.labels, edges = rows[is_node], records[is_node, 2], records[~is_node]
        before = np.searchsorted(self.rows, rows[~is_node]) - 1
        self.tails, self.heads, self.edge_labels = edges[:, 0] + before, edges[:, 1] + before, edges[:, 2]

    def rounds(self) -> Iterator[np.ndarray]:
        """Each node's pattern, as a hash."""
        patterns, edges = mixed(self.labels), mixed(mixed(self.edge_labels))
        while True:
            yield patterns
            sums = mixed(patterns)
            np.add.at(sums, self.tails, mixed(patterns[self.heads] + edges))
            patterns = mixed(sums)

    def spelt(self, node: int, rounds: int, words: Words, ranks: np.ndarray) -> str:
        text = self._unfolded(node, rounds, words, -1)
        text = text if len(text) <= _LONGEST_SPELT else text[: _LONGEST_SPELT - 1] + "…"
        return text + f", {ranks[node] + 1} times" * bool(ranks[node])

    def _unfolded(self, node: int, rounds: int, words: Words, parent: int) -> str:
        """Such as N(=O, -O, -C): the way back is left out."""
        branches = Counter(
            words.get(self.edge_labels[k], "?") + self._unfolded(self.heads[k], rounds - 1, words, node)
            for k in (np.flatnonzero((self.tails == node) & (self.heads != parent))[:8] if rounds else ())
        )
        inner = ", ".join(text + f" ×{count}" * (count > 1) for text, count in sorted(branches.items()))
        return (words.get(self.labels[node], "?") or "•") + f"({inner})" * bool(inner)


def _earlier(keys: np.ndarray) -> np.ndarray:
    """How many equal keys precede each."""
    order, ranks = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks
