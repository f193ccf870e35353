"""Each learner against a general optimiser or a direct formula on dense matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from dmckp import (
    CKA,
    GRAM,
    MEMO,
    ByAccuracy,
    ByAlignment,
    Evidence,
    InputError,
    MKLClassifier,
    PNorm,
    SimpleMKL,
    measures,
)
from dmckp.learners import Learner
from dmckp.learners.learner import stratified
from tests import oracles
from tests.samples import KINDS, sample, stack_of


def on_simplex(function, count):
    """The least value that SLSQP finds, with no gradient given."""
    total = {"type": "eq", "fun": lambda mu: mu.sum() - 1}
    options = {"ftol": 1e-9, "eps": 1e-5}
    return minimize(
        function, np.full(count, 1 / count), bounds=[(0, 1)] * count, constraints=total, options=options
    ).fun


def centred(planes):
    centring = np.eye(planes.shape[-1]) - 1 / planes.shape[-1]
    return centring @ planes @ centring


def cosine(matrix, y):
    return y @ matrix @ y / (np.linalg.norm(matrix) * (y @ y))


@pytest.fixture(params=KINDS)
def data(request):
    return sample(request.param, 36)


@pytest.mark.parametrize("identity", [False, True])
def test_evidence_reaches_the_greatest_likelihood(data, identity):
    n, learned = len(data.y), Evidence().learn(data.stack(identity), data.y, 1.0, {})

    def loss(theta):
        matrix = oracles.mix(theta[:-1], oracles.with_identity(data.planes)) + theta[-1]
        return -multivariate_normal(cov=matrix).logpdf(data.y) - n * np.log(2 * np.pi) / 2

    best = minimize(loss, np.full(7, 0.2), method="L-BFGS-B", bounds=[(0, None)] * 5 + [(1e-6, None), (0, None)])
    assert learned.converged and learned.objective == pytest.approx(best.fun, abs=0.01)
    expected = best.x[: 5 + identity]
    assert_allclose(learned.weights, expected / expected.sum(), atol=0.06)


def test_evidence_on_subsets_is_seeded_and_sums_their_likelihoods():
    data = sample("one-hot", 90)
    first, again, other = (Evidence(30, 2, seed).learn(data.stack(True), data.y, 1.0, {}) for seed in (0, 0, 1))
    assert first.objective == again.objective != other.objective
    parts = stratified(data.y, 3, 0)
    assert sorted(np.concatenate(parts)) == list(range(90)) and [(data.y[rows] > 0).sum() for rows in parts] == [12] * 3
    matrix = oracles.mix(first.weights, oracles.with_identity(data.planes))

    def loss(theta):
        covariances = [theta[0] * matrix[np.ix_(rows, rows)] + theta[1] for rows in parts[:2]]
        return -sum(multivariate_normal(cov=c).logpdf(data.y[r]) for c, r in zip(covariances, parts, strict=False))

    best = minimize(loss, [1, 0.1], bounds=[(1e-3, None), (0, None)]).fun
    assert first.objective == pytest.approx(best - 30 * np.log(2 * np.pi), abs=0.01)


def test_cka_has_the_best_centred_alignment(data):
    planes, y = centred(data.planes), data.y - data.y.mean()
    weights = CKA().learn(data.stack(), data.y, 1.0, {}).weights
    best = -on_simplex(lambda mu: -cosine(oracles.mix(mu, planes), y), 5)
    assert cosine(oracles.mix(weights, planes), y) == pytest.approx(best, abs=1e-5)


def test_gram_has_the_least_ratio(data):
    planes = data.planes + 1e-3 * np.einsum("rii->r", data.planes)[:, None, None] * np.eye(36) / 36

    def ratio(mu):
        return oracles.radius_squared(oracles.mix(mu, planes)) / oracles.margin_squared(oracles.mix(mu, planes), data.y)

    learned = GRAM().learn(data.stack(), data.y, 1.0, {})
    assert learned.converged and ratio(learned.weights) == pytest.approx(on_simplex(ratio, 5), rel=1e-3)


@pytest.mark.parametrize("theta", [0, 0.02])
def test_memo_reaches_the_optimisers_maximum(data, theta):
    flat = data.planes.reshape(5, -1)
    products = flat @ flat.T / (flat**2).sum(axis=1).mean()

    def loss(mu):
        return -oracles.margin_squared(oracles.mix(mu, data.planes), data.y) - theta * mu @ products @ mu / 2

    learned = MEMO(theta, ridge=1e-9).learn(data.stack(), data.y, 1.0, {})
    assert learned.converged and loss(learned.weights) == pytest.approx(on_simplex(loss, 5), rel=2e-3)


@pytest.mark.parametrize("learner", [SimpleMKL(), PNorm(1.5), PNorm(4)])
def test_p_norm_mkl_has_the_least_svm_objective_and_gives_that_svm(data, learner):
    def kernel(weights):
        return oracles.mix(weights / np.linalg.norm(weights, getattr(learner, "p", 1)), data.planes)

    def objective(weights):
        return -oracles.svm_objective(kernel(weights), data.y, oracles.svm(kernel(weights), data.y, 2.0))

    model = MKLClassifier("precomputed", learner, C=2.0).fit(data.planes, data.y)
    assert model.converged_ and objective(model.weights_[0]) == pytest.approx(on_simplex(objective, 5), rel=1e-3)
    expected = SVC(C=2.0, kernel="precomputed", tol=1e-6).fit(kernel(model.weights_[0]), data.y)
    assert_allclose(
        model.decision_function(data.planes), expected.decision_function(kernel(model.weights_[0])), atol=5e-3
    )


def test_the_heuristics_follow_their_formulas(data):
    alignments = np.array([cosine(plane, data.y) for plane in data.planes])
    assert_allclose(ByAlignment().learn(data.stack(), data.y, 1.0, {}).weights, alignments / alignments.sum())
    right = np.zeros(5)
    for held_out in stratified(data.y, 3, 0):
        train = np.setdiff1d(np.arange(36), held_out)
        for r, plane in enumerate(data.planes):
            model = SVC(C=3, kernel="precomputed").fit(plane[np.ix_(train, train)], data.y[train])
            right[r] += np.sum(model.predict(plane[np.ix_(held_out, train)]) == data.y[held_out])
    merits = np.maximum(right / 36 - 0.5, 0)
    assert_allclose(ByAccuracy(0.5).learn(data.stack(), data.y, 3.0, {}).weights, merits / merits.sum())


def test_komd_puts_the_threshold_midway_between_the_nearest_points(data):
    model = MKLClassifier("precomputed", C=9, machine="komd").fit(data.planes, data.y)
    matrix = oracles.mix(model.weights_[0], data.planes)
    v = oracles.komd(matrix, data.y, lam=0.1)
    expected = (matrix @ v - np.abs(v) @ matrix @ v / 2) * 2 / (v @ matrix @ v)
    assert_allclose(model.decision_function(data.planes), expected, atol=2e-3)
    with pytest.raises(InputError, match="equal weight"):
        model.set_params(class_weight="balanced").fit(data.planes, data.y)


def test_the_measures_equal_their_definitions(data):
    planes, y = oracles.with_identity(data.planes)[2:], data.y
    margins = np.array([oracles.margin_squared(plane, y) for plane in planes])
    radii = np.array([oracles.radius_squared(plane) for plane in planes])
    assert_allclose(measures.margin(planes, y), np.sqrt(margins), rtol=1e-3)
    assert_allclose(measures.radius(list(planes)), np.sqrt(radii), rtol=1e-3)
    assert_allclose(measures.ratio(planes, y), radii / margins, rtol=1e-3)
    assert_allclose(measures.alignment(planes, y), [cosine(plane, y) for plane in planes])
    assert_allclose(measures.alignment(planes, y, centred=True), [cosine(p, y - y.mean()) for p in centred(planes)])
    assert measures.spectral_ratio(planes[-1]) == pytest.approx(6) and measures.ratio(np.ones((36, 36)), y) == np.inf
    with pytest.raises(InputError, match="two classes"):
        measures.margin(planes, np.arange(36) % 3)


@pytest.mark.parametrize("kind", Learner.kinds)
def test_every_learner_gives_the_same_weights_out_of_core(kind):
    data, learner = sample("one-hot", 48), Learner.kinds[kind]()
    small = data.stack(True, memory=3000)
    assert not small.is_resident
    stacks = small, stack_of(data.planes, True)
    tiled, whole = (learner.learn(stack, data.y, 1.0, {}) for stack in stacks)
    assert tiled.converged and whole.converged
    if whole.objective is None:
        assert_allclose(tiled.weights, whole.weights, atol=1e-3)
    else:  # near-equal kernels can trade their weights
        assert tiled.objective == pytest.approx(whole.objective, rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", Learner.kinds)
@pytest.mark.parametrize("machine", ["svm", "komd"])
def test_every_learner_runs_with_its_defaults(kind, machine):
    x, y = load_iris(return_X_y=True)
    bits = oracles.one_hot_rows(60)
    for rows, labels in ((x, y), (x[50:], y[50:]), (bits, bits[:, :3].argmax(axis=1)), (bits, bits[:, 0])):
        model = MKLClassifier(learner=Learner.kinds[kind](), machine=machine, C=10).fit(rows, labels)
        assert_allclose(model.weights_.sum(axis=1), 1)
        assert model.weights_.min() >= 0 and model.score(rows, labels) > 0.9


@pytest.mark.parametrize("kind", Learner.kinds)
@pytest.mark.parametrize("planes", [np.ones((2, 8, 8)), np.zeros((2, 8, 8))], ids=["constant", "zero"])
def test_every_learner_ends_on_kernels_that_say_nothing(kind, planes):
    weights = Learner.kinds[kind]().learn(stack_of(planes), np.array([1.0, -1.0] * 4), 1.0, {}).weights
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
