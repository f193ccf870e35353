import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import make_scorer, matthews_corrcoef
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

from dmckp import RMKL, InputError, MKLClassifier, MKLClassifierCV

X, CODES = make_classification(150, 5, n_informative=3, n_redundant=0, flip_y=0.1, random_state=0)
Y = np.array(["no", "yes"])[CODES]


@pytest.mark.parametrize("scoring", [None, "roc_auc", "balanced_accuracy", "f1_macro", make_scorer(matthews_corrcoef)])
def test_scores_equal_a_grid_search_that_refits_everything(scoring):
    folds = KFold(3, shuffle=True, random_state=0)
    own = MKLClassifierCV(Cs=[1, 10], lams=[0.2, 1], depths=[2, 6], cv=folds, scoring=scoring).fit(X, Y)
    grid = [
        {"C": [each["C"]], "learner__lam": [each["lam"]], "kernels__max_degree": [each["depth"]]}
        for each in own.cv_results_["params"]
    ]
    slow = GridSearchCV(MKLClassifier(), grid, cv=folds, scoring=scoring).fit(X, Y)
    np.testing.assert_allclose(own.cv_results_["mean_test_score"], slow.cv_results_["mean_test_score"], atol=2e-3)
    np.testing.assert_allclose(own.decision_function(X), slow.decision_function(X), atol=1e-2)


def test_scoring_by_probabilities_works_on_many_classes():
    features, labels = make_classification(150, 5, n_informative=3, n_classes=3, random_state=0)
    model = MKLClassifierCV(Cs=[1], lams=[0.1], scoring="neg_log_loss").fit(features, labels)
    assert -np.log(3) < model.best_score_ < 0


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(3)])
def test_groups_keep_near_copies_of_a_row_from_leaking(cv):
    groups = np.repeat(np.arange(100), 3)
    near = X[groups] + np.random.default_rng(1).normal(0, 1e-6, X[groups].shape)
    labels = np.random.default_rng(0).integers(2, size=100)[groups]
    model = MKLClassifierCV(Cs=[100], lams=[0], cv=cv, scoring="accuracy")
    assert model.fit(near, labels, groups=groups).best_score_ < 0.65
    assert model.set_params(cv=None).fit(near, labels).best_score_ < 0.65  # they are found unaided
    assert model.set_params(cv=KFold(5, shuffle=True, random_state=0)).fit(near, labels).best_score_ > 0.85


def test_a_learner_without_lambda_tunes_only_c():
    assert list(MKLClassifierCV(learner=RMKL(), Cs=[1, 10]).fit(X, Y).best_params_) == ["C"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"scoring": "acuracy"}, "Did you mean 'accuracy'"), ({"cv": 200}, "fewer folds"), ({"Cs": [0]}, "Each C")],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        MKLClassifierCV(**settings).fit(X, Y)
