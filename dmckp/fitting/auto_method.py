"""The method with nothing to tune."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from dmckp.auto.likelihoods import Observations, Sites
from dmckp.auto.process import Process, shuffled
from dmckp.fitting.folds import Fold
from dmckp.fitting.method import Method, Sweep
from dmckp.fitting.problem import Problem
from dmckp.stack import Resources
from dmckp.tasks import Task
from dmckp.tasks.calibration import calibrate
from dmckp.tasks.class_metrics import LEAST_CHANCE

VERSION = 1  # raise this when a change alters its results
SHARED_ROWS = 10_000  # from so many on, the workers share the leaves of one fit
TRIAL_ROWS = 1500
APART = 0.5  # classes lie apart if so little of their log loss is unexplained
MARGIN = 0.75  # held-out errors flatter the regression, whose weights fit those rows more closely
_QUANTILES = 1001


class Seed(NamedTuple):
    params: dict[str, Any]
    seed: int


class Fitted(NamedTuple):
    """The process gives numbers, or calibrated log odds: one output for two classes, and else one for each."""

    process: Process
    errors: np.ndarray  # of numbers: quantiles of the held-out errors' sizes, over the process's deviations
    unexplained: float = 1.0  # of classes: the held-out log loss, over a constant's

    @property
    def shares(self) -> np.ndarray:
        """Of the four kernels in a typical row's variance."""
        kernel = self.process.covariance.kernel
        heights = kernel.weights[:4] * [1, 1, kernel.relevances[2].sum(), kernel.relevances[3] @ ~kernel.is_category]
        return heights / heights.sum()


@dataclass(frozen=True, eq=False)
class AutoMethod(Method):
    """One process for all classes. Its held-out outputs need no refit, so it has no use for folds."""

    is_spread: bool = False  # whether a large fit is driven from the client; in a run, workers have other cells

    @classmethod
    def of(cls, task: Task, seed: int, is_spread: bool = False) -> Self:
        return cls(task, [Seed({}, seed)], is_validated=False, is_spread=is_spread)

    @property
    def has_probabilities(self) -> bool:
        return True

    def sweep(self, fold: Fold, problem: Problem, resources: Resources) -> Sweep:
        kernels: Any = problem.kernels.fit(problem.data.table, problem.training(fold.train)[0])
        family, rows, data = kernels.views[0].family, kernels.features[0].matrix, problem.data
        weights = np.ones(len(data.labels)) if data.row_weights is None else data.row_weights
        truths = np.eye(self.task.width)[data.labels] if data.classes else data.labels.reshape(-1, 1)
        seed = self.candidates[0].seed

        def fit(kind: type[Observations], train: np.ndarray) -> Fitted:
            groups = None if data.groups is None else data.groups[train]
            process, *held_out = Process.fit(
                family, rows[train], truths[train], kind, weights[train], groups, resources
            )
            process.support = train
            return (_calibrated if data.classes else _with_errors)(process, data.labels[process.support], *held_out)

        train = fold.train[shuffled(np.column_stack([rows, truths, weights])[fold.train], seed)]
        fitted = _better_for_classes(fit, train) if data.classes else fit(Observations, train)
        outputs = self.task.outputs_from(fitted.process.outputs(rows[fitted.process.support], rows[fold.held_out]))
        return Sweep(outputs, np.ones((1, 1), bool), trained=fitted)

    def seconds(self, train: int, held_out: int) -> float:
        return 0.5 + 2e-3 * train

    def plane_bytes(self, problem: Problem, train: int) -> int:
        return (1 << 62) * (self.is_spread and train >= SHARED_ROWS)

    def rows(self, train: int) -> float:
        return train


def _better_for_classes(fit: Callable[[Any, np.ndarray], Fitted], train: np.ndarray) -> Fitted:
    """A softmax suits classes that overlap or are rare. Where they lie apart, a regression may do better.

    The held-out log loss decides; on a large table, that of a trial on some of its rows.
    """
    trial = train if len(train) <= 3 * TRIAL_ROWS else train[:TRIAL_ROWS]
    kind: type[Observations] = Sites
    best = fit(kind, trial)
    if best.unexplained < APART:
        other = fit(Observations, trial)
        if other.unexplained < MARGIN * best.unexplained:
            kind, best = Observations, other
    return best if trial is train else fit(kind, train)


def _calibrated(process: Process, labels: np.ndarray, held_out: np.ndarray, variances: np.ndarray) -> Fitted:
    known = ~np.isnan(variances)
    held_out, labels, weights = held_out[known], labels[known], process.row_weights[known]
    (temperature, *_), offsets = calibration = calibrate(held_out, labels, weights)
    chances = np.maximum(calibration.probabilities(held_out)[np.arange(len(labels)), labels], LEAST_CHANCE)
    constant = np.bincount(labels, weights)[labels] / weights.sum()
    unexplained = -weights @ np.log(chances) / max(-weights @ np.log(constant), LEAST_CHANCE)
    matrix = temperature * (np.eye(len(offsets)) if len(offsets) > 2 else np.array([[-1.0], [1.0]]))
    return Fitted(process.mapped(matrix, offsets @ matrix), np.zeros(0), float(unexplained))


def _with_errors(process: Process, labels: np.ndarray, held_out: np.ndarray, variances: np.ndarray) -> Fitted:
    known = ~np.isnan(variances)
    errors = np.abs(held_out[:, 0] - labels.ravel())[known] / np.sqrt(variances[known])
    # By the rank (n + 1) · level, a new row's error falls below the quantile with just that chance.
    return Fitted(process, np.quantile(errors, np.linspace(0, 1, _QUANTILES), method="weibull"))
