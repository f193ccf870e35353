"""Cutting a grid search into jobs, and choosing from their scores.

The cuts come from a fixed formula of the problem's sizes alone. Warm starts end at them, so scores do not
depend on the number of workers, the order or a resume.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dmckp.fitting.path import Recipe
from dmckp.fitting.problem import Problem
from dmckp.fitting.sweep import Fold, score, sweep
from dmckp.runtime.jobs import Job, Part
from dmckp.settings import fingerprint
from dmckp.stack import Resources
from dmckp.tasks.decomposition import BinaryTask, task_rows
from dmckp.tasks.metrics import Metric

TASK_SECONDS = 1.5
LARGEST_TALLY = 64 << 20
TIE = 1e-12  # means of the same fold scores differ by their order of summation
Item = TypeVar("Item")


def path_seconds(rows: float, held_out: int, recipe: Recipe) -> float:
    """A rough time for one recipe's path over C on one binary task."""
    solves = (4e-4 + 2e-9 * rows * (rows + held_out)) * (6 if recipe.learner.uses_cost else 1)
    return solves + recipe.learner.seconds(rows)


def in_runs(items: Sequence[Item], longest: float) -> list[Sequence[Item]]:
    """Consecutive runs of nearly equal length."""
    count = math.ceil(len(items) / max(math.floor(longest), 1))
    edges = [len(items) * k // count for k in range(count + 1)]
    return [items[edges[k] : edges[k + 1]] for k in range(count)]


def refit_seconds(tasks: Sequence[BinaryTask], train: int, test: int, classes: int, recipe: Recipe) -> float:
    """A rough time for one task at one C."""
    return path_seconds(task_rows(train, tasks, classes), test, recipe) / 2


def refit_groups(tasks: Sequence[BinaryTask], seconds: float) -> list[Sequence[BinaryTask]]:
    return in_runs(tasks, max(TASK_SECONDS / seconds, 4))


class Piece(NamedTuple):
    """The work of one job."""

    folds: Sequence[int]
    recipes: Sequence[int]
    groups: list[Sequence[BinaryTask]]  # one part for each
    seconds: float


class Choice(NamedTuple):
    recipe: int
    cost: int
    scores: np.ndarray  # (folds, recipes, costs)
    converged: np.ndarray  # (recipes, costs)

    @classmethod
    def best(cls, scores: np.ndarray, converged: np.ndarray) -> "Choice":
        """The best mean score. Of equals, the simplest recipe wins, and then the smallest C."""
        means = np.nan_to_num(cls(0, 0, scores, converged).means, nan=-np.inf)
        recipe, cost = np.argwhere(means >= means.max() - TIE)[0]
        return cls(int(recipe), int(cost), scores, converged)

    @property
    def means(self) -> np.ndarray:
        """A fold with no score, as where it lacks a class, is left out."""
        with warnings.catch_warnings(action="ignore"):
            return np.nanmean(self.scores, axis=0)


@dataclass
class Search:
    folds: list[Fold]
    tasks: list[BinaryTask]
    classes: int
    recipes: list[Recipe]  # the simplest first
    costs: np.ndarray  # ascending

    @cached_property
    def pieces(self) -> list[Piece]:
        """Small problems take whole grids and several folds. Large ones are cut by task, then by recipe."""
        train, held_out = map(len, self.folds[0])
        rows = task_rows(train, self.tasks, self.classes)
        path = path_seconds(rows, held_out, self.recipes[0])
        target = max(TASK_SECONDS, 4 * path)  # a task first loads its plane, which must pay off
        tally = 10 * len(self.costs) * held_out * self.classes
        pieces = []
        for recipes in in_runs(range(len(self.recipes)), min(target / path, LARGEST_TALLY / tally)):
            groups = in_runs(self.tasks, target / (path * len(recipes)))
            seconds = path * len(recipes) * len(self.tasks)
            for folds in in_runs(range(len(self.folds)), target / seconds):
                pieces.append(Piece(folds, recipes, groups, seconds * len(folds)))
        return pieces

    def jobs(self, key: str, problem: Problem, metric: Metric) -> list[Job]:
        jobs, plane_bytes = [], problem.plane_bytes(len(self.folds[0].train), self.tasks)
        for piece in self.pieces:
            folds = [self.folds[k] for k in piece.folds]
            recipes = [self.recipes[k] for k in piece.recipes]
            reduce: Callable[..., Any]
            if len(piece.groups) == 1:
                parts: list[Part] = [partial(_score_folds, folds, self.tasks, recipes, self.costs, metric)]
                reduce = only
            else:
                parts = [partial(sweep, folds[0], group, recipes, self.costs) for group in piece.groups]
                reduce = partial(score, folds[0], metric)
            name = fingerprint(key, list(piece.folds), [recipe.params for recipe in recipes])
            jobs.append(Job(name, problem, parts, reduce, piece.seconds, plane_bytes=plane_bytes))
        return jobs

    def choose(self, values: Sequence[list[dict[str, Any]]]) -> Choice:
        scores = np.empty((len(self.folds), len(self.recipes), len(self.costs)))
        converged = np.ones(scores.shape[1:], bool)
        for piece, scored in zip(self.pieces, values, strict=True):
            for fold, each in zip(piece.folds, scored, strict=True):
                scores[fold, piece.recipes] = each["scores"]
                converged[piece.recipes] &= np.array(each["converged"])
        return Choice.best(scores, converged)


def only(_: Any, results: list[Item]) -> Item:
    return results[0]


def _score_folds(
    folds: list[Fold],
    tasks: list[BinaryTask],
    recipes: list[Recipe],
    costs: np.ndarray,
    metric: Metric,
    problem: Problem,
    resources: Resources,
) -> list[dict[str, Any]]:
    return [score(fold, metric, problem, [sweep(fold, tasks, recipes, costs, problem, resources)])[0] for fold in folds]
