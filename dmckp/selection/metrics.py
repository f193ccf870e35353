"""Scores from 0 to 1, for all the candidates of a tally at once."""

from collections.abc import Callable

import numpy as np

from dmckp.selection.decomposition import Tally

Metric = Callable[[Tally, np.ndarray], np.ndarray]  # the true labels ↦ one score for each candidate


def area_under_curve(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive row outscores a negative one; a tie counts half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    if not len(negatives) or not len(positives):
        return np.nan
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.sum() / (2 * len(negatives) * len(positives)))


def auc(tally: Tally, labels: np.ndarray) -> np.ndarray:
    """With more than two classes, the mean of each class against the rest."""
    if tally.unbiased is not None:
        return np.apply_along_axis(area_under_curve, -1, tally.unbiased, labels == 1)
    decisions = tally.decisions()
    areas = [np.apply_along_axis(area_under_curve, -1, decisions[..., k], labels == k) for k in np.unique(labels)]
    return np.mean(areas, axis=0)


def accuracy(tally: Tally, labels: np.ndarray) -> np.ndarray:
    return (tally.predictions() == labels).mean(axis=-1)


def balanced_accuracy(tally: Tally, labels: np.ndarray) -> np.ndarray:
    right = tally.predictions() == labels
    return np.mean([right[..., labels == k].mean(axis=-1) for k in np.unique(labels)], axis=0)


def f1(tally: Tally, labels: np.ndarray) -> np.ndarray:
    """Of the positive class; with more than two, the mean over the classes that are present."""
    predicted = tally.predictions()
    scores = []
    for k in [1] if tally.classes == 2 else np.unique(labels):
        said, true = predicted == k, labels == k
        scores.append(2 * (said & true).sum(axis=-1) / np.maximum(said.sum(axis=-1) + true.sum(), 1))
    return np.mean(scores, axis=0)


METRICS: dict[str, Metric] = {
    "auc": auc,
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "f1": f1,
}
