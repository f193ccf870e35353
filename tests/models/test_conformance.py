import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from dmckp import EasyMKL, MKLClassifier, MKLClassifierCV, Polynomial

UNLIKE_REPEATED_ROWS = "A weight scales a row's C; scaling and kernel weights count every row once."


@parametrize_with_checks(
    [MKLClassifier(), MKLClassifier(probability=True, multiclass="ovr"), MKLClassifierCV(Cs=[1, 10], lams=[0.1, 1])],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": UNLIKE_REPEATED_ROWS for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("model", [MKLClassifier(), MKLClassifierCV()])
def test_defaults_reach_95_percent(load, model):
    assert cross_val_score(model, *load(return_X_y=True)).mean() >= 0.95


@pytest.mark.parametrize("model", [MKLClassifier(), MKLClassifier(Polynomial(), EasyMKL())])
def test_a_grid_search_reaches_the_nested_settings(model):
    grid = {"learner__lam": [0.2, 0.9], "kernels__max_degree": [2, 4]}
    search = GridSearchCV(model, grid, cv=3, error_score="raise").fit(*load_iris(return_X_y=True))
    best = search.best_estimator_
    assert best.weights_.shape == (3, search.best_params_["kernels__max_degree"])
    assert best.learner_.lam == search.best_params_["learner__lam"]


def test_a_pipeline_survives_cloning_and_pickling():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), MKLClassifier(Polynomial(3, scaling=None))).fit(X, y)
    for twin in (clone(pipeline).fit(X, y), pickle.loads(pickle.dumps(pipeline))):
        np.testing.assert_array_equal(twin.decision_function(X), pipeline.decision_function(X))
