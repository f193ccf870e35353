"""The task of telling classes apart."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy

from dmckp.data.target import MOST_CODES
from dmckp.errors import InputError
from dmckp.io.request import fold
from dmckp.tasks import class_metrics
from dmckp.tasks.decomposition import BinaryTask, Votes, binary_tasks
from dmckp.tasks.machine import Machine
from dmckp.tasks.svm import KOMD, SVM
from dmckp.tasks.task import Metric, Task, check_present

MOST_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """Labels are positions in `classes`. Of two classes, the second is the positive one."""

    kind = "classification"
    has_classes = True
    metrics: ClassVar[dict[str, Metric]] = {
        "auc": Metric(class_metrics.auc, flags=class_metrics.caveats_of_auc),
        "accuracy": Metric(class_metrics.accuracy),
        "balanced_accuracy": Metric(class_metrics.balanced_accuracy),
        "f1": Metric(class_metrics.f1),
        "log_loss": Metric(class_metrics.log_loss, -1, is_share=False),
    }
    machines: ClassVar[dict[str, Machine]] = {"svm": SVM(), "komd": KOMD()}
    subproblem = BinaryTask
    classes: np.ndarray

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def default_metric(self) -> str:
        return "auc" if self.width == 2 else "accuracy"

    @classmethod
    def encode(cls, values: np.ndarray, name: str = "The target", insist: bool = False) -> tuple[Self, np.ndarray]:
        """Labels of any type. Unless one `insist`s, numbers that look continuous are refused."""
        check_present(pd.isna(values) | (np.isinf(values) if values.dtype.kind == "f" else False), name)
        if values.dtype == object:  # comparing objects is slow, so only the distinct ones are sorted
            labels, classes = pd.factorize(values)
            try:
                order = np.argsort(classes)
            except TypeError:  # mixed types have no order of their own
                order = np.argsort([str(each) for each in classes], kind="stable")
            classes, labels = classes[order], np.argsort(order)[labels]
        else:
            classes, labels = np.unique(values, return_inverse=True)
        distinct, rows = len(classes), len(labels)
        if distinct < 2:
            raise InputError(f"{name} has only one class, {classes.tolist()[0]!r}. Classification needs at least two.")
        if not insist and _cannot_be_classes(pd.to_numeric(classes.astype(object), errors="coerce")[labels]):
            raise InputError(
                f"{name} looks continuous: it has {distinct:,} different numbers in {rows:,} rows. "
                "Use MKLRegressor, or cut it into ranges."
            )
        if distinct > MOST_CLASSES or distinct > max(20, rows / 2):
            raise InputError(
                f"{name} has {distinct:,} classes in {rows:,} rows; the limit is {MOST_CLASSES:,}, and one for every "
                "two rows. Choose a column of classes, or merge the rare ones."
            )
        _report_lookalikes(classes.tolist(), name)
        return cls(classes), labels

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return self.classes[labels]

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def decompositions(self, asked: list[str]) -> list[str]:
        return ["binary"] if self.width == 2 else asked

    def subproblems(self, decomposition: str) -> list[BinaryTask]:
        return binary_tasks(self.width, decomposition)

    def name_of(self, subproblem: BinaryTask) -> dict[str, str]:
        positive, negative = ("rest" if side is None else str(self.classes[side]) for side in subproblem)
        return {"positive": positive, "negative": negative}

    def rows_in(self, subproblem: BinaryTask, train: int) -> float:
        return train if subproblem.negative is None else 2 * train / self.width

    def outputs(self, with_margins: bool = False) -> Votes:
        return Votes(self.width, with_margins)

    def constant(self, labels: np.ndarray, rows: int) -> Votes:
        return self._votes(np.tile(np.log(np.bincount(labels, minlength=self.width) + 0.5), (1, 1, rows, 1)))

    def outputs_of(self, estimators: Sequence[Any], features: Any) -> Votes:
        votes = self._votes(np.array([[self._class_scores(each, features)] for each in estimators]))
        if all(hasattr(each, "predict_proba") for each in estimators):
            votes.probabilities = np.zeros((len(estimators), 1, features.shape[0], self.width))
            for own, each in zip(votes.probabilities[:, 0], estimators, strict=True):
                own[:, each.classes_] = each.predict_proba(features)
        return votes

    def outputs_from(self, values: np.ndarray) -> Votes:
        logits = (np.hstack([0 * values, values]) if self.width == 2 else values)[None, None]
        votes = self._votes(logits if self.width == 2 else scipy.special.log_softmax(logits, axis=-1))
        votes.probabilities = scipy.special.softmax(logits, axis=-1)
        return votes

    def describe(self) -> dict[str, Any]:
        values = [each.item() if isinstance(each, np.generic) else each for each in self.classes]
        if self.classes.dtype.kind in "mM":
            values = self.classes.astype(np.int64).tolist()
        if not all(isinstance(each, str | int | float) for each in values):
            raise InputError("A model file holds labels that are text, numbers or dates. Convert them, or use pickle.")
        return {"classes": {"values": values, "dtype": self.classes.dtype.str}}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls(np.array(description["classes"]["values"], description["classes"]["dtype"]))

    def _votes(self, scores: np.ndarray) -> Votes:
        """From (candidates, 1, rows, classes) scores."""
        votes = Votes(self.width)
        for task in binary_tasks(self.width, "ovr"):
            own = scores[..., task.positive] - (0 if task.negative is None else scores[..., task.negative])
            votes.add(task, own, np.zeros(own.shape[:2]))
        return votes

    def _class_scores(self, estimator: Any, features: Any) -> np.ndarray:
        """(rows, classes). A class that training lacked comes last."""
        if hasattr(estimator, "decision_function"):
            known = estimator.decision_function(features)
            known = np.column_stack([-known, known]) / 2 if known.ndim == 1 else known
        elif hasattr(estimator, "predict_proba"):
            known = estimator.predict_proba(features)
        else:
            known = estimator.predict(features)[:, None] == estimator.classes_
        scores = np.full((len(known), self.width), float(known.min()) - 1)
        scores[:, estimator.classes_] = known
        return scores


def _cannot_be_classes(numbers: np.ndarray) -> bool:
    """Whether numbers are too many or too rare to be classes, even where a classifier was asked for. NaN is a word."""
    values, counts = np.unique(numbers.astype(float), return_counts=True)
    distinct, rows = len(values), len(numbers)
    if not np.isfinite(values).all():
        return False
    fractional = (values % 1 != 0).any() and distinct > max(2, min(20, rows / 5))
    are_rare = distinct > max(MOST_CODES, rows / 2) or (distinct > 30 and counts.min() == 1)
    return bool(fractional or are_rare or distinct > MOST_CLASSES)


def _report_lookalikes(classes: list[Any], name: str) -> None:
    alike = defaultdict(list)
    for label in classes:
        alike[fold(str(label)).rstrip(".")].append(label)
    sets = [" and ".join(map(repr, labels)) for labels in alike.values() if len(labels) > 1]
    if sets:
        warnings.warn(
            f"{name} has labels that differ only by case, spaces or a full stop: {'; '.join(sets[:5])}. They are "
            "taken as different classes; if they are one, spell them alike.",
            stacklevel=4,
        )
