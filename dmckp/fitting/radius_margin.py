"""Choosing the depth by the radius-margin ratio (Lauriola, Donini and Aiolli, 2017, section 4.1).

For D = 1, 2, ..., EasyMKL with λ = 0 combines degrees 1..D for each binary task. The radius r and the
margin ρ are averaged over the tasks, and the search ends once r²/ρ² no longer falls.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dmckp.fitting.path import Recipe
from dmckp.fitting.problem import Problem
from dmckp.fitting.sweep import task_stacks
from dmckp.learners.learner import OVERLAP
from dmckp.solver import Margin, enclosing_ball, hard_margin
from dmckp.stack import Resources
from dmckp.tasks.decomposition import BinaryTask


def radii_and_margins(
    rows: np.ndarray,
    tasks: Sequence[BinaryTask],
    recipes: Sequence[Recipe],
    cost: float,
    problem: Problem,
    resources: Resources,
) -> np.ndarray:
    """For each recipe's kernel, summed over the tasks: r, ρ, and the number of solves that did not converge."""
    sums = np.zeros((len(recipes), 3))
    centre = None
    whole = problem.kernels.stack(rows, resources)
    for task, members, stack in task_stacks(whole, problem.labels, rows, tasks):
        y = task.signs(problem.labels[members])
        if abs(y.sum()) == len(y):
            continue
        memo: dict[str, Any] = {}
        centre = centre if task.negative is None else None
        for total, recipe in zip(sums, recipes, strict=True):
            chosen = stack.select(recipe.kernels(stack))
            learned = recipe.learner.learn(chosen, y, cost, memo)
            kernel = chosen.combined(learned.weights)
            overlap = Margin(memo["komd"], 0.0, True) if learned.flag == OVERLAP else None
            margin, ball = overlap or hard_margin(kernel, y, start=memo.get("komd")), enclosing_ball(kernel, centre)
            centre = ball.coefficients
            converged = learned.converged and margin.converged and ball.converged
            total += math.sqrt(ball.radius_squared), math.sqrt(margin.squared), not converged
    return sums


def ratios(_: Problem, sums: list[np.ndarray]) -> dict[str, Any]:
    radius, margin, unconverged = np.sum(sums, axis=0).T
    values = [(r / rho) ** 2 if rho > 0 else math.inf for r, rho in zip(radius, margin, strict=True)]
    return {"ratios": values, "converged": not unconverged.any()}


def turning_point(values: Sequence[float]) -> int | None:
    """How many depths come before the first whose ratio does not fall. An infinite ratio goes on."""
    return next((k for k in range(1, len(values)) if values[k] >= values[k - 1] and values[k - 1] < math.inf), None)
