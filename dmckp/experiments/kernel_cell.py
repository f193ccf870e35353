"""The cell of a method that weighs kernels and trains SVMs."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from dmckp.experiments.cell import Cell, Steps, tested
from dmckp.experiments.kernel_set import KernelSet
from dmckp.experiments.methods import Method
from dmckp.fitting import radius_margin
from dmckp.fitting.grid import Grid
from dmckp.fitting.path import Recipe
from dmckp.fitting.problem import Problem
from dmckp.fitting.search import TASK_SECONDS, Search, in_runs, refit_groups, refit_seconds
from dmckp.fitting.sweep import Fold, Swept, merge, score, sweep
from dmckp.runtime.jobs import Job
from dmckp.stack import Resources
from dmckp.tasks.decomposition import BinaryTask, binary_tasks
from dmckp.tasks.metrics import METRICS

_DEPTHS_PER_ROUND = 4  # the heuristic measures so many depths before it looks whether to stop


@dataclass(eq=False)
class KernelCell(Cell):
    method: Method
    kernels: KernelSet
    grid: Grid
    solver: str
    measures: bool  # whether to keep the chosen model's training score and radius-margin ratio

    @cached_property
    def tasks(self) -> list[BinaryTask]:
        return binary_tasks(self.classes, self.decomposition)

    @cached_property
    def recipes(self) -> list[Recipe]:
        return self.method.recipes(len(self.kernels.family.names), self.grid)

    @cached_property
    def key(self) -> str:
        recipes = [recipe.describe() for recipe in self.recipes]
        return self._key_of(self.kernels.key, self.solver, self.measures, self.grid.C, recipes)

    @cached_property
    def cost(self) -> float:
        return sum(piece.seconds for piece in self._expected_search.pieces) + self._refit_seconds * len(self.tasks)

    @property
    def task_count(self) -> int:
        pieces = sum(len(piece.groups) for piece in self._expected_search.pieces)
        return pieces + len(refit_groups(self.tasks, self._refit_seconds))

    def problem(self, resources: Resources) -> Problem:
        derived = self.method.derived(self.kernels.family, self.grid, self.index)
        return self.kernels.problem(derived, resources.for_tile_cache)

    def steps(self, resources: Resources) -> Steps:
        if self.kernels.build_job:
            yield [self.kernels.build_job]
        problem = self.problem(resources)
        recipes, heuristic = self.recipes, {"converged": True}
        if self.method.heuristic:
            recipes, heuristic = yield from self._by_radius_and_margin(problem)
        search = self._search(recipes)
        choice = search.choose((yield search.jobs(self.key, problem, METRICS[self.metric])))
        recipe, costs = recipes[choice.recipe], search.costs[choice.cost : choice.cost + 1]
        groups = refit_groups(self.tasks, self._refit_seconds)
        parts = [partial(sweep, self.split.final, group, [recipe], costs) for group in groups]
        test = partial(_score_test_rows, self.split.final, self.metric)
        (record,) = yield [self._final_job("test", problem, parts, test, self._refit_seconds * len(self.tasks))]
        measured = (yield from self._measure(problem, recipe, costs)) if self.measures else {}
        converged = record["converged"] and heuristic["converged"]
        record = record | measured | {"converged": converged, "tasks": self.tasks, "ratios": heuristic.get("ratios")}
        return self._record(record, choice, [each.params for each in recipes], list(self.grid.C))

    def _search(self, recipes: list[Recipe]) -> Search:
        return Search(self.split.validation, self.tasks, self.classes, recipes, np.array(self.grid.C))

    @cached_property
    def _expected_search(self) -> Search:
        """For estimates: the heuristic will leave one recipe."""
        return self._search(self.recipes[:1] if self.method.heuristic else self.recipes)

    @cached_property
    def _refit_seconds(self) -> float:
        train, test = map(len, self.split.final)
        return refit_seconds(self.tasks, train, test, self.classes, self.recipes[0])

    def _final_job(self, name: str, problem: Problem, parts: list[Any], reduce: Any, cost: float = 0.0) -> Job:
        """A job on the rows that the final model trains on."""
        size = problem.plane_bytes(len(self.split.final.train), self.tasks)
        return Job(f"{self.key}-{name}", problem, parts, reduce, cost, plane_bytes=size)

    def _ratio_job(self, name: str, problem: Problem, recipes: list[Recipe], cost: float = 1.0) -> Job:
        groups = in_runs(self.tasks, max(TASK_SECONDS / (4 * _DEPTHS_PER_ROUND * self._refit_seconds), 1))
        rows = self.split.final.train
        parts = [partial(radius_margin.radii_and_margins, rows, group, recipes, cost) for group in groups]
        return self._final_job(name, problem, parts, radius_margin.ratios)

    def _by_radius_and_margin(self, problem: Problem) -> Steps:
        """The one recipe that the rule picks, on the rows that the final model trains on; and the ratios."""
        ratios: list[float] = []
        converged, turn = True, None
        while turn is None and len(ratios) < len(self.recipes):
            some = self.recipes[len(ratios) : len(ratios) + _DEPTHS_PER_ROUND]
            (measured,) = yield [self._ratio_job(f"ratios-{len(ratios)}", problem, some)]
            ratios, converged = ratios + measured["ratios"], converged and measured["converged"]
            turn = radius_margin.turning_point(ratios)
        depths = [recipe.depth for recipe in self.recipes]
        kept = list(zip(depths, ratios[: turn + 1] if turn else ratios, strict=False))
        return [self.recipes[(turn or len(ratios)) - 1]], {"converged": converged, "ratios": kept}

    def _measure(self, problem: Problem, recipe: Recipe, costs: np.ndarray) -> Steps:
        own_rows = Fold(self.split.final.train, self.split.final.train)
        parts = [partial(sweep, own_rows, self.tasks, [recipe], costs)]
        (trained,), measured = yield [
            self._final_job("training", problem, parts, partial(score, own_rows, METRICS[self.metric])),
            self._ratio_job("ratio", problem, [recipe], float(costs[0])),
        ]
        return {"training_score": trained["scores"][0][0], "ratio": measured["ratios"][0]}


def _score_test_rows(fold: Fold, metric: str, problem: Problem, pieces: list[Swept]) -> dict[str, Any]:
    swept = merge(pieces)
    record = tested(swept.tally, fold.held_out, problem.labels, metric)
    return record | {
        "converged": bool(swept.converged.all()),
        "flags": sorted([*swept.flags, *record["flags"]]),
        "kernels": swept.kernel_names,
        "weights": swept.weights,
    }
