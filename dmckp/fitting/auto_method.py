"""The method with nothing to tune."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from dmckp.auto.process import shuffled
from dmckp.fitting.auto_fit import AutoFit
from dmckp.fitting.folds import Fold
from dmckp.fitting.method import Method, Sweep
from dmckp.fitting.problem import Problem
from dmckp.fitting.unknown import NewRows
from dmckp.kernels import ColumnWeighted, Features
from dmckp.stack import Resources
from dmckp.tasks import Task
from dmckp.views.table_kernels import TableKernels
from dmckp.views.view import take_rows

VERSION = 5  # raise this when a change alters its results


class Seed(NamedTuple):
    params: dict[str, Any]
    seed: int


class AutoTrained(NamedTuple):
    fit: AutoFit
    kernels: TableKernels  # on the fit's rows
    rows: np.ndarray  # those, in the table
    held_out: list[Features]


@dataclass(frozen=True, eq=False)
class AutoMethod(Method):
    """One process for all classes. Its held-out outputs need no refit, so it has no use for folds."""

    leaf_size: int | None = None

    @classmethod
    def of(cls, task: Task, seed: int, leaf_size: int | None = None) -> Self:
        return cls(task, [Seed({}, seed)], is_validated=False, leaf_size=leaf_size)

    @property
    def has_probabilities(self) -> bool:
        return True

    def sweep(self, fold: Fold, problem: Problem, resources: Resources) -> Sweep:
        data = problem.data
        weights = np.ones(len(data.labels)) if data.row_weights is None else data.row_weights
        # Scales and order come from the distinct rows, so that neither depends on how often a row is given.
        is_first = ~pd.Series(problem.row_hashes[fold.train]).duplicated().to_numpy()
        distinct, copies = fold.train[is_first], fold.train[~is_first]
        kernels: Any = problem.kernels.fit(data.table, distinct, data.labels)
        families = [view.family for view in kernels.views]
        pairs = zip(families, kernels.features, strict=True)
        columns = [each.matrix if isinstance(family, ColumnWeighted) else each.norms for family, each in pairs]
        truths = np.eye(self.task.width)[data.labels] if data.classes else data.labels
        content, seed = np.column_stack([*columns, truths, np.ones(len(weights))]), self.candidates[0].seed
        rows = np.concatenate([own[shuffled(content[own], seed)] for own in (distinct, copies)])
        del content
        fit = AutoFit(self.task, families, kernels.features, data.labels, weights, problem.groups, self.leaf_size)
        fit = fit.take(rows)
        fit.on(fit.every, resources)
        held_out = [each.take(fold.held_out) for each in kernels.features]
        trained = AutoTrained(fit, replace(kernels, features=fit.views, cubes=()), rows, held_out)
        outputs = self.task.outputs()
        if len(fold.held_out):
            table = None if data.table is None else take_rows(data.table, fold.held_out)
            outputs = self.task.outputs_from(
                fit.predictions(NewRows(trained.kernels, fit.weights, table, held_out, fit.outputs))
            )
        return Sweep(outputs, np.ones((1, 1), bool), trained=trained)

    def seconds(self, train: int, held_out: int) -> float:
        return 0.5 + 2e-3 * train

    def plane_bytes(self, problem: Problem, train: int) -> int:
        return 8 * train**2

    def rows(self, train: int) -> float:
        return train
