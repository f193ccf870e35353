import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dmckp import RMKL, Average, EasyMKL, InputError
from dmckp.learners import simplex
from tests import oracles
from tests.samples import KINDS, sample


def assert_minimises_rmkl_objective(learned, planes, y, cost):
    """J, and its duality gap, by cvxopt."""
    ridged = np.array([plane + oracles.radius_squared(plane) / cost * np.eye(len(y)) for plane in planes])
    v = oracles.komd(oracles.mix(learned.weights, ridged), y)
    distances = ridged @ v @ v
    assert learned.converged and learned.weights.min() >= 0 and learned.weights.sum() == pytest.approx(1)
    assert learned.objective == pytest.approx(2 / (learned.weights @ distances), rel=1e-3)
    assert distances.max() <= (1 + 2e-3) * (learned.weights @ distances)  # its own gap, and the radii's error


@given(st.sampled_from(KINDS), st.integers(4, 50), st.sampled_from([0, 0.1, 0.5, 0.9, 1]), st.booleans())
def test_easymkl_equals_the_paper_s_recipe_on_cvxopt(kind, n, lam, identity):
    data = sample(kind, n, seed=n)
    planes = oracles.with_identity(data.planes) if identity else data.planes
    learned = EasyMKL(lam).learn(data.stack(identity), data.y, 1.0, {})
    assert learned.converged and learned.flag is None
    assert_allclose(learned.weights, oracles.easymkl(planes, data.y, lam), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("resources", [{}, {"memory": 6000}, {"solver": "cvxopt"}], ids=str)
def test_rmkl_closes_its_duality_gap(kind, resources):
    data, memo = sample(kind, 60), {}
    for cost in (0.1, 100.0):
        learned = RMKL().learn(data.stack(True, **resources), data.y, cost, memo)
        assert_minimises_rmkl_objective(learned, oracles.with_identity(data.planes), data.y, cost)


def test_rmkl_tells_apart_kernels_that_share_a_name():
    first, second = sample("one-hot", 50), sample("polynomial", 50)
    stack = first.stack().select([0]).concatenate(second.stack().select([0]))
    learned = RMKL().learn(stack, second.y, 1.0, {})
    assert_minimises_rmkl_objective(learned, [first.planes[0], second.planes[0]], second.y, 1.0)


def test_average_is_uniform():
    data = sample("rbf", 10)
    assert_allclose(Average().learn(data.stack(identity=True), data.y, 1.0, {}).weights, np.full(6, 1 / 6))


def test_the_simplex_search_finds_a_known_projection():
    target = np.array([0.8, 0.6, -0.5, 0.1])
    found = simplex.minimise(lambda w: (1 + (w - target) @ (w - target), 2 * (w - target)), np.full(4, 0.25), 1e-8)
    assert found.converged
    assert_allclose(found.weights, [0.6, 0.4, 0, 0], atol=1e-6)


def test_rmkl_says_when_it_runs_out_of_evaluations(monkeypatch):
    monkeypatch.setattr(simplex, "MOST_EVALUATIONS", 1)
    data = sample("rbf", 40)
    learned = RMKL(1e-8).learn(data.stack(), data.y, 1.0, {})
    assert not learned.converged and learned.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("learner", [EasyMKL(-0.1), EasyMKL(1.1), EasyMKL(np.nan), EasyMKL("0"), RMKL(0)], ids=repr)
def test_bad_settings_are_refused(learner):
    with pytest.raises(InputError, match="must be a number from"):
        learner.check()
