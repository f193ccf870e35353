"""Graphs, sequences and trees, against the enumeration of their features."""

import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmckp import GappedKmers, Subtrees, WeisfeilerLehman
from dmckp.kernels import gapped_kmers
from dmckp.stack import KernelStack, Resources, source_of
from dmckp.views.view import View


def column(objects):
    return pd.DataFrame({"x": np.fromiter(objects, object, len(objects))})


def check(family, objects, expected):
    """The encoder sees only the first object, so the others have unseen labels."""
    view = View(family).fit(column(objects[:1]))
    features, expected = view.encode(column(objects)), np.array(expected, float)
    np.testing.assert_allclose(family.levels(features, features), expected, atol=1e-12)
    np.testing.assert_allclose(
        family.levels(features, view.encode(column(objects[-1:]))), expected[..., -1:], atol=1e-12
    )
    np.testing.assert_allclose(family.own(features), own := expected.diagonal(axis1=1, axis2=2), atol=1e-12)
    roots = np.sqrt(np.where(own > 0, own, 1))
    np.testing.assert_allclose(
        KernelStack([source_of(family, features)]).planes(), expected / roots[:, None] / roots[..., None], atol=1e-12
    )


def products(bags, combine=lambda a, b: a * b):
    return [[sum(combine(a[key], b[key]) for key in a) for b in bags] for a in bags]


def gapped(text, window, d):
    text = text.upper().ljust(window, "_")
    return Counter(
        tuple((p, text[k + p]) for p in places)
        for k in range(len(text) - window + 1)
        for places in itertools.combinations(range(window), d)
        if all(text[k + p] != "_" for p in places)
    )


@given(st.lists(st.text("ACgtX", max_size=12), min_size=1, max_size=6), st.integers(1, 5))
def test_gapped_kmers(texts, window):
    check(
        GappedKmers(window), texts, [products([gapped(text, window, d + 1) for text in texts]) for d in range(window)]
    )


@given(st.lists(st.text("ACGTN", max_size=12), min_size=1, max_size=5), st.integers(1, 4))
def test_reverse_complements(texts, window):
    def both_strands(text, d):
        text = text.replace("N", "_").ljust(window, "_")
        return gapped(text, window, d) + gapped(text[::-1].translate(str.maketrans("ACGT", "TGCA")), window, d)

    expected = np.array([products([both_strands(text, d + 1) for text in texts]) for d in range(window)]) / 2
    check(GappedKmers(window, reverse_complement=True), texts, expected)


def test_long_sequences_in_several_sets_of_lanes(monkeypatch):
    monkeypatch.setattr(gapped_kmers, "_LANES", 2)
    texts = ["A" * 300, "AC" * 140, "", "CAAT" * 9, "A" * 31]
    check(GappedKmers(3), texts, [products([gapped(text, 3, d + 1) for text in texts]) for d in range(3)])


TREES = st.recursive(
    st.sampled_from("ab"),
    lambda inner: st.tuples(st.sampled_from("ab"), inner) | st.tuples(st.just("S"), inner, inner),
    max_leaves=5,
)


def written(tree):
    return tree if isinstance(tree, str) else f"({' '.join(map(written, tree))})"


def fragments_at(tree):
    """Each with its depth and its number of productions."""
    choices = [
        [(child, 0, 0)] if isinstance(child, str) else [((child[0],), 0, 0), *fragments_at(child)] for child in tree[1:]
    ]
    for picked in itertools.product(*choices):
        shapes, depths, sizes = zip(*picked, strict=True)
        yield (tree[0], *shapes), 1 + max(depths), 1 + sum(sizes)


def fragments(tree):
    if isinstance(tree, str):
        return [(tree, 0, 0)]
    return [*fragments_at(tree), *(each for child in tree[1:] for each in fragments(child))]


@given(st.lists(TREES, min_size=1, max_size=5), st.sampled_from([0.4, 1.0]))
def test_subtrees(trees, decay):
    def bag(tree, d):
        return Counter(
            {each: n * math.sqrt(decay ** each[2]) for each, n in Counter(fragments(tree)).items() if each[1] == d}
        )

    check(Subtrees(3, decay), list(map(written, trees)), [products([bag(tree, d) for tree in trees]) for d in range(4)])


def random_graph(seed, kind=nx.Graph):
    random = np.random.default_rng(seed)
    graph = nx.gnp_random_graph(int(random.integers(7)), 0.4, seed, directed=kind is nx.DiGraph)
    for data in [*graph.nodes.values(), *graph.edges.values()]:
        data["label"] = int(random.integers(2))
    return graph


def pattern(graph, node, rounds):
    if not rounds:
        return graph.nodes[node]["label"]
    sides = [graph.succ, graph.pred] if graph.is_directed() else [graph.adj]
    around = [
        (k, edge["label"], pattern(graph, other, rounds - 1))
        for k, side in enumerate(sides)
        for other, edge in side[node].items()
    ]
    return pattern(graph, node, rounds - 1), tuple(sorted(around))


@given(st.lists(st.integers(0, 999), min_size=1, max_size=12), st.booleans(), st.sampled_from([nx.Graph, nx.DiGraph]))
def test_weisfeiler_lehman(seeds, assignment, kind):
    graphs = [random_graph(seed, kind) for seed in seeds]
    bags = [[Counter(pattern(graph, node, d) for node in graph) for graph in graphs] for d in range(3)]
    check(
        WeisfeilerLehman(2, assignment),
        graphs,
        [products(each, min) if assignment else products(each) for each in bags],
    )


@pytest.mark.parametrize(
    ("family", "objects"),
    [
        (WeisfeilerLehman(), [nx.Graph(), nx.empty_graph(1), nx.path_graph(3), None]),
        (WeisfeilerLehman(), ["", "C", "c1ccccc1[N+](=O)[O-]", None]),
        (GappedKmers(), ["", "AC", "ACGTACGTACGT", None]),
        (Subtrees(), ["", "(a)", "(S " + "(a (b c)) " * 900 + ")", None]),
    ],
)
def test_degenerate_objects_give_finite_kernels_in_tiles_too(family, objects):
    table = column(objects[:2] * 10 + objects)
    source = source_of(family, View(family).fit(table).encode(table))
    whole, tiled = (KernelStack([source], resources=Resources(memory)) for memory in (1 << 30, 1000))
    assert np.isfinite(whole.planes()).all() and not whole.planes()[:, 0].any() and not tiled.is_resident
    np.testing.assert_allclose(tiled.block(np.ones(whole.count)), whole.planes().sum(axis=0))
