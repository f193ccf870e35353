"""The method with nothing to tune."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from dmckp.auto.likelihoods import Observations, Sites
from dmckp.auto.process import Process
from dmckp.fitting.folds import Fold
from dmckp.fitting.method import Method, Sweep
from dmckp.fitting.problem import Problem
from dmckp.stack import Resources
from dmckp.tasks import Task
from dmckp.tasks.calibration import calibrate
from dmckp.tasks.trained import Expansion

VERSION = 1  # raise this when a change alters its results
SHARED_ROWS = 10_000  # from so many on, the workers share the leaves of one fit
_QUANTILES = 1001


class Seed(NamedTuple):
    params: dict[str, Any]
    seed: int


class Fitted(NamedTuple):
    """The process gives numbers, or calibrated log odds: one output for two classes, and else one for each."""

    process: Process
    errors: np.ndarray  # of numbers: quantiles of the held-out errors' sizes, over the process's deviations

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
        labels, has_classes = data.labels[fold.train], bool(data.classes)
        truths = np.eye(self.task.width)[labels] if has_classes else labels.reshape(-1, 1)
        weights = np.ones(len(labels)) if data.row_weights is None else data.row_weights[fold.train]
        groups = None if data.groups is None else data.groups[fold.train]
        kind, seed = Sites if has_classes else Observations, self.candidates[0].seed
        process, *held_out = Process.fit(family, rows[fold.train], truths, kind, weights, groups, seed, resources)
        fitted = (_calibrated if has_classes else _with_errors)(process, labels[process.support], *held_out)
        fitted.process.support = fold.train[process.support]
        outputs = self.task.outputs_from(fitted.process.outputs(rows[fitted.process.support], rows[fold.held_out]))
        machine = Expansion(self.task.subproblems("ovr")[0], fitted.shares, fold.train[:0], np.zeros(0), 0.0, {})
        machines = [machine] if self.task.width <= 2 else []  # with more classes, no binary task has those weights
        return Sweep(outputs, np.ones((1, 1), bool), machines=machines, kernel_names=family.names, trained=fitted)

    def seconds(self, train: int, held_out: int) -> float:
        return 0.5 + 2e-3 * train

    def plane_bytes(self, problem: Problem, train: int) -> int:
        return (1 << 62) * (self.is_spread and train >= SHARED_ROWS)

    def rows(self, train: int) -> float:
        return train


def _calibrated(process: Process, labels: np.ndarray, held_out: np.ndarray, variances: np.ndarray) -> Fitted:
    known = ~np.isnan(variances)
    (temperature, *_), offsets = calibrate(held_out[known], labels[known], process.row_weights[known])
    matrix = temperature * (np.eye(len(offsets)) if len(offsets) > 2 else np.array([[-1.0], [1.0]]))
    return Fitted(process.mapped(matrix, offsets @ matrix), np.zeros(0))


def _with_errors(process: Process, labels: np.ndarray, held_out: np.ndarray, variances: np.ndarray) -> Fitted:
    known = ~np.isnan(variances)
    errors = np.abs(held_out[:, 0] - labels.ravel())[known] / np.sqrt(variances[known])
    # By the rank (n + 1) · level, a new row's error falls below the quantile with just that chance.
    return Fitted(process, np.quantile(errors, np.linspace(0, 1, _QUANTILES), method="weibull"))
