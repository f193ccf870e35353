"""What a worker does: train some binary tasks along a run of the grid, and score held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dmckp.fitting.path import Recipe, train_path
from dmckp.fitting.problem import Problem
from dmckp.solver.problems import SVM_TOLERANCE
from dmckp.stack import KernelStack, Resources
from dmckp.tasks.decomposition import BinaryTask, Tally
from dmckp.tasks.metrics import Metric


class Fold(NamedTuple):
    train: np.ndarray
    held_out: np.ndarray


@dataclass
class Swept:
    tally: Tally  # over (recipes, costs, held-out rows)
    converged: np.ndarray  # (recipes, costs)
    flags: set[str] = field(default_factory=set)
    weights: list[np.ndarray] = field(default_factory=list)  # each task's, at the last recipe and C
    kernel_names: list[str] = field(default_factory=list)


def task_stacks(
    whole: KernelStack, labels: np.ndarray, rows: np.ndarray, tasks: Sequence[BinaryTask]
) -> Iterator[tuple[BinaryTask, np.ndarray, KernelStack]]:
    """Each task with its rows and their stack. One-vs-rest tasks share one, which is loaded once."""
    stack = None
    for task in tasks:
        members = task.members(labels, rows)
        if stack is None or task.negative is not None:
            stack = whole.restrict(members)
        yield task, members, stack


def sweep(
    fold: Fold,
    tasks: Sequence[BinaryTask],
    recipes: Sequence[Recipe],
    costs: np.ndarray,
    problem: Problem,
    resources: Resources,
) -> Swept:
    whole = problem.kernels.stack(fold.train, resources)
    swept = Swept(
        Tally(problem.classes, problem.with_margins),
        np.ones((len(recipes), len(costs)), bool),
        kernel_names=whole.names,
    )
    across = None
    for task, rows, stack in task_stacks(whole, problem.labels, fold.train, tasks):
        if across is None or task.negative is not None:
            across = whole.restrict(rows, fold.held_out)
        row_weights = None if problem.row_weights is None else problem.row_weights[rows]
        products = np.zeros((len(recipes), len(costs), len(fold.held_out)))
        biases, resolutions = np.empty((2, *products.shape[:2]))
        reaches = _reaches(across) if problem.classes == 2 else np.zeros(whole.count)
        for machines in train_path(stack, task.signs(problem.labels[rows]), recipes, costs, row_weights):
            at, learned = (machines.recipe, machines.costs), machines.learned
            if len(rows):
                products[at] = across.product(learned.weights, machines.coefficients)
            biases[at], resolutions[at] = machines.biases, SVM_TOLERANCE * min(learned.weights @ reaches, 1)
            swept.converged[at] &= learned.converged
            swept.flags.update([learned.flag] if learned.flag else [])
        swept.tally.add(task, products, biases)
        swept.tally.resolutions = resolutions
        swept.weights.append(learned.weights)
    return swept


def _reaches(across: KernelStack) -> np.ndarray:
    """Σ_i |k(x_i, z)| under each kernel, for a typical held-out row z; from a sample.

    An error in the coefficients moves a score so much. Under a kernel near the identity, that is next to nothing.
    """
    if not len(across):
        return np.zeros(across.count)
    rows, cols = (np.arange(0, len(ids), -(-len(ids) // 24)) for ids in (across.rows, across.cols))
    return len(across) * np.median(np.abs(across.restrict(rows, cols).planes()).mean(axis=1), axis=1)


def merge(pieces: Sequence[Swept]) -> Swept:
    """Sweeps of different binary tasks on one fold, as one. The pieces are left as they are."""
    converged = np.all([piece.converged for piece in pieces], axis=0)
    whole = Swept(Tally(pieces[0].tally.classes), converged, kernel_names=pieces[0].kernel_names)
    for piece in pieces:
        whole.tally.merge(piece.tally)
        whole.flags |= piece.flags
        whole.weights += piece.weights
    return whole


def score(fold: Fold, metric: Metric, problem: Problem, pieces: Sequence[Swept]) -> list[dict[str, Any]]:
    """Votes become scores on the worker, so that only these few numbers travel and are stored."""
    swept = merge(pieces)
    scores = metric(swept.tally, problem.labels[fold.held_out])
    return [{"scores": scores.tolist(), "converged": swept.converged.tolist()}]
