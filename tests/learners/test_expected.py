"""Every figure of expected.json, at default settings."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dmckp import RMKL, Conjunctive, EasyMKL, Polynomial, catalogue
from dmckp.learners.learner import TINY_MARGIN
from dmckp.solver import enclosing_ball, hard_margin
from dmckp.stack import Resources, source_of
from dmckp.views.view import View, stack_of

EXPECTED = json.loads((Path(__file__).parents[1] / "expected.json").read_text(encoding="utf-8"))
FAMILIES = {
    "dna-bin": Conjunctive(47, encoding="bits"),
    "iris": Polynomial(10, scaling=None),
    "wine": Polynomial(10, scaling="symmetric", keep_length=False),
}
CLASSES = {"iris": (1, 2), "wine": (0, 1)}
needs_data = pytest.mark.skipif(not os.environ.get("DMCKP_DATA"), reason="needs the datasets in $DMCKP_DATA")


def entries(key):
    return [
        pytest.param(name, marks=[] if catalogue.entry(name).built_in else [needs_data])
        for name, figures in EXPECTED.items()
        if key in figures
    ]


@cache
def prepared(name, **resources):
    dataset = catalogue.load(name, offline=True)
    view = View(FAMILIES.get(name, Conjunctive())).fit(dataset.table)
    classes = CLASSES.get(name, (0, 1))
    rows = np.flatnonzero(np.isin(dataset.labels, classes))[: 400 if name == "dna-bin" else None]
    stack = stack_of([view], [source_of(view.family, view.encode(dataset.table))], Resources(**resources)).restrict(
        rows
    )
    return stack, np.where(dataset.labels[rows] == classes[1], 1.0, -1.0)


def assert_easymkl_weights(name, **resources):
    stack, y = prepared(name, **resources)
    shared = {}
    for lam, weights in reversed(EXPECTED[name]["easymkl_weights"].items()):
        for memo in ({}, shared):
            learned = EasyMKL(float(lam)).learn(stack, y, 1.0, memo)
            assert learned.converged
            assert_allclose(learned.weights, weights, rtol=0, atol=1e-3, err_msg=f"λ = {lam}")


@pytest.mark.parametrize("name", entries("easymkl_weights"))
def test_easymkl_weights_cold_and_warm(name):
    assert_easymkl_weights(name)


@pytest.mark.parametrize(("name", "memory"), [("tic-tac-toe", 1_800_000), ("iris", 100_000), ("wine", 100_000)])
def test_easymkl_weights_blockwise(name, memory):
    assert not prepared(name, memory=memory)[0].is_resident
    assert_easymkl_weights(name, memory=memory)


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_easymkl_weights_by_the_reference_solver(name):
    assert_easymkl_weights(name, solver="cvxopt")


@pytest.mark.parametrize("name", entries("average_kernel"))
def test_margin_and_radius_of_the_average_kernel(name):
    stack, y = prepared(name)
    kernel, expected = stack.combined(np.full(stack.count, 1 / stack.count)), EXPECTED[name]["average_kernel"]
    assert_allclose(hard_margin(kernel, y).squared, expected["margin_squared"], rtol=1e-3)
    assert_allclose(enclosing_ball(kernel).radius_squared, expected["radius_squared"], rtol=1e-3)


@pytest.mark.parametrize("name", entries("rmkl"))
def test_rmkl_objective(name):
    memo = {}
    for cost, expected in EXPECTED[name]["rmkl"].items():
        learned = RMKL().learn(*prepared(name), float(cost), memo)
        assert learned.converged
        assert_allclose(learned.objective, expected["objective"], rtol=1e-3)


def test_the_tiny_margin_of_iris_is_flagged():
    assert EasyMKL(0.0).learn(*prepared("iris"), 1.0, {}).flag == TINY_MARGIN
    assert EasyMKL(0.0).learn(*prepared("wine"), 1.0, {}).flag is None
