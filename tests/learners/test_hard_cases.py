"""Degenerate data must give a finite, converged and flagged result, not a solve that runs to its cap."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dmckp import RMKL, Average, Conjunctive, EasyMKL, Polynomial
from dmckp.kernels import Features
from dmckp.learners.learner import NO_SIGNAL, OVERLAP
from dmckp.stack import FeatureSource, KernelStack, Resources
from dmckp.tasks.machine import Path
from dmckp.tasks.svm import ONE_CLASS, SVM, ZERO_ROWS
from tests import oracles

COSTS = np.array([0.1, 10.0, 10000.0])
SIZES = pytest.mark.parametrize(("n", "memory"), [(60, 1 << 30), (400, 1 << 30), (60, 40_000)])


def polynomials(rows, degrees, memory=1 << 30, identity=False):
    source = FeatureSource(Polynomial(degrees), Features.from_reals(rows, normalise=True))
    return KernelStack([source], identity, Resources(memory))


def train(stack, y, learner):
    """What was learned at the last C, once all of the path is seen to be sound."""
    for machines in SVM().solve(stack, learner, Path(y, COSTS)):
        learned = machines.learned
        assert learned.converged
        assert learned.weights.min() >= 0 and learned.weights.sum() == pytest.approx(1)
        assert np.isfinite(machines.coefficients).all() and np.isfinite(machines.biases).all()
    return learned


@SIZES
def test_overlapping_classes_fall_back_to_uniform_weights(n, memory):
    learned = train(polynomials(oracles.real_rows(n, 2), 3, memory), np.resize([1.0, -1.0], n), EasyMKL(0.0))
    assert learned.flag == OVERLAP
    assert_allclose(learned.weights, 1 / 3)


@SIZES
def test_duplicate_rows_with_opposite_labels(n, memory):
    rows = oracles.real_rows(n)
    y = oracles.noisy_labels(rows)
    rows[1], y[1] = rows[0], -y[0]
    assert train(polynomials(rows, 30, memory), y, EasyMKL(0.0)).flag == OVERLAP
    assert train(polynomials(rows, 30, memory), y, EasyMKL(0.1)).flag is None
    assert train(polynomials(rows, 30, memory, identity=True), y, EasyMKL(0.0)).flag is None
    assert train(polynomials(rows, 4, memory), y, RMKL()).flag is None


@pytest.mark.parametrize("learner", [Average(), EasyMKL(0.0), EasyMKL(0.5), RMKL()], ids=repr)
def test_zero_rows_are_flagged(learner):
    rows = oracles.uneven_rows(50)
    y = oracles.noisy_labels(rows)
    rows[np.flatnonzero(y > 0)[:2]] = 0
    assert train(polynomials(rows, 6), y, learner).flag == ZERO_ROWS
    assert train(KernelStack([FeatureSource(Conjunctive(14), Features.from_bits(rows))]), y, learner).flag == ZERO_ROWS


@pytest.mark.parametrize("value", [0.0, 1.0, 0.3])
@pytest.mark.parametrize("learner", [EasyMKL(0.0), EasyMKL(0.5), EasyMKL(1.0), RMKL()], ids=repr)
def test_only_constant_columns_give_flagged_uniform_weights(value, learner):
    learned = train(polynomials(np.full((23, 3), value), 4), np.resize([1.0, -1.0, -1.0], 23), learner)
    assert learned.flag in (OVERLAP, NO_SIGNAL)
    assert_allclose(learned.weights, 1 / 4)


@pytest.mark.parametrize("label", [1.0, -1.0])
def test_a_single_class_is_predicted_and_flagged(label):
    stack = polynomials(oracles.real_rows(5), 3)
    (machines,) = SVM().solve(stack, EasyMKL(), Path(np.full(5, label), COSTS))
    assert machines.learned.flag == ONE_CLASS
    assert (machines.biases == label).all() and not machines.coefficients.any()
