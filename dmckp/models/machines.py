"""The trained SVMs of a model, one for each binary task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from dmckp.fitting.path import Recipe, train_path
from dmckp.fitting.problem import Problem
from dmckp.fitting.search import refit_groups, refit_seconds
from dmckp.fitting.sweep import task_stacks
from dmckp.runtime.jobs import Job
from dmckp.stack import KernelStack, Resources
from dmckp.tasks.decomposition import BinaryTask


@dataclass
class Trained:
    tasks: list[BinaryTask]
    kernel_names: list[str]
    weights: np.ndarray  # (tasks, kernels)
    support: np.ndarray  # the training rows that any task needs
    coefficients: sparse.csr_array  # (tasks, support), signed; a pair of classes needs few of all support vectors
    biases: np.ndarray
    converged: bool
    flags: list[str]

    def coefficients_of(self, task: int) -> np.ndarray:
        own, line = slice(*self.coefficients.indptr[task : task + 2]), np.zeros(len(self.support))
        line[self.coefficients.indices[own]] = self.coefficients.data[own]
        return line

    def products(self, across: KernelStack) -> Iterator[np.ndarray]:
        """Each task's scores before the bias, from a stack of the support vectors against new rows."""
        return (across.product(weights, self.coefficients_of(k)[None])[0] for k, weights in enumerate(self.weights))


def training_job(problem: Problem, rows: np.ndarray, tasks: list[BinaryTask], recipe: Recipe, cost: float) -> Job:
    groups = refit_groups(tasks, refit_seconds(tasks, len(rows), 0, problem.classes, recipe))
    parts = [partial(_train, rows, group, recipe, cost) for group in groups]
    return Job("train", problem, parts, partial(_joined, tasks), plane_bytes=problem.plane_bytes(len(rows), tasks))


def _train(
    rows: np.ndarray, tasks: Sequence[BinaryTask], recipe: Recipe, cost: float, problem: Problem, resources: Resources
) -> list[Any]:
    whole = problem.kernels.stack(rows, resources)
    trained = []
    for task, members, stack in task_stacks(whole, problem.labels, rows, tasks):
        row_weights = None if problem.row_weights is None else problem.row_weights[members]
        (machine,) = train_path(stack, task.signs(problem.labels[members]), [recipe], np.array([cost]), row_weights)
        used = machine.coefficients[0] != 0
        trained.append((whole.names, machine.learned, members[used], machine.coefficients[0, used], machine.biases[0]))
    return trained


def _joined(tasks: list[BinaryTask], _: Problem, parts: list[list[Any]]) -> Trained:
    names, learned, rows, values, biases = zip(*(each for part in parts for each in part), strict=True)
    support = np.unique(np.concatenate(rows))
    entries = np.concatenate(values), np.searchsorted(support, np.concatenate(rows)), np.cumsum([0, *map(len, rows)])
    coefficients = sparse.csr_array(entries, (len(tasks), len(support)))
    weights = np.array([each.weights for each in learned])
    converged, flags = all(each.converged for each in learned), sorted({each.flag for each in learned if each.flag})
    return Trained(tasks, names[0], weights, support, coefficients, np.array(biases), converged, flags)
