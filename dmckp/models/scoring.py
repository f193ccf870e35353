"""scikit-learn's scorers, applied to every candidate without refitting any."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from dmckp.errors import unknown
from dmckp.tasks import Classification, Metric
from dmckp.tasks.calibration import calibrate
from dmckp.tasks.class_metrics import neg_log_loss
from dmckp.tasks.decomposition import Votes


def metric_for(scoring: Any, classes: np.ndarray) -> Metric:
    """Our own metrics score all candidates at once; anything else goes through scikit-learn."""
    if callable(scoring):
        return Metric(_Scorer(scoring, classes))
    name = {None: "accuracy", "roc_auc": "auc"}.get(scoring, scoring) if np.ndim(scoring) == 0 else None
    if name == "neg_log_loss":
        return Metric(neg_log_loss)
    # scikit-learn's positive class is the label 1, even where that is the first of the two.
    if name in Classification.metrics and not (name == "f1" and len(classes) == 2 and classes.tolist()[0] == 1):
        return Classification.metrics[name]
    if name not in get_scorer_names():
        raise unknown("scoring", scoring, [*Classification.metrics, *get_scorer_names()])
    return Metric(_Scorer(get_scorer(name), classes))


@dataclass
class _Scorer:
    scorer: Any
    classes: np.ndarray

    def __call__(self, votes: Votes, labels: np.ndarray) -> np.ndarray:
        outputs = votes.predictions(), votes.decisions(), votes.margins()
        scores = np.empty(outputs[0].shape[:-1])
        rows = np.arange(len(labels))[:, None]
        for at in np.ndindex(scores.shape):
            candidate = _Candidate(self.classes, labels, *(output[at] for output in outputs))
            scores[at] = self.scorer(candidate, rows, self.classes[labels])
        return scores


@dataclass(repr=False, eq=False)
class _Candidate(ClassifierMixin, BaseEstimator):
    """Stands in for a fitted model. Its X is a column of positions among the held-out rows."""

    classes_: np.ndarray
    labels: np.ndarray
    predictions: np.ndarray
    decisions: np.ndarray
    margins: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predictions[X[:, 0]]]

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.decisions[X[:, 0]]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Calibrated on these same rows, for every candidate alike."""
        return calibrate(self.margins, self.labels).probabilities(self.margins[X[:, 0]])
