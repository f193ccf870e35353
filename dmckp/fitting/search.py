"""Cutting a grid search into jobs, and choosing from their scores.

The cuts come from a fixed formula of the problem's sizes alone. Warm starts end at them, so scores do not
depend on the number of workers, the order or a resume.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dmckp.fitting.folds import Fold
from dmckp.fitting.method import GridMethod, Sweep
from dmckp.fitting.problem import Problem
from dmckp.runtime.jobs import Job, Part
from dmckp.settings.base import fingerprint
from dmckp.stack import Resources
from dmckp.tasks import Metric

TASK_SECONDS, SHORTEST_TASK = 1.5, 0.05
FEWEST_TASKS = 8
LARGEST_OUTPUTS = 64 << 20  # bytes
TIE = 1e-12  # means of the same fold scores differ by their order of summation
Item = TypeVar("Item")


def in_runs(items: Sequence[Item], longest: float) -> list[Sequence[Item]]:
    """Consecutive runs of nearly equal length."""
    count = math.ceil(len(items) / max(math.floor(longest), 1))
    edges = [len(items) * k // count for k in range(count + 1)]
    return [items[edges[k] : edges[k + 1]] for k in range(count)]


class Piece(NamedTuple):
    """The work of one job."""

    folds: Sequence[int]
    candidates: Sequence[int]
    runs: list[Sequence[Any]]  # of subproblems: one part for each
    seconds: float


class Choice(NamedTuple):
    candidate: int
    C: int
    scores: np.ndarray  # (folds, candidates, Cs)
    means: np.ndarray  # over the folds that have a score
    converged: np.ndarray  # (candidates, Cs)


@dataclass
class Search:
    method: GridMethod
    folds: list[Fold]
    is_alone: bool = False  # with no other searches to keep the workers busy, it is cut finer

    @cached_property
    def pieces(self) -> list[Piece]:
        """Small problems take whole grids and several folds. Large ones are cut by subproblem, then by candidate."""
        if not self.folds:
            return []
        method, (train, held_out) = self.method, map(len, self.folds[0])
        path = method.seconds(train, held_out)
        whole = path * len(method.candidates) * len(method.subproblems) * len(self.folds)
        wanted = np.clip(whole / FEWEST_TASKS, SHORTEST_TASK, TASK_SECONDS) if self.is_alone else TASK_SECONDS
        target = max(wanted, 4 * path)  # a task first loads its plane, which must pay off
        outputs = 10 * len(method.Cs) * held_out * method.task.width
        pieces = []
        longest = min(target / path, LARGEST_OUTPUTS / outputs)
        for candidates in (run for batch in method.batches() for run in in_runs(batch, longest)):
            runs = in_runs(method.subproblems, target / (path * len(candidates)))
            seconds = path * len(candidates) * len(method.subproblems)
            for folds in in_runs(range(len(self.folds)), target / seconds):
                pieces.append(Piece(folds, candidates, runs, seconds * len(folds)))
        return pieces

    def jobs(self, key: str, problem: Problem, metric: Metric) -> list[Job]:
        jobs = []
        for piece in self.pieces:
            folds, method = [self.folds[k] for k in piece.folds], self.method.only(piece.candidates)
            reduce: Callable[..., Any] = only
            parts: list[Part] = [partial(_score_folds, method, folds, metric)]
            if len(piece.runs) > 1:
                parts = [partial(replace(method, subproblems=run).sweep, folds[0]) for run in piece.runs]
                reduce = partial(score, folds[0], metric)
            name = fingerprint(key, list(piece.folds), [candidate.params for candidate in method.candidates])
            size = method.plane_bytes(problem, len(self.folds[0].train))
            jobs.append(Job(name, problem, parts, reduce, piece.seconds, size))
        return jobs

    def choose(self, values: Sequence[list[dict[str, Any]]], metric: Metric) -> Choice:
        """The best mean score. Of equals, the simplest candidate wins, and then the smallest C."""
        scores = np.empty((len(self.folds), len(self.method.candidates), len(self.method.Cs)))
        converged = np.ones(scores.shape[1:], bool)
        for piece, scored in zip(self.pieces, values, strict=True):
            for fold, each in zip(piece.folds, scored, strict=True):
                scores[fold, piece.candidates] = each["scores"]
                converged[piece.candidates] &= np.array(each["converged"])
        with warnings.catch_warnings(action="ignore"):
            means = np.nanmean(scores, axis=0)
        merits = np.where(np.isnan(means), -np.inf, metric.sign * means)
        candidate, C = np.argwhere(np.isclose(merits, merits.max(), TIE, 0))[0]
        return Choice(int(candidate), int(C), scores, means, converged)


def score(fold: Fold, metric: Metric, problem: Problem, parts: Sequence[Sweep]) -> list[dict[str, Any]]:
    """Outputs become scores on the worker, so that only these few numbers travel and are stored."""
    sweep = Sweep.joined(problem.task, parts)
    scores = metric.score(sweep.outputs, problem.labels[fold.held_out])
    return [{"scores": scores.tolist(), "converged": sweep.converged.tolist()}]


def only(_: Any, results: list[Item]) -> Item:
    return results[0]


def _score_folds(
    method: GridMethod, folds: list[Fold], metric: Metric, problem: Problem, resources: Resources
) -> list[dict[str, Any]]:
    return [score(fold, metric, problem, [method.sweep(fold, problem, resources)])[0] for fold in folds]
