import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from dmckp import MKLClassifier, MKLClassifierCV, load_model
from dmckp.tasks.calibration import calibrate, log_losses

GRID = {"Cs": [0.1, 10], "lams": [0.1, 1]}


def rare_disease(rows, seed):
    """About 6% are ill, and nobody's risk is near a half."""
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (rows, 4))
    return X, random.random(rows) < expit(2.2 * X[:, 0] + 0.7 * X[:, 1] - 3.5)


@given(st.integers(0, 1000), st.integers(2, 5), st.sampled_from([1e-4, 1, 300]))
def test_calibration_reaches_the_minimum_that_bfgs_finds(seed, classes, scale):
    random = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), random.choice(classes, 80, p=random.dirichlet(np.ones(classes))))
    margins = 2 * np.eye(classes)[labels] + random.normal(size=(len(labels), classes)) + random.normal(size=classes)
    doubt = 1 / (np.bincount(labels)[labels] + 2)[:, None]
    targets = np.where(np.eye(classes)[labels], 1 - doubt, doubt / (classes - 1))
    least = minimize(lambda x: -(targets * log_softmax(x[0] * margins + x[1:], axis=1)).sum(), np.ones(classes + 1))
    p = calibrate(scale * margins, labels).probabilities(scale * margins)
    assert -(targets * np.log(p)).sum() == pytest.approx(least.fun, abs=1e-4)
    assert log_losses(np.array([scale * margins, margins]), labels) == pytest.approx(log_loss(labels, p), abs=1e-4)


def test_margins_that_mislead_or_are_constant_give_the_classes_shares():
    labels = np.arange(400) % 10 == 0
    for scores in (-1.0 * labels, np.full(400, -1.0)):
        margins = np.column_stack([-scores, scores])
        np.testing.assert_allclose(calibrate(margins, labels * 1).probabilities(margins)[:, 1], 0.1, atol=0.005)


def test_the_risks_of_a_rare_class_are_nearly_as_good_as_the_true_models():
    (X, y), (new, truth) = rare_disease(1500, 0), rare_disease(5000, 1)
    model = MKLClassifierCV(probability=True, **GRID).fit(X, y)
    risks, rival = (each.predict_proba(new)[:, 1] for each in (model, LogisticRegression().fit(X, y)))
    assert model.scoring_ == "neg_log_loss"
    assert roc_auc_score(truth, risks) > roc_auc_score(truth, rival) - 0.03
    assert log_loss(truth, risks) < log_loss(truth, rival) + 0.01
    np.testing.assert_array_equal(model.predict(new), risks > 0.5)


def test_where_accuracy_is_blind_another_measure_chooses_unless_one_is_named():
    (X, y), (new, truth) = rare_disease(1500, 0), rare_disease(5000, 1)
    model = MKLClassifierCV(**GRID).fit(X, y)
    assert roc_auc_score(truth, model.decision_function(new)) > 0.75
    assert model.score(new, truth) > 1 - truth.mean() - 0.005
    with pytest.warns(UserWarning, match="no better than a constant.*accuracy is 0.9"):
        assert MKLClassifierCV(scoring="accuracy", **GRID).fit(X, y).scoring_ == "accuracy"


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_said_to_be_no_better_than_a_constant(seed):
    random = np.random.default_rng(seed)
    with pytest.warns(UserWarning, match="no better than a constant"):
        MKLClassifierCV(**GRID).fit(random.normal(size=(200, 4)), random.integers(2, size=200))


@pytest.mark.filterwarnings("error")
def test_a_good_model_on_distinct_rows_warns_of_nothing():
    assert MKLClassifierCV(**GRID).fit(*make_classification(200, 5, random_state=0)).scoring_ == "accuracy"


def test_copies_are_reported_only_where_the_given_folds_part_them(recwarn):
    X, y = make_classification(60, 5, random_state=0)
    copies = np.repeat(np.arange(60), 3)
    MKLClassifierCV(**GRID).fit(X[copies], y[copies], groups=copies)
    MKLClassifierCV(**GRID).fit(X[copies], y[copies])
    assert not recwarn
    with pytest.warns(UserWarning, match="100% of the held-out rows are copies"):
        MKLClassifierCV(**GRID | {"cv": [(np.arange(0, 180, 3), np.arange(1, 180, 3))]}).fit(X[copies], y[copies])


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_with_unequal_classes_the_likeliest_one_is_predicted_and_stored(multiclass, tmp_path):
    X, y = make_classification(3600, 6, n_informative=4, n_classes=3, weights=[0.8, 0.15], flip_y=0.1, random_state=0)
    MKLClassifier(probability=True, multiclass=multiclass).fit(X[:600], y[:600]).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    p = model.predict_proba(X[600:])
    np.testing.assert_allclose(p.mean(axis=0), np.bincount(y[600:]) / 3000, atol=0.025)
    np.testing.assert_array_equal(p.argmax(axis=1), model.predict(X[600:]))
    np.testing.assert_array_equal(p.argmax(axis=1), model.decision_function(X[600:]).argmax(axis=1))
