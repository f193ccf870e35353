import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from dmckp import Conjunctive, Fixed, InputError, MKLClassifier, Polynomial, theory
from dmckp.kernels import Features, RandomPartition
from tests import oracles

COSINES = np.linspace(-1, 1, 21)
KERNELS = {
    "rbf": (theory.rbf, lambda c, gamma: np.exp(-gamma * (2 - 2 * c))),
    "rational quadratic": (theory.rational_quadratic, lambda c, a: 1 - (2 - 2 * c) / (2 - 2 * c + a)),
    "cauchy": (theory.cauchy, lambda c, gamma: 1 / (1 + (2 - 2 * c) / gamma)),
    "polynomial": (lambda a: theory.polynomial(7, a), lambda c, a: (c + a) ** 7),
}


@given(st.integers(1, 60), st.integers(0, 60), st.data())
def test_the_theorems_rebuild_a_power_exactly(m, d, data):
    dot = data.draw(st.integers(0, m))
    assert sum(theory.power_in_conjunctions(s, d) * math.comb(dot, s) for s in range(d + 1)) == dot**d
    normalised = [Fraction(math.comb(dot, s), math.comb(m, s)) for s in range(m + 1)]
    assert sum(theory.power_in_normalised_conjunctions(m, s, d) * k for s, k in enumerate(normalised)) == dot**d


@pytest.mark.parametrize("name", KERNELS)
@given(st.floats(0.05, 16), st.integers(1, 60))
def test_weights_rebuild_the_kernel(name, parameter, m):
    series, function = KERNELS[name]
    top = function(1.0, parameter)
    for kernel in (series(parameter), lambda c: function(c, parameter)):
        rebuilt = np.polyval(theory.maclaurin(kernel)[::-1], COSINES)
        assert_allclose(rebuilt, function(COSINES, parameter), atol=1e-11 * top)
        weights = theory.conjunctive_weights(kernel, m)
        tables = np.array([[math.comb(dot, s) / math.comb(m, s) for dot in range(m + 1)] for s in range(m + 1)])
        assert (weights >= 0).all()
        assert_allclose(weights @ tables, function(np.arange(m + 1) / m, parameter), atol=1e-11 * top)


def test_the_corollary_equals_exact_forward_differences_even_where_they_are_tiny():
    values = [(Fraction(s, 60) + 1) ** 70 for s in range(61)]
    exact = [
        math.comb(60, s) * sum((-1) ** (s - k) * math.comb(s, k) * values[k] for k in range(s + 1)) for s in range(61)
    ]
    assert_allclose(theory.conjunctive_weights(theory.polynomial(70), 60), np.array(exact, float), rtol=1e-11)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [(np.sin, "degree 3 is -0.167"), (np.abs, "no power series"), (math.exp, "numpy's"), ([1, np.nan], "finite")],
)
def test_what_is_no_dot_product_kernel_is_refused(kernel, message):
    with pytest.raises(InputError, match=message):
        theory.maclaurin(kernel)


@pytest.mark.parametrize("binary", [False, True])
def test_a_fixed_learner_gives_the_svm_of_that_kernel(binary):
    rows = oracles.one_hot_rows(80) if binary else oracles.real_rows(80)
    y, family = oracles.noisy_labels(rows), Conjunctive() if binary else Polynomial(30, scaling=None)
    weights = theory.degree_weights(theory.rbf(1.5), ones=6 if binary else None)
    model = MKLClassifier(family, Fixed(weights), C=weights.sum()).fit(rows, y)
    expected = SVC(gamma=1.5, tol=1e-6).fit(normalize(rows), y).decision_function(normalize(rows))
    assert_allclose(model.decision_function(rows), expected, atol=5e-3)
    assert model.flags_ == []
    assert "beyond the last" in model.set_params(kernels__max_degree=2).fit(rows, y).flags_[0]


@pytest.mark.parametrize("rows", [oracles.one_hot_rows(40), oracles.uneven_rows(40, 12)], ids=["one-hot", "uneven"])
@pytest.mark.parametrize("depth", [1, 3, 6])
def test_dealt_kernels_have_the_same_unnormalised_sum_as_those_by_degree(rows, depth):
    features, dots = Features.from_bits(rows), (rows @ rows.T).astype(int)
    planes = [RandomPartition(depth, seed=5).between(r, features, features) for r in range(depth)]
    by_degree = [np.vectorize(math.comb)(dots, degree) for degree in range(1, depth + 1)]
    assert (sum(planes) == sum(by_degree)).all()
    assert all(0.7 < depth * plane.trace() / sum(planes).trace() < 1.3 for plane in planes)
    part = RandomPartition(depth, seed=5).between(0, features.take(np.arange(7)), features)
    assert (part == planes[0][:7]).all()
    assert (RandomPartition(depth, seed=6).between(0, features, features) == planes[0]).all() == (depth == 1)
