"""One row of the results: a method on one split of a dataset. Search, select, refit and score."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from dmckp.experiments.experiment import Study
from dmckp.experiments.kernel_set import KernelSet
from dmckp.experiments.methods import METHODS
from dmckp.experiments.protocols import Split
from dmckp.runtime.jobs import Job
from dmckp.selection import radius_margin
from dmckp.selection.decomposition import BinaryTask, binary_tasks
from dmckp.selection.metrics import METRICS
from dmckp.selection.path import Recipe
from dmckp.selection.problem import Problem
from dmckp.selection.search import TASK_SECONDS, Search, in_runs, refit_groups, refit_seconds
from dmckp.selection.sweep import Fold, Swept, merge, sweep
from dmckp.settings import fingerprint
from dmckp.stack import Resources

ALGORITHMS = 1  # raise this when a change alters results, so that stored ones are not reused
_DEPTHS_PER_ROUND = 4  # the heuristic measures so many depths before it looks whether to stop
Steps = Generator[list[Job], list[Any], Any]  # yields jobs, and is sent their values


@dataclass(eq=False)
class Cell:
    study: Study
    kernels: KernelSet
    method: str
    decomposition: str
    index: int
    split: Split
    solver: str

    @property
    def name(self) -> dict[str, Any]:
        dataset = self.kernels.dataset.name
        return {
            "dataset": dataset,
            "method": self.method,
            "decomposition": self.decomposition,
            "split": self.index,
        }

    @property
    def metric(self) -> str:
        return self.study.metric or ("auc" if self.classes == 2 else "accuracy")

    @property
    def classes(self) -> int:
        return len(self.kernels.dataset.classes)

    @cached_property
    def tasks(self) -> list[BinaryTask]:
        return binary_tasks(self.classes, self.decomposition)

    @cached_property
    def recipes(self) -> list[Recipe]:
        return METHODS[self.method].recipes(len(self.kernels.family.names), self.study.grid)

    @property
    def searched(self) -> list[Recipe]:
        """As many recipes as are validated, for estimates: the heuristic leaves one."""
        return self.recipes[:1] if METHODS[self.method].heuristic else self.recipes

    @cached_property
    def key(self) -> str:
        """A hash of all that the result depends on, so that a changed setting never meets a stale one."""
        rows = [part for fold in (*self.split.validation, self.split.final) for part in fold]
        recipes = [vars(recipe) for recipe in self.recipes]
        settings = [self.method, self.decomposition, self.metric, self.solver, self.study.grid.C, recipes]
        return fingerprint(ALGORITHMS, self.kernels.key, settings, *rows)

    @cached_property
    def cost(self) -> float:
        """Estimated seconds."""
        return sum(piece.seconds for piece in self.search(self.searched).pieces) + self._refit_seconds * len(self.tasks)

    def search(self, recipes: list[Recipe]) -> Search:
        return Search(self.split.validation, self.tasks, self.classes, recipes, np.array(self.study.grid.C))

    def problem(self, resources: Resources) -> Problem:
        return self.kernels.problem(METHODS[self.method].derived(self.study.grid), resources.for_tile_cache)

    def steps(self, resources: Resources) -> Steps:
        method = METHODS[self.method]
        if self.kernels.build_job:
            yield [self.kernels.build_job]
        problem = self.problem(resources)
        recipes, heuristic = self.recipes, {"converged": True}
        if method.heuristic:
            recipes, heuristic = yield from self._by_radius_and_margin(problem)
        search = self.search(recipes)
        choice = search.choose((yield search.jobs(self.key, problem, METRICS[self.metric])))
        recipe, costs = recipes[choice.recipe], search.costs[choice.cost : choice.cost + 1]
        groups = refit_groups(self.tasks, self._refit_seconds)
        parts = [partial(sweep, self.split.final, group, [recipe], costs) for group in groups]
        score = partial(_score_test_rows, self.split.final, self.metric)
        (tested,) = yield [self._final_job("test", problem, parts, score, self._refit_seconds * len(self.tasks))]
        return tested | {
            "metric": self.metric,
            "params": recipe.params | {"C": float(costs[0])},
            "converged": bool(tested["converged"] and choice.converged.all() and heuristic["converged"]),
            "validation_score": choice.means[choice.recipe, choice.cost],
            "candidates": {
                "params": [each.params for each in recipes],
                "C": search.costs,
                "scores": choice.means,
                "converged": choice.converged,
            },
            "tasks": self.tasks,
            "ratios": heuristic.get("ratios"),
        }

    @cached_property
    def _refit_seconds(self) -> float:
        train, test = map(len, self.split.final)
        return refit_seconds(self.tasks, train, test, self.classes, self.recipes[0])

    def _final_job(self, name: str, problem: Problem, parts: list[Any], reduce: Any, cost: float = 0.0) -> Job:
        """A job on the rows that the final model trains on."""
        size = problem.plane_bytes(len(self.split.final.train), self.tasks)
        return Job(f"{self.key}-{name}", problem, parts, reduce, cost, plane_bytes=size)

    def _by_radius_and_margin(self, problem: Problem) -> Steps:
        """The one recipe that the rule picks, on the rows that the final model trains on; and the ratios."""
        depths = [recipe.params["depth"] for recipe in self.recipes]
        groups = in_runs(self.tasks, max(TASK_SECONDS / (4 * _DEPTHS_PER_ROUND * self._refit_seconds), 1))
        ratios: list[float] = []
        converged, turn = True, None
        while turn is None and len(ratios) < len(depths):
            some = depths[len(ratios) : len(ratios) + _DEPTHS_PER_ROUND]
            parts = [partial(radius_margin.radii_and_margins, self.split.final.train, group, some) for group in groups]
            (measured,) = yield [self._final_job(f"ratios-{some[0]}", problem, parts, radius_margin.ratios)]
            ratios, converged = ratios + measured["ratios"], converged and measured["converged"]
            turn = radius_margin.turning_point(ratios)
        kept = dict(zip(depths, ratios[: turn + 1] if turn else ratios, strict=False))
        return [self.recipes[(turn or len(ratios)) - 1]], {
            "converged": converged,
            "ratios": list(kept.items()),
        }


def _score_test_rows(fold: Fold, metric: str, problem: Problem, pieces: list[Swept]) -> dict[str, Any]:
    swept = merge(pieces)
    score = float(METRICS[metric](swept.tally, problem.labels[fold.held_out])[0, 0])
    flags = swept.flags | ({"the test rows lack a class"} if math.isnan(score) else set())
    return {
        "score": score,
        "converged": bool(swept.converged.all()),
        "flags": sorted(flags),
        "kernels": swept.kernel_names,
        "weights": swept.weights,
        "test": {
            "rows": fold.held_out,
            "labels": problem.labels[fold.held_out],
            "predictions": swept.tally.predictions()[0, 0],
            "scores": swept.tally.decisions()[0, 0] if problem.classes == 2 else None,
        },
    }
