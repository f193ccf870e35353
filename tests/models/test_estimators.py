"""What users of scikit-learn expect, beyond its own checks."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_iris, make_blobs, make_classification
from sklearn.model_selection import KFold, cross_val_score

from dmckp import (
    RBF,
    RMKL,
    Average,
    Conjunctive,
    EasyMKL,
    InputError,
    MKLClassifier,
    MKLClassifierCV,
    Polynomial,
    load_model,
)
from dmckp.kernels import Family, Features
from dmckp.learners import Learner
from dmckp.stack import FeatureSource, KernelStack, Resources
from tests import oracles

X, Y = load_iris(return_X_y=True)


@pytest.fixture(autouse=True)
def own_registers(monkeypatch):
    for register in (Learner, Family):
        monkeypatch.setattr(register, "kinds", dict(register.kinds))


def gaussian(self, r, s, a, b):
    return np.exp(-(r + 1) * (a + b - 2.0 * s))


@pytest.mark.parametrize("kind", [{}, {"kind": "polynomial"}])
def test_a_subclass_is_stored_as_itself(kind, tmp_path):
    own = dataclass(type("Own", (Polynomial,), {"plane": gaussian, **kind}))
    model = MKLClassifier(own(3)).fit(X, Y)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load_model(tmp_path / "model").decision_function(X), model.decision_function(X))
    assert Family.kinds["polynomial"] is Polynomial
    assert own(3).definition() != Polynomial(3).definition()  # so they share no cube
    del Family.kinds[own.kind]
    with pytest.raises(InputError, match=r"your own class imported first.*:Own"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("parent", "setting", "features"),
    [
        (Polynomial, 2, Features.from_reals(X, normalise=True)),
        (RBF, [5.0, 7.0], Features.from_reals(X)),
        (Conjunctive, 2, Features.from_bits(oracles.one_hot_rows(150, 6))),
        (Conjunctive, 2, Features.from_bits(oracles.uneven_rows(150, 9, 0))),
    ],
)
def test_an_own_plane_replaces_the_parents_shortcuts(parent, setting, features):
    family = type("Own", (parent,), {"plane": lambda *given: 2 * gaussian(*given)})(setting)
    stack, rows = KernelStack([FeatureSource(family, features)]), features.dot(np.arange(150), np.arange(150)) * 1.0
    expected = 2 * np.exp(-2 * (rows.diagonal()[:, None] + rows.diagonal() - 2 * rows))
    np.testing.assert_allclose(stack.block(np.array([0, 1.0])), expected, atol=1e-10)
    np.testing.assert_allclose(stack.diagonals(), 2)


@pytest.mark.parametrize("failure", [{"machine": "komd", "class_weight": {"b": 2}}, {"scoring": lambda *_: np.nan}])
def test_a_failed_refit_leaves_the_earlier_model_whole(failure):
    model = MKLClassifierCV(Cs=[1], lams=[0.1]).fit(X, Y)
    before = model.predict(X), model.best_score_
    with pytest.raises(InputError):
        model.set_params(**failure).fit(X, np.array(["a", "b", "b"])[Y])
    np.testing.assert_array_equal(model.predict(X), before[0])
    assert (list(model.classes_), model.best_score_) == ([0, 1, 2], before[1])


def test_a_clone_keeps_its_metadata_requests():
    weights = np.where(Y == 2, 1e-6, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = MKLClassifier().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        scores = cross_val_score(clone(model), X, Y, params={"sample_weight": weights})
    assert scores.max() <= 2 / 3 + 1e-9  # the third class has next to no weight


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [-1, 1], [False, True]])
def test_f1_has_scikit_learns_positive_class(labels):
    features, codes = make_classification(150, 5, weights=[0.7], flip_y=0.2, random_state=0)
    y, folds = np.array(labels)[codes], KFold(3)
    own = MKLClassifierCV(Cs=[10], lams=[0.1], cv=folds, scoring="f1").fit(features, y)
    assert own.best_score_ == pytest.approx(
        cross_val_score(MKLClassifier(C=10), features, y, cv=folds, scoring="f1").mean()
    )


def test_a_loaded_model_knows_how_it_was_chosen(tmp_path):
    model = MKLClassifierCV(Cs=[1, 10], lams=[0, 1], class_weight={0: 2}).fit(X, Y)
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    for name in ("best_params_", "best_score_", "best_index_", "scoring_", "class_weight"):
        assert getattr(loaded, name) == getattr(model, name)
    pd.testing.assert_frame_equal(pd.DataFrame(loaded.cv_results_), pd.DataFrame(model.cv_results_))
    np.testing.assert_array_equal(loaded.dual_coef_, model.dual_coef_)
    assert not hasattr(loaded.fit(X, Y), "best_params_")


def test_numpy_scalars_serve_as_pythons(tmp_path):
    def fitted(whole, real, flag):
        family, groups = Polynomial(whole(3), identity=flag(True)), np.arange(150) % 9
        settings = {"cv": whole(3), "Cs": [real(2)], "probability": flag(True), "memory_limit": whole(2**30)}
        MKLClassifierCV(family, RMKL(real(2**-10)), **settings).fit(X, Y, groups=groups).save(tmp_path / "model")
        other = MKLClassifier(family, EasyMKL(real(0.25)), C=real(2)).fit(X, Y)
        return load_model(tmp_path / "model").predict_proba(X), other.decision_function(X)

    np.testing.assert_array_equal(fitted(np.int64, np.float32, np.bool_), fitted(int, float, bool))


def test_many_classes_are_loaded_and_predicted_in_little_memory(tmp_path):
    features, y = make_blobs(2600, 6, centers=60, cluster_std=0.3, random_state=0)
    MKLClassifier(Polynomial(2), Average(), C=1000).fit(features[:600], y[:600]).save(tmp_path / "model")
    tracemalloc.start()
    accuracy = load_model(tmp_path / "model").score(features[600:], y[600:])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert accuracy > 0.95
    assert peak < 8 * 1770 * 2000  # under one score for each pair of classes and each row


def test_rows_that_repeat_a_few_converge_beyond_memory():
    random = np.random.default_rng(0)
    rows = random.integers(3, size=(4000, 4))
    y = np.where((rows[:, 0] == rows[:, 1]) ^ (random.random(4000) < 0.1), 1.0, -1.0)
    source = FeatureSource(Conjunctive(4), Features.from_bits(np.eye(3)[rows].reshape(4000, -1)))
    small, large = (
        EasyMKL().learn(KernelStack([source], True, Resources(memory)), y, 1.0, {}) for memory in (2 << 20, 1 << 30)
    )
    assert small.converged
    np.testing.assert_allclose(small.weights, large.weights, atol=1e-5)
