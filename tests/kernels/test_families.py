from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from dmckp import RBF, Conjunctive, InputError, Polynomial
from dmckp.kernels import Family, Features
from tests import oracles


def assert_equals_planes(family, features, planes):
    """By every route: the formula, and square and oblong tiles' planes, sums, products and forms."""
    random, norms, everything = np.random.default_rng(0), features.norms, np.arange(len(features))
    close = {"rtol": 1e-10, "atol": 1e-12, "equal_nan": False}
    assert_allclose(family.diagonals(norms), planes[:, everything, everything], **close)
    for rows, cols in ((everything, everything), (everything[::-2], everything[len(norms) // 3 :])):
        expected, dot = planes[:, rows][:, :, cols], features.dot(rows, cols)
        tile = family.tile(dot, norms[rows], norms[cols])
        for r, plane in list(enumerate(expected))[:: -(len(expected) // 32 + 1)]:  # of hundreds, a sample
            assert_allclose(family.plane(r, dot.astype(float), norms[rows, None], norms[cols]), plane, **close)
            assert_allclose(tile.plane(r), plane, **close)
        weights = random.random(len(planes)) * (random.random(len(planes)) < 0.7)
        u = random.normal(size=len(rows)) * (random.random(len(rows)) < 0.8)
        v = u if rows is cols else random.normal(size=len(cols))
        assert_allclose(tile.block(weights), oracles.mix(weights, expected), **close)
        assert_allclose(tile.product(weights, u[None])[0], u @ oracles.mix(weights, expected), **close)
        for count in (1, len(planes)):
            assert_allclose(tile.forms(u, v, count), (expected @ v @ u)[:count], **close)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=8), fill=st.nothing()), st.integers(1, 9))
def test_conjunctive_kernels_count_the_rules_that_both_rows_satisfy(bits, degrees):
    planes = []
    for degree in range(1, degrees + 1):
        rules = list(combinations(range(bits.shape[1]), degree))
        satisfied = np.array([[row[list(rule)].all() for rule in rules] for row in bits], float)
        planes.append(oracles.polynomial(satisfied, 1)[0])
    assert_equals_planes(Conjunctive(degrees), Features.from_bits(bits), np.array(planes))


@pytest.mark.parametrize(
    ("bits", "degrees"),
    [
        pytest.param(oracles.one_hot_rows(41), 8, id="more degrees than ones"),
        pytest.param(oracles.uneven_rows(150), 12, id="uneven"),
        pytest.param(np.r_[oracles.one_hot_rows(9), np.zeros((2, 18))], 4, id="some zero rows"),
        pytest.param(np.zeros((4, 3)), 2, id="only zero rows"),
        pytest.param(oracles.one_hot_rows(9, 255, 2), 20, id="255 ones"),
        pytest.param(oracles.one_hot_rows(9, 256, 2), 20, id="256 ones"),
        pytest.param(oracles.uneven_rows(12, 500), 20, id="either side of 255 ones"),
        pytest.param(oracles.uneven_rows(3, 1200, density=0.99), 450, id="binomials beyond float64"),
        pytest.param(oracles.uneven_rows(9, 5000, density=0.03), 4, id="too many columns to pack"),
    ],
)
def test_conjunctive_kernels_are_normalised_binomials(bits, degrees):
    assert_equals_planes(Conjunctive(degrees), Features.from_bits(bits), oracles.conjunctive(bits, degrees))


@given(st.integers(1, 60), st.integers(1, 31), st.booleans())
def test_polynomial_kernels_are_powers_of_the_cosine(n, degrees, normalise):
    rows = 10 * oracles.real_rows(n, seed=n)
    rows[1::7] = 0
    assert_equals_planes(Polynomial(degrees), Features.from_reals(rows, normalise), oracles.polynomial(rows, degrees))


@given(st.integers(1, 40), st.lists(st.floats(0, 50), min_size=1, max_size=4))
def test_rbf_kernels_equal_scikit_learn(n, gammas):
    rows = oracles.real_rows(n, seed=n)
    rows[1::7] = 0
    planes = np.array([rbf_kernel(rows, gamma=gamma) for gamma in gammas])
    assert_equals_planes(RBF(gammas), Features.from_reals(rows), planes)


def test_what_is_left_to_the_data_is_filled_in():
    bits, rows = oracles.uneven_rows(20), 3 + oracles.real_rows(20)
    assert Conjunctive().resolved(Features.from_bits(bits)).max_degree == bits.sum(axis=1).max()
    assert Conjunctive().resolved(Features.from_bits(0 * bits)).max_degree == 1
    assert Conjunctive(3).resolved(Features.from_bits(bits)).max_degree == 3
    assert_allclose(RBF().resolved(Features.from_reals(rows)).gammas, 2.0 ** np.arange(-3, 4) / rows.var(axis=0).sum())
    assert_allclose(RBF().resolved(Features.from_reals(np.ones((3, 2)))).gammas, 2.0 ** np.arange(-3, 4))


@pytest.mark.parametrize("family", [Conjunctive(3, False), Polynomial(7, "unit"), RBF([0.5, 2.0])], ids=repr)
def test_a_family_comes_back_from_its_description(family):
    assert Family.from_description(family.describe()) == family


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ({"kind": "conjunctiv"}, "Did you mean 'conjunctive'"),
        ({"kind": "conjunctive", "max_degree": 0}, "max_degree"),
        ({"kind": "conjunctive", "degree": 2}, "Did you mean 'max_degree'"),
        ({"kind": "polynomial", "max_degree": 2.5}, "whole number"),
        ({"kind": "polynomial", "scaling": "minmax"}, "scaling"),
        ({"kind": "rbf", "gammas": []}, "list of numbers"),
        ({"kind": "rbf", "gammas": [-1]}, "gamma"),
        ({"kind": "rbf", "gammas": [np.nan]}, "gamma"),
    ],
)
def test_bad_settings_are_refused(description, message):
    with pytest.raises(InputError, match=message):
        Family.from_description(description)
