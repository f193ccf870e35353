"""The metrics of classification, for all candidates at once."""

import numpy as np

from dmckp.tasks.calibration import log_losses
from dmckp.tasks.decomposition import Votes

LACKS_CLASS = "the test rows lack a class"
UNRESOLVED = "many scores differ by less than the solver's tolerance, and count as ties"
LEAST_CHANCE = np.finfo(float).eps  # as in scikit-learn: a forest may give the true class none
_MOST_UNRESOLVED = 0.05  # of the pairs of rows; fewer hardly move the AUC, whatever their order


def area_under_curve(scores: np.ndarray, positive: np.ndarray, resolution: float = 0.0) -> float:
    """The chance that a positive row outscores a negative one; a tie counts half."""
    return _area(scores, positive, resolution)[0]


def _area(scores: np.ndarray, positive: np.ndarray, resolution: float) -> tuple[float, bool]:
    """The area, and whether so many scores differ by less than the resolution that those were taken for ties."""
    negatives, positives = np.sort(scores[~positive]), np.sort(scores[positive])
    if not (pairs := len(negatives) * len(positives)):
        return np.nan, False
    below, up_to = (negatives.searchsorted(positives, side).sum() for side in ("left", "right"))
    far_below = negatives.searchsorted(positives - resolution, "left").sum()
    far_up_to = negatives.searchsorted(positives + resolution, "right").sum()
    if (far_up_to - far_below) - (up_to - below) > _MOST_UNRESOLVED * pairs:
        return float((far_below + far_up_to) / (2 * pairs)), True
    return float((below + up_to) / (2 * pairs)), False


def caveats_of_auc(votes: Votes, labels: np.ndarray) -> list[str]:
    if votes.unbiased is None:
        return [LACKS_CLASS] * (len(np.unique(labels)) < 2)
    area, unresolved = _area(votes.unbiased.ravel(), labels == 1, np.max(votes.resolutions))
    return [LACKS_CLASS] if np.isnan(area) else [UNRESOLVED] * unresolved


def auc(votes: Votes, labels: np.ndarray) -> np.ndarray:
    """With more than two classes, the mean of each class against the rest."""
    if votes.unbiased is not None:
        areas, positive = np.empty(votes.unbiased.shape[:-1]), labels == 1
        for at, resolution in np.ndenumerate(np.broadcast_to(votes.resolutions, areas.shape)):
            areas[at] = area_under_curve(votes.unbiased[at], positive, resolution)
        return areas
    decisions = votes.decisions()
    each = [np.apply_along_axis(area_under_curve, -1, decisions[..., k], labels == k) for k in np.unique(labels)]
    return np.mean(each, axis=0)


def log_loss(votes: Votes, labels: np.ndarray) -> np.ndarray:
    """Margins that have no probabilities yet are calibrated on these same rows, which serves to choose among them."""
    if votes.probabilities is None:
        return log_losses(votes.margins(), labels)
    return -np.log(np.maximum(votes.probabilities[..., np.arange(len(labels)), labels], LEAST_CHANCE)).mean(axis=-1)


def neg_log_loss(votes: Votes, labels: np.ndarray) -> np.ndarray:
    return -log_loss(votes, labels)


def accuracy(votes: Votes, labels: np.ndarray) -> np.ndarray:
    return (votes.predictions() == labels).mean(axis=-1)


def balanced_accuracy(votes: Votes, labels: np.ndarray) -> np.ndarray:
    right = votes.predictions() == labels
    return np.mean([right[..., labels == k].mean(axis=-1) for k in np.unique(labels)], axis=0)


def f1(votes: Votes, labels: np.ndarray) -> np.ndarray:
    """Of the positive class; with more than two, the mean over the classes that are present."""
    predicted = votes.predictions()
    scores = []
    for k in [1] if votes.classes == 2 else np.unique(labels):
        said, true = predicted == k, labels == k
        scores.append(2 * (said & true).sum(axis=-1) / np.maximum(said.sum(axis=-1) + true.sum(), 1))
    return np.mean(scores, axis=0)
