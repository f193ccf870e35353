"""Choosing the depth by the radius-margin ratio (Lauriola, Donini and Aiolli, 2017, section 4.1).

For D = 1, 2, ..., EasyMKL with λ = 0 combines degrees 1..D for each binary task. The radius r and the
margin ρ are averaged over the tasks, and the search ends once r²/ρ² no longer falls.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from dmckp.fitting.folds import Fold
from dmckp.fitting.kernel_method import KernelMethod
from dmckp.fitting.problem import Problem
from dmckp.fitting.search import TASK_SECONDS, in_runs
from dmckp.learners.learner import OVERLAP
from dmckp.runtime.jobs import Job, Steps
from dmckp.solver import Margin, enclosing_ball, hard_margin
from dmckp.stack import Resources

_DEPTHS_PER_ROUND = 4  # so many are measured before the rule looks whether to stop


class RadiusMarginMethod(KernelMethod):
    def shortlist(self, problem: Problem, final: Fold, key: str) -> Steps:
        ratios: list[float] = []
        converged, turn, depths = True, None, range(len(self.candidates))
        while turn is None and len(ratios) < len(depths):
            some = replace(self.only(depths[len(ratios) :][:_DEPTHS_PER_ROUND]), Cs=[1.0])
            (measured,) = yield [ratio_job(some, problem, final, f"{key}-ratios-{len(ratios)}")]
            ratios, converged = ratios + measured["ratios"], converged and measured["converged"]
            turn = turning_point(ratios)
        kept = [(each.depth, ratio) for each, ratio in zip(self.candidates, ratios, strict=False)]
        return self.only([(turn or len(ratios)) - 1]), {"converged": converged, "ratios": kept[: turn and turn + 1]}

    def expected(self) -> Self:
        return self.only([0])


def ratio_job(method: KernelMethod, problem: Problem, final: Fold, key: str) -> Job:
    """r²/ρ² of each candidate's kernel, at the first C."""
    runs = in_runs(method.subproblems, TASK_SECONDS / (2 * _DEPTHS_PER_ROUND * method.seconds(*map(len, final))))
    parts = [partial(_radii_and_margins, replace(method, subproblems=run), final.train) for run in runs]
    return Job(key, problem, parts, _ratios, plane_bytes=method.plane_bytes(problem, len(final.train)))


def _radii_and_margins(method: KernelMethod, train: np.ndarray, problem: Problem, resources: Resources) -> np.ndarray:
    """For each candidate's kernel, summed over the subproblems: r, ρ, and the solves that did not converge."""
    sums, centre, before = np.zeros((len(method.candidates), 3)), None, None
    for subproblem, rows, stack, _ in method.stacks(problem.stack(train, resources), problem, Fold(train, train[:0])):
        y = subproblem.target(problem.labels[rows])
        if abs(y.sum()) == len(y):
            continue
        memo: dict[str, Any] = {}
        centre, before = centre if stack is before else None, stack
        for total, candidate in zip(sums, method.candidates, strict=True):
            chosen = stack.select(candidate.kernels(stack))
            learned = candidate.learner.learn(chosen, y, method.Cs[0], memo)
            kernel = chosen.combined(learned.weights)
            overlap = Margin(y, 0.0, True) if learned.flag == OVERLAP else None
            margin, ball = overlap or hard_margin(kernel, y, start=learned.nearest), enclosing_ball(kernel, centre)
            centre = ball.coefficients
            converged = learned.converged and margin.converged and ball.converged
            total += math.sqrt(ball.radius_squared), math.sqrt(margin.squared), not converged
    return sums


def _ratios(_: Problem, sums: list[np.ndarray]) -> dict[str, Any]:
    radius, margin, unconverged = np.sum(sums, axis=0).T
    values = [(r / rho) ** 2 if rho > 0 else math.inf for r, rho in zip(radius, margin, strict=True)]
    return {"ratios": values, "converged": not unconverged.any()}


def turning_point(values: Sequence[float]) -> int | None:
    """How many depths come before the first whose ratio does not fall. An infinite ratio goes on."""
    return next((k for k in range(1, len(values)) if values[k] >= values[k - 1] and values[k - 1] < math.inf), None)
