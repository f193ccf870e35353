"""Multiclass problems as binary tasks, and their scores as votes."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from dmckp.solver.problems import SVM_TOLERANCE
from dmckp.stack import KernelStack

DECOMPOSITIONS = ("ovo", "ovr")


class BinaryTask(NamedTuple):
    positive: int
    negative: int | None  # None is all other classes

    def members(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.negative is None:
            return rows
        return rows[(labels[rows] == self.positive) | (labels[rows] == self.negative)]

    def target(self, labels: np.ndarray) -> np.ndarray:
        return np.where(labels == self.positive, 1.0, -1.0)


def binary_tasks(classes: int, decomposition: str) -> list[BinaryTask]:
    """Pairs come in the order (0, 1), (0, 2), ..., and the later class of each is the positive one."""
    if decomposition == "ovr" and classes > 2:
        return [BinaryTask(k, None) for k in range(classes)]
    return [BinaryTask(later, earlier) for earlier, later in itertools.combinations(range(classes), 2)]


class Votes:
    """Votes and summed scores for each class. Those of different binary tasks add up."""

    def __init__(self, classes: int, with_margins: bool = False) -> None:
        self.classes, self.with_margins = classes, with_margins
        self.least: dict[int, np.ndarray] = {}  # each class's worst score against another; only probabilities need it
        self.votes: dict[int, np.ndarray] = {}  # only the classes that were met, to keep this small
        self.sums: dict[int, np.ndarray] = {}
        self.unbiased: np.ndarray | None = None  # of two classes: scores can differ by far less than the bias
        self.resolutions: Any = 0.0  # for each candidate, the solver's error in those scores
        self.probabilities: np.ndarray | None = None  # a method's own, or calibrated on other rows

    def add(self, task: BinaryTask, products: np.ndarray, biases: np.ndarray) -> None:
        scores = products + biases[..., None]
        _accumulate(self.sums, task.positive, scores)
        if self.classes == 2:
            self.unbiased = products
        elif task.negative is not None:
            _accumulate(self.sums, task.negative, -scores)
            _accumulate(self.votes, task.positive, (scores > 0).astype(np.int16))
            _accumulate(self.votes, task.negative, (scores <= 0).astype(np.int16))
            if self.with_margins:
                _accumulate(self.least, task.positive, scores, np.minimum)
                _accumulate(self.least, task.negative, -scores, np.minimum)

    def gauge(self, across: KernelStack, weights: np.ndarray) -> None:
        """An error in the coefficients moves a score by Σ_i |k(x_i, z)| times as much; that is taken from a sample.

        Under a kernel near the identity, it is next to nothing.
        """
        if self.classes == 2 and len(across) and len(across.cols):
            rows, cols = (np.arange(0, len(ids), -(-len(ids) // 24)) for ids in (across.rows, across.cols))
            reaches = len(across) * np.median(np.abs(across.restrict(rows, cols).planes()).mean(axis=1), axis=1)
            self.resolutions = SVM_TOLERANCE * np.minimum(weights @ reaches, 1)

    def merge(self, other: "Votes") -> None:
        for own, others in ((self.votes, other.votes), (self.sums, other.sums)):
            for label, values in others.items():
                _accumulate(own, label, values)
        for label, values in other.least.items():
            _accumulate(self.least, label, values, np.minimum)
        self.probabilities = other.probabilities
        if other.unbiased is not None:
            self.unbiased, self.resolutions = other.unbiased, other.resolutions

    def decisions(self) -> np.ndarray:
        """For two classes, the positive one's score. For more, a last axis whose greatest entry wins.

        One-vs-one sums are squeezed into (−⅓, ⅓), so that they only break ties between votes.
        """
        if self.classes == 2:
            return self.sums[1]
        sums = [self.sums[k] for k in range(self.classes)]
        if self.votes:
            sums = [self.votes[k] + each / (3 * (np.abs(each) + 1)) for k, each in enumerate(sums)]
        return np.stack(sums, axis=-1)

    def scores(self) -> np.ndarray | None:
        return self.sums[1] if self.classes == 2 else None

    def margins(self) -> np.ndarray:
        """For each class, on the last axis, how far the row lies on its side. The predicted class leads."""
        if self.classes == 2:
            return np.stack([-self.sums[1], self.sums[1]], axis=-1) / 2
        if not self.votes:
            return self.decisions()
        margins = np.stack([self.least[k] for k in range(self.classes)], axis=-1)
        # Where the pairs contradict each other, the votes' winner may not have the best worst score.
        np.put_along_axis(margins, self.predictions()[..., None], margins.max(axis=-1, keepdims=True) + 1e-9, -1)
        return margins

    def predictions(self) -> np.ndarray:
        decisions = self.decisions()
        return (decisions > 0).astype(np.int64) if self.classes == 2 else decisions.argmax(axis=-1)


def _accumulate(totals: dict[int, np.ndarray], label: int, values: np.ndarray, join: np.ufunc = np.add) -> None:
    if label in totals:
        join(totals[label], values, out=totals[label])
    else:
        totals[label] = values.copy()
