"""The margin, KOMD and the enclosing ball."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dmckp.solver import enclosing_ball, hard_margin, komd
from dmckp.solver.problems import GAP
from tests import oracles
from tests.samples import KINDS, kernel_of, sample

WEIGHTS = np.array([0.1, 0.2, 0.0, 0.3, 0.4])
ROUTES = [
    pytest.param(70, {}, id="whole"),
    pytest.param(600, {}, id="working sets"),
    pytest.param(130, {"memory": 30_000}, id="blockwise"),
    pytest.param(50, {"solver": "cvxopt"}, id="cvxopt"),
]


def assert_nearest_points(margin, matrix, y):
    """The slab between the classes along v is a lower bound on the distance, and ‖v‖ an upper one."""
    v = margin.coefficients
    heights = matrix @ v
    assert margin.converged and (y * v >= 0).all()
    assert_allclose([v[y > 0].sum(), v[y < 0].sum()], [1, -1], atol=1e-9)
    assert heights[y > 0].min() - heights[y < 0].max() >= (1 - GAP) * (v @ heights)
    assert margin.squared == pytest.approx(v @ heights, rel=GAP)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "resources"), ROUTES)
def test_komd_closes_its_duality_gap_cold_and_warm(kind, n, resources):
    data = sample(kind, n)
    matrix, kernel = oracles.mix(WEIGHTS, data.planes), data.stack(**resources).combined(WEIGHTS)
    start = komd(kernel, data.y, 1.0).coefficients
    for lam in (0.9, 0.1, 0.01):
        for margin in (komd(kernel, data.y, lam), komd(kernel, data.y, lam, start)):
            assert_nearest_points(margin, matrix + lam / (1 - lam) * np.eye(n), data.y)
        start = margin.coefficients


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "resources"), ROUTES)
def test_the_ball_holds_every_row_and_is_no_larger(kind, n, resources):
    data = sample(kind, n)
    matrix, kernel = oracles.mix(WEIGHTS, data.planes), data.stack(**resources).combined(WEIGHTS)
    for start in (None, np.full(n, 1 / n)):
        beta, squared, converged = enclosing_ball(kernel, start)
        distances = matrix.diagonal() - 2 * matrix @ beta + beta @ matrix @ beta
        assert converged and (beta >= 0).all() and beta.sum() == pytest.approx(1, abs=1e-9)
        assert squared == pytest.approx(beta @ distances, rel=1e-8)
        assert squared == pytest.approx(distances.max(), rel=GAP)


@given(st.sampled_from(KINDS), st.integers(2, 40), st.integers(0, 1000), st.sampled_from([0, 0.3, 0.9, 1]))
def test_every_problem_equals_cvxopt(kind, n, seed, lam):
    data = sample(kind, n, seed)
    matrix, kernel = oracles.mix(WEIGHTS, data.planes), data.stack().combined(WEIGHTS)
    assert hard_margin(kernel, data.y).squared == pytest.approx(oracles.margin_squared(matrix, data.y), rel=GAP)
    assert enclosing_ball(kernel).radius_squared == pytest.approx(oracles.radius_squared(matrix), rel=GAP)
    ours, theirs = komd(kernel, data.y, lam).coefficients, oracles.komd(matrix, data.y, lam)
    objective = (1 - lam) * matrix + lam * np.eye(n)
    assert ours @ objective @ ours == pytest.approx(theirs @ objective @ theirs, rel=GAP)


@pytest.mark.parametrize("n", [40, 500])
@pytest.mark.parametrize("distance", [1.0, 1e-2, 3e-5])
def test_a_known_margin_is_found_however_small(n, distance):
    rows, y = oracles.real_rows(n, 3), np.resize([1.0, -1.0], n)
    rows[:, 0] = y * (distance / 2 + np.abs(rows[:, 0]))
    rows[:2] = [[distance / 2, 0, 0], [-distance / 2, 0, 0]]
    margin = hard_margin(kernel_of(rows @ rows.T), y)
    assert margin.converged and margin.squared == pytest.approx(distance**2, rel=GAP, abs=0)


@pytest.mark.parametrize("scale", [1e-8, 1.0, 1e8])
def test_the_answers_scale_with_the_kernel(scale):
    data = sample("rbf", 40)
    matrix, kernel = data.planes[2], kernel_of(scale * data.planes[2])
    assert hard_margin(kernel, data.y).squared / scale == pytest.approx(oracles.margin_squared(matrix, data.y), rel=GAP)
    assert enclosing_ball(kernel).radius_squared / scale == pytest.approx(oracles.radius_squared(matrix), rel=GAP)


@pytest.mark.parametrize(("n", "resources"), ROUTES)
def test_hulls_that_overlap_have_no_margin(n, resources):
    data = sample("polynomial", n)
    y = np.resize([1.0, -1.0], n)
    margin = hard_margin(data.stack(**resources).combined(np.eye(5)[0]), y)
    assert margin.squared == 0 and margin.converged and np.isfinite(margin.coefficients).all()


@pytest.mark.parametrize("radius", [1.0, 1e-3, 0.0])
def test_a_small_ball_far_from_the_origin(radius):
    rows = oracles.real_rows(30, 3)
    rows /= 2 * np.linalg.norm(rows, axis=1, keepdims=True)
    rows[:2] = [[1, 0, 0], [-1, 0, 0]]
    rows = 1 + radius * rows
    ball = enclosing_ball(kernel_of(rows @ rows.T))
    assert ball.converged and ball.radius_squared == pytest.approx(radius**2, rel=GAP, abs=1e-14)


def test_nan_in_the_kernel_is_never_reported_as_solved():
    kernel = kernel_of(np.full((6, 6), np.nan))
    assert not hard_margin(kernel, np.resize([1.0, -1.0], 6)).converged
    assert not enclosing_ball(kernel).converged
