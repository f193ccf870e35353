import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from dmckp.kernels import RBF, Features
from dmckp.solver import Program, blockwise, svm
from dmckp.solver.program import CAPPED, OPTIMAL
from dmckp.stack import FeatureSource, KernelStack
from tests import oracles
from tests.samples import KINDS, kernel_of, sample

COSTS = np.array([0.1, 1.0, 10.0, 100.0, 1000.0, 10000.0])
WEIGHTS = np.array([0.4, 0.3, 0.0, 0.2, 0.1])


def assert_solved(solution, matrix, y, costs, row_weights=1.0):
    """The optimality conditions, from a dense gradient."""
    for v, bias, objective, status, cost in zip(*solution, costs, strict=True):
        upper, alpha, margins = cost * row_weights, y * v, y * (matrix @ v + bias)
        assert status == OPTIMAL
        assert (alpha >= 0).all() and (alpha <= upper).all()
        assert abs(v.sum()) <= 1e-10 * alpha.sum()
        assert oracles.svm_violation(matrix, y, upper, v) <= 1e-3
        assert (margins[alpha < upper] >= 1 - 1e-3).all() and (margins[alpha > 0] <= 1 + 1e-3).all()
        assert objective == pytest.approx(oracles.svm_objective(matrix, y, v), rel=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n", "memory"),
    [(90, 1 << 30), (700, 1 << 30), (400, 2 << 20), (150, 30_000)],
    ids=["whole", "working sets", "little memory", "blockwise"],
)
def test_the_path_over_c_equals_libsvm(kind, n, memory):
    data = sample(kind, n)
    matrix, y = oracles.mix(WEIGHTS, data.planes), data.y
    solution = svm(data.stack(memory=memory).combined(WEIGHTS), y, COSTS)
    assert_solved(solution, matrix, y, COSTS)
    for k in (0, 2):
        libsvm = SVC(C=COSTS[k], kernel="precomputed", tol=1e-7).fit(matrix, y)
        decisions = matrix @ solution.coefficients[k] + solution.biases[k]
        assert_allclose(decisions, libsvm.decision_function(matrix), atol=1e-2)


@pytest.mark.parametrize("kind", KINDS)
def test_overlapped_rounds_end_at_the_optimum(kind, monkeypatch):
    monkeypatch.setattr(blockwise, "FEWEST_OVERLAPPED", 0)
    data = sample(kind, 200)
    solution = svm(data.stack(memory=5000).combined(WEIGHTS), data.y, COSTS[:3])
    assert_solved(solution, oracles.mix(WEIGHTS, data.planes), data.y, COSTS[:3])


@given(st.sampled_from(KINDS), st.integers(2, 50), st.integers(0, 1000), st.sampled_from(COSTS))
def test_the_objective_equals_cvxopt(kind, n, seed, cost):
    data = sample(kind, n, seed)
    matrix, y = oracles.mix(WEIGHTS, data.planes), data.y
    solution = svm(data.stack().combined(WEIGHTS), y, np.array([cost]))
    assert_solved(solution, matrix, y, [cost])
    best = oracles.svm_objective(matrix, y, oracles.svm(matrix, y, cost))
    assert solution.objectives[0] == pytest.approx(best, rel=1e-4)


def test_the_reference_solver_equals_libsvm():
    data = sample("rbf", 60)
    matrix = oracles.mix(WEIGHTS, data.planes)
    solution = svm(data.stack(solver="cvxopt").combined(WEIGHTS), data.y, COSTS[:3])
    for v, bias, _, status, cost in zip(*solution, COSTS[:3], strict=True):
        libsvm = SVC(C=cost, kernel="precomputed", tol=1e-9).fit(matrix, data.y)
        assert status == OPTIMAL
        assert_allclose(matrix @ v + bias, libsvm.decision_function(matrix), atol=1e-4)


@pytest.mark.parametrize(("n", "memory"), [(80, 1 << 30), (400, 1 << 30), (120, 30_000)])
def test_row_weights_scale_each_row_s_bound(n, memory):
    data = sample("polynomial", n)
    matrix, row_weights = oracles.mix(WEIGHTS, data.planes), np.random.default_rng(0).choice([0, 0.3, 1, 7], n)
    solution = svm(data.stack(memory=memory).combined(WEIGHTS), data.y, COSTS, row_weights)
    assert_solved(solution, matrix, data.y, COSTS, row_weights)
    kept = np.flatnonzero(row_weights)
    libsvm = SVC(C=1, kernel="precomputed", tol=1e-7).fit(matrix[np.ix_(kept, kept)], data.y[kept], row_weights[kept])
    decisions = matrix @ solution.coefficients[1] + solution.biases[1]
    assert_allclose(decisions, libsvm.decision_function(matrix[:, kept]), atol=1e-2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "memory"), [(80, 1 << 30), (400, 1 << 30), (120, 30_000)])
def test_a_start_from_another_kernel_reaches_the_same_optimum(kind, n, memory):
    data = sample(kind, n)
    stack, weights = data.stack(identity=True, memory=memory), np.r_[WEIGHTS, 0.05]
    starts = svm(stack.combined(weights[::-1].copy()), data.y, COSTS).coefficients
    before = starts.copy()
    solution = svm(stack.combined(weights), data.y, COSTS, starts=starts)
    assert_solved(solution, oracles.mix(weights, oracles.with_identity(data.planes)), data.y, COSTS)
    assert np.array_equal(starts, before)


@pytest.mark.parametrize("kind", ["one-hot", "polynomial"])
@pytest.mark.parametrize("n", [200, 900])
@pytest.mark.parametrize("costs", [COSTS, COSTS[-1:]], ids=["path", "cold"])
def test_a_low_rank_kernel_converges_at_large_c(kind, n, costs):
    data = sample(kind, n)
    assert_solved(svm(data.stack().combined(np.eye(5)[0]), data.y, costs), data.planes[0], data.y, costs)


@pytest.mark.parametrize("value", [0.0, 1.0])
@pytest.mark.parametrize("n", [10, 400])
def test_a_constant_kernel_predicts_the_larger_class(value, n):
    matrix, y = np.full((n, n), value), np.where(np.arange(n) % 5, -1.0, 1.0)
    solution = svm(kernel_of(matrix), y, COSTS)
    assert_solved(solution, matrix, y, COSTS)
    assert_allclose(solution.biases, -1, atol=1e-3)


@pytest.mark.parametrize("n", [100, 400])
def test_the_step_cap_gives_a_feasible_point_that_says_so(n):
    data = sample("rbf", n)
    lower, upper = np.minimum(data.y, 0), np.maximum(data.y, 0)
    program = Program(-data.y, lower, upper, np.ones(1), 1e-3, most_steps=5)
    (v,), (bias,), (objective,), (status,) = data.stack().combined(WEIGHTS).minimise(program, np.empty((0, n)))
    assert status == CAPPED and np.isfinite(bias) and objective < 0
    assert (lower <= v).all() and (v <= upper).all() and abs(v.sum()) < 1e-12


@pytest.mark.parametrize(("n", "memory"), [(30, 1 << 30), (400, 1 << 30), (60, 30_000)])
@pytest.mark.parametrize("where", [np.s_[:], np.s_[3]], ids=["everywhere", "in one row"])
def test_nan_in_the_kernel_is_never_reported_as_solved(n, memory, where):
    data = sample("rbf", n)
    matrix = data.planes[2]
    matrix[where, :] = matrix[:, where] = np.nan
    assert (svm(kernel_of(matrix, memory=memory), data.y, COSTS[:2]).statuses == CAPPED).all()


@pytest.mark.parametrize("columns", [4, 70], ids=["recomputed", "kept"])
def test_a_single_large_solve_loads_no_plane_and_equals_libsvm(columns):
    rows = oracles.real_rows(3100, columns)
    y, gamma = oracles.noisy_labels(rows, noise=0.2), 1 / columns
    stack = KernelStack([FeatureSource(RBF([gamma]), Features.from_reals(rows))])
    (v,), (bias,), _, (status,) = svm(stack.combined(np.ones(1), once=True), y, np.array([3.0]))
    assert not status and "tile" not in stack._held
    assert_allclose(
        stack.product(np.ones(1), v[None])[0] + bias,
        SVC(C=3, gamma=gamma).fit(rows, y).decision_function(rows),
        atol=5e-3,
    )
