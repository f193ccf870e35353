"""The subset-tree kernels for parse trees."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from dmckp.jit.compiler import compiled_leaf
from dmckp.jit.interrupts import heed_signals
from dmckp.kernels.dots import add_shared_keys
from dmckp.kernels.features import Features
from dmckp.kernels.structures import Parts, StructureFamily, Words, counted_parts, mixed
from dmckp.settings.validation import number

_LARGEST = 1e150  # a count that would overflow stops here


@dataclass
class Subtrees(StructureFamily):
    """Kernels that count the fragments of depth d = 1, 2, ... that two trees share (Collins and Duffy, 2001).

    A node of a fragment has all its children or none. Those of depth up to d at two nodes with one production number
    Δ_d = λ Π (1 + Δ_{d−1} at their children), and kernel d sums Δ_d − Δ_{d−1}. Kernel 0 counts the shared leaves.

    It reads one column of bracketed trees, such as "(S (NP it) (VP rains))".

    Parameters
    ----------
    max_degree
        The greatest depth.
    decay
        λ, a fragment's factor for each of its productions.
    identity
        Add the identity kernel.
    """

    kind = "subtrees"
    max_degree: Annotated[int, number(1, 100, whole=True)] = 5
    decay: Annotated[float, number(1e-3, 1)] = 0.4
    identity: bool = False

    @property
    def names(self) -> list[str]:
        return [f"depth {d}" for d in range(self.max_degree + 1)]

    def levels(self, left: Features, right: Features) -> np.ndarray:
        return self._shared(ours := _Trees(left), theirs := _Trees(right), theirs.rows, (ours.count, theirs.count))

    def own(self, features: Features) -> np.ndarray:
        trees = _Trees(features)
        trees.productions += mixed(trees.rows)  # each tree's are its own, so all can stand in one column
        return self._shared(trees, trees, 0 * trees.rows, (trees.count, 1))[..., 0]

    def parts(self, support: Features, coefficients: np.ndarray, words: Words, of: Features) -> Iterator[Parts]:
        """Of each depth, the fragments that have all there is down to it."""
        trees = _Trees(support.followed_by(of))
        keys, values, is_deep = mixed(trees.labels), np.ones(len(trees.rows)), np.ones(len(trees.rows), bool)
        for d, name in enumerate(self.names):
            if d:
                keys = trees.joined(keys, trees.productions)
                values = np.exp(trees.summed(np.log(values))) * np.where(trees.is_leaf, 1, self.decay)
                is_deep = trees.summed(is_deep) > 0
            nodes = np.flatnonzero(is_deep if d else trees.is_leaf)
            spell = partial(trees.spelt, nodes=nodes, depth=d, words=words)
            yield counted_parts(name, trees.rows[nodes], keys[nodes], coefficients[d], values[nodes], spell)

    def _shared(self, a: "_Trees", b: "_Trees", columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        planes = np.zeros((len(self.names), *shape))
        leaves = (a.rows[a.is_leaf], a.productions[a.is_leaf]), (columns[b.is_leaf], b.productions[b.is_leaf])
        add_shared_keys(*leaves, planes[0])
        # The other side's inner nodes by production; and for each of ours, the run of those that have its own.
        partners = np.flatnonzero(~b.is_leaf)[np.argsort(b.productions[~b.is_leaf], kind="stable")]
        firsts, lasts = (np.searchsorted(b.productions[partners], a.productions, side) for side in ("left", "right"))
        places = np.full(len(b.rows), -1)
        places[partners] = np.arange(len(partners))
        offsets = np.append(0, np.cumsum(lasts - firsts))
        deltas = np.empty((np.diff(offsets[a.roots]).max(initial=0), self.max_degree))
        ours = a.roots, a.starts, a.children, firsts, offsets
        _add_fragments(*ours, partners, b.starts, places[b.children], columns, float(self.decay), deltas, planes)
        return planes


class _Trees:
    """A node's record is (how far back its parent is, its label). A tree's come in the order of its text."""

    def __init__(self, features: Features) -> None:
        self.count, (self.rows, records) = len(features), features.records(2)
        self.roots, self.labels = np.searchsorted(self.rows, np.arange(self.count + 1)), records[:, 1]
        self.children = np.flatnonzero(records[:, 0])
        parents = self.children - records[self.children, 0]
        self.children, self.parents = (each[np.argsort(parents, kind="stable")] for each in (self.children, parents))
        self.starts = np.searchsorted(self.parents, np.arange(len(self.rows) + 1))  # of each node's children
        self.is_leaf = np.diff(self.starts) == 0
        symbols = mixed(2 * self.labels + self.is_leaf)  # a word is never the tag that is spelt like it
        self.productions = self.joined(symbols, symbols)

    def joined(self, of_children: np.ndarray, own: np.ndarray) -> np.ndarray:
        """A hash of each node's own key, and of its children's in their order."""
        sums, ranks = mixed(own), np.arange(len(self.children)) - self.starts[self.parents]
        np.add.at(sums, self.parents, mixed(of_children[self.children] + mixed(ranks)))
        return mixed(sums)

    def summed(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.parents, values[self.children], len(self.rows))

    def spelt(self, k: int, nodes: np.ndarray, depth: int, words: Words) -> str:
        label, children = words.get(self.labels[nodes[k]], "?"), self.children[slice(*self.starts[nodes[k] :][:2])]
        inner = [self.spelt(c, children, depth - 1, words) for c in range(len(children) if depth else 0)]
        return f"({label} {' '.join(inner)})" if inner else label


@compiled_leaf
def _add_fragments(
    roots: np.ndarray,
    starts: np.ndarray,
    children: np.ndarray,
    firsts: np.ndarray,
    offsets: np.ndarray,
    partners: np.ndarray,
    their_starts: np.ndarray,
    their_children: np.ndarray,
    columns: np.ndarray,
    decay: float,
    deltas: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Only nodes with one production are paired, children first. `their_children` are places among the partners."""
    depths, done = deltas.shape[1], 0
    for i in range(len(roots) - 1):
        base = offsets[roots[i]]
        for node in range(roots[i + 1] - 1, roots[i] - 1, -1):
            done = heed_signals(done, 64 * (offsets[node + 1] - offsets[node]))
            for k in range(offsets[node + 1] - offsets[node]):
                partner, at = partners[firsts[node] + k], offsets[node] - base + k
                for d in range(depths):
                    deltas[at, d] = decay
                for c in range(starts[node + 1] - starts[node]):
                    child = children[starts[node] + c]
                    place = their_children[their_starts[partner] + c] - firsts[child]
                    if 0 <= place < offsets[child + 1] - offsets[child]:
                        for d in range(1, depths):
                            deltas[at, d] = min(
                                deltas[at, d] * (1 + deltas[offsets[child] - base + place, d - 1]), _LARGEST
                            )
                shallower = 0.0
                for d in range(depths):
                    if deltas[at, d] <= shallower:
                        break
                    planes[d + 1, i, columns[partner]] += deltas[at, d] - shallower
                    shallower = deltas[at, d]
