import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.svm import SVC

from dmckp import RMKL, Average, EasyMKL
from dmckp.experiments.methods import METHODS, Grid
from dmckp.fitting import radius_margin, search
from dmckp.fitting.folds import Fold
from dmckp.fitting.kernel_method import Candidate, KernelMethod
from dmckp.fitting.problem import Problem
from dmckp.fitting.search import Search, in_runs
from dmckp.runtime.jobs import Pool
from dmckp.stack import Resources
from dmckp.tasks import METRICS, Classification
from dmckp.tasks.decomposition import binary_tasks
from dmckp.tasks.machine import Path
from dmckp.views.dataset import Dataset
from dmckp.views.matrix_kernels import MatrixKernels, Precomputed
from tests import oracles
from tests.samples import sample

COSTS = np.array([0.1, 1.0, 100.0])
FOLDS = [Fold(np.arange(60), np.arange(60, 90)), Fold(np.arange(30, 90), np.arange(30))]
LABELS = np.arange(90) % 3
PLANES = oracles.gaussian(oracles.real_rows(90, 3) + 1.5 * np.eye(3)[LABELS], [0.3, 1.0, 3.0])
TASK, ACCURACY = Classification(np.arange(3)), METRICS["accuracy"]
PROBLEM = Problem(Dataset("toy", None, LABELS, TASK), MatrixKernels.of(Precomputed(), PLANES, Resources()))


def method(candidates, decomposition="ovo"):
    return KernelMethod(TASK, candidates, COSTS, TASK.subproblems(decomposition))


@pytest.mark.parametrize("learner", [Average(), EasyMKL(0.2), RMKL()], ids=repr)
def test_every_machine_of_a_warm_started_path_is_an_optimal_svm(learner):
    data = sample("polynomial", 70)
    seen, stack, path = np.zeros((6, len(COSTS))), data.stack(), Path(data.y, COSTS)
    for depth, machines in ((d, each) for d in (1, 2, 5) for each in Candidate({}, learner, d).solve(stack, path)):
        matrix = oracles.mix(machines.learned.weights, data.planes)
        seen[depth, machines.span] += 1
        assert machines.learned.converged and not machines.learned.weights[depth:].any()
        for cost, v in zip(COSTS[machines.span], machines.coefficients, strict=True):
            assert (data.y * v).min() >= 0 and (data.y * v).max() <= cost
            assert oracles.svm_violation(matrix, data.y, cost, v) <= 1e-3
    assert (seen[[1, 2, 5]] == 1).all()


def test_a_depth_keeps_the_identity_and_a_single_degree_does_not():
    stack = sample("one-hot", 5).stack(identity=True)
    assert Candidate({}, Average(), depth=2).kernels(stack) == [0, 1, 5]
    assert Candidate({}, Average(), depth=9).kernels(stack) == [0, 1, 2, 3, 4, 5]
    assert Candidate({}, Average(), single=2).kernels(stack) == [2]


@pytest.mark.parametrize(("decomposition", "wrapper"), [("ovo", OneVsOneClassifier), ("ovr", OneVsRestClassifier)])
def test_a_sweep_equals_scikit_learn_s_multiclass_svm(decomposition, wrapper):
    (train, test), matrix = FOLDS[0], PLANES.mean(axis=0)
    swept = method([Candidate({}, Average())], decomposition).sweep(FOLDS[0], PROBLEM, Resources())
    for k in (1, 2):
        model = wrapper(SVC(C=COSTS[k], kernel="precomputed", tol=1e-8))
        model.fit(matrix[np.ix_(train, train)], LABELS[train])
        assert_allclose(
            swept.outputs.decisions()[0, k], model.decision_function(matrix[np.ix_(test, train)]), atol=5e-3
        )
        assert_array_equal(swept.outputs.predictions()[0, k], model.predict(matrix[np.ix_(test, train)]))


def test_each_binary_task_learns_its_own_weights():
    tasks = binary_tasks(3, "ovo")
    swept = method([Candidate({}, EasyMKL(0.3))]).sweep(FOLDS[0], PROBLEM, Resources())
    for task, (_, weights, *_) in zip(tasks, swept.machines, strict=True):
        rows = np.flatnonzero(np.isin(LABELS[:60], task))
        y = np.where(LABELS[rows] == task.positive, 1.0, -1.0)
        assert_allclose(weights, oracles.easymkl(PLANES[:, rows][:, :, rows], y, 0.3), atol=1e-3)


def new_search():
    return Search(method([Candidate({"r": r}, Average(), single=r) for r in range(3)]), FOLDS)


def test_a_search_scores_alike_however_it_is_cut_into_jobs(monkeypatch):
    def scores(grid):
        return grid.choose(Pool(Resources()).run_all(grid.jobs("key", PROBLEM, ACCURACY)), ACCURACY).scores

    whole = scores(new_search())
    monkeypatch.setattr(search, "in_runs", lambda items, _: in_runs(items, 1))
    assert len({job.key for job in new_search().jobs("key", PROBLEM, ACCURACY)}) == 6
    assert_array_equal(scores(new_search()), whole)


@given(st.integers(1, 100), st.floats(0, 200))
def test_runs_cover_the_items_in_order(count, longest):
    runs = in_runs(range(count), longest)
    assert [item for run in runs for item in run] == list(range(count))
    assert all(1 <= len(run) <= max(longest, 1) for run in runs)


@pytest.mark.parametrize(
    ("scores", "chosen"),
    [
        pytest.param({}, (0, 0), id="all equal"),
        pytest.param({(1, 2): [0.9, 0.9], (2, 0): [0.9, 0.9]}, (1, 2), id="the simpler candidate"),
        pytest.param({(1, 1): [0.9, 0.9], (1, 2): [0.9, 0.9]}, (1, 1), id="the smaller C"),
        pytest.param({(1, 0): [0.15, 0.15], (2, 0): [0.1, 0.2]}, (1, 0), id="rounding is no difference"),
        pytest.param({(1, 0): [0.9, 0.9], (2, 2): [0.9, 0.900001]}, (2, 2), id="a small lead wins"),
        pytest.param({(0, 0): [np.nan, np.nan], (2, 1): [np.nan, 0.5]}, (2, 1), id="unscored folds"),
    ],
)
def test_the_tie_rule(scores, chosen):
    table = np.zeros((2, 3, 3))
    for (candidate, cost), values in scores.items():
        table[:, candidate, cost] = values
    assert (
        new_search().choose([[{"scores": fold, "converged": np.ones((3, 3), bool)} for fold in table]], ACCURACY)[:2]
        == chosen
    )


def test_methods_list_the_simplest_candidate_first():
    grid = Grid(C=[10, 1, 10], lam=[0.5, 1, 0], gamma=[2, 1])
    listed = {name: [candidate.params for candidate in each.candidates(2, grid)] for name, each in METHODS.items()}
    assert grid.C == (1, 10)
    assert listed["easymkl"] == listed["mkl-d30"] == [{"lam": 1}, {"lam": 0.5}, {"lam": 0}]
    assert listed["validation"] == [{"degree": 1}, {"degree": 2}]
    assert listed["mkl-lam0"] == [{"depth": 1}, {"depth": 2}]
    assert listed["rbf"] == [{"gamma": 1}, {"gamma": 2}]


@pytest.mark.parametrize(
    ("ratios", "depth"),
    [
        ([9, 5, 6, 1], 2),
        ([5, 5], 1),
        ([9, 5, 4], None),
        ([math.inf, math.inf, 7, 8], 3),
        ([math.inf, math.inf], None),
        ([7, math.inf], 1),
    ],
)
def test_the_radius_margin_rule_stops_before_the_first_ratio_that_does_not_fall(ratios, depth):
    assert radius_margin.turning_point(ratios) == depth


@pytest.mark.parametrize("decomposition", ["ovo", "ovr"])
def test_ratios_are_of_the_mean_radius_and_the_mean_margin(decomposition, monkeypatch):
    tasks, train = binary_tasks(3, decomposition), np.arange(45)
    expected = []
    for depth in (1, 2, 3):
        radius = margin = 0
        for task in tasks:
            rows = train if task.negative is None else train[np.isin(LABELS[train], task)]
            planes, y = PLANES[:depth, rows][:, :, rows], np.where(LABELS[rows] == task.positive, 1.0, -1.0)
            matrix = oracles.mix(oracles.easymkl(planes, y, 0), planes)
            radius += oracles.radius_squared(matrix) ** 0.5
            margin += oracles.margin_squared(matrix, y) ** 0.5
        expected.append((radius / margin) ** 2)
    monkeypatch.setattr(radius_margin, "in_runs", lambda items, _: in_runs(items, 2))
    depths = method([Candidate({}, EasyMKL(0.0), depth) for depth in (1, 2, 3)], decomposition)
    (measured,) = Pool(Resources()).run_all([radius_margin.ratio_job(depths, PROBLEM, Fold(train, train), "key")])
    assert measured["converged"]
    assert_allclose(measured["ratios"], expected, rtol=1e-3)
