import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

from dmckp.tasks import METRICS
from dmckp.tasks.class_metrics import area_under_curve
from dmckp.tasks.decomposition import BinaryTask, Votes, binary_tasks


def votes_of(classes, tasks, scores, bias=0.0):
    votes = Votes(classes)
    for task, products in zip(tasks, np.array(scores, float), strict=True):
        votes.add(task, products, np.full(products.shape[:-1], bias))
    return votes


def test_the_binary_tasks_and_their_rows():
    assert binary_tasks(3, "ovo") == [(1, 0), (2, 0), (2, 1)]
    assert binary_tasks(3, "ovr") == [(0, None), (1, None), (2, None)]
    assert binary_tasks(2, "ovr") == binary_tasks(2, "ovo") == [(1, 0)]
    labels, rows = np.array([0, 1, 2, 2, 0]), np.arange(1, 5)
    assert_array_equal(BinaryTask(2, 0).members(labels, rows), [2, 3, 4])
    assert_array_equal(BinaryTask(2, None).members(labels, rows), rows)


@pytest.mark.parametrize(
    ("scores", "winner"),
    [
        pytest.param([-0.01, -0.01, 1e6], 0, id="votes outweigh any score"),
        pytest.param([1, -1, 3], 2, id="a cycle goes to the greatest sum"),
        pytest.param([1, -1, 1], 0, id="a full tie goes to the first class"),
    ],
)
def test_one_vs_one_ties(scores, winner):
    assert votes_of(3, binary_tasks(3, "ovo"), np.array(scores)[:, None]).predictions() == [winner]


@given(st.integers(3, 7), st.integers(0, 1000))
def test_votes_equal_a_count_by_hand_however_the_tasks_are_grouped(classes, seed):
    tasks = binary_tasks(classes, "ovo")
    scores = np.random.default_rng(seed).normal(size=(len(tasks), 20))
    expected = []
    for row in scores.T + 0.25:
        votes, sums = [0] * classes, [0.0] * classes
        for (positive, negative), score in zip(tasks, row, strict=True):
            votes[positive if score > 0 else negative] += 1
            sums[positive] += score
            sums[negative] -= score
        expected.append(max((votes[k], sums[k], k) for k in range(classes))[-1])
    merged = votes_of(classes, tasks[:2], scores[:2], 0.25)
    merged.merge(votes_of(classes, tasks[2:], scores[2:], 0.25))
    assert_array_equal(votes_of(classes, tasks, scores, 0.25).predictions(), expected)
    assert_array_equal(merged.predictions(), expected)


@given(st.integers(2, 5), st.integers(0, 1000))
def test_metrics_equal_scikit_learn_for_every_candidate(classes, seed):
    random, tasks = np.random.default_rng(seed), binary_tasks(classes, "ovr")
    labels = np.r_[np.arange(classes), random.integers(classes, size=25)]
    scores = random.integers(-3, 3, size=(len(tasks), 2, len(labels))).astype(float)  # with many ties
    votes = votes_of(classes, tasks, scores)
    for candidate in range(2):
        own = scores[:, candidate]
        predicted = (own[0] > 0).astype(int) if classes == 2 else own.argmax(axis=0)
        areas = [metrics.roc_auc_score(labels == task.positive, each) for task, each in zip(tasks, own, strict=True)]
        expected = {
            "auc": np.mean(areas),
            "accuracy": metrics.accuracy_score(labels, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
            "f1": metrics.f1_score(labels, predicted, average="binary" if classes == 2 else "macro"),
        }
        for name, value in expected.items():
            assert_allclose(METRICS[name].score(votes, labels)[candidate], value, err_msg=name)


def test_auc_ranks_scores_before_the_bias_swallows_them():
    votes = votes_of(2, binary_tasks(2, "ovo"), [[[1e-30, 3e-30, 2e-30, 4e-30]]], bias=1.0)
    assert METRICS["auc"].score(votes, np.array([0, 1, 0, 1])) == [1.0]


def test_auc_of_one_class_is_undefined():
    assert np.isnan(area_under_curve(np.arange(3.0), np.ones(3, bool)))
