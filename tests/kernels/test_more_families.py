"""Each family against its explicit features."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import laplacian_kernel

from dmckp import CNF, DNF, Custom, Disjunctive, InputError, MKLClassifier, Spectrum, Tanimoto, load_model
from dmckp.kernels import Features
from dmckp.stack import KernelStack, Resources, source_of
from tests import oracles


def planes_of(family, features, memory=1 << 30):
    stack = KernelStack([source_of(family.resolved(features), features)], resources=Resources(memory))
    planes = np.array([stack.block(weights) for weights in np.eye(stack.count)])
    assert_allclose(stack.diagonals(), np.einsum("rii->ri", planes), atol=1e-12)
    return planes


def cosines(features):
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    units = features / np.where(lengths > 0, lengths, 1)
    return units @ units.T


def combined(bits, size, join):
    subsets = list(itertools.combinations(range(bits.shape[1]), size))
    return np.array([[join(row[list(subset)]) for subset in subsets] for row in bits], float).reshape(len(bits), -1)


@given(st.integers(0, 1000), st.booleans())
def test_boolean_kernels_count_their_rules(seed, one_hot):
    bits = oracles.one_hot_rows(8, 3, 2, seed) if one_hot else oracles.uneven_rows(8, 5, seed, density=0.4)
    for family, atoms, join in (
        (Disjunctive(7), bits, any),
        (DNF(3), combined(bits, 2, all), any),
        (CNF(3), combined(bits, 2, any), all),
    ):
        expected = [cosines(combined(atoms, d, join)) for d in range(1, family.max_degree + 1)]
        assert_allclose(planes_of(family, Features.from_bits(bits)), expected, atol=1e-12)


def test_dnf_keeps_its_precision_on_wide_sparse_rows():
    p, a, b, s = (math.comb(count, 3) for count in (100_000, 20, 30, 10))

    def count(a, b, s):
        return math.comb(p, 4) - math.comb(p - a, 4) - math.comb(p - b, 4) + math.comb(p - a - b + s, 4)

    exact = math.sqrt(Fraction(count(a, b, s) ** 2, count(a, a, a) * count(b, b, b)))
    assert DNF(arity=3, width=100_000).plane(3, *np.array([[10.0], [20], [30]])) == pytest.approx(exact, rel=1e-10)


def test_tanimoto_is_intersection_over_union():
    bits = oracles.uneven_rows(12, 4, density=0.3) > 0
    expected = np.array([[(x & z).sum() / max((x | z).sum(), 1) for z in bits] for x in bits])
    assert_allclose(planes_of(Tanimoto(2), Features.from_bits(bits)), [expected, expected**2])


@given(st.lists(st.text("ab\0é😀", max_size=9), min_size=1, max_size=20), st.sampled_from([1 << 30, 2000]))
def test_the_spectrum_kernel_counts_substrings(strings, memory):
    for d, plane in enumerate(planes_of(Spectrum(4), Features.from_strings(strings), memory), 1):
        counts = [Counter(text[k : k + d] for k in range(len(text) - d + 1)) for text in strings]
        words = sorted(set().union(*counts))
        assert_allclose(
            plane, cosines(np.array([[each[word] for word in words] for each in counts], float)), atol=1e-12
        )


@pytest.mark.filterwarnings("error")
def test_a_model_finds_a_motif_in_strings_and_survives_its_file(tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(120) % 2
    strings = ["".join(random.permutation([*random.choice(list("ACGT"), 15), "TATAAT" * label])) for label in y]
    MKLClassifier(Spectrum(), C=10).fit(strings[:80], y[:80]).save(tmp_path / "model")
    assert load_model(tmp_path / "model").score(pd.DataFrame(strings[80:]), y[80:]) > 0.9
    with pytest.raises(InputError, match="one column of text"):
        MKLClassifier(Spectrum()).fit(np.column_stack([strings, strings]), y)


def test_functions_give_the_model_of_their_matrices_and_stay_out_of_model_files(tmp_path):
    x = oracles.real_rows(50)
    y, family = oracles.noisy_labels(x), Custom({"mine": lambda a, b: (a @ b.T) ** 2, "theirs": "laplacian"})
    planes = np.array([oracles.polynomial(x, 2)[1], laplacian_kernel(x)])
    model, same = (
        MKLClassifier(family).fit(x[:40], y[:40]),
        MKLClassifier("precomputed").fit(planes[:, :40, :40], y[:40]),
    )
    assert model.kernel_names_ == ["mine", "theirs"]
    assert_allclose(model.decision_function(x[40:]), same.decision_function(planes[:, 40:, :40]), atol=2e-3)
    with pytest.raises(InputError, match="never holds or names code"):
        model.save(tmp_path / "model")
    with pytest.raises(InputError, match="for each pair"):
        MKLClassifier(Custom(lambda a, b: a)).fit(x, y)


@pytest.mark.parametrize("family", [Disjunctive(), DNF(), CNF(), Tanimoto(), Custom()], ids=lambda each: each.kind)
def test_each_family_fits_saves_and_meets_an_unseen_category(family, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (90, 4)))
    model = MKLClassifier(family, C=10).fit(table[:70], table[0][:70])
    model.save(tmp_path / "model")
    table.iloc[-1, 3] = "new"
    assert load_model(tmp_path / "model").score(table[70:], table[0][70:]) > 0.9
