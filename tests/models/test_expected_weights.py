"""The estimator, from raw tables, against weights from dense cvxopt solves."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.preprocessing import minmax_scale

from dmckp import Conjunctive, EasyMKL, MKLClassifier, Polynomial, catalogue

EXPECTED = json.loads((Path(__file__).parents[1] / "expected.json").read_text())


def problem(name):
    if name == "iris":
        X, y = load_iris(return_X_y=True)
        return Polynomial(max_degree=10, scaling=None), X[y > 0], y[y > 0]
    if name == "wine":
        X, y = load_wine(return_X_y=True)
        return Polynomial(max_degree=10, scaling=None), minmax_scale(X, (-1, 1))[y < 2], y[y < 2]
    if name != "tic-tac-toe" and not os.environ.get("DMCKP_DATA"):
        pytest.skip("needs DMCKP_DATA")
    data = catalogue.load(name, offline=True)
    if name == "dna-bin":
        return Conjunctive(max_degree=47), data.table[:400], data.labels[:400]
    return "auto", data.table, data.labels


@pytest.mark.parametrize("name", EXPECTED)
def test_weights(name):
    kernels, X, y = problem(name)
    for lam, weights in EXPECTED[name]["easymkl_weights"].items():
        model = MKLClassifier(kernels, EasyMKL(float(lam))).fit(X, y)
        np.testing.assert_allclose(model.weights_, [weights], atol=1e-3, rtol=0)
