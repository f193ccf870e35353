"""Every operation, from every source, in memory and tile by tile, against dense numpy."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dmckp.cube import build
from dmckp.cube.sources import source_for
from dmckp.runtime.jobs import Pool
from dmckp.solver import svm
from dmckp.stack import ArraySource, Executor, FeatureSource, KernelStack, PooledSource, Resources
from tests import oracles
from tests.samples import KINDS, sample, stack_of

N = 40
SHUFFLED = np.random.default_rng(0).permutation(N)
ROUTES = [(kind, way) for kind in KINDS for way in ("features", "compact")] + [("rbf", "arrays"), ("uneven", "full")]
assert_close = partial(assert_allclose, rtol=1e-11, atol=1e-12, equal_nan=False)


@pytest.fixture(scope="module", params=ROUTES, ids=" from ".join)
def source_and_planes(request, tmp_path_factory):
    kind, route = request.param
    family, features, planes, _ = sample(kind, N)
    if route in ("features", "arrays"):
        return FeatureSource(family, features) if route == "features" else ArraySource(planes), planes
    blueprint = build.CubePlan.in_cache(str(tmp_path_factory.mktemp("cache")), family, features)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "TILE", 24)
        Pool(Resources()).run_all([blueprint.job(route, kind)])
    return source_for(blueprint, family, route, 1 << 20), planes


@pytest.fixture(params=[1 << 30, 1000], ids=["resident", "blockwise"])
def case(request, source_and_planes):
    source, planes = source_and_planes
    stack = KernelStack([source], True, Resources(request.param))
    assert stack.is_resident == (request.param > 1000)
    return stack, oracles.with_identity(planes)


def assert_equals_planes(stack, planes, square=True):
    random = np.random.default_rng(1)
    weights = random.random(len(planes))
    vectors = random.normal(size=(3, planes.shape[1])) * (random.random(planes.shape[1]) < 0.7)
    assert (stack.count, len(stack)) == planes.shape[:2]
    assert_close(stack.block(weights), oracles.mix(weights, planes))
    assert_close(stack.product(weights, vectors), vectors @ oracles.mix(weights, planes))
    if square:
        assert_close(stack.diagonals(), planes.diagonal(axis1=1, axis2=2))
        assert_close(stack.forms(vectors[0]), planes @ vectors[0] @ vectors[0])


def test_the_whole_stack(case):
    assert_equals_planes(*case)


def test_a_restriction_of_a_restriction(case):
    stack, planes = case
    rows = SHUFFLED[:35][::-2]
    assert_equals_planes(stack.restrict(SHUFFLED[:35]).restrict(np.arange(35)[::-2]), planes[:, rows][:, :, rows])


def test_rows_against_columns_meet_the_identity_only_where_they_are_the_same_row(case):
    stack, planes = case
    rows, cols = SHUFFLED[:25], SHUFFLED[:19:-1]
    assert_equals_planes(stack.restrict(rows, cols), planes[:, rows][:, :, cols], square=False)


@pytest.mark.parametrize("kernels", [[2], [5], [0, 3, 5]], ids=str)
def test_a_selection_of_kernels(case, kernels):
    stack, planes = case
    chosen = stack.select(kernels)
    assert (chosen.names, chosen.has_identity) == ([stack.names[r] for r in kernels], 5 in kernels)
    assert_equals_planes(chosen, planes[kernels])


def test_concatenation_keeps_one_identity_at_the_end(case):
    stack, planes = case
    other, rows = sample("polynomial", N, seed=5), SHUFFLED[:30]
    both = stack.restrict(rows).select([1, 5]).concatenate(other.stack(identity=True).restrict(rows).select([0, 4, 5]))
    expected = np.array([planes[1], other.planes[0], other.planes[4], planes[5]])
    assert_equals_planes(both, expected[:, rows][:, :, rows])


def test_map_reduce_visits_every_entry_once(case):
    stack, planes = case
    rows, mask = SHUFFLED[:33], oracles.real_rows(33, 33)
    total = stack.restrict(rows).map_reduce(lambda values, i, j: (values * mask[np.ix_(i, j)]).sum(axis=(1, 2)))
    assert_close(total, (planes[:, rows][:, :, rows] * mask).sum(axis=(1, 2)))


def test_a_pooled_source_is_the_mean_kernel(case):
    stack, planes = case
    pooled = KernelStack([PooledSource("mean", stack.sources[0])], resources=stack.resources)
    assert_equals_planes(pooled, planes[:-1].mean(axis=0, keepdims=True))


def test_vectors_of_zeros_give_zeros(case):
    stack, _ = case
    assert_close(stack.forms(np.zeros(N)), np.zeros(6))
    assert_close(stack.product(np.ones(6), np.zeros((2, N))), np.zeros((2, N)))


def test_the_combined_kernel_is_what_the_solver_sees(case):
    stack, planes = case
    rows, y, weights = SHUFFLED[:12], np.resize([1.0, -1.0], 12), np.array([0, 0.5, 0, 0, 0, 0.5])
    matrix = oracles.mix(weights, planes)[np.ix_(rows, rows)]
    kernel = stack.restrict(rows).combined(weights)
    assert_close(kernel.diagonal, matrix.diagonal())
    assert oracles.svm_violation(matrix, y, 1.0, svm(kernel, y, np.ones(1)).coefficients[0]) <= 1e-3


def test_the_identity_is_zero_between_duplicate_rows():
    stack = stack_of([np.ones((4, 4))], identity=True)
    assert_close(stack.block(np.array([0.0, 1.0])), np.eye(4))
    assert_close(stack.restrict(np.arange(2), np.arange(2, 4)).block(np.array([0.0, 1.0])), np.zeros((2, 2)))


def test_blockwise_passes_go_through_the_executor():
    class Counting(Executor):
        tasks = 0

        def map(self, function, shared, tasks, seconds):
            self.tasks += len(tasks)
            return super().map(function, shared, tasks)

    data, executor = sample("rbf", N), Counting()
    assert_close(data.stack(memory=1000, executor=executor).forms(data.y), data.planes @ data.y @ data.y)
    assert executor.tasks > 1
