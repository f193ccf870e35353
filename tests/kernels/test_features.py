import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from dmckp import RBF, Conjunctive, InputError, Polynomial
from dmckp.kernels import Features
from dmckp.views.encoding import Encoder
from tests import oracles


def dots(features):
    return features.dot(np.arange(len(features)), np.arange(len(features)))


@given(st.sampled_from([1, 31, 32, 33, 255, 256, 600, 4097]), st.sampled_from([0, 0.02, 0.5, 1]))
def test_dot_products_of_bits_are_exact(columns, density):
    bits, rows, cols = oracles.uneven_rows(9, columns, density=density), np.array([8, 0, 3, 3]), np.arange(9)
    assert_array_equal(Features.from_bits(bits).dot(rows, cols), bits[rows] @ bits.T)


@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_dot_products_of_reals(container, normalise):
    rows = np.r_[oracles.real_rows(6), np.zeros((1, 5))]
    features = Features.from_reals(container(rows), normalise)
    expected = oracles.polynomial(rows, 1)[0] if normalise else rows @ rows.T
    assert_allclose(dots(features), expected, atol=1e-14)
    assert_allclose(features.norms, expected.diagonal(), atol=1e-14)


@pytest.mark.parametrize("make", [Features.from_bits, Features.from_reals])
def test_the_fingerprint_follows_the_content(make):
    bits = oracles.uneven_rows(8)
    features = make(bits)
    halves = features.take(np.arange(3)).followed_by(features.take(np.arange(3, 8)))
    for same in (halves, Features.from_arrays(features.to_arrays()), pickle.loads(pickle.dumps(features))):
        assert same.fingerprint == features.fingerprint
        assert_array_equal(dots(same), bits @ bits.T)
    assert make(bits[::-1]).fingerprint != features.fingerprint


def test_a_missing_category_matches_itself_and_an_unseen_one_matches_nothing():
    table = pd.DataFrame({"a": ["x", "y", None, None, "new"], "b": ["p", "p", "q", "p", "p"]}, dtype="category")
    features = Encoder.fit(table[:4], Conjunctive()).encode(table)
    assert_array_equal(features.norms, 2)
    assert_array_equal(dots(features)[:, :4], [[2, 1, 0, 1], [1, 2, 0, 1], [0, 0, 2, 1], [1, 1, 1, 2], [1, 1, 0, 1]])


def test_numbers_are_cut_into_bins_of_equal_size():
    table = pd.DataFrame(oracles.real_rows(40, 1))
    encoder = Encoder.fit(table, Conjunctive(bins=4))
    bins = pd.qcut(table[0], 4, labels=False).to_numpy()
    assert encoder.learns_from_rows
    assert_array_equal(dots(encoder.encode(table)), bins[:, None] == bins)


def test_a_value_that_is_no_bit_is_named():
    table = pd.DataFrame({"a": [0.0, 1.0], "b": [1.0, 2.0]})
    with pytest.raises(InputError, match="Column 'b' must hold only 0 and 1, but row 2 has 2"):
        Encoder.fit(table, Conjunctive(encoding="bits")).encode(table)


@pytest.mark.parametrize(
    ("scaling", "scaler"),
    [("unit", MinMaxScaler()), ("symmetric", MinMaxScaler((-1, 1))), ("standard", StandardScaler())],
)
def test_scaling_is_fitted_on_the_training_rows_as_in_scikit_learn(scaling, scaler):
    rows = 5 + 3 * oracles.real_rows(30)
    features = Encoder.fit(pd.DataFrame(rows[:20]), RBF(scaling=scaling)).encode(pd.DataFrame(rows))
    assert_allclose(features.matrix, scaler.fit(rows[:20]).transform(rows), atol=1e-12)


@pytest.mark.parametrize("scaling", ["unit", "symmetric", "standard"])
def test_a_constant_column_changes_no_kernel(scaling):
    table = pd.DataFrame(oracles.real_rows(12)).add_prefix("x")
    plain, padded = (
        dots(Encoder.fit(each, Polynomial(scaling=scaling)).encode(each)) for each in (table, table.assign(same=0.1))
    )
    assert_allclose(padded, plain, atol=1e-14, equal_nan=False)


def test_a_missing_number_is_the_training_median():
    table = pd.DataFrame({"a": [1.0, 2.0, 9.0, np.nan, 50.0]})
    assert_array_equal(Encoder.fit(table[:4], RBF(scaling=None)).encode(table).matrix[:, 0], [1, 2, 9, 2, 50])


def test_dot_products_in_blocks_are_the_whole_product(monkeypatch):
    monkeypatch.setattr("dmckp.kernels.dots._BLOCK", 7)
    values, rows = np.random.default_rng(0).normal(size=(30, 5)), np.arange(30)
    square = Features.from_reals(values).dot(rows, rows)
    assert np.allclose(square, values @ values.T) and (square == square.T).all()
    assert np.allclose(Features.from_reals(values).dot(rows, rows[:9]), values @ values[:9].T)
